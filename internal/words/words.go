// Package words prints numbers and lists in the same way for every message and report.
package words

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Count prints a number of things, such as "1,431 examples".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Whole(float64(n)) + " " + noun
}

// Whole prints 2,447.
func Whole(value float64) string { return humanize.Commaf(math.Round(value) + 0) } // adding 0 turns -0 into 0

// Dollars prints cents, or three significant digits of an amount under a dollar.
func Dollars(value float64) string {
	if value < 0 {
		return "−" + Dollars(-value)
	}
	if value == 0 || value >= 1 {
		return "$" + humanize.FormatFloat("#,###.##", value)
	}
	return "$" + Fixed(value, 2-int(math.Floor(math.Log10(value))))
}

// Roughly is like [Dollars], without the cents of a large amount.
func Roughly(value float64) string {
	if math.Abs(value) < 100 {
		return Dollars(value)
	}
	return strings.TrimSuffix(Dollars(math.Round(value)), ".00")
}

// leastShown is the smallest share that rounds to 0.1%.
const leastShown = 0.0005

// Percent prints 41%, 3.7% or 284%. It never rounds a part to 0% or 100%.
func Percent(share float64) string {
	switch {
	case share <= -leastShown:
		return "−" + Percent(-share)
	case share > 0 && share < leastShown:
		return "<0.1%"
	case share < 1:
		return strings.TrimSuffix(Fixed(min(share*100, 99.9), 1), ".0") + "%"
	}
	return Whole(share*100) + "%"
}

// PercentChange prints a relative change with its sign: −28%, +284% or ±0%.
func PercentChange(change float64) string {
	if math.Abs(change) < leastShown {
		change = 0
	}
	return signed(change, Percent)
}

// ScoreChange prints a difference of scores with its sign: −0.012, +0.007 or ±0.000.
func ScoreChange(change float64) string { return signed(change, Score) }

// DollarChange prints a difference of dollars with its sign, as [Roughly] rounds it.
func DollarChange(change float64) string { return signed(change, Roughly) }

// Score prints 0.364.
func Score(score float64) string { return Fixed(score, 3) }

func signed(change float64, format func(float64) string) string {
	switch size := format(math.Abs(change)); {
	case size == format(0):
		return "±" + size
	case change < 0:
		return "−" + size
	default:
		return "+" + size
	}
}

// WithInterval prints a value and its interval, as in "−28% (−30% to −25%)". It leaves out an interval that is nil, or
// too narrow to show.
func WithInterval(format func(float64) string, value float64, low, high *float64) string {
	if low == nil || high == nil || format(*low) == format(*high) {
		return format(value)
	}
	return format(value) + " (" + format(*low) + " to " + format(*high) + ")"
}

// CostChange prints a saving and its interval as a change in cost, so that a saving of 0.28 is −28%.
func CostChange(saving, low, high *float64) string {
	if low != nil && high != nil {
		low, high = new(-*high), new(-*low)
	}
	return WithInterval(PercentChange, -*saving, low, high)
}

// Fixed never prints a negative zero.
func Fixed(value float64, decimals int) string {
	number := strconv.FormatFloat(value, 'f', decimals, 64)
	if strings.Trim(number, "-0.") == "" {
		return strings.TrimPrefix(number, "-")
	}
	return number
}

// List joins names as in "a, b and c".
func List(names []string) string {
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
