package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// A scoreTest asks whether the true mean is above a null value. Like Wilson's and Tango's tests, it takes the variance
// from the likeliest distribution that has the null as its mean. That distribution reweights the units by
// 1/(1 + λ·excess), where a unit's excess is Sum − null·Size, and may add unseen units of typical size at Min.
// The squared z statistic comes to λ times the total excess.
type scoreTest struct {
	Sample
	all     Unit
	typical float64
}

func (s Sample) scoreTest() scoreTest { return scoreTest{s, s.total(), s.typicalSize()} }

// rejects reports whether the squared z statistic reaches critical. It need not solve for λ: it tries the λ that would
// just do so, and sees whether the reweighted mean is still above the null.
func (t scoreTest) rejects(null, critical float64) bool {
	total := t.all.Sum - null*t.all.Size
	lambda := critical / total
	if total <= 0 || lambda*t.typical*(null-t.Min) > 1 {
		return false
	}
	var reweighted float64
	for _, u := range t.Units {
		excess := u.Sum - null*u.Size
		divisor := 1 + lambda*excess
		if divisor <= 0 {
			return false
		}
		reweighted += excess / divisor
	}
	return reweighted >= 0
}

// scoreLow returns the highest mean that the score test rejects at a critical value of z.
func (s Sample) scoreLow(z float64) float64 {
	test := s.scoreTest()
	return lastTrue(s.Min, s.Mean(), func(null float64) bool { return test.rejects(null, z*z) })
}

// rareLow returns a Poisson bound where only a few units are above Min, and else infinity. There the normal curve is a poor
// guide, and the score interval alone would cover as little as 84%.
func (s Sample) rareLow() float64 {
	const few = 3
	var events float64
	for _, u := range s.Units {
		if u.Sum > s.Min*u.Size {
			events++
		}
	}
	if events == 0 || events > few {
		return math.Inf(1)
	}
	return s.Min + (s.Mean()-s.Min)*(mathext.GammaIncRegInv(events, s.alpha())/events)
}

func normal(p float64) float64 { return mathext.NormalQuantile(p) }

// student returns the two-sided critical value. With less than one degree of freedom nothing can be rejected.
func student(freedom, alpha float64) float64 {
	if freedom < 1 {
		return math.Inf(1)
	}
	x := mathext.InvRegIncBeta(freedom/2, 0.5, alpha)
	return math.Sqrt(freedom * (1 - x) / x)
}
