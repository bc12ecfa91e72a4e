package metric

import (
	"slices"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// A measure gives a system's bill for one example as the Sum, and the baseline's as the Size. It is not ok for a pair
// that cannot be compared.
type measure func(ours, theirs *core.Row) (_ stats.Unit, ok bool)

// inTokens uses the provider's count of both prompts where we did not count them in the same way.
func inTokens(ours, theirs *core.Row) (stats.Unit, bool) {
	if counted(ours) && counted(theirs) && ours.TokenSource == theirs.TokenSource {
		return stats.Unit{Sum: outputTokens(ours), Size: outputTokens(theirs)}, true
	}
	return stats.Unit{Sum: promptTokens(ours), Size: promptTokens(theirs)},
		(counted(ours) || !replied(ours)) && counted(theirs) && billed(ours) && billed(theirs)
}

// addSavings sets the savings, and the net saving too if net is set. Dollars are compared on the conversations that both
// systems have prices for.
func (c *comparison) addSavings(net bool) {
	skipped := unpricedIn(c.ours, c.theirs)
	inDollars := func(cost func(*core.Row) float64) measure {
		return func(ours, theirs *core.Row) (stats.Unit, bool) {
			return stats.Unit{Sum: cost(ours), Size: cost(theirs)}, !skipped.has(ours)
		}
	}
	c.costs = c.bills(inDollars(dollars.of))
	c.CostSaving, c.CostSavingLow, c.CostSavingHigh = saving(c.costs)
	c.TokenSaving, c.TokenSavingLow, c.TokenSavingHigh = saving(c.bills(inTokens))
	if net {
		withRefetch := func(row *core.Row) float64 { return dollars.of(row) + row.RefetchUSD }
		c.NetSaving, c.NetSavingLow, c.NetSavingHigh = saving(c.bills(inDollars(withRefetch)))
	}
}

// bills measures the examples that the baseline answered. It is empty unless the system answered one and was billed for it.
func (p pairs) bills(measure measure) stats.Sample {
	rows, values := make([]*core.Row, 0, len(p.ours)), make([]stats.Unit, 0, len(p.ours))
	for i, row := range p.ours {
		if unit, ok := measure(row, p.theirs[i]); ok && replied(p.theirs[i]) {
			rows, values = append(rows, row), append(values, unit)
		}
	}
	if !slices.ContainsFunc(rows, func(row *core.Row) bool { return replied(row) && billed(row) }) {
		return stats.Sample{}
	}
	return stats.Sample{Units: units(rows, func(i int) stats.Unit { return values[i] })}
}

func saving(bills stats.Sample) (share, low, high *float64) {
	if share = pointer(1 - bills.Mean()); share == nil {
		return nil, nil, nil
	}
	least, most := bills.SavingInterval()
	return share, pointer(least), pointer(most)
}

// savings returns the savings of a comparison as figures. A saving is projected onto a month only if it is reliable and
// has an interval.
func (r *run) savings(c *comparison, reliable bool) core.Figures {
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
	if r.replay {
		add("net_saving", 1, c.NetSaving, c.NetSavingLow, c.NetSavingHigh)
	}
	if spend := r.Config.MonthlySpend; spend > 0 {
		share, low, high := c.Saving()
		if !reliable || low == nil {
			share, low, high = nil, nil, nil
		}
		add("monthly_saving_usd", spend, share, low, high)
	}
	return figures
}
