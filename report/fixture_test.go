package report_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/metric"
	"contextbench/report"
	"contextbench/system"
)

// hostile is text that would be markup in HTML or Markdown, or would control a terminal.
const hostile = "</script><img src=x onerror=alert(1)>|[a](b)\n\x1b[2J\u202e"

func render(t testing.TB, format string, r *cb.Result) string {
	t.Helper()
	var b strings.Builder
	if err := report.Write(&b, format, r); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// evaluated is a real run of three systems. Of the 30 examples of "towns", the odd ones have their answer in the
// second half, which "head" cuts off. The third system has a hostile name, and fails on example 2 of each dataset.
// All that "vault", a gated dataset, says or draws from a system contains "classified".
func evaluated(t testing.TB) *cb.Result {
	t.Helper()
	var towns, vault []cb.Example
	for i := range 30 {
		fact, filler := fmt.Sprintf("The mayor is Ada%d.", i), strings.Repeat("The 🌧 rain fell all day. ", 5+i)
		halves := [2]string{filler, filler}
		halves[i%2] = fact + " " + filler
		towns = append(towns, cb.Example{
			Context: halves[0] + "\n" + halves[1] + hostile, Question: fmt.Sprintf("Be brief.\n\nWho runs town %d?", i),
			Answers: []string{fmt.Sprint("Ada", i)}, Depth: new(float64(i%2) / 2),
		})
	}
	for range 2 {
		vault = append(vault, cb.Example{
			Context: "The mayor is classified.", Question: "Who is classified?", Answers: []string{"classified"}, Gated: true,
		})
	}
	reader := func(_ context.Context, request cb.Request) (cb.Reply, error) {
		reply := cb.Reply{Text: hostile, Usage: &cb.Usage{PromptTokens: cb.CountPrompt("", request.Messages(), nil), CompletionTokens: 3}}
		if _, rest, ok := strings.Cut(request.Context, "The mayor is "); ok {
			reply.Text, _, _ = strings.Cut(rest, ".")
		}
		return reply, nil
	}
	model := cb.SystemFunc("baseline", reader)
	head := system.Rewriter("head", func(_ context.Context, request cb.Request) (cb.Request, error) {
		request.Context, _, _ = strings.Cut(request.Context, "\n")
		request.Context += " (shortened)"
		return request, nil
	}, model)
	flaky := cb.SystemFunc(hostile, func(ctx context.Context, request cb.Request) (cb.Reply, error) {
		if request.ExampleID == "2" {
			return cb.Reply{}, errors.New("refused: " + request.Question)
		}
		return reader(ctx, request)
	})
	r, err := cb.Evaluate(t.Context(), cb.Run{
		Systems:    []cb.System{model, head, flaky},
		Datasets:   []cb.Dataset{cb.NewDataset("towns", towns...), cb.NewDataset("vault", vault...)},
		Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}}, Metrics: metric.Standard(),
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// inSteps makes steps of the rows of r, in conversations of 100. The last system misses the cache at every step.
func inSteps(r *cb.Result) *cb.Result {
	for i := range r.Rows {
		row := &r.Rows[i]
		row.Group, row.Step, row.CostUSD = fmt.Sprint("talk", row.Position/100), row.Position%100+1, new(0.0123+float64(i%89)/1e4)
		usage := cb.Usage{PromptTokens: 20_000 + 900*row.Step, CacheReadTokens: 19_100 + 900*row.Step}
		var miss *core.Miss
		if row.System == r.Rows[len(r.Rows)-1].System {
			usage.CacheReadTokens, miss = 15_000, &core.Miss{Cause: core.MissHistoryChanged, Tokens: 4100 + 900*row.Step, USD: new(0.01)}
		}
		row.Metadata.Charges = []cb.Charge{{Usage: usage, CostUSD: row.CostUSD, Miss: miss}}
	}
	return r
}

// transcript has one turn, and what one system made of it.
func transcript(sent, system, forwarded string) []cb.Transcript {
	return []cb.Transcript{{Sent: []cb.Turn{{Text: sent}}, Forwarded: map[string][]cb.Turn{system: {{Text: forwarded}}}}}
}

// large is a run of 100,000 rows whose replies have the given length. Three examples keep contexts of 500 KB.
func large(systems int, reply string) *cb.Result {
	n := 100_000 / systems
	r := &cb.Result{FormatVersion: cb.FormatVersion, Config: cb.Config{NumExamples: n}}
	for s := range systems {
		name := fmt.Sprint("system", s)
		r.Config.Systems = append(r.Config.Systems, cb.Profile{Name: name})
		for i := range n {
			score := float64(min((i+s)%5, 1))
			r.Rows = append(r.Rows, cb.Row{
				System: name, Dataset: fmt.Sprint("set", 3*i/n), ExampleID: fmt.Sprint(i), Position: i, Outcome: cb.Answered,
				Scores:     map[string]float64{"f1": score, "exact_match": score, "recall": score, "contains": score},
				ScoreField: "f1", InputTokens: 2000, OutputTokens: new(2000 / (s + 1)), Latency: new(0.4 + float64(i%97)/100),
				Response: reply, Metadata: cb.Metadata{Usage: cb.Usage{PromptTokens: 2000 / (s + 1), CompletionTokens: 9}},
			})
		}
	}
	var context, forwarded strings.Builder
	for i := 0; context.Len() < 500_000; i++ {
		fmt.Fprintf(&context, "Shelf %d holds the old maps. ", i)
		fmt.Fprintf(&forwarded, "Shelf %d maps. ", i)
	}
	for i := range n {
		r.Examples = append(r.Examples, cb.ExampleInfo{
			Dataset: fmt.Sprint("set", 3*i/n), ID: fmt.Sprint(i), Position: i, Tokens: 1000 + i,
			Question: fmt.Sprintf("Which shelf of the library holds the maps of district %d?", i), References: []string{"Shelf 9000"},
		})
		if i < 3 {
			r.Examples[i].Transcripts = transcript(context.String(), fmt.Sprint("system", systems-1), forwarded.String())
		}
	}
	r.Summarize(metric.MeanScore{}, metric.Latency{})
	return r
}
