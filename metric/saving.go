package metric

import (
	"slices"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

func countedAlike(ours, theirs *core.Row) bool {
	return counted(ours) && counted(theirs) && ours.TokenSource == theirs.TokenSource
}

func tokensComparable(ours, theirs *core.Row) bool {
	return replied(theirs) &&
		(countedAlike(ours, theirs) || (promptKnown(ours) || !replied(ours)) && promptKnown(theirs) && billed(ours) && billed(theirs))
}

// promptKnown reports whether we know the size of what reached the model. With no context to compress, the bill says that.
func promptKnown(row *core.Row) bool {
	return counted(row) || row.TokenSource == core.SourceNoContext && !row.Metadata.Estimated
}

// inTokens uses the provider's count of both prompts where we did not count them in the same way.
func inTokens(ours, theirs *core.Row) stats.Unit {
	if countedAlike(ours, theirs) {
		return stats.Unit{Sum: outputTokens(ours), Size: outputTokens(theirs)}
	}
	return stats.Unit{Sum: promptTokens(ours), Size: promptTokens(theirs)}
}

// addSavings sets the savings, and the net saving too if net is set. Dollars are compared on the examples that the baseline
// answered, in the conversations that both systems have prices for.
func (c *comparison) addSavings(net bool) {
	skipped := unpricedIn(c.ours, c.theirs)
	priced := c.filter(func(ours, theirs *core.Row) bool { return replied(theirs) && !skipped.has(ours) })
	c.costs = priced.bills(func(ours, theirs *core.Row) stats.Unit {
		return stats.Unit{Sum: dollars.of(ours), Size: dollars.of(theirs)}
	})
	c.CostSaving, c.CostSavingLow, c.CostSavingHigh = saving(c.costs)
	c.TokenSaving, c.TokenSavingLow, c.TokenSavingHigh = saving(c.filter(tokensComparable).bills(inTokens))
	if net {
		c.NetSaving, c.NetSavingLow, c.NetSavingHigh = saving(priced.bills(func(ours, theirs *core.Row) stats.Unit {
			return stats.Unit{Sum: dollars.of(ours) + ours.RefetchUSD, Size: dollars.of(theirs) + theirs.RefetchUSD}
		}))
	}
}

// bills measures each pair, with the system's bill as the Sum and the baseline's as the Size. It is empty unless the
// system answered an example and was billed for it.
func (p pairs) bills(measure func(ours, theirs *core.Row) stats.Unit) stats.Sample {
	if !slices.ContainsFunc(p.ours, func(row *core.Row) bool { return replied(row) && billed(row) }) {
		return stats.Sample{}
	}
	return stats.Sample{Units: units(p.ours, func(i int) stats.Unit { return measure(p.ours[i], p.theirs[i]) })}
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
