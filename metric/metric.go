// Package metric turns the rows of a result into figures, comparisons and gates.
//
// Every figure comes from the rows alone, whatever their order. An unknown figure is NaN, and never 0. Where a metric
// has a Field, an empty one means each row's main score; a nil Threshold means the result's own. Keys that end in
// _low and _high bound a 95% interval, which treats the examples of one group as one draw.
package metric

import (
	"cmp"
	"maps"
	"math"
	"slices"

	cb "contextbench"
	"contextbench/metric/internal/stats"
)

// Standard returns all the built-in metrics, which follow the result's [cb.Analysis]. The breakdown appears only for
// two or more datasets, and ranks, comparisons and a recommendation only for two or more systems.
func Standard() []cb.Metric {
	return []cb.Metric{
		Counts{}, MeanScore{}, PassRate{}, CompressionRatio{}, AnswerRetention{}, CostOfPass{}, Spending{}, Steps{}, Latency{},
		Memory{}, PerCategoryBreakdown{}, breakdownIfSeveral{}, Pareto{}, Compare{},
	}
}

// tolerance keeps rounding from deciding a comparison: an F1 of 0.7 may be computed as 0.6999999999999999.
const tolerance = 1e-9

var unknown = math.NaN()

// summarize adds to each system's summary what figures makes of its rows.
func summarize(r *cb.Result, figures func(rows []*cb.Row) cb.Figures) {
	for system, rows := range bySystem(r) {
		maps.Copy(r.Summary[system], figures(rows))
	}
}

// bySystem returns each system's rows in the order of asking, so that sums round alike however the rows are stored.
// Those that failed have a [standIn] for their bill.
func bySystem(r *cb.Result) map[string][]*cb.Row {
	systems := map[string][]*cb.Row{}
	for system, rows := range r.BySystem() {
		systems[system] = inOrder(rows)
	}
	chargeFailures(&r.Config, systems)
	return systems
}

func inOrder(rows []cb.Row) []*cb.Row {
	ordered := make([]*cb.Row, len(rows))
	for i := range rows {
		ordered[i] = &rows[i]
	}
	slices.SortFunc(ordered, func(a, b *cb.Row) int {
		if a.Position != b.Position {
			return cmp.Compare(a.Position, b.Position)
		}
		return cmp.Or(cmp.Compare(a.Dataset, b.Dataset), cmp.Compare(a.ExampleID, b.ExampleID))
	})
	return ordered
}

// A name identifies an example, whose id is unique only within its dataset.
type name struct{ dataset, id string }

func exampleOf(row *cb.Row) name { return name{row.Dataset, row.ExampleID} }

// units sums the value of each row into one unit for each group, in order of first appearance. A row with no group is
// a unit by itself.
func units(rows []*cb.Row, value func(i int) stats.Unit) []stats.Unit {
	all, groups := make([]stats.Unit, 0, len(rows)), map[string]int{}
	for i, row := range rows {
		unit := value(i)
		if row.Group != "" {
			if at, ok := groups[row.Group]; ok {
				all[at].Sum += unit.Sum
				all[at].Size += unit.Size
				continue
			}
			groups[row.Group] = len(all)
		}
		all = append(all, unit)
	}
	return all
}

// sampleOf gathers a value from 0 to 1 of each row.
func sampleOf(rows []*cb.Row, config *cb.Config, value func(*cb.Row) float64) stats.Sample {
	one := func(i int) stats.Unit { return stats.Unit{Sum: value(rows[i]), Size: 1} }
	return stats.Sample{Units: units(rows, one), Max: 1, Sequential: config.Sequential, Largest: float64(config.LargestGroup)}
}

func where(rows []*cb.Row, keep func(*cb.Row) bool) []*cb.Row {
	kept := make([]*cb.Row, 0, len(rows))
	for _, row := range rows {
		if keep(row) {
			kept = append(kept, row)
		}
	}
	return kept
}

func sum(rows []*cb.Row, value func(*cb.Row) float64) (total float64) {
	for _, row := range rows {
		total += value(row)
	}
	return total
}

func count(rows []*cb.Row, match func(*cb.Row) bool) float64 {
	return sum(rows, func(row *cb.Row) float64 { return oneIf(match(row)) })
}

func mean(rows []*cb.Row, value func(*cb.Row) float64) float64 {
	return sum(rows, value) / float64(len(rows))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func found(finding cb.Finding) func(*cb.Row) bool {
	return func(row *cb.Row) bool { return slices.Contains(row.Findings, finding) }
}

// pointer is nil for a figure that is not a finite number.
func pointer(figure float64) *float64 {
	if math.IsNaN(figure) || math.IsInf(figure, 0) {
		return nil
	}
	return &figure
}

func failed(row *cb.Row) bool { return row.Outcome == cb.Failed || row.Error != "" }

func allFailed(rows []*cb.Row) bool {
	return len(rows) > 0 && count(rows, failed) == float64(len(rows))
}

func overflowed(row *cb.Row) bool { return row.Outcome == cb.Overflow }

// replied reports whether the request went through: it neither failed nor overflowed.
func replied(row *cb.Row) bool { return !failed(row) && !overflowed(row) }
