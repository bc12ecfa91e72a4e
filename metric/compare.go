package metric

import (
	"math"
	"slices"

	cb "contextbench"
	"contextbench/metric/internal/stats"
)

// Compare sets the result's Comparisons: each system's main score against the baseline's, on the examples that both
// have a score for and where the baseline did not fail. For a run that could stop early, it plays the examples in
// their order as far as a [Referee] would, and reports that test.
type Compare struct{}

// Summarize implements [cb.Metric].
func (Compare) Summarize(r *cb.Result) {
	r.Comparisons = []cb.Comparison{}
	systems, baseline := bySystem(r), r.Config.BaselineName()
	base := newReference(systems[baseline])
	for _, system := range r.Config.Systems {
		if system.Name == baseline {
			continue
		}
		rows := systems[system.Name]
		c := base.compare(rows, &r.Config)
		c.System, c.Baseline = system.Name, baseline
		c.TokenSaving, c.CostSaving = base.tokenSaving(rows), base.costSaving(rows)
		r.Comparisons = append(r.Comparisons, c)
	}
	adjust(r.Comparisons)
}

// adjust applies Holm's method to the p-values that there are.
func adjust(comparisons []cb.Comparison) {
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
type reference map[name]*cb.Row

func newReference(rows []*cb.Row) reference {
	base := make(reference, len(rows))
	for _, row := range rows {
		if !failed(row) {
			base[exampleOf(row)] = row
		}
	}
	return base
}

// pair returns the rows that qualify on both sides, and the baseline's rows for them.
func (base reference) pair(rows []*cb.Row, qualifies func(*cb.Row) bool) (ours, theirs []*cb.Row) {
	for _, row := range rows {
		if other := base[exampleOf(row)]; other != nil && qualifies(row) && qualifies(other) {
			ours, theirs = append(ours, row), append(theirs, other)
		}
	}
	return ours, theirs
}

// differences returns the rows that can be compared, and by how much each one's score exceeds the baseline's.
func (base reference) differences(rows []*cb.Row) (paired []*cb.Row, gains []float64) {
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

func gainUnits(paired []*cb.Row, gains []float64) []stats.Unit {
	return units(paired, func(i int) stats.Unit { return stats.Unit{Sum: gains[i], Size: 1} })
}

func (base reference) compare(rows []*cb.Row, config *cb.Config) cb.Comparison {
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
	c := cb.Comparison{Verdict: cb.Inconclusive}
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
		c.Verdict = cb.Better
	case low > -margin:
		c.Verdict = cb.WithinMargin
	case high < 0:
		c.Verdict = cb.Worse
	default:
		c.Needed = needed(c.N, sample.Growth(-margin, 0))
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

// needed rounds n·growth up to two digits. It is 0 if that is out of all reach.
func needed(n int, growth float64) int {
	const most = 1e7
	examples := max(float64(n)*growth, float64(n+1))
	if examples > most {
		return 0
	}
	step := max(1, math.Pow10(int(math.Log10(examples))-1))
	return int(math.Ceil(examples/step) * step)
}

// tokenSaving divides the shares that the two systems kept, because their counts may come from different tokenizers.
func (base reference) tokenSaving(rows []*cb.Row) *float64 {
	ours, theirs := base.pair(rows, counted)
	kept := func(rows []*cb.Row) float64 { return sum(rows, outputTokens) / sum(rows, inputTokens) }
	return saving(kept(ours), kept(theirs))
}

func (base reference) costSaving(rows []*cb.Row) *float64 {
	ours, theirs := base.pair(rows, replied)
	if inDollars := saving(dollars.total(ours), dollars.total(theirs)); inDollars != nil {
		return inDollars
	}
	return saving(tokens.total(ours), tokens.total(theirs))
}

func saving(ours, theirs float64) *float64 {
	if share := 1 - ours/theirs; !math.IsNaN(share) && !math.IsInf(share, 0) {
		return &share
	}
	return nil
}
