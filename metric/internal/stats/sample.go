// Package stats gives 95% intervals and tests for means of bounded values that may come in clusters.
//
// The intervals hold even with few or identical values, because they allow for a share of worst cases that the
// sample happened to miss. Nothing here is random, and results depend on the order of units only by rounding.
package stats

import "math"

const (
	alpha = 0.05
	power = 0.8 // the chance that a sample of the size from [Sample.Growth] gives a verdict
)

// A Unit is one independent draw: a value with Size 1, or the Sum of the Size values of a cluster.
type Unit struct{ Sum, Size float64 }

// A Sample is independent units. Min and Max are the worst cases that it may have missed. Where the mean of a unit
// lies beyond one of them, as when a prompt grew, that mean takes its place.
type Sample struct {
	Units    []Unit
	Min, Max float64
	// Sequential is set if the values decided when the sample ended. Only the betting test is valid then.
	Sequential bool
	// Largest is the size of the largest unit that a sequential sample could have drawn.
	Largest float64
	// Rivals counts the samples, including this one, of which the best will be picked. With more than two, intervals widen
	// so that the chance that any of them is wrong on a given side stays at 5%.
	Rivals int
}

// alpha is the chance that an interval misses, half on either side.
func (s Sample) alpha() float64 { return alpha * 2 / float64(max(s.Rivals, 2)) }

// Mean returns the mean of the values, which is NaN if there are none.
func (s Sample) Mean() float64 {
	total := s.total()
	return total.Sum / total.Size
}

// Interval bounds the true mean. Both ends are NaN for an empty sample.
//
// For independent values of 0 and 1 it is Wilson's interval, as modified by Brown, Cai and DasGupta, and for
// differences of such values it is Tango's. Other samples get the same score interval with Student's quantile.
func (s Sample) Interval() (low, high float64) {
	if s.total().Size == 0 {
		return math.NaN(), math.NaN()
	}
	return s.low(), 0 - s.mirrored().low() // 0 - x is never a negative zero
}

func (s Sample) low() float64 {
	s.Min = s.floor()
	if s.Sequential {
		return lastTrue(s.Min, s.Mean(), func(null float64) bool { return s.bet(null).rejects(1) })
	}
	z := normal(1 - s.alpha()/2)
	if !s.Discrete() {
		z = student(s.freedom(), s.alpha())
	}
	return min(s.scoreLow(z), s.rareLow())
}

// Growth returns the factor by which a sample like s must grow to show that its mean is above floor, or else below
// ceiling. It is infinite if a million times the size would not be enough.
func (s Sample) Growth(floor, ceiling float64) float64 {
	return min(s.growth(floor), s.mirrored().growth(-ceiling))
}

func (s Sample) growth(null float64) float64 {
	const most = 1e6
	s.Min = s.floor()
	var rejects func(copies float64) bool
	if s.Sequential {
		rejects = s.bet(null).rejects
	} else {
		test, z := s.scoreTest(), normal(1-s.alpha()/2)+normal(power)
		rejects = func(copies float64) bool { return test.rejects(null, z*z/copies) }
	}
	if !rejects(most) {
		return math.Inf(1)
	}
	return lastTrue(most, 1, rejects)
}

// Discrete reports whether the values are independent and each −1, 0 or 1, as 0/1 scores and their differences are.
func (s Sample) Discrete() bool {
	for _, u := range s.Units {
		if u.Size != 1 || u.Sum != 0 && math.Abs(u.Sum) != 1 {
			return false
		}
	}
	return true
}

func (s Sample) total() (total Unit) {
	for _, u := range s.Units {
		total.Sum += u.Sum
		total.Size += u.Size
	}
	return total
}

// floor returns Min, or the mean of the lowest unit if that is less.
func (s Sample) floor() float64 {
	floor := s.Min
	for _, u := range s.Units {
		if u.Sum < floor*u.Size {
			floor = u.Sum / u.Size
		}
	}
	return floor
}

// typicalSize is the size of the unit that a value taken at random belongs to.
func (s Sample) typicalSize() float64 {
	var squares float64
	for _, u := range s.Units {
		squares += u.Size * u.Size
	}
	return squares / s.total().Size
}

// freedom is one less than the number of equal units that would carry as much information.
func (s Sample) freedom() float64 { return s.total().Size/s.typicalSize() - 1 }

// mirrored negates the values, which turns a question about the upper side into one about the lower.
func (s Sample) mirrored() Sample {
	units := make([]Unit, len(s.Units))
	for i, u := range s.Units {
		units[i] = Unit{-u.Sum, u.Size}
	}
	return Sample{units, -s.Max, -s.Min, s.Sequential, s.Largest, s.Rivals}
}

// lastTrue bisects for the point nearest to end that holds, given that those near start do. If none does, it is start.
func lastTrue(start, end float64, holds func(float64) bool) float64 {
	for range 40 {
		if middle := (start + end) / 2; holds(middle) {
			start = middle
		} else {
			end = middle
		}
	}
	return start
}
