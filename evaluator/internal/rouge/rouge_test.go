package rouge

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func TestTokens(t *testing.T) {
	for in, want := range map[string]string{
		"Ponies' hopping was generalized": "poni hop was gener",
		"crème bru\u0302le\u0301e, 5µm":   "cr me bru le e 5 m",
		"Мост закрыт; हिंदी":              "мост закрыт हिंदी",
		"東京2020へ":                         "東 京 2020 へ",
	} {
		if got := strings.Join(Tokens(in, true), " "); got != want {
			t.Errorf("Tokens(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLCSEqualsTheTextbookTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tokens := rapid.IntRange(0, rapid.IntRange(0, 40).Draw(t, "vocabulary"))
		n := rapid.IntRange(0, 300).Draw(t, "length")
		a, b := rapid.SliceOfN(tokens, n, n).Draw(t, "a"), rapid.SliceOfN(tokens, n/2, 400).Draw(t, "b")
		row := make([]int, len(b)+1)
		for _, x := range a {
			diagonal := 0
			for j, y := range b {
				if x == y {
					diagonal++
				}
				diagonal, row[j+1] = row[j+1], max(diagonal, row[j], row[j+1])
			}
		}
		if got := LCS(a, b); got != row[len(b)] {
			t.Fatalf("got %d, want %d", got, row[len(b)])
		}
	})
}
