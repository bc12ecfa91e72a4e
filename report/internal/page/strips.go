package page

import (
	"cmp"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/report/internal/brief"
)

// A verdict is a system's sentence, beside a strip that shows its interval against zero and the margin.
type verdict struct {
	brief.Sentence
	Class, Badge string
	Plot         *plot
}

// strips is the scale that the verdicts' strips share.
type strips struct {
	Axis    *plot
	Caption string
}

// verdictsOf draws the change in score, or where no system has one, the saving. The strips are nil if there are none.
func verdictsOf(r *core.Result, sentences []brief.Sentence) (verdicts []verdict, shared *strips) {
	margin, format := r.Config.Margin(), brief.Format(short)
	caption := "Bars show the change in score with its 95% interval. The solid line is no change, and the dashed one is the margin."
	measure := func(c *core.Comparison) (value, low, high *float64) { return c.Delta, c.Low, c.High }
	scored := slices.ContainsFunc(r.Comparisons, func(c core.Comparison) bool { return c.Delta != nil })
	if !scored {
		margin, format = 0, func(share float64) string { return short(100*share) + "%" }
		caption = "Bars show the saving in dollars with its 95% interval. Right of the line is cheaper than the baseline."
		measure = func(c *core.Comparison) (value, low, high *float64) {
			return c.CostSaving, cmp.Or(c.CostSavingLow, c.CostSaving), cmp.Or(c.CostSavingHigh, c.CostSaving)
		}
	}
	low, high := -max(margin, 0.01), 0.01
	for i := range r.Comparisons {
		if value, from, to := measure(&r.Comparisons[i]); value != nil && from != nil && to != nil {
			low, high = min(low, max(*from, min(*value, 0)-1)), max(high, *to) // a loss of money has no bound
		}
	}
	s := linear(low, high, 4)
	s.low, s.high = low, high // the strips are too narrow to spare room for round ends
	s.ticks = slices.DeleteFunc(s.ticks, func(tick float64) bool { return tick < low || tick > high })
	for _, sentence := range sentences {
		v := verdict{Sentence: sentence}
		switch c := brief.ComparisonOf(r, sentence.System); {
		case c == nil && len(r.Comparisons) > 0 && r.Comparisons[0].Baseline == sentence.System:
			v.Badge = "baseline"
		case c == nil:
		case c.Verdict == core.AllFailed:
			v.Class, v.Badge = string(c.Verdict), string(c.Verdict)
		default:
			value, from, to := measure(c)
			if value == nil || from == nil || to == nil {
				break
			}
			if v.Class, v.Badge = string(c.Verdict), strings.ReplaceAll(string(c.Verdict), "_", " "); !scored {
				v.Class, v.Badge = savingBadge(c)
			}
			v.Plot = &plot{Title: "The difference from the baseline, with its 95% interval"}
			v.Plot.path("zero", point{s.x(0), 0}, point{s.x(0), 100})
			v.Plot.path("margin", point{s.x(-margin), 0}, point{s.x(-margin), 100})
			v.Plot.path("range", point{s.x(*from), 50}, point{s.x(*to), 50})
			v.Plot.dot("", "", point{s.x(*value), 50})
			if *from < low {
				v.Plot.label("name end", "◂", point{0, 50}, -1, 4)
			}
			shared = &strips{&plot{Title: "The scale of the bars"}, caption}
			shared.Axis.below(s, format, 0)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts, shared
}

// savingBadge goes by the whole interval.
func savingBadge(c *core.Comparison) (class, badge string) {
	switch {
	case brief.Value(c.CostSavingLow) > 0:
		return "won", "cheaper"
	case brief.Value(c.CostSavingHigh) < 0:
		return "lost", "dearer"
	}
	return "inconclusive", "unsettled"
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
