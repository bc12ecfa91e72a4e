package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/metric"
)

// paired is a run of baseline and s on 3 conversations of 4 steps. s costs half, and edit may change any row.
func paired(edit func(r *core.Result, row *core.Row)) *core.Result {
	r := &core.Result{Config: core.Config{NumExamples: 12, Datasets: []core.DatasetInfo{{Name: "d"}}}}
	r.Config.Systems = []core.Profile{{Name: "baseline", Kind: core.KindDirect}, {Name: "s", Kind: core.KindMetered}}
	for s, system := range r.Config.Systems {
		for i := range 12 {
			usage := core.Usage{PromptTokens: 1000 >> s}
			row := core.Row{
				System: system.Name, Dataset: "d", ExampleID: fmt.Sprint(i), Position: i, Group: fmt.Sprint(i / 4), Outcome: core.Answered,
				ScoreField: "f1", Scores: map[string]float64{"f1": 1, "contains": 1}, Latency: new(1.0),
				InputTokens: 1000, OutputTokens: new(usage.PromptTokens), TokenSource: core.SourceMeasured,
				CostUSD: new(1 / float64(s+1)), BilledUSD: new(1 / float64(s+1)),
				Metadata: core.Metadata{Usage: usage, Requests: 1, Charges: []core.Charge{{Model: "m", CostUSD: new(1 / float64(s+1))}}},
			}
			edit(r, &row)
			r.Rows = append(r.Rows, row)
		}
	}
	r.Summarize(metric.Standard()...)
	return r
}

func logged(usd float64, tokens int) func(*core.Result, *core.Row) {
	return func(_ *core.Result, row *core.Row) {
		row.Step, row.LoggedUSD, row.Metadata.Logged = row.Position%4+1, &usd, []core.Charge{{Usage: core.Usage{PromptTokens: tokens}}}
	}
}

func replay(loggedUSD float64) *core.Result {
	return paired(func(r *core.Result, row *core.Row) {
		logged(loggedUSD, 1000)(r, row)
		row.Scores, row.Unscored, row.Retained = nil, core.Replayed, new(true)
		r.Config.Replay = true
		r.Config.Systems[0].Settings = map[string]string{"url": "offline"}
		if row.System == "s" && row.Step > 2 {
			row.Findings = []core.Finding{core.FoundHistoryRewritten}
		}
	})
}

func TestWhatTheReportSays(t *testing.T) {
	ours := func(edit func(*core.Row)) *core.Result {
		return paired(func(_ *core.Result, row *core.Row) {
			if row.System == "s" {
				edit(row)
			}
		})
	}
	for name, c := range map[string]struct {
		*core.Result
		says, omits []string
	}{
		"plain": {ours(func(*core.Row) {}), []string{"The replies came from m."}, []string{"Findings", "reused", "Billed", "far longer"}},
		"a replay": {replay(1.05), []string{
			"| System | Cost | Change in cost | 95% interval | compression_ratio |",
			"your logs cost $12.60, and replaying the same calls unchanged costs $12.00", "This is a replay", "Recommendation: try s.",
			"Rewrote earlier turns on 6 of 12 steps (first at step 3)", "3 conversations with 12 steps replayed",
		}, []string{"mean_score", "no score on", "unscored", "latency", "differs from"}},
		"a replay unlike its bill": {replay(1.25), []string{"differs from the bill in your logs by −20%"}, nil},
		"a replay with compactions": {paired(func(r *core.Result, row *core.Row) {
			logged(0.75, 1000)(r, row)
			r.Config.Replay, row.Metadata.Charges = true, []core.Charge{{CostUSD: new(0.75)}, {CostUSD: new(0.25), Summary: true}}
		}), []string{"cost $9.00, and replaying the same calls unchanged costs $9.00. The baseline also pays $3.00"}, []string{"differs from"}},
		"logs that lack their front": {paired(logged(2, 3000)), []string{"Savings are overstated", "only 33.3%"}, []string{"your logs cost"}},
		"whole logs":                 {paired(logged(1, 1050)), nil, []string{"overstated"}},
		"a closed loop": {paired(func(r *core.Result, row *core.Row) {
			r.Config.Datasets[0].Loop, row.Metadata.Requests, row.Metadata.PeakTokens = true, 6, 400
			if row.System == "s" && row.Position < 2 {
				row.Outcome, row.Findings = core.OutOfSteps, []core.Finding{core.FoundResultParted}
				row.FoundAt = map[core.Finding]int{core.FoundResultParted: 4 + row.Position}
			}
		}), []string{
			"| mean_score | Cost per pass | Change in cost | Mean steps | Largest prompt | Read from cache |", "| 6.0 | 400 |",
			"ran out of steps on 2 of 12 examples (--max-steps 50)", "(first at step 4). Providers refuse",
		}, nil},
		"retrieval": {
			ours(func(row *core.Row) {
				row.OutputTokens, row.Metadata.Rounds, row.Metadata.RoundTokens = new(1500), 1, 1200
			}),
			[]string{"Its first calls removed 70% of the prompt tokens, and 12 retrieval rounds added back 120%"}, []string{"Removed nothing"},
		},
		"long replies":  {ours(func(row *core.Row) { row.Scores["f1"] = 0.2 }), []string{"--score-field contains"}, nil},
		"wrong replies": {ours(func(row *core.Row) { row.Scores = map[string]float64{"f1": 0.2, "contains": 0} }), nil, []string{"far longer"}},
		"a cut prompt": {
			ours(func(row *core.Row) { row.Findings = []core.Finding{core.FoundPromptCut} }), []string{"s: The server cut the prompt on 12 of 12 examples"}, nil,
		},
		"a fallback behind a proxy": {paired(func(r *core.Result, row *core.Row) {
			if r.Config.Systems[1].Kind = core.KindProxy; row.System == "s" {
				row.Metadata.Charges[0].Served = "large"
			}
		}), []string{"only what the system itself reports", "The replies came from m (baseline); large (s).", "one of models"}, nil},
		"stored replies": {
			ours(func(row *core.Row) {
				row.Reused, row.Stored = 1, time.Date(2026, 5, 1+row.Position, 9, 0, 0, 0, time.UTC)
			}),
			[]string{"12 stored replies were reused, from 2026-05-01 09:00 to 2026-05-12 09:00 UTC: 12 for s."}, nil,
		},
		"some requests failed": {
			ours(func(row *core.Row) {
				if row.Position%2 == 0 {
					row.Outcome, row.Error, row.Scores, row.Forfeited = core.Failed, "HTTP 502", nil, []string{"f1"}
				}
			}),
			[]string{"The request failed on 6 of 12 examples, and each failure scores 0."}, nil,
		},
		"a proxy that stops compressing": {ours(func(row *core.Row) {
			if row.Position > 3 {
				row.OutputTokens, row.Findings = new(1000), []core.Finding{core.FoundUnchanged}
			}
		}), []string{"s: Stopped changing prompts after the first 4 of 12 examples"}, []string{"--context-as"}},
		"a proxy that leaves short prompts alone": {ours(func(row *core.Row) {
			if row.Position > 3 {
				row.InputTokens, row.OutputTokens, row.Findings = 50, new(50), []core.Finding{core.FoundUnchanged}
			}
		}), []string{"unchanged on 8 of 12"}, []string{"Stopped", "--context-as"}},
		"only images removed": {
			ours(func(row *core.Row) {
				row.OutputTokens, row.Findings = new(1000), []core.Finding{core.FoundImagesRemoved}
			}),
			[]string{"Removed images"}, []string{"Removed nothing"},
		},
		"a default model that no call used": {
			paired(func(r *core.Result, _ *core.Row) {
				r.Config.Systems[0].Model, r.Config.Systems[1].Model = "the-default", "m"
			}),
			nil, []string{"the-default", "one of models"},
		},
		"a model with no price": {paired(func(_ *core.Result, row *core.Row) {
			if row.Step = row.Position%4 + 1; row.Position == 5 {
				row.CostUSD, row.Metadata.Charges = nil, []core.Charge{{Model: "rare"}}
			}
		}), []string{"No price is known for rare, so all dollar figures leave out 1 of 3 conversations.", "$8.00", "the cost by −50%"}, nil},
		"no price at all": {paired(func(_ *core.Result, row *core.Row) {
			row.CostUSD, row.Metadata.Charges = nil, []core.Charge{{Model: "rare"}}
		}), []string{"s may cost less", "No price is known for rare, so the cost is unknown. Give one with --price"}, []string{"no known price"}},
		"no price for one system": {
			ours(func(row *core.Row) { row.CostUSD, row.Metadata.Charges = nil, []core.Charge{{Model: "rare"}} }),
			[]string{"No price is known for rare, so the cost of s is unknown."}, []string{"no known price"},
		},
		"a gate that the data cannot decide": {paired(func(r *core.Result, _ *core.Row) {
			r.Config.MaxDrop, r.Config.Datasets[0].Size = new(0.02), 12
		}), []string{"is possible. There are too few examples to rule that out, so add data or allow a larger --max-drop."}, nil},
		"tasks": {paired(func(r *core.Result, row *core.Row) {
			r.Config.Datasets[0].Loop, r.Config.Datasets[0].Tasks, row.Task = true, true, &core.Task{Seconds: 42}
			if row.System == "s" && row.Position == 0 {
				row.Outcome = core.OutOfTime
			}
		}), []string{"Mean time", "42.00 s", "ran out of time on 1 of 12", "12 tasks evaluated"}, nil},
		"a month": {
			paired(func(r *core.Result, _ *core.Row) { r.Config.MonthlySpend = 9000 }), []string{"Your monthly bill would change by −$4,500 (−$"}, nil,
		},
	} {
		table := unwrapped(t, c.Result)
		for _, want := range c.says {
			if !strings.Contains(table, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, render(t, "table", c.Result))
			}
		}
		for _, noise := range c.omits {
			if strings.Contains(table, noise) {
				t.Errorf("%s has %q:\n%s", name, noise, render(t, "table", c.Result))
			}
		}
	}
}

func TestSentencesWrapAndStayText(t *testing.T) {
	r := ordinary()
	r.Notes = []string{strings.Repeat("a few words - then # more > and 1. so + on ", 30)}
	for line := range strings.SplitSeq(render(t, "table", r), "\n") {
		first, _, _ := strings.Cut(strings.TrimPrefix(line, "  "), " ")
		if strings.HasPrefix(line, "  ") && strings.ContainsAny(first, "-#>.+") && len(first) <= 2 {
			t.Errorf("this opens a block: %s", line)
		}
		if !strings.HasPrefix(line, "|") && len([]rune(line)) > 103 {
			t.Errorf("this is not wrapped: %s", line)
		}
	}
}

func TestThePageCallsNoDoubtfulSystemCheaper(t *testing.T) {
	r := replay(1)
	if page := render(t, "html", r); !strings.Contains(page, ">cheaper</span>") {
		t.Error("a system that halves the cost is not marked as cheaper")
	}
	r.Rows[len(r.Rows)-1].Findings = []core.Finding{core.FoundSignedChanged}
	r.Summarize(metric.Standard()...)
	if page := render(t, "html", r); strings.Contains(page, ">cheaper</span>") {
		t.Error("a system whose requests would be refused is marked as cheaper")
	}
}

func TestAdviceAfterAnEarlierRunDoesNotAskForAnotherLimit(t *testing.T) {
	r := paired(func(r *core.Result, _ *core.Row) { r.Config.Datasets[0].Size = 12 })
	if !strings.Contains(unwrapped(t, r), "allow a larger --max-drop") {
		t.Fatal("the run has enough examples")
	}
	r.Against = metric.Against(r, r, 0.9)
	if table := unwrapped(t, r); strings.Contains(table, "allow a larger --max-drop") {
		t.Errorf("the advice is about a limit that was not given:\n%s", table)
	}
}
