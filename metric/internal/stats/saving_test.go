package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSimulatedSavings(t *testing.T) {
	noise := func(random *rand.Rand, sd float64) float64 { return math.Exp(sd * random.NormFloat64()) }
	// Each gives the share of its bill that a conversation keeps. Sizes are log-normal: a tenth are 47 times another tenth.
	for _, c := range []struct {
		name  string
		least float64
		kept  func(random *rand.Rand, size float64) float64
	}{
		{"alike", 0.94, func(r *rand.Rand, _ float64) float64 { return 0.6 * noise(r, 0.3) }},
		{"dearer", 0.94, func(r *rand.Rand, _ float64) float64 { return 2 * noise(r, 0.5) }},
		{"a quarter save nothing", 0.94, func(r *rand.Rand, _ float64) float64 { return []float64{1, 0.5, 0.5, 0.5}[r.IntN(4)] }},
		// Most samples lack the few giants that decide these three, and no interval can tell what those are like.
		{"long ones save more", 0.74, func(r *rand.Rand, size float64) float64 { return math.Pow(1+size, -0.2) * noise(r, 0.1) }},
		{"long ones save less", 0.74, func(r *rand.Rand, size float64) float64 { return 0.4 * math.Pow(1+size, 0.2) * noise(r, 0.1) }},
		{"only the longest save, as with compaction", 0.28, func(_ *rand.Rand, size float64) float64 { return min(1, math.Sqrt(8/size)) }},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		draw := func(n int) (s Sample) {
			for range n {
				size := noise(random, 1.5)
				s.Units = append(s.Units, Unit{size * c.kept(random, size), size})
			}
			return s
		}
		truth := 1 - draw(200_000).Mean()
		for _, n := range []int{5, 20, 200} {
			held, widths := 0.0, []float64{}
			for range *trials {
				low, high := draw(n).SavingInterval()
				if widths = append(widths, high-low); low <= truth && truth <= high {
					held++
				}
			}
			slices.Sort(widths)
			share := held / float64(*trials)
			t.Logf("%s, n = %d: %.1f%%, with a median width of %.2f", c.name, n, 100*share, Quantile(widths, 0.5))
			if share < c.least-3*math.Sqrt(c.least*(1-c.least)/float64(*trials)) {
				t.Errorf("%s, n = %d: the interval held in %.1f%% of runs", c.name, n, 100*share)
			}
		}
	}
}

func TestOneUnitGivesNoSavingInterval(t *testing.T) {
	for _, units := range [][]Unit{nil, {{1, 2}}, {{1, 2}, {1, 0}}} {
		if low, high := (Sample{Units: units}).SavingInterval(); !math.IsNaN(low) || !math.IsNaN(high) {
			t.Errorf("%v gives %v to %v", units, low, high)
		}
	}
}
