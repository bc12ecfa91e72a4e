package metric

import (
	"math"
	"slices"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// CostOfPass adds cost_of_pass and usd_per_pass, the billed tokens and dollars of the scored rows for each pass, with
// their intervals. They are infinite with no pass. cost_estimated counts the rows whose bill is an estimate.
type CostOfPass struct {
	Field     string
	Threshold *float64
}

// Summarize implements [core.Metric].
func (m CostOfPass) Summarize(r *core.Result) { m.add(newRun(r)) }

func (m CostOfPass) add(r *run) {
	s := newScorer(r, m.Field, m.Threshold)
	r.summarize(func(all []*core.Row) core.Figures {
		scored := s.scored(all)
		figures := core.Figures{"num_passing": s.passing(scored), "cost_estimated": count(all, estimated)}
		add := func(figure string, c currency, rows []*core.Row) {
			total, low, high := c.total(rows), unknown, unknown
			if total > 0 {
				low, high = stats.PerSuccess(sampleOf(rows, &r.Config, c.of), sampleOf(rows, &r.Config, s.pass))
			}
			figures[figure], figures[figure+"_low"], figures[figure+"_high"] = perPass(total, s.passing(rows)), low, high
		}
		add("cost_of_pass", tokens, scored)
		add("usd_per_pass", dollars, r.inDollars(scored))
		return figures
	})
}

// inDollars returns those of one system's rows that its dollar figures cover.
func (r *run) inDollars(rows []*core.Row) []*core.Row {
	if len(rows) > 0 && r.hidesPrompts(rows[0].System) {
		return nil
	}
	return r.unpriced.without(rows)
}

// perPass is infinite with no pass, even where nothing was billed.
func perPass(total, passing float64) float64 {
	if passing == 0 && !math.IsNaN(total) {
		return math.Inf(1)
	}
	return total / passing
}

// A currency is a way to count a bill.
type currency struct {
	// of is one row's bill, or NaN if that is unknown.
	of func(*core.Row) float64
	// known reports whether rows have a bill at all, so that a sum of 0 means free rather than unknown.
	known func([]*core.Row) bool
}

var tokens = currency{
	of: func(row *core.Row) float64 { return float64(row.Metadata.Total()) },
	known: func(rows []*core.Row) bool {
		return slices.ContainsFunc(rows, billed) || !slices.ContainsFunc(rows, replied)
	},
}

var dollars = currency{
	of: func(row *core.Row) float64 { return price(row.CostUSD, row.Metadata.Total()) },
	known: func(rows []*core.Row) bool {
		return tokens.known(rows) && slices.ContainsFunc(rows, func(row *core.Row) bool { return row.CostUSD != nil })
	},
}

func (c currency) total(rows []*core.Row) float64 {
	if !c.known(rows) {
		return unknown
	}
	return sum(rows, c.of)
}

func billed(row *core.Row) bool { return row.Metadata.Total() > 0 }

func estimated(row *core.Row) bool { return row.Metadata.Estimated }

// price is unknown where tokens were billed and not priced.
func price(usd *float64, tokens int) float64 {
	switch {
	case usd != nil:
		return *usd
	case tokens > 0:
		return unknown
	}
	return 0
}

// Spending adds cost_usd, what all of a system's rows would have cost it alone, with cache_hit_rate, and billed_usd,
// what the provider billed. For logs it adds logged_usd. Where a judge was asked it adds judge_tokens and judge_usd,
// which no other figure includes. In a replay it adds refetch_usd, and late_compaction_usd if the agent compacted. For a
// run with conversations it sets the result's Spend.
//
// All dollars leave out the conversations that the baseline has no price for, and cost_left_out counts those.
type Spending struct{}

// Summarize implements [core.Metric].
func (m Spending) Summarize(r *core.Result) { m.add(newRun(r)) }

func (Spending) add(r *run) {
	r.summarize(func(rows []*core.Row) core.Figures {
		figures := core.Figures{"cost_usd": unknown, "billed_usd": unknown, "cost_left_out": float64(len(r.unpriced))}
		priced := r.unpriced.without(rows)
		if slices.ContainsFunc(priced, billed) { // a system that only ever failed is not free
			figures["cost_usd"] = dollars.total(r.inDollars(rows))
			figures["billed_usd"] = sum(priced, func(row *core.Row) float64 { return price(row.BilledUSD, row.Metadata.TotalTokens) })
		}
		if r.replay {
			figures["refetch_usd"] = unknown
			if !math.IsNaN(figures["cost_usd"]) && !r.lacksRefetch(rows) {
				figures["refetch_usd"] = sum(priced, func(row *core.Row) float64 { return row.RefetchUSD })
			}
			if len(r.compactions) > 0 && len(rows) > 0 && !math.IsNaN(figures["cost_usd"]) {
				figures["late_compaction_usd"] = r.lateCompactionUSD(rows[0].System)
			}
		}
		answered := where(rows, replied)
		figures["cache_hit_rate"] = sum(answered, func(row *core.Row) float64 { return float64(row.Metadata.OwnCacheReadTokens) }) /
			sum(answered, promptTokens)
		if logged := where(priced, func(row *core.Row) bool { return len(row.Metadata.Logged) > 0 }); len(logged) > 0 {
			figures["logged_usd"] = sum(logged, func(row *core.Row) float64 { return price(row.LoggedUSD, 1) })
		}
		if judged := sum(rows, func(row *core.Row) float64 { return float64(row.Metadata.JudgeTokens) }); judged > 0 {
			figures["judge_tokens"] = judged
			figures["judge_usd"] = sum(rows, func(row *core.Row) float64 {
				return price(row.Metadata.JudgeUSD, row.Metadata.JudgeTokens)
			})
		}
		return figures
	})
	r.addSpend()
}
