// Package words prints numbers and lists as a sentence has them.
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

// Percent prints 41%. It never rounds a part to none or all.
func Percent(share float64) string {
	switch {
	case share <= -0.0005:
		return "−" + Percent(-share)
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share > 0 && share < 0.0095, share >= 0.995 && share < 1:
		return Fixed(min(share*100, 99.9), 1) + "%"
	}
	return Whole(share*100) + "%"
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
