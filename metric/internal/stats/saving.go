package stats

import "math"

// SavingInterval bounds 1 − [Sample.Mean], for units whose Sum is one side's bill and whose Size is the other's. Bills
// have no upper limit, so Min and Max are not used. Both ends are NaN with fewer than two units that have a Size.
//
// It is a t interval of the ratio on a logarithmic scale, with the jackknife's variance, which grows where one unit
// outweighs the rest. It also allows for the share of the bill that the sample may have missed, where the system has
// no effect or has it twice over.
func (s Sample) SavingInterval() (low, high float64) {
	ratio, spread := s.Mean(), s.spread()
	if math.IsNaN(spread) {
		return math.NaN(), math.NaN()
	}
	n := float64(len(s.Units))
	factor := math.Exp(student(max(1, math.Sqrt(s.freedom()*(n-1))), s.alpha()) * spread)
	missed := 1 - math.Pow(s.alpha(), 1/(s.freedom()+1))
	none, twice := missed*(1-ratio), missed*(ratio*ratio-ratio)
	most, least := ratio+math.Hypot(ratio*factor-ratio, max(none, twice)), 0.0
	if ratio > 0 { // downwards the two join as factors, since no bill falls below 0
		least = ratio / math.Exp(math.Hypot(math.Log(factor), math.Log1p(min(none, twice)/ratio)))
	}
	return 1 - most, 1 - least
}

// SavingGrowth is like [Sample.Growth], for showing a saving above floor.
func (s Sample) SavingGrowth(floor float64) float64 {
	gap, spread := math.Log((1-floor)/s.Mean()), s.spread()
	if !(gap > 0) || math.IsNaN(spread) {
		return math.Inf(1)
	}
	return max(1, math.Pow((normal(1-s.alpha()/2)+normal(power))*spread/gap, 2))
}

// spread is the standard error of the mean, as a share of it.
func (s Sample) spread() float64 {
	total, ratio, n := s.total(), s.Mean(), float64(len(s.Units))
	var squares, sized float64
	for _, u := range s.Units {
		shift := (ratio*u.Size - u.Sum) / (total.Size - u.Size) // of the mean, were u left out
		if squares += shift * shift; u.Size > 0 {
			sized++
		}
	}
	switch {
	case sized < 2:
		return math.NaN()
	case ratio == 0:
		return 0
	}
	return math.Sqrt(squares*(n-1)/n) / ratio
}
