package brief

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"

	"contextbench/internal/words"
)

// A Format prints a finite number.
type Format func(float64) string

// Of prints any number: n/a if it is unknown, and inf if it is infinite.
func (f Format) Of(value float64) string {
	switch {
	case math.IsNaN(value):
		return "n/a"
	case math.IsInf(value, 1):
		return "inf"
	case math.IsInf(value, -1):
		return "-inf"
	}
	return f(value)
}

// Known reports whether value is a finite number.
func Known(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// Value returns what p points to, or NaN.
func Value(p *float64) float64 {
	if p == nil {
		return math.NaN()
	}
	return *p
}

// Formats that other packages share.
var (
	Count   = words.Count
	Whole   = words.Whole
	Dollars = words.Dollars
)

// Share prints a score in a table, as 0.3640.
func Share(value float64) string { return words.Fixed(value, 4) }

// Seconds prints 0.4 ms, 412 ms or 1.24 s.
func Seconds(value float64) string {
	switch {
	case value >= 0.9995:
		return words.Fixed(value, 2) + " s"
	case value >= 0.00995:
		return words.Fixed(value*1000, 0) + " ms"
	case value > 0 && value < 0.00005:
		return "<0.1 ms"
	}
	return words.Fixed(value*1000, 1) + " ms"
}

// Changes, with their sign. A saving is printed as the change in cost, so a saving of 0.28 is −28%.
var (
	scoreChange Format = words.ScoreChange
	costChange  Format = func(saving float64) string { return words.PercentChange(-saving) }
)

func probability(p float64) string {
	if p < 0.0001 {
		return "<0.0001"
	}
	return Share(p)
}

// general prints a figure of unknown meaning.
func general(value float64) string {
	switch size := math.Abs(value); {
	case size >= 1e15, size > 0 && size < 0.001:
		return strconv.FormatFloat(value, 'g', 4, 64)
	case value == math.Round(value):
		return Whole(value)
	case size >= 1000:
		return humanize.FormatFloat("#,###.##", value)
	}
	return Share(value)
}
