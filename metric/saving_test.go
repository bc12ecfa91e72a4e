package metric_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/metric"
)

func finding(f core.Finding) func(*core.Row) {
	return func(row *core.Row) { row.Findings = append(row.Findings, f) }
}

func TestSavings(t *testing.T) {
	base := func() []core.Row {
		return with(answers("base", 1, 1, 1), func(row *core.Row) { row.OutputTokens = new(1000) })
	}
	cacheBreaker := func() []core.Row {
		return with(with(answers("s", 1, 1, 1), bill(200)), func(row *core.Row) { row.CostUSD = new(0.015) })
	}
	byProvider := func(row *core.Row) {
		row.InputTokens, row.OutputTokens, row.TokenSource = 1300, new(1300), core.SourceBaseline
	}
	looping := func(row *core.Row) { // half of each prompt, and three times the steps
		bill(750)(row)
		row.InputTokens, row.OutputTokens, row.Outcome = 3000, new(1500), core.OutOfSteps
	}
	for name, c := range map[string]struct {
		base, other  []core.Row
		tokens, cost float64
	}{
		"dollars":                  {base(), cacheBreaker(), 0.6, -0.5},
		"no price":                 {with(base(), unprice), cacheBreaker(), 0.6, nan},
		"counted in two ways":      {with(base(), byProvider), cacheBreaker(), 0.6, -0.5},
		"extra steps":              {base(), with(cacheBreaker(), looping), -0.5, -0.5},
		"a failure saves nothing":  {with(base(), overflow, 1), with(cacheBreaker(), fail, 0), 0.4, -0.5},
		"all failed":               {base(), with(cacheBreaker(), fail), nan, nan},
		"no bill is not a saving":  {base(), with(cacheBreaker(), bill(0)), nan, nan},
		"a baseline that also cut": {answers("base", 1, 1, 1), cacheBreaker(), 0, -0.5},
	} {
		t.Run(name, func(t *testing.T) {
			r := analysed(core.Config{Analysis: core.Analysis{MonthlySpend: 100}}, c.base, c.other)
			checkFigures(t, r.Summary["s"], core.Figures{"token_saving": c.tokens, "cost_saving": c.cost, "monthly_saving_usd": 100 * c.cost})
		})
	}
	one := run(with(base(), groupsOf(3)), with(cacheBreaker(), groupsOf(3))).Comparisons[0]
	if one.CostSaving == nil || one.CostSavingLow != nil || one.CostSavingHigh != nil {
		t.Errorf("one conversation gives %+v", one)
	}
}

func TestFailingImprovesNoCostAndNoRank(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 24 {
		scores, sizes, share := times(10, 1, 0), random.Perm(20), []float64{1, 0.5, 2}[trial%3]
		rows := func(name string, share float64) []core.Row {
			return with(answers(name, scores...), func(row *core.Row) { bill(int(share * float64(100+100*sizes[row.Position])))(row) })
		}
		systems := [][]core.Row{rows("baseline", 1), rows("s", share)}
		sound, flaky, how := run(systems...), trial/3%2, fail
		if trial >= 12 && flaky == 1 {
			how = overflow
		}
		with(systems[flaky], how, 1, 3, 5, 7, 9, 11) // where it is wrong anyway
		name := systems[flaky][0].System
		was, now := sound.Summary[name], run(systems...).Summary[name]
		for figure, sign := range map[string]float64{"cost_usd": 1, "cost_of_pass": 1, "usd_per_pass": 1, "pareto_rank": 1, "cost_saving": -1} {
			if sign*now[figure] < sign*was[figure]-1e-9 {
				t.Errorf("at %v of the bill, failing takes %s of %s from %v to %v", share, figure, name, was[figure], now[figure])
			}
		}
	}
}

func TestRanksAreInDollarsWhereAllHaveAPrice(t *testing.T) {
	dear := func() []core.Row {
		return with(with(answers("s", 1), bill(100)), func(row *core.Row) { row.CostUSD = new(0.02) })
	}
	checkColumn(t, run(answers("baseline", 1), dear()), "pareto_rank", 1, 2)
	checkColumn(t, run(answers("baseline", 1), with(dear(), unprice)), "pareto_rank", 2, 1)
	checkColumn(t, run(answers("baseline", 1), with(with(dear(), bill(1)), finding(core.FoundNoCall))), "pareto_rank", 1, nan)
}

func TestGatesAndTheRecommendationNeedEvidence(t *testing.T) {
	gates := map[string]core.Analysis{
		"drop": {MaxDrop: new(0.1)}, "compression": {MinCompression: new(0.5)}, "saving": {MinSaving: new(0.4)},
	}
	const all, ours, theirs = "drop compression saving", 60, 0
	for name, c := range map[string]struct {
		spoil   func(*core.Result)
		refuses string
	}{
		"sound":              {func(*core.Result) {}, ""},
		"a useless baseline": {func(r *core.Result) { with(r.Rows, func(row *core.Row) { row.Scores["f1"] = 0.04 }) }, all},
		"one call skipped":   {func(r *core.Result) { with(r.Rows, finding(core.FoundNoCall), ours) }, all},
		"one uncounted":      {func(r *core.Result) { r.Rows[ours].Metadata.Uncounted = []string{"a call"} }, all},
		"a cut baseline":     {func(r *core.Result) { with(r.Rows, finding(core.FoundPromptCut), theirs) }, all},
		"incomplete":         {func(r *core.Result) { r.Config.Incomplete = "interrupted" }, all},
		"less than was logged": {func(r *core.Result) {
			r.Rows[0].Metadata.Logged = []core.Charge{{Usage: core.Usage{PromptTokens: 2 * r.Rows[0].Metadata.PromptTokens}}}
		}, "saving"},
		"estimated":        {func(r *core.Result) { r.Rows[theirs].Metadata.Estimated = true }, "saving"},
		"self-reported":    {func(r *core.Result) { r.Config.Systems[1].Kind = core.KindProxy }, "saving"},
		"unpriced":         {func(r *core.Result) { with(r.Rows, unprice) }, "saving"},
		"one conversation": {func(r *core.Result) { with(r.Rows, groupsOf(60)) }, "drop saving"},
		"as billed":        {func(r *core.Result) { r.Config.AsBilled, r.Rows[ours].Metadata.CacheReadTokens = true, 9 }, "saving"},
	} {
		r := analysed(core.Config{Analysis: gates["drop"]}, answers("baseline", times(60, 1)...), with(answers("s", times(60, 1)...), bill(250)))
		c.spoil(r)
		r.Summarize(metric.Standard()...)
		if (r.Recommendation.System == "s") != (c.refuses == "") {
			t.Errorf("%s: %+v", name, r.Recommendation)
		}
		for gate, analysis := range gates {
			r.Config.Analysis = analysis
			if got := metric.Gates(r); (got != nil) != strings.Contains(c.refuses, gate) {
				t.Errorf("%s: the %s gate gives %q", name, gate, got)
			}
		}
	}
}

func TestVerdictsThatTheIntervalDoesNotDecide(t *testing.T) {
	cut := with(answers("baseline", times(20, 0, 1)...), finding(core.FoundPromptCut), 0)
	r := run(cut, answers("s", times(40, 1)...), with(answers("dead", times(40, 1)...), fail))
	if s, dead := r.Comparisons[0], r.Comparisons[1]; *s.Low < 0.1 || s.Verdict != core.Inconclusive || dead.Verdict != core.AllFailed {
		t.Errorf("got %s and %s", s.Verdict, dead.Verdict)
	}
}
