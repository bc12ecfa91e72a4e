package metric_test

import (
	"math/rand/v2"
	"testing"

	"contextbench/core"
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
	one := analysed(core.Config{Analysis: core.Analysis{MonthlySpend: 100}}, with(base(), groupsOf(3)), with(cacheBreaker(), groupsOf(3)))
	checkFigures(t, one.Summary["s"], core.Figures{"cost_saving": -0.5, "cost_saving_low": nan, "monthly_saving_usd": nan})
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

func TestVerdictsThatTheIntervalDoesNotDecide(t *testing.T) {
	cut := with(answers("baseline", times(20, 0, 1)...), finding(core.FoundPromptCut), 0)
	r := run(cut, answers("s", times(40, 1)...), with(answers("dead", times(40, 1)...), fail))
	if s, dead := r.Comparisons[0], r.Comparisons[1]; *s.Low < 0.1 || s.Verdict != core.Inconclusive || dead.Verdict != core.AllFailed {
		t.Errorf("got %s and %s", s.Verdict, dead.Verdict)
	}
}
