package dataset

import (
	"strings"
	"testing"
)

// remarks reads a file twice, and returns its notes and what was said on the way.
func remarks(t *testing.T, path string, o Options) (notes, said string) {
	t.Helper()
	o.Notify = func(message string) { said += message }
	d, err := Open(t.Context(), path, o)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	for range 2 {
		for _, err := range d.Examples {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return strings.Join(d.Notes, " "), said
}

func TestUnsentSystemIsNotedOnce(t *testing.T) {
	const plain, beside = `{"context":"c"}` + "\n", `{"context":"c","system":"s"}` + "\n"
	for _, c := range []struct {
		name, text  string
		o           Options
		notes, said int
	}{
		{"context.jsonl", beside + beside, Options{}, 1, 0},
		{"turns.jsonl", `{"turns":["t"],"System_Prompt":"s"}`, Options{}, 1, 0},
		{"gap.csv", "context,system\nc,\nd,s\n", Options{}, 1, 0},
		{"late.jsonl", plain + beside + beside, Options{}, 0, 1},
		{"shuffled.jsonl", plain + beside, Options{Shuffle: true}, 1, 0},
		{"sent.jsonl", `{"system":"s","messages":[{"role":"user","content":"u"}]}`, Options{}, 0, 0},
		{"renamed.jsonl", beside, withFields("group=system"), 0, 0},
	} {
		notes, said := remarks(t, writeLocal(t, c.name, c.text), c.o)
		if strings.Count(notes, "--system-prompt") != c.notes || strings.Count(said, "--system-prompt") != c.said {
			t.Errorf("%s: noted %q, and said %q", c.name, notes, said)
		}
	}
}

func TestADroppedScoreIsNoted(t *testing.T) {
	for _, path := range inBothFormats(t, "context", `[["It sails at noon.", 0.5]]`) {
		if notes, _ := remarks(t, path, Options{}); !strings.Contains(notes, "is not sent") {
			t.Errorf("%s: noted %q", path, notes)
		}
	}
}
