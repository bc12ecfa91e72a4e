package page

import (
	"image"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"contextbench/internal/printable"
)

// Sizes in pixels, and the most columns of a name that is written beside its point.
const (
	letterWidth, lineHeight, dotRadius = 7.4, 14, 6
	maxName                            = 24
	nearest, farthest                  = 14, 130 // from a point to its label
)

// A cluster is the systems whose points cannot be told apart.
type cluster []placed

// clustersOf groups the points that lie within a pixel or two of each other.
func clustersOf(points []placed) (clusters []cluster) {
	for _, p := range points {
		near := func(s cluster) bool { return math.Hypot(float64(s[0].at.X-p.at.X), float64(s[0].at.Y-p.at.Y)) < 0.5 }
		if i := slices.IndexFunc(clusters, near); i >= 0 {
			clusters[i] = append(clusters[i], p)
		} else {
			clusters = append(clusters, cluster{p})
		}
	}
	return clusters
}

func (s cluster) colour() string {
	if slices.ContainsFunc(s, func(p placed) bool { return p.Colour != s[0].Colour }) {
		return "base"
	}
	return s[0].Colour
}

// lines names the systems of s, a line each, or else gives their numbers in the legend.
func (s cluster) lines(named bool) (lines []string) {
	var numbers []string
	for _, p := range s {
		if slices.ContainsFunc(s, func(other placed) bool { return other.family != p.family }) {
			p.label = p.Name // the colour cannot say which family it is of
		}
		if name := printable.Line(p.label); named && columns(name) <= maxName {
			lines = append(lines, name)
		} else {
			numbers = append(numbers, "#"+strconv.Itoa(p.Number))
		}
	}
	for some := range slices.Chunk(numbers, 4) {
		lines = append(lines, strings.Join(some, ", "))
	}
	return lines
}

func columns(text string) int { return (&runewidth.Condition{}).StringWidth(text) }

// drawLabels labels every cluster on a plot of the given size, with a line from each label to its point. It uses names
// if there is room for them all, and else numbers.
func drawLabels(p *plot, clusters []cluster, class string, size image.Point) {
	drawn, clear := layOut(clusters, class, size, true)
	if !clear {
		drawn, _ = layOut(clusters, class, size, false)
	}
	p.Labels, p.Leaders = append(p.Labels, drawn.Labels...), append(p.Leaders, drawn.Leaders...)
}

// layOut gives each label the nearest place where it, and then its line, covers least. Clear says that none covers any.
func layOut(clusters []cluster, class string, size image.Point, named bool) (p plot, clear bool) {
	room := image.Rectangle{Min: image.Pt(2, -2*lineHeight), Max: size.Add(image.Pt(dotRadius, 0))}
	var taken []image.Rectangle // first the dots, in the order of clusters
	for _, s := range clusters {
		at := image.Pt(int(s[0].at.X*percent(size.X)/100), int(s[0].at.Y*percent(size.Y)/100))
		taken = append(taken, image.Rectangle{at, at}.Inset(-dotRadius))
	}
	clear = true
	for i, s := range clusters {
		lines, at := s.lines(named), taken[i].Min.Add(image.Pt(dotRadius, dotRadius))
		extent := image.Pt(0, lineHeight*len(lines))
		for _, line := range lines {
			extent.X = max(extent.X, int(letterWidth*float64(columns(line)))+4)
		}
		best, least := image.Point{}, math.MaxInt
		for _, offset := range offsets() {
			box, cost := boxAt(offset, extent).Add(at), 0
			if !box.In(room) {
				cost += 1000
			}
			leader := leaderOf(at, offset)
			for j, other := range taken {
				if box.Overlaps(other) {
					cost += 100
				} else if (j >= len(clusters) || !other.Overlaps(taken[i])) && slices.ContainsFunc(leader, other.Overlaps) {
					cost++
				}
			}
			if cost < least {
				best, least = offset, cost
			}
			if least == 0 {
				break
			}
		}
		box := boxAt(best, extent)
		taken, clear = slices.Concat(taken, []image.Rectangle{box.Add(at)}, leaderOf(at, best)), clear && least < 100
		p.Leaders = append(p.Leaders, label{Class: class + " " + s.colour(), point: s[0].at, DX: best.X, DY: best.Y})
		align, dx := "", best.X+2
		if best.X < 0 {
			align, dx = " end", best.X-2
		}
		for n, line := range lines {
			p.label("name "+class+" "+s.colour()+align, line, s[0].at, dx, box.Min.Y+(n+1)*lineHeight-3)
		}
	}
	return p, clear
}

// offsets lists where a label may start, nearest first. None is straight up, where the intervals are, and
// the first ones are clear of a curve that rises to the right.
func offsets() (all []image.Point) {
	for distance := float64(nearest); distance <= farthest; distance += 9 {
		for _, degrees := range []float64{40, -140, -40, 140, -70, -110, 70, 110, -15, -165, 15, 165} {
			sin, cos := math.Sincos(degrees * math.Pi / 180)
			all = append(all, image.Pt(int(distance*cos), int(distance*sin)))
		}
	}
	return all
}

// boxAt is the room of a label whose nearest line starts or ends at offset.
func boxAt(offset, extent image.Point) image.Rectangle {
	corner := offset.Sub(image.Pt(0, lineHeight/2))
	if offset.X < 0 {
		corner.X -= extent.X
	}
	if offset.Y < 0 {
		corner.Y -= extent.Y - lineHeight
	}
	return image.Rectangle{corner, corner.Add(extent)}
}

// leaderOf covers the line from a point to its label with small squares.
func leaderOf(at, offset image.Point) (squares []image.Rectangle) {
	const stride = 6
	length := int(math.Hypot(float64(offset.X), float64(offset.Y)))
	for along := dotRadius + stride; along < length; along += stride {
		centre := at.Add(offset.Mul(along).Div(length))
		squares = append(squares, image.Rectangle{centre, centre}.Inset(-1))
	}
	return squares
}
