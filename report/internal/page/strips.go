package page

import (
	"cmp"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
	"contextbench/report/internal/brief"
)

// A verdict is what the brief says about a system, beside a strip that shows its interval.
type verdict struct {
	system
	Text  string
	Badge brief.Badge
	Plot  *plot
}

// strips is the scale that the verdicts' strips share.
type strips struct {
	Axis    *plot
	Caption string
}

// verdictsOf draws the change in score, or where no system has one, the change in cost. The strips are nil if there are none.
func verdictsOf(r *core.Result, sentences []brief.Sentence, systems []system) (verdicts []verdict, shared *strips) {
	margin, format := r.Config.Margin(), brief.Format(short)
	caption := "Each bar is the 95% interval of the change in score. The solid line is no change, and the dashed line is the allowed loss."
	measure := func(c *core.Comparison) (value, low, high float64) {
		return brief.Value(c.Delta), brief.Value(c.Low), brief.Value(c.High)
	}
	if !brief.Scored(r) {
		margin, format = 0, words.PercentChange
		caption = "Each bar is the 95% interval of the change in cost. Left of the line is cheaper than the baseline."
		measure = func(c *core.Comparison) (value, low, high float64) {
			saving, least, most := c.Saving()
			return -brief.Value(saving), -brief.Value(cmp.Or(most, saving)), -brief.Value(cmp.Or(least, saving))
		}
	}
	low, high := -max(margin, 0.01), 0.01
	for i := range r.Comparisons {
		if value, from, to := measure(&r.Comparisons[i]); brief.Known(value + from + to) {
			low, high = min(low, from), max(high, min(to, max(value, 0)+1)) // a rise in cost has no bound
		}
	}
	s := linear(low, high, 4)
	s.low, s.high = low, high // the strips are too narrow to spare room for round ends
	s.ticks = slices.DeleteFunc(s.ticks, func(tick float64) bool { return tick < low || tick > high })
	for _, system := range systems {
		i := slices.IndexFunc(sentences, func(sentence brief.Sentence) bool { return sentence.System == system.Name })
		if i < 0 {
			continue
		}
		v := verdict{system: system, Text: sentences[i].Text, Badge: sentences[i].Badge}
		if c := brief.ComparisonOf(r, system.Name); c != nil {
			if value, from, to := measure(c); c.Verdict != core.AllFailed && brief.Known(value+from+to) {
				v.Plot = &plot{Title: "The difference from the baseline, with its 95% interval"}
				v.Plot.path("zero", point{s.x(0), 0}, point{s.x(0), 100})
				v.Plot.path("margin", point{s.x(-margin), 0}, point{s.x(-margin), 100})
				v.Plot.path("range", point{s.x(from), 50}, point{s.x(to), 50})
				if v.Plot.dot("", "", point{s.x(value), 50}); to > high {
					v.Plot.label("name", "▸", point{100, 50}, 1, 4)
				}
				shared = &strips{&plot{Title: "The scale of the bars"}, caption}
				shared.Axis.below(s, format, 0)
			}
		}
		verdicts = append(verdicts, v)
	}
	return verdicts, shared
}

// latency has a strip for each system, from its median to its 95th and 99th percentiles.
type latency struct {
	Rows []latencyRow
	Axis *plot
}

type latencyRow struct {
	Name, Median, P95, P99 string
	Plot                   *plot
}

// latencyOf returns nil if no latency is known.
func latencyOf(systems []system) *latency {
	longest := 0.0
	for _, system := range systems {
		if p99 := system.figures.Get("latency_p99"); brief.Known(p99) {
			longest = max(longest, p99)
		}
	}
	if longest == 0 {
		return nil
	}
	l, s := &latency{Axis: &plot{Title: "The scale of latency"}}, linear(0, longest, 4)
	l.Axis.below(s, shortSeconds, 0)
	for _, system := range systems {
		f, p := system.figures, &plot{Title: "Median, 95th and 99th percentile"}
		p.columns(s)
		at := func(name string) point { return point{s.x(f[name]), 50} }
		if brief.Known(f.Get("latency_median") + f.Get("latency_p95") + f.Get("latency_p99")) {
			p.path("interval "+system.Colour, at("latency_median"), at("latency_p99"))
			p.path("range "+system.Colour, at("latency_median"), at("latency_p95"))
			p.dot(system.Colour, "", at("latency_median"))
		}
		l.Rows = append(l.Rows, latencyRow{
			system.Name, brief.Figure(f, "latency_median"), brief.Figure(f, "latency_p95"), brief.Figure(f, "latency_p99"), p,
		})
	}
	return l
}
