package stats

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"contextbench/internal/need"
)

func singles(floor float64, values ...float64) Sample {
	s := Sample{Min: floor, Max: 1}
	for _, value := range values {
		s.Units = append(s.Units, Unit{value, 1})
	}
	return s
}

func times(n int, value float64) []float64 { return slices.Repeat([]float64{value}, n) }

func binary(successes, n int) Sample {
	return singles(0, slices.Concat(times(successes, 1), times(n-successes, 0))...)
}

func paired(wins, losses, n int) Sample {
	return singles(-1, slices.Concat(times(wins, 1), times(losses, -1), times(n-wins-losses, 0))...)
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestReferenceVectors(t *testing.T) {
	data, err := os.ReadFile(need.Shared(t, "vectors", "stats.json"))
	if err != nil {
		t.Fatal(err)
	}
	var vectors struct {
		Wilson []struct {
			ID           string
			Successes, N int
			Confidence   float64
			Expected     struct{ Low, High float64 }
		}
		McNemar []struct {
			ID       string
			B, C     int
			Expected struct{ P float64 }
		} `json:"mcnemar_exact"`
		PairedT []struct {
			ID       string
			A, B     []float64
			Expected struct{ T, P float64 }
		} `json:"paired_t"`
		Holm []struct {
			ID       string
			P        []float64
			Expected struct{ Adjusted []float64 }
		}
		Quantile []struct {
			ID        string
			Values, Q []float64
			Expected  struct{ Quantiles []float64 }
		}
	}
	if err := json.Unmarshal(data, &vectors); err != nil {
		t.Fatal(err)
	}
	if min(len(vectors.Wilson), len(vectors.McNemar), len(vectors.PairedT), len(vectors.Holm), len(vectors.Quantile)) == 0 {
		t.Fatal("a list of vectors is empty")
	}
	for _, v := range vectors.Wilson {
		s, z := binary(v.Successes, v.N), normal((1+v.Confidence)/2)
		near(t, v.ID+" low", s.scoreLow(z), v.Expected.Low, 1e-9)
		near(t, v.ID+" high", -s.mirrored().scoreLow(z), v.Expected.High, 1e-9)
	}
	for _, v := range vectors.McNemar {
		near(t, v.ID, paired(v.B, v.C, v.B+v.C+5).PValue(), v.Expected.P, 1e-9*v.Expected.P)
	}
	for _, v := range vectors.PairedT {
		s := singles(-1)
		for i := range v.A {
			s.Units = append(s.Units, Unit{v.A[i] - v.B[i], 1})
		}
		near(t, v.ID+" t", s.Mean()/math.Sqrt(covariance(s, s)), v.Expected.T, 1e-9)
		if !s.Discrete() && len(v.A) > 5 { // the others get McNemar's test, or the least p that so few differences allow
			near(t, v.ID+" p", s.PValue(), v.Expected.P, 1e-9)
		}
	}
	for _, v := range vectors.Holm {
		for i, p := range Holm(v.P) {
			near(t, v.ID, p, v.Expected.Adjusted[i], 1e-12)
		}
	}
	for _, v := range vectors.Quantile {
		slices.Sort(v.Values)
		for i, q := range v.Q {
			near(t, v.ID, Quantile(v.Values, q), v.Expected.Quantiles[i], 1e-9)
		}
	}
}

func TestIntervalIsWilsonsExceptNearTheEnds(t *testing.T) {
	low, high := binary(7, 20).Interval()
	near(t, "low", low, 0.18119, 1e-5)
	near(t, "high", high, 0.56715, 1e-5)
	low, _ = binary(1, 1000).Interval()
	near(t, "low of one success", low, -math.Log(0.95)/1000, 1e-12)
}

// tango is the statistic of Tango (1998) in its closed form.
func tango(wins, losses, n, delta float64) float64 {
	a, b, c := 2*n, -wins-losses+(2*n-wins+losses)*delta, -losses*delta*(1-delta)
	lossRate := (math.Sqrt(b*b-4*a*c) - b) / (2 * a)
	return (wins - losses - n*delta) / math.Sqrt(n*(2*lossRate+delta*(1-delta)))
}

func TestPairedIntervalIsTangos(t *testing.T) {
	for _, c := range [][3]int{{0, 0, 10}, {0, 1, 20}, {3, 12, 50}, {25, 10, 200}, {5, 0, 30}, {480, 560, 5000}} {
		low, high := paired(c[0], c[1], c[2]).Interval()
		near(t, "z at the low end", tango(float64(c[0]), float64(c[1]), float64(c[2]), low), 1.959964, 1e-5)
		near(t, "z at the high end", tango(float64(c[0]), float64(c[1]), float64(c[2]), high), -1.959964, 1e-5)
	}
}

func TestIntervalOfManyFractionsApproachesStudents(t *testing.T) {
	s := singles(-1)
	for i := range 2000 {
		s.Units = append(s.Units, Unit{0.4 * math.Sin(float64(i)), 1})
	}
	low, high := s.Interval()
	near(t, "width over Student's", (high-low)/(2*1.961*math.Sqrt(covariance(s, s))), 1, 0.01)
}

func TestLittleEvidence(t *testing.T) {
	if low, high := singles(0).Interval(); !math.IsNaN(low) || !math.IsNaN(high) {
		t.Errorf("no values give %v to %v", low, high)
	}
	one := Sample{Units: []Unit{{250, 500}}, Min: -1, Max: 1}
	if low, high := one.Interval(); low != -1 || high != 1 || one.PValue() != 1 {
		t.Errorf("one cluster gives %v to %v, p %v", low, high, one.PValue())
	}
	near(t, "p of three equal gains", singles(-1, 0.1, 0.1, 0.1).PValue(), 0.25, 0)
}

func TestValuesBeyondTheBounds(t *testing.T) {
	for _, sequential := range []bool{false, true} {
		s := singles(0, slices.Concat(times(30, 4), times(30, 2), times(5, -1))...)
		s.Sequential = sequential
		if low, high := s.Interval(); !(-1 < low && low < s.Mean() && s.Mean() < high && high < 4) {
			t.Errorf("sequential %v: %v to %v around %v", sequential, low, high, s.Mean())
		}
	}
}

func TestWealth(t *testing.T) {
	near(t, "wealth", singles(-1, 1, 0, 0, -1, 1, 1, 0, 0.5).bet(-0.05).wealth(1), 1.7467735565, 1e-9)
	// A fortune too large for a float is lost again.
	s := singles(-1, slices.Concat(times(20000, 1), times(20000, -1))...)
	near(t, "log wealth", math.Log(s.bet(0).wealth(1)), 20000*math.Log(1-0.05*0.05)-math.Log(5), 1e-6)
}

func TestGrowthAgreesWithTheTextbook(t *testing.T) {
	// A variance of 1/9 and a gap of 0.03 need 969 pairs for a power of 80%. The score test takes the variance
	// under the null, which is a little more.
	s := paired(50, 50, 900)
	near(t, "pairs", 900*s.Growth(-0.03, -1), 969, 60)
	if growth := paired(0, 0, 10).Growth(0, 0); !math.IsInf(growth, 1) {
		t.Errorf("a mean of 0 is shown to differ from 0 by %v times the sample", growth)
	}
}
