package drop

import (
	"flag"
	"math"
	"os"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func TestNormalize(t *testing.T) {
	for in, want := range map[string]string{
		"The 2,500-yard run": "2500.0 yard run", "-.25": "0.25", "2E20": "2e+20", "Infinity": "inf", "0x1f": "0x1f", "३": "3.0",
	} {
		if got := normalize(in); got != want {
			t.Errorf("normalize(%q) = %q, want %q", in, got, want)
		}
	}
}

func bestByTrial(gain [][]float64, taken uint) (best float64) {
	if len(gain) == 0 {
		return 0
	}
	for column, g := range gain[0] {
		if taken&(1<<column) == 0 {
			best = max(best, g+bestByTrial(gain[1:], taken|1<<column))
		}
	}
	return best
}

func TestBestPairingEqualsTryingThemAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		columns := rapid.IntRange(1, 6).Draw(t, "columns")
		row := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.4, 0.5, 2.0 / 3, 0.8, 1}), columns, columns)
		gain := rapid.SliceOfN(row, 1, columns).Draw(t, "gain")
		if got, want := bestPairing(gain), bestByTrial(gain, 0); math.Abs(got-want) > 1e-9 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
