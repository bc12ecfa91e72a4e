package metric_test

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"contextbench/core"
	"contextbench/metric"
)

// steps makes a replay of conversations of four steps. Each step costs scale times $1: 0.5 for reads, 0.3 for writes, 0.1 for
// input and 0.1 for output. Reads are three parts Bash results to one part instructions, and writes are all Bash results.
func steps(system string, conversations int, scale float64) []core.Row {
	return with(answers(system, times(4*conversations, 0)...), func(row *core.Row) {
		groupsOf(4)(row)
		row.Step, row.Scores, row.ScoreField, row.Unscored = row.Position%4+1, nil, "", core.Replayed
		row.CostUSD = &scale
		row.Costs = core.TokenCosts{CacheRead: 0.5 * scale, CacheWrite: 0.3 * scale, Input: 0.1 * scale, Output: 0.1 * scale}
		row.Metadata.Charges = []core.Charge{{Model: "large", CostUSD: &scale}}
		if row.Step == 4 {
			row.Metadata.Content = map[string]core.ContentTokens{
				core.ContentInstructions: {CacheRead: 100}, core.ContentToolResult + "Bash": {CacheRead: 300, CacheWrite: 70},
			}
		}
	})
}

func replayOf(analysis core.Analysis, systems ...[]core.Row) *core.Result {
	return analysed(core.Config{Analysis: analysis, Settings: core.Settings{Replay: true}}, systems...)
}

func TestSpend(t *testing.T) {
	rows := steps("baseline", 2, 1)
	rows[1].Metadata.Charges = []core.Charge{
		{Model: "alias", Served: "small", CostUSD: new(0.25), Summary: true},
		{Model: "large", CostUSD: new(0.75), Miss: &core.Miss{Cause: core.MissCompacted, USD: new(0.2)}},
	}
	r := replayOf(core.Analysis{}, rows)
	r.Examples = []core.ExampleInfo{{Dataset: "qa", ID: "0", Origin: &core.Origin{Project: "shop"}}}
	r.Summarize(metric.Standard()...)
	want := core.Spend{
		ByTokenType: map[string]float64{"cache_read": 4, "cache_write": 2.4, "input": 0.8, "output": 0.8},
		ByContent:   map[string]float64{"instructions": 1, "tool_result:Bash": 5.4, "unlogged": 0.8, "output": 0.8},
		ByModel:     map[string]float64{"large": 7.75, "small": 0.25},
		ByProject:   map[string]float64{"shop": 4, "unknown": 4},
		CacheMisses: map[core.MissCause]float64{core.MissCompacted: 0.2}, MissCounts: map[core.MissCause]int{core.MissCompacted: 1},
		Summaries: 1, SummaryUSD: 0.25,
	}
	if diff := cmp.Diff(want, r.Spend["baseline"], cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if questions := run(answers("baseline", 1)); questions.Spend != nil {
		t.Errorf("a run without conversations has %v", questions.Spend)
	}
	if old := run(with(steps("baseline", 2, 1), func(row *core.Row) { row.Costs = core.TokenCosts{} })); old.Spend != nil {
		t.Errorf("rows that do not split their cost have %v", old.Spend)
	}
}

func TestEachSplitAddsUpToTheCost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		base, other := steps("baseline", 6, 1), steps("s", 6, 0.7)
		at := random.IntN(len(base))
		unprice(&base[at])
		unprice(&other[at])
		for _, rows := range [][]core.Row{base, other} {
			with(rows, func(row *core.Row) { fail(row); row.Costs = core.TokenCosts{} }, (at+4+random.IntN(8))%len(rows))
			rows[random.IntN(len(rows))].Metadata.Content = nil
		}
		r := replayOf(core.Analysis{}, base, other)
		for _, system := range []string{"baseline", "s"} {
			spend := r.Spend[system]
			for _, split := range []map[string]float64{spend.ByTokenType, spend.ByContent, spend.ByModel, spend.ByProject} {
				total := 0.0
				for usd := range maps.Values(split) {
					total += usd
				}
				if want := r.Summary[system]["cost_usd"]; !same(total, want) {
					t.Fatalf("%s: %v adds up to %v, want %v", system, split, total, want)
				}
			}
		}
	}
}

func TestAReplayGoesByTheNetSaving(t *testing.T) {
	refetching := func(usd float64) func(*core.Row) {
		return func(row *core.Row) { row.RefetchUSD, row.Retained = usd, new(false) }
	}
	r := replayOf(core.Analysis{MinSaving: new(0.15), MonthlySpend: 100}, steps("baseline", 40, 1),
		with(steps("harsh", 40, 0.4), refetching(0.5)), with(steps("mild", 40, 0.7), refetching(0.05)),
		with(steps("failing", 40, 0.1), func(row *core.Row) { fail(row); row.Forfeited = nil }, 3))
	checkFigures(t, r.Summary["baseline"], core.Figures{"refetch_usd": 0})
	checkFigures(t, r.Summary["harsh"], core.Figures{"cost_saving": 0.6, "refetch_usd": 80, "net_saving": 0.1, "monthly_saving_usd": 10})
	if f := r.Summary["mild"]; !(f["net_saving_low"] < 0.25 && 0.25 < f["net_saving_high"]) {
		t.Errorf("the interval is %v to %v", f["net_saving_low"], f["net_saving_high"])
	}
	if r.Recommendation.System != "baseline" || r.Recommendation.Try != "mild" {
		t.Errorf("got %+v", r.Recommendation)
	}
	if got := metric.Gates(r); len(got) != 2 || !strings.HasPrefix(got[0], "harsh fails") || !strings.Contains(got[1], "failed on 1 of 160 steps") {
		t.Errorf("the gate gives %q", got)
	}

	uneven := with(steps("s", 40, 0.5), func(row *core.Row) { row.RefetchUSD = 0.98 * float64(row.Position/4%2) })
	if r = replayOf(core.Analysis{}, steps("baseline", 40, 1), uneven); r.Recommendation.Try != "" {
		t.Errorf("a saving of 1%% that may be none gives %+v", r.Recommendation)
	}

	old := func(row *core.Row) { row.Metadata.Content, row.Retained = nil, new(row.System == "baseline") }
	r = replayOf(core.Analysis{}, with(steps("baseline", 40, 1), old), with(steps("s", 40, 0.5), old))
	checkFigures(t, r.Summary["s"], core.Figures{"cost_saving": 0.5, "refetch_usd": nan, "net_saving": nan})
}

func TestTasksHaveTheirWallTime(t *testing.T) {
	rows := with(answers("s", 1, 0), func(row *core.Row) { row.Task = &core.Task{Seconds: 30 + 60*float64(row.Position)} })
	rows[1].Outcome = core.OutOfTime
	checkFigures(t, run(rows).Summary["s"], core.Figures{"mean_task_seconds": 60, "time_limit": 1})
}
