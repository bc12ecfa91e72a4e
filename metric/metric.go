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

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// Standard returns all the built-in metrics, which follow the result's [core.Analysis]. The breakdown appears only for
// two or more datasets, and ranks, comparisons and a recommendation only for two or more systems.
func Standard() []core.Metric {
	return []core.Metric{
		Counts{}, MeanScore{}, PassRate{}, CompressionRatio{}, AnswerRetention{}, CostOfPass{}, Spending{}, Steps{}, Latency{},
		Memory{}, PerCategoryBreakdown{}, breakdownIfSeveral{}, Pareto{}, Compare{},
	}
}

// tolerance keeps rounding from deciding a comparison: an F1 of 0.7 may be computed as 0.6999999999999999.
const tolerance = 1e-9

var unknown = math.NaN()

// summarize adds to each system's summary what figures makes of its rows.
func summarize(r *core.Result, figures func(rows []*core.Row) core.Figures) {
	for system, rows := range bySystem(r) {
		maps.Copy(r.Summary[system], figures(rows))
	}
}

// bySystem returns each system's rows in the order of asking, so that sums round alike however the rows are stored.
// Those that failed have a [standIn] for their bill.
func bySystem(r *core.Result) map[string][]*core.Row {
	systems := map[string][]*core.Row{}
	for system, rows := range r.BySystem() {
		systems[system] = inOrder(rows)
	}
	chargeFailures(&r.Config, systems)
	return systems
}

func inOrder(rows []core.Row) []*core.Row {
	ordered := make([]*core.Row, len(rows))
	for i := range rows {
		ordered[i] = &rows[i]
	}
	slices.SortFunc(ordered, func(a, b *core.Row) int {
		if a.Position != b.Position {
			return cmp.Compare(a.Position, b.Position)
		}
		return cmp.Or(cmp.Compare(a.Dataset, b.Dataset), cmp.Compare(a.ExampleID, b.ExampleID))
	})
	return ordered
}

// A name identifies an example, whose id is unique only within its dataset.
type name struct{ dataset, id string }

func exampleOf(row *core.Row) name { return name{row.Dataset, row.ExampleID} }

// units sums the value of each row into one unit for each group, in order of first appearance. A row with no group is
// a unit by itself.
func units(rows []*core.Row, value func(i int) stats.Unit) []stats.Unit {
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
func sampleOf(rows []*core.Row, config *core.Config, value func(*core.Row) float64) stats.Sample {
	one := func(i int) stats.Unit { return stats.Unit{Sum: value(rows[i]), Size: 1} }
	return stats.Sample{Units: units(rows, one), Max: 1, Sequential: config.Sequential, Largest: float64(config.LargestGroup)}
}

func where(rows []*core.Row, keep func(*core.Row) bool) []*core.Row {
	kept := make([]*core.Row, 0, len(rows))
	for _, row := range rows {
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

func count(rows []*core.Row, match func(*core.Row) bool) float64 {
	return sum(rows, func(row *core.Row) float64 { return oneIf(match(row)) })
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
	return len(rows) > 0 && count(rows, failed) == float64(len(rows))
}

func overflowed(row *core.Row) bool { return row.Outcome == core.Overflow }

// replied reports whether the request went through: it neither failed nor overflowed.
func replied(row *core.Row) bool { return !failed(row) && !overflowed(row) }
