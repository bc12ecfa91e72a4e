package metric

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// Compare sets the result's Comparisons, Caveats and Recommendation. It compares each system's main score with the
// baseline's, on the examples that both have a score for and where the baseline did not fail. For a run that could stop
// early, it takes the examples in order as far as a [Referee] would, and reports that test.
//
// It also adds cost_saving and token_saving to the summary, net_saving in a replay, and monthly_saving_usd for a
// MonthlySpend, each with its interval.
type Compare struct{}

// Summarize implements [core.Metric].
func (m Compare) Summarize(r *core.Result) { m.add(newRun(r)) }

func (Compare) add(r *run) {
	r.Caveats = r.caveats()
	var all []*comparison
	for _, system := range r.Config.Systems {
		if system.Name == r.baseline {
			continue
		}
		caveats := about(r.Caveats, system.Name, r.baseline)
		c := compare(r.rows[system.Name], r.rows[r.baseline], &r.Config)
		c.System, c.Baseline = system.Name, r.baseline
		if !slices.ContainsFunc(caveats, hidesSaving) {
			c.addSavings(r.replay && !r.lacksRefetch(r.rows[system.Name]))
		}
		maps.Copy(r.Summary[system.Name], r.savings(c, blocking(caveats, core.ClaimCost) == nil))
		all = append(all, c)
	}
	adjust(all)
	r.Recommendation = r.recommend(all) // which may change the number of examples needed
	r.Comparisons = []core.Comparison{}
	for _, c := range all {
		r.Comparisons = append(r.Comparisons, c.Comparison)
	}
}

// A comparison also has the rows and samples that it was made from.
type comparison struct {
	core.Comparison
	pairs
	gains, costs stats.Sample
}

// compare compares the scores of two systems. It leaves the savings unset.
func compare(ours, theirs []*core.Row, config *core.Config) *comparison {
	c := pair(ours, theirs).compareScores(config)
	cut := func(rows []*core.Row) bool { return c.N > 0 && slices.ContainsFunc(rows, found(core.FoundPromptCut)) }
	switch {
	case allFailed(ours):
		c.Verdict, c.Needed = core.AllFailed, 0
	case c.Verdict != core.Worse && (cut(c.ours) || cut(c.theirs)):
		c.Verdict, c.Needed = core.Inconclusive, 0
	}
	return c
}

// adjust applies Holm's method to the p-values that there are.
func adjust(comparisons []*comparison) {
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

// differences returns the rows that can be compared, and by how much each one's score exceeds the baseline's.
func (p pairs) differences() (paired []*core.Row, gains []float64) {
	for i, row := range p.ours {
		ours, scored := row.Score("")
		theirs, alsoScored := p.theirs[i].Score("")
		if math.Abs(ours-theirs) <= tolerance {
			ours = theirs
		}
		if scored && alsoScored {
			paired, gains = append(paired, row), append(gains, ours-theirs)
		}
	}
	return paired, gains
}

func gainUnits(paired []*core.Row, gains []float64) []stats.Unit {
	return units(paired, func(i int) stats.Unit { return stats.Unit{Sum: gains[i], Size: 1} })
}

func gainSample(paired []*core.Row, gains []float64, config *core.Config) stats.Sample {
	return stats.Sample{
		Units: gainUnits(paired, gains), Min: -1, Max: 1, Sequential: config.Sequential, Largest: float64(config.LargestGroup),
	}
}

func (p pairs) compareScores(config *core.Config) *comparison {
	margin := config.Margin()
	paired, gains := p.differences()
	sample := gainSample(paired, gains, config)
	if config.Sequential {
		if stop := slices.IndexFunc(sample.Units, monitor(config).Add); stop >= 0 {
			sample.Units = sample.Units[:stop+1]
		}
	}
	c := &comparison{Comparison: core.Comparison{Verdict: core.Inconclusive}, pairs: p, gains: sample}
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

// needed returns how many examples n rows become when they grow by a factor, rounded up to two digits. It is 0 if that
// is over ten million, or more than the datasets have.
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
