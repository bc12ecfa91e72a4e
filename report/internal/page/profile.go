package page

import (
	"fmt"
	"math"
	"slices"

	"contextbench/report/internal/brief"
)

// bins is how many parts a profile has at most.
const bins = 5

// A profile shows how scores vary with a property of the examples: a small plot for each system, and their figures.
type profile struct {
	Panels []panel
	Table  brief.Table
}

type panel struct {
	Name string
	Plot *plot
}

// A property puts examples into bins.
type property struct {
	name string
	// of returns an example's value and bin, or a negative bin if it has no value.
	of func(example) (value float64, bin int)
	// label names a bin by its median.
	label brief.Format
}

// byLength has bins of equal ratio, which together span a factor of 2 or more.
func byLength(examples []example) property {
	least, most := math.Inf(1), 0.0
	for _, e := range examples {
		if e.Tokens > 0 {
			least, most = min(least, float64(e.Tokens)), max(most, float64(e.Tokens))
		}
	}
	return property{"Prompt tokens", func(e example) (float64, int) {
		if e.Tokens <= 0 {
			return 0, -1
		}
		return float64(e.Tokens), binOf(math.Log(float64(e.Tokens)/least) / math.Log(max(most/least, 2)))
	}, func(tokens float64) string { return short(rounded(tokens, 2)) }}
}

var byDepth = property{"Depth", depthOf, percentage}

func depthOf(e example) (float64, int) {
	if e.Depth == nil {
		return 0, -1
	}
	return *e.Depth, binOf(*e.Depth)
}

func percentage(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func binOf(share float64) int { return min(max(int(share*bins), 0), bins-1) }

// A bin holds the values of its examples, and each system's scores.
type bin struct {
	values      []float64
	sums, count []float64
}

func (b *bin) median() float64 { return b.values[len(b.values)/2] }

func (b *bin) mean(system int) float64 { return b.sums[system] / b.count[system] }

// sorted returns the bins that have a scored example.
func (p property) sorted(examples []example, systems int) []bin {
	all := make([]bin, bins)
	for i := range all {
		all[i].sums, all[i].count = make([]float64, systems), make([]float64, systems)
	}
	for _, e := range examples {
		value, at := p.of(e)
		scored := false
		for i, row := range e.rows {
			if at < 0 || row == nil {
				continue
			}
			if score, ok := row.Score(""); ok {
				all[at].sums[i] += score
				all[at].count[i]++
				scored = true
			}
		}
		if scored {
			all[at].values = append(all[at].values, value)
		}
	}
	for _, b := range all {
		slices.Sort(b.values)
	}
	return slices.DeleteFunc(all, func(b bin) bool { return len(b.values) == 0 })
}

// profileOf returns nil if no scored example has the property.
func profileOf(systems []system, examples []example, by property) *profile {
	filled := by.sorted(examples, len(systems))
	if len(filled) == 0 {
		return nil
	}
	p := &profile{Table: brief.Table{Title: by.name, Header: []string{by.name}, Rows: [][]string{{"examples"}}}}
	for _, b := range filled {
		heading := by.label(b.values[0])
		if last := by.label(slices.Max(b.values)); last != heading {
			heading += " to " + last
		}
		p.Table.Header = append(p.Table.Header, heading)
		p.Table.Rows[0] = append(p.Table.Rows[0], brief.Whole(float64(len(b.values))))
	}
	scores := scale{high: 1, ticks: []float64{0, 0.5, 1}}
	x := func(i int) percent { return percent(100 * (float64(i) + 0.5) / float64(len(filled))) }
	curve := func(system int) (points []point) {
		for i, b := range filled {
			if b.count[system] > 0 {
				points = append(points, point{x(i), scores.y(b.mean(system))})
			}
		}
		return points
	}
	baseline := slices.IndexFunc(systems, func(s system) bool { return s.baseline })
	for at, s := range systems {
		row, panel := []string{s.Name}, panel{s.Name, &plot{Title: "Mean score of " + s.Name}}
		panel.Plot.rows(scores)
		if baseline >= 0 && !s.baseline {
			panel.Plot.path("reference", curve(baseline)...)
		}
		panel.Plot.path("curve "+s.Colour, curve(at)...)
		for i, b := range filled {
			mean := brief.Format(brief.Share).Of(b.mean(at))
			row = append(row, mean)
			panel.Plot.label("tick middle", by.label(b.median()), point{x(i), 100}, 0, 16)
			if b.count[at] > 0 {
				title := mean + " on " + brief.Count(int(b.count[at]), "example")
				panel.Plot.dot("small "+s.Colour, title, point{x(i), scores.y(b.mean(at))})
			}
		}
		p.Panels, p.Table.Rows = append(p.Panels, panel), append(p.Table.Rows, row)
	}
	return p
}
