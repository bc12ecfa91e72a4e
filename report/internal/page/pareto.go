package page

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/report/internal/brief"
)

// pareto plots score against cost.
type pareto struct {
	// Plot is nil if no system has both a score and a finite cost. LeftOut has a sentence for each that lacks one.
	Plot    *plot
	Axis    string
	Legend  []system
	LeftOut []string
}

type placed struct {
	system
	at point
}

// paretoOf returns nil where there is nothing to compare.
func paretoOf(r *core.Result, systems []system) *pareto {
	cost := brief.CostAxis(r)
	measured := func(s system) bool {
		_, ok := s.figures[cost]
		return ok && brief.Known(s.figures.Get("mean_score"))
	}
	if len(systems) < 2 || !slices.ContainsFunc(systems, measured) {
		return nil
	}
	p := &pareto{}
	systems = slices.DeleteFunc(slices.Clone(systems), func(s system) bool {
		missing := !brief.Known(s.figures.Get(cost) + s.figures.Get("mean_score"))
		if missing {
			figure := cost
			if !brief.Known(s.figures.Get("mean_score")) {
				figure = "mean_score"
			}
			p.LeftOut = append(p.LeftOut,
				fmt.Sprintf("The system “%s” is not plotted. %s: %s.", s.Name, brief.Heading(figure), brief.Figure(s.figures, figure)))
		}
		return missing
	})
	if len(systems) == 0 {
		return p
	}
	xs, ys := costScale(systems, cost), scoreScale(systems)
	meaning, format := describeAxis(cost)
	if p.Axis = cost + ": " + meaning; xs.log {
		p.Axis += ", on a log scale"
	}
	p.Plot = &plot{Title: "Each system's mean score against its " + cost}
	p.Plot.columns(xs)
	p.Plot.below(xs, format, 100)
	p.Plot.rows(ys)
	p.Legend = systems

	var points []placed
	for _, s := range systems {
		points = append(points, placed{s, point{xs.x(s.figures[cost]), ys.y(s.figures["mean_score"])}})
	}
	drawFrontier(p.Plot, points)
	drawSweeps(p.Plot, points)
	for _, s := range points {
		f := s.figures
		if low, high := f.Get(cost+"_low"), f.Get(cost+"_high"); !math.IsNaN(low + high) {
			p.Plot.path("interval "+s.Colour, point{xs.x(low), s.at.Y}, point{xs.x(high), s.at.Y})
		}
		if low, high := f.Get("mean_score_low"), f.Get("mean_score_high"); !math.IsNaN(low + high) {
			p.Plot.path("interval "+s.Colour, point{s.at.X, ys.y(low)}, point{s.at.X, ys.y(high)})
		}
	}
	spots := spotsOf(points)
	for _, s := range spots {
		drawSpot(p.Plot, s, cost)
	}
	drawNames(p.Plot, spots, "wide", image.Pt(620, plotHeight))
	drawNames(p.Plot, spots, "narrow", image.Pt(270, plotHeight))
	return p
}

// drawSpot draws one dot for all the systems of s, with a ring if there are several.
func drawSpot(p *plot, s spot, cost string) {
	var titles []string
	class := s.colour()
	for _, each := range s {
		f := each.figures
		titles = append(titles, fmt.Sprintf("%s: mean_score %s (%s), %s %s",
			each.Name, brief.Figure(f, "mean_score"), brief.Interval(f, "mean_score"), cost, brief.Figure(f, cost)))
	}
	if len(s) > 1 {
		p.dot(class+" ring", "", s[0].at)
	}
	if !slices.ContainsFunc(s, func(each placed) bool { return !(each.figures["pareto_rank"] > 1) }) {
		class += " hollow"
	}
	p.dot(class, strings.Join(titles, "; "), s[0].at)
}

// plotHeight is the height in pixels that the style sheet gives the plot.
const plotHeight = 360

func describeAxis(cost string) (meaning string, ticks brief.Format) {
	switch cost {
	case "usd_per_pass":
		return "dollars for each pass", func(value float64) string { return "$" + short(value) }
	case "latency_median":
		return "time to answer", shortSeconds
	}
	return "billed tokens for each pass", short
}

// costScale leaves room for intervals, but not so much that a very wide one squeezes the points together.
func costScale(systems []system, cost string) scale {
	low, high := math.Inf(1), 0.0
	for _, s := range systems {
		value := s.figures[cost]
		from, to := cmp.Or(s.figures[cost+"_low"], value), cmp.Or(s.figures[cost+"_high"], value)
		if math.IsNaN(from + to) {
			from, to = value, value
		}
		low, high = min(low, max(from, value/2)), max(high, min(to, value*2))
	}
	if low > 0 && high/low > 10 {
		return logarithmic(low/1.2, high*1.2)
	}
	return linear(0, high*1.05, 6)
}

func scoreScale(systems []system) scale {
	low, high := math.Inf(1), math.Inf(-1)
	for _, s := range systems {
		for _, name := range []string{"mean_score", "mean_score_low", "mean_score_high"} {
			if value := s.figures.Get(name); brief.Known(value) {
				low, high = min(low, value), max(high, value)
			}
		}
	}
	return linear(min(low, max(high-0.1, 0)), high, 6)
}

// drawFrontier draws the steps of the best score that each cost can buy.
func drawFrontier(p *plot, points []placed) {
	best := slices.DeleteFunc(slices.Clone(points), func(s placed) bool { return s.figures["pareto_rank"] != 1 })
	slices.SortStableFunc(best, func(a, b placed) int { return cmp.Compare(a.at.X, b.at.X) })
	corner := point{Y: 100}
	for i, s := range best {
		next := point{100, s.at.Y}
		if i+1 < len(best) {
			next.X = best[i+1].at.X
		}
		p.path("frontier", point{s.at.X, corner.Y}, s.at, next)
		corner = next
	}
}

// drawSweeps joins the points of each family in the order of their settings. A grid has a line for each value of its
// other settings, which runs along the last number.
func drawSweeps(p *plot, points []placed) {
	type curve struct {
		family [2]string
		others string
	}
	curves, grids := make(map[string]curve, len(points)), map[[2]string]bool{}
	members := map[curve]int{}
	for _, s := range points {
		c := curve{s.family, s.Name}
		if all := number.FindAllStringIndex(s.Name, -1); all != nil {
			last := all[len(all)-1]
			c.others = s.Name[:last[0]] + s.Name[last[1]:]
		}
		curves[s.Name] = c
		members[c]++
		grids[s.family] = grids[s.family] || members[c] > 1
	}
	ends := map[curve]point{}
	for _, s := range slices.SortedStableFunc(slices.Values(points), func(a, b placed) int {
		return slices.Compare(settings(a.Name), settings(b.Name))
	}) {
		c := curves[s.Name]
		if !grids[s.family] {
			c.others = ""
		}
		if end, ok := ends[c]; ok {
			p.path("curve "+s.Colour, end, s.at)
		}
		ends[c] = s.at
	}
}

var number = regexp.MustCompile(`\d*\.?\d+(e-?\d+)?`)

// settings returns the numbers in a name. Those of a family differ only in what was varied.
func settings(name string) (values []float64) {
	for _, digits := range number.FindAllString(name, -1) {
		value, _ := strconv.ParseFloat(digits, 64)
		values = append(values, value)
	}
	return values
}
