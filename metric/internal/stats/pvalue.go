package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// PValue tests, on both sides, whether the true mean of a sample of differences is 0.
//
// A discrete sample gets the exact McNemar test, and any other Student's t on its units. As t is overconfident with
// few or identical differences, its p is raised to the chance that they would all have the same sign.
func (s Sample) PValue() float64 {
	if s.Sequential {
		return min(1, 2/max(s.bet(0).wealth(1), s.mirrored().bet(0).wealth(1)))
	}
	var wins, losses float64
	for _, u := range s.Units {
		if u.Sum > 0 {
			wins++
		} else if u.Sum < 0 {
			losses++
		}
	}
	switch {
	case wins+losses < 2 || s.Mean() == 0:
		return 1
	case s.Discrete():
		tail := mathext.RegIncBeta(max(wins, losses), min(wins, losses)+1, 0.5) // of the binomial distribution
		return min(1, 2*tail)
	}
	t, freedom := s.Mean()/math.Sqrt(covariance(s, s)), s.freedom()
	tails := mathext.RegIncBeta(freedom/2, 0.5, freedom/(t*t+freedom)) // of Student's distribution
	return max(tails, math.Exp2(1-wins-losses))
}

// Holm adjusts p-values for being tested together, and returns them in the same order.
func Holm(p []float64) []float64 {
	order := make([]int, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p[a], p[b]) })
	adjusted := make([]float64, len(p))
	var highest float64
	for rank, i := range order {
		highest = max(highest, min(1, p[i]*float64(len(p)-rank)))
		adjusted[i] = highest
	}
	return adjusted
}
