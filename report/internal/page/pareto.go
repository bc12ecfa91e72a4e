package page

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"
	"strconv"

	"github.com/mattn/go-runewidth"

	cb "contextbench"
	"contextbench/internal/printable"
	"contextbench/report/internal/brief"
)

// pareto plots score against cost.
type pareto struct {
	// Plot is nil if no system has both a score and a finite cost. Those that lack one are in LeftOut.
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
func paretoOf(r *cb.Result, systems []system) *pareto {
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
			p.LeftOut = append(p.LeftOut, s.Name+" ("+cost+" "+brief.Figure(s.figures, cost)+")")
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

	var points []placed
	for _, s := range systems {
		points = append(points, placed{s, point{xs.x(s.figures[cost]), ys.y(s.figures["mean_score"])}})
		if !slices.ContainsFunc(p.Legend, func(other system) bool { return other.Family == s.Family }) {
			p.Legend = append(p.Legend, s)
		}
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
		class := s.Colour
		if f["pareto_rank"] > 1 {
			class += " hollow"
		}
		p.Plot.dot(class, fmt.Sprintf("%s: mean_score %s (%s), %s %s",
			s.Name, brief.Figure(f, "mean_score"), brief.Interval(f, "mean_score"), cost, brief.Figure(f, cost)), s.at)
	}
	drawNames(p.Plot, points, "wide", image.Pt(620, plotHeight))
	drawNames(p.Plot, points, "narrow", image.Pt(270, plotHeight))
	return p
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

// drawSweeps joins the points of each reducer in order of the share kept.
func drawSweeps(p *plot, points []placed) {
	keep := func(s placed) float64 {
		share, _ := strconv.ParseFloat(s.Settings["keep"], 64)
		return share
	}
	reducers := slices.DeleteFunc(slices.Clone(points), func(s placed) bool { return s.Kind != cb.KindReducer })
	slices.SortStableFunc(reducers, func(a, b placed) int {
		return cmp.Or(cmp.Compare(a.Settings["reducer"], b.Settings["reducer"]), cmp.Compare(keep(a), keep(b)))
	})
	for i := 1; i < len(reducers); i++ {
		if a, b := reducers[i-1], reducers[i]; a.Settings["reducer"] == b.Settings["reducer"] {
			p.path("curve "+b.Colour, a.at, b.at)
		}
	}
}

// drawNames puts each name at a free corner of its point, on a plot of the given size. A name that finds none is left
// to the legend and the tooltip. Reducers, which are only yardsticks, choose last.
func drawNames(p *plot, points []placed, class string, size image.Point) {
	const letter, height, radius = 7, 14, 5
	pixel := func(s placed) image.Point { return image.Pt(int(s.at.X)*size.X/100, int(s.at.Y*percent(size.Y)/100)) }
	room := image.Rectangle{Min: image.Pt(0, -2*height), Max: size.Add(image.Pt(radius, 0))}
	var used []image.Rectangle
	for _, s := range points {
		used = append(used, image.Rectangle{pixel(s), pixel(s)}.Inset(-radius))
	}
	for _, reducers := range []bool{false, true} {
		for _, s := range points {
			if reducers != (s.Kind == cb.KindReducer) {
				continue
			}
			name := brief.Clip(printable.Line(s.Name), 28)
			width := letter * (&runewidth.Condition{}).StringWidth(name)
			for _, offset := range []image.Point{{7, -7}, {-7, -7}, {7, 17}, {-7, 17}, {7, -21}, {-7, -21}, {7, 31}, {-7, 31}} {
				box, align := image.Rect(0, 2-height, width, 2).Add(pixel(s)).Add(offset), ""
				if offset.X < 0 {
					box, align = box.Sub(image.Pt(width, 0)), " end"
				}
				if box.In(room) && !slices.ContainsFunc(used, box.Overlaps) {
					used = append(used, box)
					p.label("name "+class+" "+s.Colour+align, name, s.at, offset.X, offset.Y)
					break
				}
			}
		}
	}
}
