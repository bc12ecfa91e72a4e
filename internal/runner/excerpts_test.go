package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	cb "contextbench"
)

// cutter forwards a single word in place of the context, and answers wrongly.
func cutter() *stub {
	s := metered("cutter", edited(func(c *cb.Call) { c.Messages[0] = c.Messages[0].WithText("cut") }))
	right := s.reply
	s.reply = func(r cb.Request) (cb.Reply, error) {
		reply, err := right(r)
		reply.Text = "Lyon"
		return reply, err
	}
	return s
}

func TestTranscriptsAreSharedOut(t *testing.T) {
	var questions, steps []cb.Example
	for example := range depots(120).Examples {
		questions = append(questions, example)
		example.Group, example.Step = fmt.Sprint("talk", len(steps)/30), len(steps)%30+1
		steps = append(steps, example)
	}
	run := newRun(cb.NewDataset("many", questions...), proxy("baseline", "gpt-4o", 100), cutter())
	run.Datasets = append(run.Datasets, cb.NewDataset("log", steps...), cb.NewDataset("few", questions[:8]...))
	alone, kept := evaluate(t, run), map[string]int{}
	for i, example := range alone.Examples {
		kept[example.Dataset+alone.Rows[i].Group] += len(example.Transcripts)
	}
	want(t, "kept", fmt.Sprint(kept), "map[few:8 logtalk0:4 logtalk1:4 logtalk2:4 logtalk3:4 many:16]")
	run.Workers = 8
	if diff := cmp.Diff(alone.Examples, evaluate(t, run).Examples); diff != "" {
		t.Error("with more workers:", diff)
	}
}

func TestTranscriptsThatDoNotFitAreMarked(t *testing.T) {
	var examples []cb.Example
	for _, kilobytes := range []int{3300, 3300, 1} {
		examples = append(examples, cb.Example{Context: strings.Repeat("depot of grain. ", 64*kilobytes), Question: "Where?", Answers: []string{"Ghent"}})
	}
	got := ""
	for _, example := range evaluate(t, newRun(cb.NewDataset("d", examples...), cutter())).Examples {
		got += fmt.Sprint(len(example.Transcripts), example.TooLong, " ")
	}
	want(t, "transcripts, and whether too long", got, "1 false 0 true 1 false ")
}

func TestWhereACacheBroke(t *testing.T) {
	type call struct{ request, prompt, read, write int }
	for name, c := range map[string]struct {
		calls    []call
		findings []cb.Finding
		broke    string
	}{
		"held":              {[]call{{0, 5000, 0, 0}, {1, 6000, 4992, 0}, {2, 7000, 5888, 0}}, nil, "..."},
		"rewritten":         {[]call{{0, 5000, 0, 5000}, {1, 6000, 1200, 4800}, {2, 7000, 6000, 1000}}, nil, ".x."},
		"no cache at all":   {[]call{{0, 5000, 0, 0}, {1, 6000, 0, 0}, {2, 7000, 0, 0}}, nil, "..."},
		"marks dropped":     {[]call{{0, 5000, 0, 0}, {1, 6000, 0, 0}, {2, 7000, 0, 0}}, []cb.Finding{cb.FoundMarksDropped}, ".xx"},
		"under the minimum": {[]call{{0, 3000, 0, 0}, {1, 5000, 0, 5000}, {2, 7000, 5000, 2000}}, nil, "..."},
		"an errand first":   {[]call{{0, 5000, 0, 5000}, {1, 300, 0, 0}, {1, 6000, 5000, 1000}, {2, 7000, 6000, 0}}, nil, "..."},
		"a round after":     {[]call{{0, 5000, 0, 5000}, {1, 6000, 0, 6000}, {1, 6500, 6000, 500}, {2, 7000, 6000, 0}}, nil, ".x."},
	} {
		row := &cb.Row{Findings: c.findings, Metadata: cb.Metadata{Requests: 3}}
		for _, call := range c.calls {
			usage := cb.Usage{PromptTokens: call.prompt, CacheReadTokens: call.read, CacheWriteTokens: call.write}
			row.Metadata.Charges = append(row.Metadata.Charges, cb.Charge{Request: call.request, Usage: usage})
		}
		broke := ""
		for _, bill := range new(cb.Bills).Next([]*cb.Row{row})[0] {
			broke += map[bool]string{true: "x", false: "."}[bill.Broke]
		}
		want(t, name, broke, c.broke)
	}
}
