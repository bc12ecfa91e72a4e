package metric

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// Compare sets the result's Comparisons and its Recommendation. Each system's main score stands against the baseline's,
// on the examples that both have a score for and where the baseline did not fail. For a run that could stop early, it
// plays the examples in their order as far as a [Referee] would, and reports that test.
//
// It also adds cost_saving and token_saving to the summary, and monthly_saving_usd for a MonthlySpend, with their intervals.
type Compare struct{}

// Summarize implements [core.Metric].
func (Compare) Summarize(r *core.Result) {
	r.Comparisons = []core.Comparison{}
	systems, baseline := bySystem(r), r.Config.BaselineName()
	base := newReference(systems[baseline])
	var contests []contest
	for _, system := range r.Config.Systems {
		if system.Name == baseline {
			continue
		}
		c := base.contest(systems[system.Name], &r.Config)
		c.System, c.Baseline = system.Name, baseline
		contests, r.Comparisons = append(contests, c), append(r.Comparisons, c.Comparison)
		maps.Copy(r.Summary[system.Name], savings(c.Comparison, r.Config.MonthlySpend))
	}
	if adjust(r.Comparisons); len(contests) > 0 {
		r.Recommendation = recommend(r, newEvidence(&r.Config, systems), contests)
	}
}

// A contest is a comparison with the samples behind it.
type contest struct {
	core.Comparison
	gains, costs stats.Sample
}

func (base reference) contest(rows []*core.Row, config *core.Config) contest {
	c := base.compare(rows, config)
	c.costs = base.bills(rows, inDollars)
	c.CostSaving, c.CostSavingLow, c.CostSavingHigh = saving(c.costs)
	c.TokenSaving, c.TokenSavingLow, c.TokenSavingHigh = saving(base.bills(rows, inTokens))
	ours, theirs := base.pair(rows, replied)
	switch {
	case allFailed(rows):
		c.Verdict, c.Needed = core.AllFailed, 0
	case c.Verdict != core.Worse && slices.ContainsFunc(append(ours, theirs...), found(core.FoundPromptCut)):
		c.Verdict, c.Needed = core.Inconclusive, 0
	}
	return c
}

// adjust applies Holm's method to the p-values that there are.
func adjust(comparisons []core.Comparison) {
	var places []*float64
	var values []float64
	for _, c := range comparisons {
		if c.PValue != nil {
			places, values = append(places, c.PValue), append(values, *c.PValue)
		}
	}
	for i, adjusted := range stats.Holm(values) {
		*places[i] = adjusted
	}
}

// A reference is the baseline's row for each example where it did not fail.
type reference map[name]*core.Row

func newReference(rows []*core.Row) reference {
	base := make(reference, len(rows))
	for _, row := range rows {
		if !failed(row) {
			base[exampleOf(row)] = row
		}
	}
	return base
}

// pair returns the rows that qualify on both sides, and the baseline's rows for them.
func (base reference) pair(rows []*core.Row, qualifies func(*core.Row) bool) (ours, theirs []*core.Row) {
	for _, row := range rows {
		if other := base[exampleOf(row)]; other != nil && qualifies(row) && qualifies(other) {
			ours, theirs = append(ours, row), append(theirs, other)
		}
	}
	return ours, theirs
}

// differences returns the rows that can be compared, and by how much each one's score exceeds the baseline's.
func (base reference) differences(rows []*core.Row) (paired []*core.Row, gains []float64) {
	var main scorer
	paired, theirs := base.pair(rows, main.has)
	gains = make([]float64, len(paired))
	for i, row := range paired {
		if gain := main.score(row) - main.score(theirs[i]); math.Abs(gain) > tolerance {
			gains[i] = gain
		}
	}
	return paired, gains
}

func gainUnits(paired []*core.Row, gains []float64) []stats.Unit {
	return units(paired, func(i int) stats.Unit { return stats.Unit{Sum: gains[i], Size: 1} })
}

func (base reference) compare(rows []*core.Row, config *core.Config) contest {
	margin := config.Margin()
	paired, gains := base.differences(rows)
	sample := stats.Sample{
		Units: gainUnits(paired, gains), Min: -1, Max: 1, Sequential: config.Sequential, Largest: float64(config.LargestGroup),
	}
	if config.Sequential {
		if stop := slices.IndexFunc(sample.Units, monitor(config).Add); stop >= 0 {
			sample.Units = sample.Units[:stop+1]
		}
	}
	c := contest{Comparison: core.Comparison{Verdict: core.Inconclusive}, gains: sample}
	if len(sample.Units) == 0 {
		return c
	}
	for _, unit := range sample.Units {
		c.N += int(unit.Size)
	}
	for _, gain := range gains[:c.N] { // a run that can stop early asks each group in one stretch
		if gain > 0 {
			c.Wins++
		} else if gain < 0 {
			c.Losses++
		}
	}
	low, high := sample.Interval()
	c.Delta, c.Low, c.High, c.PValue = new(sample.Mean()), &low, &high, new(sample.PValue())
	c.Method = method(sample, c.N)
	switch {
	case low > 0:
		c.Verdict = core.Better
	case low > -margin:
		c.Verdict = core.WithinMargin
	case high < 0:
		c.Verdict = core.Worse
	default:
		c.Needed = needed(config, c.N, sample.Growth(-margin, 0))
	}
	return c
}

func method(sample stats.Sample, n int) string {
	switch {
	case sample.Sequential:
		return "betting"
	case len(sample.Units) < n:
		return "clustered_score"
	case sample.Discrete():
		return "tango"
	}
	return "score"
}

// needed returns the examples of a sample that has grown from n rows, rounded up to two digits. It is 0 if that is out
// of all reach, or more than the datasets have.
func needed(config *core.Config, n int, growth float64) int {
	n /= max(config.Repeats, 1)
	examples, most := max(float64(n)*growth, float64(n+1)), float64(cmp.Or(available(config), 1e7))
	if examples > most {
		return 0
	}
	step := max(1, math.Pow10(int(math.Log10(examples))-1))
	return int(min(math.Ceil(examples/step)*step, most))
}

// available counts the examples of the whole datasets. It is 0 if that is unknown, or has no limit.
func available(config *core.Config) (n int) {
	sizes := map[string]int{} // merged runs may have several samples of one
	for _, dataset := range config.Datasets {
		if dataset.Size == 0 {
			return 0
		}
		n += max(dataset.Size-sizes[dataset.Name], 0)
		sizes[dataset.Name] = max(sizes[dataset.Name], dataset.Size)
	}
	return n
}
