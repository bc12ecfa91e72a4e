package stats

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

var trials = flag.Int("trials", 300, "simulated runs of each scenario")

// A scenario draws units whose values have a known mean.
type scenario struct {
	name        string
	floor, mean float64
	draw        func(*rand.Rand) Unit
}

func chance(r *rand.Rand, p float64) float64 {
	if r.Float64() < p {
		return 1
	}
	return 0
}

// gain is 1 for a win, −1 for a loss and else 0.
func gain(r *rand.Rand, win, loss float64) float64 {
	switch x := r.Float64(); {
	case x < win:
		return 1
	case x < win+loss:
		return -1
	}
	return 0
}

func winsAndLosses(win, loss float64) scenario {
	return scenario{fmt.Sprintf("0/1, wins %g, losses %g", win, loss), -1, win - loss,
		func(r *rand.Rand) Unit { return Unit{gain(r, win, loss), 1} }}
}

// f1 is 1 or 0 with the given chances, and else partial credit that leans towards 0, with a mean of 1/3.
func f1(r *rand.Rand, full, none float64) float64 {
	if g := gain(r, full, none); g != 0 {
		return max(g, 0)
	}
	return math.Pow(r.Float64(), 2)
}

func cluster(size int, value func() float64) Unit {
	u := Unit{Size: float64(size)}
	for range size {
		u.Sum += value()
	}
	return u
}

var (
	skewed = []scenario{
		{"F1, mostly 0", 0, 0.05 + 0.15/3, func(r *rand.Rand) Unit { return Unit{f1(r, 0.05, 0.8), 1} }},
		{"F1, mostly 1", 0, 0.9 + 0.07/3, func(r *rand.Rand) Unit { return Unit{f1(r, 0.9, 0.03), 1} }},
		{"F1, all partial", 0, 1.0 / 3, func(r *rand.Rand) Unit { return Unit{f1(r, 0, 0), 1} }},
		{"F1 difference, 5% wiped out", -1, -0.05 * 0.7, func(r *rand.Rand) Unit {
			return Unit{-chance(r, 0.05) * f1(r, 0.6, 0.1), 1}
		}},
		{"F1 difference, small gains and rare losses", -1, 0.97*0.05 - 0.03, func(r *rand.Rand) Unit {
			lost := chance(r, 0.03)
			return Unit{(1-lost)*r.Float64()/10 - lost, 1}
		}},
		{"F1 difference, unrelated answers", -1, -0.1, func(r *rand.Rand) Unit {
			return Unit{f1(r, 0.3, 0.4) - f1(r, 0.4, 0.3), 1}
		}},
	}
	clustered = []scenario{
		{"groups of 10, each with its own loss rate", -1, 0.05 - 0.2, func(r *rand.Rand) Unit {
			loss := 0.6 * math.Pow(r.Float64(), 2)
			return cluster(10, func() float64 { return gain(r, 0.05, loss) })
		}},
		{"groups of 1 to 20, 5% lost whole", -1, -0.05, func(r *rand.Rand) Unit {
			lost := chance(r, 0.05)
			return cluster(1+r.IntN(20), func() float64 { return gain(r, 0.05*(1-lost), 0.05*(1-lost)+lost) })
		}},
		largeGroupsLose,
	}
	// The mean of the groups' means is above 0, and that of the values is −0.02.
	largeGroupsLose = scenario{"groups of 1 gain, groups of 12 lose", -1, -0.02, func(r *rand.Rand) Unit {
		if r.Float64() < 0.75 {
			return Unit{gain(r, 0.12, 0.02), 1}
		}
		return cluster(12, func() float64 { return gain(r, 0.05, 0.1) })
	}}
)

func (c scenario) sample(r *rand.Rand, n int) Sample {
	s := Sample{Min: c.floor, Max: 1, Units: make([]Unit, n)}
	for i := range s.Units {
		s.Units[i] = c.draw(r)
	}
	return s
}

// checkCoverage wants 93%, less two standard errors of the simulation itself.
func checkCoverage(t *testing.T, name string, sizes []int, covers func(r *rand.Rand, n int) bool) {
	r, line := rand.New(rand.NewPCG(1, 1)), ""
	for _, n := range sizes {
		covered := 0
		for range *trials {
			if covers(r, n) {
				covered++
			}
		}
		coverage := float64(covered) / float64(*trials)
		if coverage < 0.93-2*math.Sqrt(0.93*0.07/float64(*trials)) {
			t.Errorf("%s: coverage at n = %d is %.3f", name, n, coverage)
		}
		line += fmt.Sprintf("  n=%d %.1f%%", n, 100*coverage)
	}
	t.Logf("%-44s%s", name, line)
}

func (c scenario) covers(r *rand.Rand, n int) bool {
	low, high := c.sample(r, n).Interval()
	return low <= c.mean && c.mean <= high
}

func TestSimulatedCoverage(t *testing.T) {
	rare := []scenario{winsAndLosses(0, 0.01), winsAndLosses(0, 0.05), winsAndLosses(0.02, 0.1), winsAndLosses(0.2, 0.25)}
	for _, c := range slices.Concat(rare, skewed) {
		checkCoverage(t, c.name, []int{20, 50, 200}, c.covers)
	}
	for _, c := range clustered {
		checkCoverage(t, c.name, []int{3, 5, 20, 50, 200}, c.covers)
	}
}

func TestSimulatedCoverageOfRatios(t *testing.T) {
	tokens := func(r *rand.Rand) float64 { return 1000 * math.Exp(0.8*r.NormFloat64()) }
	sizes, meanTokens := []int{20, 50, 200}, 1000*math.Exp(0.32)
	kept := scenario{"compression, log-normal prompts", 0, 0.9*0.4 + 0.1, func(r *rand.Rand) Unit {
		size := tokens(r)
		return Unit{size * max(0.2+0.4*r.Float64(), chance(r, 0.1)), size}
	}}
	checkCoverage(t, kept.name, sizes, kept.covers)
	for _, rate := range []float64{0.1, 0.5, 0.95} {
		checkCoverage(t, fmt.Sprint("cost of pass, pass rate ", rate), sizes, func(r *rand.Rand, n int) bool {
			costs := scenario{draw: func(r *rand.Rand) Unit { return Unit{tokens(r), 1} }}.sample(r, n)
			passes := scenario{draw: func(r *rand.Rand) Unit { return Unit{chance(r, rate), 1} }}.sample(r, n)
			low, high := PerSuccess(costs, passes)
			return low <= meanTokens/rate && meanTokens/rate <= high
		})
	}
}

// With losses alone, coverage is a binomial sum, so no rate between those of a simulation can hide a dip. Score
// intervals have narrow ones, a little below 93%.
func TestExactCoverageWithRareLosses(t *testing.T) {
	for name, sample := range map[string]func(losses, n int) (Sample, float64){
		"difference": func(losses, n int) (Sample, float64) { return paired(0, losses, n), 0 },
		"mean":       func(losses, n int) (Sample, float64) { return binary(n-losses, n), 1 },
	} {
		var all []float64
		for _, n := range []int{20, 21, 25, 30, 40, 50, 75, 100, 200, 500} {
			coverage := make([]float64, 200) // by loss rate, up to 10%
			for losses := range min(n, 100) + 1 {
				s, top := sample(losses, n)
				low, high := s.Interval()
				for i := range coverage {
					if rate := float64(i+1) / 2000; low <= top-rate && top-rate <= high {
						coverage[i] += distuv.Binomial{N: float64(n), P: rate}.Prob(float64(losses))
					}
				}
			}
			all = append(all, coverage...)
		}
		slices.Sort(all)
		dips, _ := slices.BinarySearch(all, 0.93)
		t.Logf("%s: least coverage %.1f%%, below 93%% in %d of %d cases", name, 100*all[0], dips, len(all))
		if all[0] < 0.925 || dips > len(all)/100 {
			t.Errorf("%s: coverage dips too far or too often", name)
		}
	}
}

// stop returns the sample at which a monitor settles, if it does within limit units.
func (c scenario) stop(r *rand.Rand, margin float64, limit int) (_ Sample, settled bool) {
	m := NewMonitor(-margin, 1, 1) // larger units are learnt as they come, which is the harder case
	for i := 0; i < limit && !settled; i++ {
		settled = m.Add(c.draw(r))
	}
	m.sample.Sequential = true
	return m.sample, settled
}

// On the line itself, a stop on either side is wrong.
func TestSimulatedWrongStops(t *testing.T) {
	for _, c := range []scenario{
		winsAndLosses(0, 0.02), winsAndLosses(0.025, 0.075), winsAndLosses(0.2, 0.25), winsAndLosses(0.05, 0.05),
		skewed[3], clustered[1], largeGroupsLose,
	} {
		r, below, above := rand.New(rand.NewPCG(2, 2)), 0.0, 0.0
		for range *trials {
			if s, settled := c.stop(r, -c.mean, 2000); settled && s.Mean() < c.mean {
				below += 1 / float64(*trials)
			} else if settled {
				above += 1 / float64(*trials)
			}
		}
		t.Logf("%-44s wrongly cleared %.1f%%, wrongly condemned %.1f%%", c.name, 100*above, 100*below)
		if below+above > 0.05 {
			t.Errorf("%s: %.3f of runs stop wrongly", c.name, below+above)
		}
	}
}

func TestSimulatedTimeToStop(t *testing.T) {
	for _, c := range []struct {
		scenario
		margin float64
		within int // examples, in 95% of runs
	}{
		{winsAndLosses(0, 0.5), 0.02, 40},
		{winsAndLosses(0, 0.4), 0.02, 60},
		{winsAndLosses(0, 0.25), 0.02, 99},
		{winsAndLosses(0.25, 0.05), 0.02, 200},
		{winsAndLosses(0, 0), 0.05, 150},
		{winsAndLosses(0, 0), 0.02, 350},
		{winsAndLosses(0.05, 0.05), 0.05, 1500},
	} {
		r, lengths := rand.New(rand.NewPCG(3, 3)), make([]float64, *trials)
		for i := range lengths {
			s, _ := c.stop(r, c.margin, 5000)
			lengths[i] = float64(len(s.Units))
		}
		slices.Sort(lengths)
		t.Logf("%-30s margin %g: median %.0f, p95 %.0f", c.name, c.margin, Quantile(lengths, 0.5), Quantile(lengths, 0.95))
		if Quantile(lengths, 0.95) > float64(c.within) {
			t.Errorf("%s: stops after %v examples, want at most %d", c.name, Quantile(lengths, 0.95), c.within)
		}
	}
}

func TestMonitorAgreesWithTheInterval(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for _, c := range slices.Concat(clustered, skewed[3:]) {
		for range 20 {
			s, settled := c.stop(r, 0.08, 300)
			if low, high := s.Interval(); settled != (low > -0.08 || high < -0.08) {
				t.Errorf("%s: settled is %v with %v to %v", c.name, settled, low, high)
			}
		}
	}
}
