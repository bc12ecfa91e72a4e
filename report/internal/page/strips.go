package page

import (
	"slices"
	"strings"

	cb "contextbench"
	"contextbench/report/internal/brief"
)

// A verdict is a system's sentence, beside a strip that shows its interval against zero and the margin.
type verdict struct {
	brief.Sentence
	Class, Badge string
	Plot         *plot
}

// verdictsOf also returns the axis that the strips share, or nil if there are none.
func verdictsOf(r *cb.Result, sentences []brief.Sentence) (verdicts []verdict, axis *plot) {
	margin := r.Config.Margin()
	low, high := -max(margin, 0.01), 0.01
	for _, c := range r.Comparisons {
		if c.Low != nil && c.High != nil {
			low, high = min(low, *c.Low), max(high, *c.High)
		}
	}
	s := linear(low, high, 4)
	s.low, s.high = low, high // the strips are too narrow to spare room for round ends
	s.ticks = slices.DeleteFunc(s.ticks, func(tick float64) bool { return tick < low || tick > high })
	for _, sentence := range sentences {
		v := verdict{Sentence: sentence}
		c := brief.ComparisonOf(r, sentence.System)
		if len(r.Comparisons) > 0 && r.Comparisons[0].Baseline == sentence.System {
			v.Badge = "baseline"
		}
		if c != nil && c.Delta != nil && c.Low != nil && c.High != nil {
			v.Class, v.Badge = string(c.Verdict), strings.ReplaceAll(string(c.Verdict), "_", " ")
			v.Plot = &plot{Title: "The change in score, with its 95% interval"}
			v.Plot.path("zero", point{s.x(0), 0}, point{s.x(0), 100})
			v.Plot.path("margin", point{s.x(-margin), 0}, point{s.x(-margin), 100})
			v.Plot.path("range", point{s.x(*c.Low), 50}, point{s.x(*c.High), 50})
			v.Plot.dot("", "", point{s.x(*c.Delta), 50})
			axis = &plot{Title: "The scale of the change in score"}
		}
		verdicts = append(verdicts, v)
	}
	if axis != nil {
		axis.below(s, short, 0)
	}
	return verdicts, axis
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
