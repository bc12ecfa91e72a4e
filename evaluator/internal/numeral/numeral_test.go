package numeral

import "testing"

func TestCanonical(t *testing.T) {
	for in, want := range map[string]string{
		"$1,200.00, or 1200.":          "$1200, or 1200.",
		`1/2 .50 \frac12 \dfrac{2}{4}`: "0.5 0.5 0.5 0.5",
		"0 0.0 09 -7.0 100":            "0 0 9 -7 100",
		"007 1.2.30 1,2 3/4/2031 1/0":  "007 1.2.30 1,2 3/4/2031 1/0",
		"9007199254740993":             "9007199254740993",
	} {
		if got := Canonical(in); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}

func TestInSymbols(t *testing.T) {
	for in, want := range map[string]string{
		"Minus 3, or negative four":          "-3, or -four",
		"ten minus three is seven":           "ten minus three is seven",
		"It is minus one half.":              "It is -1/2.",
		"A third; it was two fifths":         "1/3; it was 2/5",
		"It is one half of 8, in two halves": "It is one half of 8, in two halves",
	} {
		if got := InSymbols(in); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}

func TestInDigits(t *testing.T) {
	for in, want := range map[string]string{
		"Twenty-one, sixty and seventeen":        "21, 60 and 17",
		"a hundred and five, two dozen":          "105, 24",
		"two thousand three hundred and six":     "2306",
		"two and a half hours in three months":   "2.5 hours in 3 months",
		"only one left; one of them; each one":   "only 1 left; one of them; each one",
		"two thirds, often someone, 1.2 million": "two thirds, often someone, 1.2 million",
	} {
		if got := InDigits(in); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}
