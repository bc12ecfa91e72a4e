package porter

import "testing"

func TestStem(t *testing.T) {
	for word, want := range map[string]string{
		"caresses": "caress", "freed": "freed", "hopping": "hop", "filing": "file", "relational": "relat",
		"adjustment": "adjust", "controlling": "control", "adoption": "adopt", "is": "is",
		// These differ from the algorithm of 1980.
		"dying": "die", "pies": "pie", "plays": "play", "aced": "ace", "ecology": "ecolog", "carefully": "care",
	} {
		if got := Stem(word); got != want {
			t.Errorf("Stem(%q) = %q, want %q", word, got, want)
		}
	}
}
