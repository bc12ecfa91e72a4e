package metric

import (
	"slices"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// A measure sets a system's bill for one example, as the Sum, against the baseline's, as the Size. It is not ok for a
// pair that tells nothing.
type measure func(ours, theirs *core.Row) (_ stats.Unit, ok bool)

func inDollars(ours, theirs *core.Row) (stats.Unit, bool) {
	return stats.Unit{Sum: dollars.of(ours), Size: dollars.of(theirs)}, true
}

// inTokens takes the provider's count of both prompts where they were not counted alike.
func inTokens(ours, theirs *core.Row) (stats.Unit, bool) {
	if counted(ours) && counted(theirs) && ours.TokenSource == theirs.TokenSource {
		return stats.Unit{Sum: outputTokens(ours), Size: outputTokens(theirs)}, true
	}
	return stats.Unit{Sum: promptTokens(ours), Size: promptTokens(theirs)},
		(counted(ours) || !replied(ours)) && counted(theirs) && billed(ours) && billed(theirs)
}

// bills gathers the examples that the baseline answered. It is empty unless the system answered one, and was billed.
func (base reference) bills(rows []*core.Row, measure measure) stats.Sample {
	var paired []*core.Row
	var pairs []stats.Unit
	for _, row := range rows {
		if other := base[exampleOf(row)]; other != nil && replied(other) {
			if unit, ok := measure(row, other); ok {
				paired, pairs = append(paired, row), append(pairs, unit)
			}
		}
	}
	if !slices.ContainsFunc(paired, func(row *core.Row) bool { return replied(row) && billed(row) }) {
		return stats.Sample{}
	}
	return stats.Sample{Units: units(paired, func(i int) stats.Unit { return pairs[i] })}
}

func saving(bills stats.Sample) (share, low, high *float64) {
	if share = pointer(1 - bills.Mean()); share == nil {
		return nil, nil, nil
	}
	least, most := bills.SavingInterval()
	return share, pointer(least), pointer(most)
}

// savings are a comparison's as figures.
func savings(c core.Comparison, monthlySpend float64) core.Figures {
	figures := core.Figures{}
	add := func(name string, scale float64, share, low, high *float64) {
		for suffix, value := range map[string]*float64{"": share, "_low": low, "_high": high} {
			if figures[name+suffix] = unknown; value != nil {
				figures[name+suffix] = scale * *value
			}
		}
	}
	add("token_saving", 1, c.TokenSaving, c.TokenSavingLow, c.TokenSavingHigh)
	add("cost_saving", 1, c.CostSaving, c.CostSavingLow, c.CostSavingHigh)
	if monthlySpend > 0 {
		add("monthly_saving_usd", monthlySpend, c.CostSaving, c.CostSavingLow, c.CostSavingHigh)
	}
	return figures
}
