package page

import (
	"cmp"
	"fmt"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
	"contextbench/report/internal/brief"
)

// ranked sorts systems by score and then by cost, and says which order that is. Those with unknown figures come last.
func ranked(r *core.Result, systems []system) (sorted []system, order string) {
	scored := slices.ContainsFunc(systems, func(s system) bool { return brief.Known(s.figures.Get("mean_score")) })
	axis := brief.CostAxis(r)
	cost, order := func(s system) float64 { return s.figures.Get(axis) }, "The highest score comes first, and then the lowest cost."
	if !scored {
		cost, order = func(s system) float64 { return s.figures.Get("cost_usd") + s.refetchUSD() }, "The cheapest system comes first."
		if slices.ContainsFunc(systems, func(s system) bool { return s.refetchUSD() > 0 }) {
			order = "The system that is cheapest with refetching included comes first."
		}
	}
	return slices.SortedStableFunc(slices.Values(systems), func(a, b system) int { // cmp.Compare takes NaN as the lowest value
		return cmp.Or(cmp.Compare(b.figures.Get("mean_score"), a.figures.Get("mean_score")), cmp.Compare(-cost(b), -cost(a)))
	}), order
}

// refetchUSD is 0 where there is no estimate.
func (s system) refetchUSD() float64 {
	if usd := s.figures.Get("refetch_usd"); brief.Known(usd) {
		return usd
	}
	return 0
}

// markOf returns the system that the decision is about, and the badge for its row.
func markOf(r *core.Result, d brief.Decision) (system string, mark brief.Badge) {
	recommended := brief.Badge{Class: string(brief.Use), Text: "recommended"}
	switch {
	case d.Kind == brief.Use:
		return d.System, recommended
	case d.Kind == brief.Try:
		return d.System, brief.Badge{Class: string(d.Kind), Text: "worth trying"}
	case d.Kind == brief.Keep:
		return r.Config.BaselineName(), recommended
	case d.Kind == brief.Failed && r.Against != nil:
		return d.System, brief.Badge{Class: string(d.Kind), Text: "score fell"}
	case d.Kind == brief.Unchanged && r.Recommendation != nil && r.Recommendation.System != r.Config.BaselineName():
		return r.Recommendation.System, recommended
	}
	return "", brief.Badge{}
}

// A summaryRow is a system's row of the main table.
type summaryRow struct {
	system
	Cells []string
}

func summaryOf(t brief.Table, systems []system) (rows []summaryRow) {
	for _, s := range systems {
		if i := slices.IndexFunc(t.Rows, func(row []string) bool { return row[0] == s.Name }); i >= 0 {
			rows = append(rows, summaryRow{s, t.Rows[i][1:]})
		}
	}
	return rows
}

// spendChart shows where the money goes.
type spendChart struct {
	// Systems has a bar for each system, in which Legend names the colours.
	Systems []bar
	Legend  []swatch
	// Splits divide the baseline's dollars.
	Splits []barChart
}

// A swatch names the colour of a class.
type swatch struct{ Class, Text string }

type barChart struct {
	Title string
	Bars  []bar
}

type bar struct {
	Label, Dollars, Share string
	Plot                  *plot
}

// spendOf returns nil for a run without conversations.
func spendOf(r *core.Result, splits []brief.Split, systems []system) *spendChart {
	if len(splits) == 0 {
		return nil
	}
	chart := &spendChart{}
	for _, split := range splits {
		bars := barChart{Title: split.Title}
		for _, item := range split.Items {
			p := &plot{Title: "Its share of the cost"}
			p.path("bar grid", point{0, 50}, point{100, 50})
			p.path("bar c0", point{0, 50}, point{scale{high: 1}.x(item.Share), 50})
			bars.Bars = append(bars.Bars, bar{item.Label, brief.Dollars(item.USD), brief.Format(words.Percent).Of(item.Share), p})
		}
		chart.Splits = append(chart.Splits, bars)
	}
	examples := r.Summary[r.Config.BaselineName()]["n"]
	systems = slices.DeleteFunc(slices.Clone(systems), func(s system) bool { // one that ran fewer examples would look cheap
		return !(s.figures.Get("cost_usd") > 0) || r.Spend[s.Name].ByTokenType == nil || s.figures["n"] != examples
	})
	if len(systems) < 2 {
		return chart
	}
	var dollars scale
	for _, s := range systems {
		dollars.high = max(dollars.high, s.figures["cost_usd"]+s.refetchUSD())
	}
	types, parts := []string{"cache_read", "cache_write", "input", "output"}, []swatch{}
	for i, name := range types {
		parts = append(parts, swatch{fmt.Sprint("c", i), brief.TokenTypes[name]})
	}
	parts = append(parts, swatch{"estimate", "refetching (an estimate)"})
	used := map[swatch]bool{}
	for _, s := range systems {
		p, sum, described := &plot{}, 0.0, []string{}
		for i := range parts {
			usd := s.refetchUSD()
			if i < len(types) {
				usd = r.Spend[s.Name].ByTokenType[types[i]]
			}
			if usd > 0 {
				p.path("bar "+parts[i].Class, point{dollars.x(sum), 50}, point{dollars.x(sum + usd), 50})
				sum, used[parts[i]], described = sum+usd, true, append(described, parts[i].Text+" "+brief.Dollars(usd))
			}
		}
		p.Title = words.List(described)
		chart.Systems = append(chart.Systems, bar{Label: s.Name, Dollars: brief.Figure(core.Figures{
			"cost_usd": s.figures["cost_usd"] + s.refetchUSD(), "cost_estimated": s.figures["cost_estimated"],
		}, "cost_usd"), Plot: p})
	}
	chart.Legend = slices.DeleteFunc(parts, func(part swatch) bool { return !used[part] })
	return chart
}
