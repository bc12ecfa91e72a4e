package stats

import "math"

// PerSuccess bounds the mean of costs over the mean of successes. The two samples have the same units. Costs are not
// negative and have no upper limit, so their Min and Max are not used. With too few units both ends are NaN.
//
// It joins a t interval for the cost with the interval for the successes on a logarithmic scale, allowing for their
// correlation, by the method of variance estimates recovery.
func PerSuccess(costs, successes Sample) (low, high float64) {
	cost, rate := costs.Mean(), successes.Mean()
	if len(costs.Units) == 0 || costs.freedom() < 1 {
		return math.NaN(), math.NaN()
	}
	variance := covariance(costs, costs)
	var spread, correlation float64
	if variance > 0 {
		spread = student(costs.freedom(), alpha) * math.Sqrt(variance) / cost
	}
	rateLow, rateHigh := successes.Interval()
	if rate == 0 {
		return cost * math.Exp(-spread) / rateHigh, math.Inf(1)
	}
	if both := variance * covariance(successes, successes); both > 0 {
		correlation = covariance(costs, successes) / math.Sqrt(both)
	}
	factor := func(rateSpread float64) float64 {
		if math.IsInf(rateSpread, 1) {
			return rateSpread
		}
		return math.Exp(math.Sqrt(max(0, spread*spread+rateSpread*rateSpread-2*correlation*spread*rateSpread)))
	}
	return cost / rate / factor(math.Log(rateHigh/rate)), cost / rate * factor(math.Log(rate/rateLow))
}

// covariance estimates the covariance of the means of two samples with the same two or more units. Each residual is
// enlarged for its unit's pull on the mean, which for equal units is the usual n/(n−1).
func covariance(a, b Sample) float64 {
	meanA, meanB, size := a.Mean(), b.Mean(), a.total().Size
	var sum float64
	for i, u := range a.Units {
		sum += (u.Sum - meanA*u.Size) * (b.Units[i].Sum - meanB*u.Size) / (1 - u.Size/size)
	}
	return sum / (size * size)
}

// Quantile interpolates linearly at position q·(n−1) of sorted values. It is NaN if there are none.
func Quantile(sorted []float64, q float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	whole, part := math.Modf(q * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return below + part*(above-below)
}
