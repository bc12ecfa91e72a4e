// Package metric turns the rows of a result into figures, comparisons and gates.
//
// Every figure comes from the rows alone, whatever their order. An unknown figure is NaN, and never 0. Where a metric
// has a Field, an empty one means each row's main score; a nil Threshold means the result's own. Keys that end in
// _low and _high bound a 95% interval, which treats the examples of one group as one draw.
package metric

import (
	"math"
	"slices"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// Standard returns all the built-in metrics, which follow the result's [core.Analysis]. The breakdown appears only for
// two or more datasets, and ranks, comparisons and a recommendation only for two or more systems.
func Standard() []core.Metric { return []core.Metric{standard{}} }

// standard runs the built-in metrics on one [run], so that the rows are ordered and paired only once.
type standard struct{}

func (standard) Summarize(result *core.Result) {
	r := newRun(result)
	for _, add := range []func(*run){
		Counts{}.add, MeanScore{}.add, PassRate{}.add, CompressionRatio{}.add, AnswerRetention{}.add, CostOfPass{}.add,
		Spending{}.add, Steps{}.add, Latency{}.add, Memory{}.add, PerCategoryBreakdown{}.add, addDatasetsIfSeveral,
		Pareto{}.add, Compare{}.add,
	} {
		add(r)
	}
}

// tolerance keeps rounding from deciding a comparison: an F1 of 0.7 may be computed as 0.6999999999999999.
const tolerance = 1e-9

var unknown = math.NaN()

// units sums the value of each row into one unit for each group, in order of first appearance. A row with no group is
// a unit by itself.
func units(rows []*core.Row, value func(i int) stats.Unit) []stats.Unit {
	var all []stats.Unit
	groups, group, at := map[string]int{}, "", 0
	for i, row := range rows {
		if row.Group == "" || row.Group != group { // most rows continue the group before them
			var seen bool
			if group = row.Group; group != "" {
				at, seen = groups[group]
			}
			if !seen {
				at, all = len(all), append(all, stats.Unit{})
				groups[group] = at
			}
		}
		unit := value(i)
		all[at].Sum += unit.Sum
		all[at].Size += unit.Size
	}
	return all
}

// sampleOf gathers a value from 0 to 1 of each row.
func sampleOf(rows []*core.Row, config *core.Config, value func(*core.Row) float64) stats.Sample {
	one := func(i int) stats.Unit { return stats.Unit{Sum: value(rows[i]), Size: 1} }
	return stats.Sample{Units: units(rows, one), Max: 1, Sequential: config.Sequential, Largest: float64(config.LargestGroup)}
}

// where returns the rows that keep accepts. If that is all of them it returns rows itself, so do not change the result.
func where(rows []*core.Row, keep func(*core.Row) bool) []*core.Row {
	first := slices.IndexFunc(rows, func(row *core.Row) bool { return !keep(row) })
	if first < 0 {
		return rows
	}
	kept := slices.Clip(rows[:first])
	for _, row := range rows[first+1:] {
		if keep(row) {
			kept = append(kept, row)
		}
	}
	return kept
}

func sum(rows []*core.Row, value func(*core.Row) float64) (total float64) {
	for _, row := range rows {
		total += value(row)
	}
	return total
}

func count(rows []*core.Row, match func(*core.Row) bool) (n float64) {
	for _, row := range rows {
		n += oneIf(match(row))
	}
	return n
}

func mean(rows []*core.Row, value func(*core.Row) float64) float64 {
	return sum(rows, value) / float64(len(rows))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func found(finding core.Finding) func(*core.Row) bool {
	return func(row *core.Row) bool { return slices.Contains(row.Findings, finding) }
}

// pointer is nil for a figure that is not a finite number.
func pointer(figure float64) *float64 {
	if math.IsNaN(figure) || math.IsInf(figure, 0) {
		return nil
	}
	return &figure
}

func failed(row *core.Row) bool { return row.Outcome == core.Failed || row.Error != "" }

func allFailed(rows []*core.Row) bool {
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(row *core.Row) bool { return !failed(row) })
}

func overflowed(row *core.Row) bool { return row.Outcome == core.Overflow }

// replied reports whether the request went through: it neither failed nor overflowed.
func replied(row *core.Row) bool { return !failed(row) && !overflowed(row) }
