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
	"contextbench/metric"
	"contextbench/report/internal/brief"
)

// tradeoff plots each system's score against its cost for each example.
type tradeoff struct {
	// Plot is nil if no system has both a score and a cost. LeftOut has a sentence for each that lacks one.
	Plot    *plot
	Axis    string
	Legend  []placed
	LeftOut []string
}

// A placed is a system on the plot.
type placed struct {
	system
	score, cost float64
	label       string
	at          point
	// beaten is set if another system has at least its score for less, or a higher score for the same cost.
	beaten bool
}

// plotHeight is the height in pixels that the style sheet gives the plot.
const plotHeight = 360

// tradeoffOf returns nil where there is nothing to compare.
func tradeoffOf(r *core.Result, systems []system) *tradeoff {
	if len(systems) < 2 || !slices.ContainsFunc(systems, func(s system) bool { return brief.Known(s.figures.Get("mean_score")) }) {
		return nil
	}
	axis, format, costOf := costAxis(r)
	t := &tradeoff{Axis: axis}
	var points []placed
	for _, s := range systems {
		switch p := (placed{system: s, score: s.figures.Get("mean_score"), cost: costOf(s), label: varyingPart(s, systems)}); {
		case !brief.Known(p.score):
			t.LeftOut = append(t.LeftOut, fmt.Sprintf("The system “%s” is not plotted, because it has no score.", s.Name))
		case !brief.Known(p.cost):
			t.LeftOut = append(t.LeftOut, fmt.Sprintf("The system “%s” is not plotted, because its cost is not known.", s.Name))
		default:
			points = append(points, p)
		}
	}
	if len(points) == 0 {
		return t
	}
	xs, ys := costScale(points), scoreScale(points)
	if xs.log {
		t.Axis += ", on a log scale"
	}
	for i := range points {
		p := &points[i]
		p.at, p.beaten = point{xs.x(p.cost), ys.y(p.score)}, slices.ContainsFunc(points, func(other placed) bool {
			return other.score >= p.score && other.cost <= p.cost && (other.score > p.score || other.cost < p.cost)
		})
	}
	t.Plot, t.Legend = &plot{Title: "Each system's score against its cost"}, points
	t.Plot.columns(xs)
	t.Plot.below(xs, format, 100)
	t.Plot.rows(ys)
	drawSweeps(t.Plot, points)
	for _, p := range points {
		if low, high := p.figures.Get("mean_score_low"), p.figures.Get("mean_score_high"); !math.IsNaN(low + high) {
			t.Plot.path("interval "+p.Colour, point{p.at.X, ys.y(low)}, point{p.at.X, ys.y(high)})
		}
	}
	clusters := clustersOf(points)
	for _, c := range clusters {
		drawCluster(t.Plot, c, format)
	}
	drawLabels(t.Plot, clusters, "wide", image.Pt(620, plotHeight))
	drawLabels(t.Plot, clusters, "narrow", image.Pt(270, plotHeight))
	return t
}

// costAxis describes the horizontal axis. It has the unit that the ranks use, but for each scored example instead of each
// pass: a cost for each pass would move a point to the right whenever its score fell.
func costAxis(r *core.Result) (title string, format brief.Format, costOf func(system) float64) {
	perPass, rows := brief.CostAxis(r), r.BySystem()
	if perPass == "latency_median" {
		return "Median time to answer", shortSeconds, func(s system) float64 { return s.figures.Get(perPass) }
	}
	title, format = "Billed tokens for each example", short
	amount, leftOut := func(row *core.Row) float64 { return float64(row.Metadata.Total()) }, func(*core.Row) bool { return false }
	if perPass == "usd_per_pass" {
		title, format = "Cost for each example", func(usd float64) string { return "$" + short(usd) }
		amount, leftOut = func(row *core.Row) float64 { return *cmp.Or(row.CostUSD, new(0.0)) }, metric.LeftOut(r)
	}
	return title, format, func(s system) float64 {
		if math.IsNaN(s.figures.Get(perPass)) { // the metric found that a part of the bill is not known
			return math.NaN()
		}
		var sum, n float64
		for i := range rows[s.Name] {
			row := &rows[s.Name][i]
			if _, scored := row.Score(""); scored && !leftOut(row) {
				sum, n = sum+amount(row), n+1
			}
		}
		return sum / n
	}
}

// varyingPart returns what sets the name of s apart from the others of its family, such as 0.25 for bm25:0.25. It returns
// the whole name if that part could be taken for a system's number in the legend, as the 2 of top:2 could.
func varyingPart(s system, systems []system) string {
	fields := func(s system) []string {
		name := s.Name
		if before, _, placed := strings.Cut(s.Series, "{"); placed { // the series is a pattern for the name
			after := s.Series[strings.LastIndexByte(s.Series, '}')+1:]
			name = strings.TrimSuffix(strings.TrimPrefix(name, before), after)
		}
		return strings.FieldsFunc(name, func(r rune) bool { return r == ':' || r == ',' })
	}
	varying := slices.DeleteFunc(fields(s), func(field string) bool {
		return !slices.ContainsFunc(systems, func(other system) bool {
			return other.family == s.family && !slices.Contains(fields(other), field)
		})
	})
	part := strings.Join(varying, ", ")
	if part == "" || slices.ContainsFunc(systems, func(other system) bool { return part == strconv.Itoa(other.Number) }) {
		return s.Name
	}
	return part
}

// drawCluster draws one dot for all the systems of c, with a ring if there are several.
func drawCluster(p *plot, c cluster, cost brief.Format) {
	var titles []string
	class := c.colour()
	for _, s := range c {
		titles = append(titles, fmt.Sprintf("%s: score %s (%s), at %s",
			s.Name, brief.Figure(s.figures, "mean_score"), brief.Interval(s.figures, "mean_score"), cost(s.cost)))
		if s.Mark.Text != "" {
			p.dot("halo "+s.Mark.Class, "", s.at)
		}
	}
	if len(c) > 1 {
		p.dot(class+" ring", "", c[0].at)
	}
	if !slices.ContainsFunc(c, func(s placed) bool { return !s.beaten }) {
		class += " hollow"
	}
	p.dot(class, strings.Join(titles, "; "), c[0].at)
}

func costScale(points []placed) scale {
	low, high := math.Inf(1), 0.0
	for _, p := range points {
		low, high = min(low, p.cost), max(high, p.cost)
	}
	if low > 0 && high/low > 30 {
		return logarithmic(low/1.2, high*1.2)
	}
	return linear(0, high*1.05, 6)
}

func scoreScale(points []placed) scale {
	low, high := math.Inf(1), math.Inf(-1)
	for _, p := range points {
		for _, name := range []string{"mean_score", "mean_score_low", "mean_score_high"} {
			if value := p.figures.Get(name); brief.Known(value) {
				low, high = min(low, value), max(high, value)
			}
		}
	}
	return linear(min(low, max(high-0.1, 0)), high, 6)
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
