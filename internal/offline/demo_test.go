package offline

import (
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/dataset"
)

// The demo means something only if the offline model's score follows whether the answer reached it.
func TestScoreFollowsRetention(t *testing.T) {
	for _, name := range []string{"needle:1k", "logs:1k"} {
		set, err := dataset.Open(t.Context(), name, dataset.Options{Limit: 20})
		if err != nil {
			t.Fatal(err)
		}
		for example, err := range set.Examples {
			if err != nil {
				t.Fatal(err)
			}
			want := example.Answers[0]
			half := example.Context[:strings.LastIndex(example.Context[:len(example.Context)/2], " ")]
			for _, context := range []string{example.Context, half} {
				got := answer(core.Request{Context: context, Question: example.Question}.Messages())
				if present := strings.Contains(context, want); (got == want) != present {
					t.Errorf("%s %s: got %q for %q, which is present: %t", name, example.ID, got, want, present)
				}
			}
		}
	}
}
