package runs_test

import (
	"fmt"
	"testing"

	"contextbench/core"
)

func TestAnOlderRunGetsItsCacheMissesFromItsUsage(t *testing.T) {
	call := func(request, prompt, read int) core.Charge {
		return core.Charge{Model: "m", Request: request, Usage: core.Usage{PromptTokens: prompt, CacheReadTokens: read}}
	}
	r := &core.Result{FormatVersion: 2, Config: core.Config{Systems: []core.Profile{{Name: "s"}}}}
	add := func(group string, step, input int, finding core.Finding, calls ...core.Charge) {
		r.Config.NumExamples++
		r.Rows = append(r.Rows, core.Row{
			System: "s", ExampleID: fmt.Sprint(len(r.Rows)), Group: group, Step: step, InputTokens: input,
			Findings: []core.Finding{finding}, Metadata: core.Metadata{Charges: calls},
		})
	}
	add("a", 1, 5000, "", call(0, 5000, 0))
	add("a", 2, 6000, "", call(0, 300, 0), call(0, 6000, 5000)) // a small call of the system's own, and a hit
	add("a", 3, 7000, core.FoundHistoryRewritten, call(0, 6000, 2000))
	add("b", 1, 9000, "", call(0, 9000, 0)) // another conversation starts with an empty cache
	add("b", 2, 9500, "", call(0, 9500, 0))
	add("", 0, 0, core.FoundMarksDropped, call(0, 500, 0), call(1, 3000, 0), call(2, 4000, 0)) // 500 tokens are too few to cache

	loaded, err := load(t, encode(t, r))
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]core.Miss{}
	for _, row := range loaded.Rows {
		for _, c := range row.Metadata.Charges {
			if c.Miss != nil {
				got[fmt.Sprint(row.ExampleID, "/", c.Request)] = *c.Miss
			}
		}
	}
	checkSame(t, got, map[string]core.Miss{
		"2/0": {Cause: core.MissHistoryChanged, Tokens: 3000},
		"4/0": {Cause: core.MissUnexplained, Tokens: 9000},
		"5/2": {Cause: core.MissMarksDropped, Tokens: 3000},
	})
}
