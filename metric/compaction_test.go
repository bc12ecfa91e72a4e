package metric_test

import (
	"slices"
	"strconv"
	"testing"

	"contextbench/core"
	"contextbench/metric"
)

func TestLateCompaction(t *testing.T) {
	const conversations = 400
	sized := func(system string, sizes ...int) []core.Row { // with no cache, at a dollar for each token
		return with(steps(system, conversations, 1), func(row *core.Row) {
			size := sizes[row.Step-1]
			row.CostUSD, row.Costs, row.Metadata.PromptTokens = new(float64(size)), core.TokenCosts{Input: float64(size)}, size
			row.Metadata.Charges = []core.Charge{{Usage: row.Metadata.Usage, CostUSD: row.CostUSD}}
		})
	}
	refetch := func(row *core.Row) {
		if row.Step == 2 {
			row.Metadata.Refetch = []core.Charge{{Usage: core.Usage{PromptTokens: 50}}}
		}
	}
	// The system saves 100 of 440. Its agent would send 150 and not 20, and then compact for 50 more and send 20 and not 70.
	const each = 130
	for name, c := range map[string]struct {
		compacted int // conversations
		manual    bool
		change    func(*core.Row)
		gate      *float64
		usd       float64
		caveat    bool
	}{
		"most of the saving":          {compacted: conversations, usd: each * conversations, caveat: true},
		"a little of it":              {compacted: 40, usd: each * 40, gate: new(0.15)},
		"enough to miss a gate":       {compacted: 40, usd: each * 40, gate: new(0.21), caveat: true},
		"the user asked for it":       {compacted: conversations, manual: true},
		"refetching fills the prompt": {compacted: conversations, change: refetch},
	} {
		t.Run(name, func(t *testing.T) {
			ours := sized("s", 100, 150, 20, 70)
			if c.change != nil {
				with(ours, c.change)
			}
			r := replayOf(core.Analysis{MinSaving: c.gate}, sized("baseline", 100, 200, 20, 120), ours)
			for i := range c.compacted {
				r.Examples = append(r.Examples, core.ExampleInfo{Dataset: "qa", ID: strconv.Itoa(4*i + 2), Compaction: &core.Compaction{Manual: c.manual}})
			}
			r = r.WithoutText()
			r.Summarize(metric.Standard()...)
			checkFigures(t, r.Summary["baseline"], core.Figures{"late_compaction_usd": 0})
			checkFigures(t, r.Summary["s"], core.Figures{"late_compaction_usd": c.usd, "net_saving": 100.0 / 440})
			blocked := slices.Contains(codes(r.Caveats), core.CaveatLateCompaction)
			if failed := len(metric.Gates(r)) > 0; blocked != c.caveat || failed != (c.caveat && c.gate != nil) || (r.Recommendation.Try == "") != c.caveat {
				t.Errorf("caveats %v, gates %q and advice %+v", codes(r.Caveats), metric.Gates(r), r.Recommendation)
			}
		})
	}
}
