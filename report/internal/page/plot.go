package page

import (
	"math"
	"strconv"

	"contextbench/report/internal/brief"
)

// A plot is an SVG drawing. Its places are percentages and its sizes pixels, so it fills any width while its text and
// marks keep their size.
type plot struct {
	// Title describes the plot to a screen reader.
	Title  string
	Lines  []line
	Dots   []dot
	Labels []label
	// Leaders are lines from a point to where a label would be.
	Leaders []label
}

// A percent is a distance from the left or the top of a plot.
type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

type point struct{ X, Y percent }

type line struct {
	Class    string
	From, To point
}

type dot struct {
	Class, Title string
	point
}

// A label is text, DX and DY pixels from a point. Its class aligns it.
type label struct {
	Class, Text string
	point
	DX, DY int
}

// path draws straight lines through points.
func (p *plot) path(class string, points ...point) {
	for i := 1; i < len(points); i++ {
		p.Lines = append(p.Lines, line{class, points[i-1], points[i]})
	}
}

func (p *plot) dot(class, title string, at point) { p.Dots = append(p.Dots, dot{class, title, at}) }

func (p *plot) label(class, text string, at point, dx, dy int) {
	p.Labels = append(p.Labels, label{class, text, at, dx, dy})
}

// columns draws a vertical grid line at each tick.
func (p *plot) columns(s scale) {
	for _, tick := range s.ticks {
		p.path("grid", point{s.x(tick), 0}, point{s.x(tick), 100})
	}
}

// below labels the ticks of a horizontal scale. A narrow screen shows every other one.
func (p *plot) below(s scale, format brief.Format, y percent) {
	for i, tick := range s.ticks {
		class := "tick middle"
		if i%2 == 1 && len(s.ticks) > 5 {
			class += " wide"
		}
		p.label(class, format(tick), point{s.x(tick), y}, 0, 16)
	}
}

// rows draws and labels a horizontal grid line at each tick.
func (p *plot) rows(s scale) {
	for _, tick := range s.ticks {
		p.path("grid", point{0, s.y(tick)}, point{100, s.y(tick)})
		p.label("tick end", short(tick), point{0, s.y(tick)}, -8, 4)
	}
}

// A scale maps values to a plot's width or height. Values beyond it lie on its ends.
type scale struct {
	low, high float64
	log       bool
	ticks     []float64
}

// linear covers low to high with about n round steps.
func linear(low, high float64, n int) scale {
	if high-low < 1e-9 {
		low, high = min(low, 0), max(high*1.5, 1e-3)
	}
	step := math.Pow10(int(math.Floor(math.Log10((high - low) / float64(n)))))
	for _, factor := range []float64{2, 2.5, 2} { // to 2, 5 and 10
		if (high-low)/step > float64(n) {
			step *= factor
		}
	}
	first, last := math.Floor(low/step+1e-9), math.Ceil(high/step-1e-9)
	s := scale{low: first * step, high: last * step}
	for i := range int(last-first) + 1 {
		s.ticks = append(s.ticks, (first+float64(i))*step)
	}
	return s
}

// logarithmic covers low to high, which are positive.
func logarithmic(low, high float64) scale {
	s, multiples := scale{low: low, high: high, log: true}, []float64{1, 2, 5}
	if high/low > 1000 {
		multiples = multiples[:1]
	}
	for power := int(math.Floor(math.Log10(low))); power <= int(math.Ceil(math.Log10(high))); power++ {
		for _, multiple := range multiples {
			if tick := multiple * math.Pow10(power); low <= tick && tick <= high {
				s.ticks = append(s.ticks, tick)
			}
		}
	}
	return s
}

func (s scale) x(value float64) percent {
	value = min(max(value, s.low), s.high)
	if s.log {
		return percent(100 * math.Log(value/s.low) / math.Log(s.high/s.low))
	}
	return percent(100 * (value - s.low) / (s.high - s.low))
}

func (s scale) y(value float64) percent { return 100 - s.x(value) }

// short prints a tick, such as 0.25, 500 or 12k.
func short(value float64) string {
	switch {
	case value >= 1e6:
		return short(value/1e6) + "M"
	case value >= 1e3:
		return short(value/1e3) + "k"
	}
	return strconv.FormatFloat(rounded(value, 4), 'f', -1, 64)
}

func shortSeconds(value float64) string {
	if value > 0 && value < 1 {
		return short(value*1000) + " ms"
	}
	return short(value) + " s"
}

// rounded keeps so many significant digits.
func rounded(value float64, digits int) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return value
}
