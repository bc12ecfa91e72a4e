package stats

import "math"

// stakes are the shares of its wealth that each of five bettors risks on a unit.
var stakes = [...]float64{0.05, 0.1, 0.2, 0.4, 0.8}

// A bet is an anytime-valid test that the true mean is above null, after Waudby-Smith and Ramdas. If it is not, the
// game is at best fair, and by Ville's inequality the bettors' mean wealth ever reaches 1/p with a chance of at most p.
//
// Stakes are in proportion to a unit's size, so that the bet is on the mean of the values and not of the clusters'
// means. They are scaled by the largest unit that could come, so that no draw can ruin a bettor.
type bet struct {
	null, worstLoss, alpha float64
	// Each bettor's wealth is product·exp(banked): a logarithm for every unit would be most of the work.
	product, banked [len(stakes)]float64
}

// bet plays all the units of s.
func (s Sample) bet(null float64) *bet {
	largest := s.Largest
	for _, u := range s.Units {
		largest = max(largest, u.Size)
	}
	b := &bet{null: null, worstLoss: largest * max(null-s.floor(), 1e-12), alpha: s.alpha()}
	for i := range b.product {
		b.product[i] = 1
	}
	for _, u := range s.Units {
		b.play(u)
	}
	return b
}

func (b *bet) play(u Unit) {
	gain := (u.Sum - b.null*u.Size) / b.worstLoss
	for i, stake := range stakes {
		b.product[i] *= 1 + stake*gain
		if b.product[i] > 1e100 || b.product[i] < 1e-100 {
			b.product[i], b.banked[i] = 1, b.banked[i]+math.Log(b.product[i])
		}
	}
}

// wealth returns the bettors' mean wealth, had they met each unit that many times.
func (b *bet) wealth(copies float64) float64 {
	var sum float64
	for i := range stakes {
		sum += math.Exp(copies * (b.banked[i] + math.Log(b.product[i])))
	}
	return sum / float64(len(stakes))
}

func (b *bet) rejects(copies float64) bool { return b.wealth(copies) >= 2/b.alpha }

// A Monitor watches differences from −1 to 1 arrive in random order, until it knows on which side of a line their
// true mean lies. It names the wrong side with a chance of at most 2.5%.
type Monitor struct {
	line, largest float64
	sample        Sample
	above, below  *bet
}

// NewMonitor returns a Monitor that has seen nothing, for units of at most the given size. Among rivals, it
// waits until the mean is shown to be above the line as [Sample.Rivals] demands.
func NewMonitor(line, largest float64, rivals int) *Monitor {
	return &Monitor{line: line, sample: Sample{Min: -1, Max: 1, Largest: largest, Rivals: rivals}}
}

// Add takes the next unit, whose Size is above 0. It reports whether the sequential interval of the units so far is
// clear of the line.
func (m *Monitor) Add(u Unit) (settled bool) {
	m.sample.Units = append(m.sample.Units, u)
	if mean := u.Sum / u.Size; u.Size > m.largest || mean < m.sample.Min || mean > m.sample.Max {
		// The stakes are scaled afresh, for all earlier units too.
		m.largest, m.sample.Min, m.sample.Max = max(m.largest, u.Size), min(m.sample.Min, mean), max(m.sample.Max, mean)
		m.above, m.below = m.sample.bet(m.line), m.sample.mirrored().bet(-m.line)
		m.below.alpha = alpha // the allowance for rivals is only needed to show that a system is good
	} else {
		m.above.play(u)
		m.below.play(Unit{-u.Sum, u.Size})
	}
	return m.above.rejects(1) || m.below.rejects(1)
}
