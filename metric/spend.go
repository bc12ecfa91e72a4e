package metric

import (
	"cmp"
	"math"
	"slices"

	"contextbench/core"
	"contextbench/internal/prices"
)

// addSpend sets the result's Spend, if the run has conversations. A system whose cost_usd is unknown has none, and
// neither has one whose rows do not split their cost, as in a run that an older release saved.
func (r *run) addSpend() {
	hasSteps := slices.ContainsFunc(r.rows[r.baseline], func(row *core.Row) bool { return row.Step > 0 })
	if !hasSteps && !slices.ContainsFunc(r.Config.Datasets, func(d core.DatasetInfo) bool { return d.Loop }) {
		return
	}
	projects := r.projects()
	for system, rows := range r.rows {
		rows = r.inDollars(rows)
		unsplit := func(row *core.Row) bool { return replied(row) && dollars.of(row) > 0 && row.Costs == core.TokenCosts{} }
		if math.IsNaN(r.Summary[system].Get("cost_usd")) || slices.ContainsFunc(rows, unsplit) {
			continue
		}
		if r.Spend == nil {
			r.Spend = map[string]core.Spend{}
		}
		r.Spend[system] = spendOf(rows, projects)
	}
}

// projects maps conversations to the projects that they belong to.
func (r *run) projects() map[key]string {
	byExample, byConversation := map[key]string{}, map[key]string{}
	for i := range r.Examples {
		if e := &r.Examples[i]; e.Origin != nil && e.Origin.Project != "" {
			byExample[key{e.Dataset, e.ID}] = e.Origin.Project
		}
	}
	for _, row := range r.rows[r.baseline] {
		if project, ok := byExample[exampleOf(row)]; ok {
			byConversation[conversationOf(row)] = project
		}
	}
	return byConversation
}

// spendOf splits the cost of one system's rows, which are in the order of the run.
func spendOf(rows []*core.Row, projects map[key]string) core.Spend {
	spend := core.Spend{
		ByContent: map[string]float64{}, ByModel: map[string]float64{}, ByProject: map[string]float64{},
		CacheMisses: map[core.MissCause]float64{}, MissCounts: map[core.MissCause]int{},
	}
	var total, pending prices.Cost // pending is what the current conversation has cost so far
	for i, row := range rows {
		costs := splitByTokenType(row)
		total, pending = total.Plus(costs), pending.Plus(costs)
		addCharges(&spend, row)
		next := rows[min(i+1, len(rows)-1)]
		if row.Metadata.Content != nil || next.Step <= row.Step || next.Group != row.Group { // the conversation ends here
			addContent(spend.ByContent, pending, row.Metadata.Content)
			spend.ByProject[cmp.Or(projects[conversationOf(row)], core.Unnamed)] += sumCosts(pending)
			pending = prices.Cost{}
		}
	}
	spend.ByContent[core.ContentOutput] = total.Output
	spend.ByTokenType = map[string]float64{
		"cache_read": total.CacheRead, "cache_write": total.CacheWrite, "input": total.Input, "output": total.Output,
	}
	return spend
}

// splitByTokenType returns parts that add up to the row's cost, even where that is a [standIn].
func splitByTokenType(row *core.Row) prices.Cost {
	c, usd := prices.Cost(row.Costs), dollars.of(row)
	if sumCosts(c) == 0 {
		return prices.Cost{Input: usd}
	}
	return c.Times(usd / sumCosts(c))
}

func sumCosts(c prices.Cost) float64 { return c.CacheRead + c.CacheWrite + c.Input + c.Output }

// addCharges adds the models, cache misses and summaries of a row's calls.
func addCharges(spend *core.Spend, row *core.Row) {
	rest := dollars.of(row)
	for i := range row.Metadata.Charges {
		c := &row.Metadata.Charges[i]
		usd := price(c.CostUSD, 0)
		spend.ByModel[cmp.Or(c.Served, c.Model, core.Unnamed)] += usd
		rest -= usd
		if c.Miss != nil {
			spend.CacheMisses[c.Miss.Cause] += price(c.Miss.USD, 0)
			spend.MissCounts[c.Miss.Cause]++
		}
		if c.Summary {
			spend.Summaries, spend.SummaryUSD = spend.Summaries+1, spend.SummaryUSD+usd
		}
	}
	if rest > tolerance { // the stand-in for a failed request, which called no model
		spend.ByModel[core.Unnamed] += rest
	}
}

// addContent divides a conversation's dollars for each type of prompt token among the content that was billed that way.
func addContent(byContent map[string]float64, costs prices.Cost, content map[string]core.ContentTokens) {
	divide := func(usd float64, tokensOf func(core.ContentTokens) int) {
		if usd == 0 {
			return
		}
		all := 0
		for _, tokens := range content {
			all += tokensOf(tokens)
		}
		if all == 0 {
			byContent[core.ContentUnlogged] += usd
		}
		for kind, tokens := range content {
			if n := tokensOf(tokens); n > 0 {
				byContent[kind] += usd * float64(n) / float64(all)
			}
		}
	}
	divide(costs.CacheRead, func(t core.ContentTokens) int { return t.CacheRead })
	divide(costs.CacheWrite, func(t core.ContentTokens) int { return t.CacheWrite })
	divide(costs.Input, func(t core.ContentTokens) int { return t.Input })
}
