package brief

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	cb "contextbench"
)

// maxMessage is how many bytes of an error are quoted.
const maxMessage = 300

// A tally is what one system's rows say beyond its figures.
type tally struct {
	rows, overflows, truncated    int
	found                         map[cb.Finding]int
	errors, scoreErrors, unscored messages
	adapted, swapped, uncounted   messages
	claimed, measured             int  // tokens, over the rows where the two differ
	paid, unpriced                bool // some row cost money; some row's tokens have no price
}

// messages counts how often each was seen.
type messages map[string]int

func (m messages) add(message string) {
	if message != "" {
		m[message]++
	}
}

func (m messages) total() (n int) {
	for _, count := range m {
		n += count
	}
	return n
}

// commonest quotes the message seen most, and says how often if there are others.
func (m messages) commonest() string {
	best := slices.MinFunc(slices.Collect(maps.Keys(m)), func(a, b string) int {
		return cmp.Or(cmp.Compare(m[b], m[a]), cmp.Compare(a, b))
	})
	quoted := sentenceEnd(Clip(best, maxMessage))
	if len(m) > 1 {
		return fmt.Sprintf("The most common cause (%s): %s", Whole(float64(m[best])), quoted)
	}
	return "The cause: " + quoted
}

func tallyOf(rows []cb.Row, withheld map[Key]bool) tally {
	t := tally{
		rows: len(rows), found: map[cb.Finding]int{},
		errors: messages{}, scoreErrors: messages{}, unscored: messages{}, adapted: messages{}, swapped: messages{},
		uncounted: messages{},
	}
	for _, row := range rows {
		if withheld[KeyOf(&row)] {
			row = WithoutText(row)
		}
		for _, finding := range row.Findings {
			t.found[finding]++
		}
		for _, change := range row.Metadata.Adapted {
			t.adapted.add(change)
		}
		t.swapped.add(row.Metadata.SwappedModel)
		t.errors.add(row.Error)
		t.scoreErrors.add(row.ScoreError)
		if _, scored := row.Score(""); !scored && row.ScoreError == "" && row.Error == "" {
			t.unscored.add(cmp.Or(row.Unscored, "there is nothing to score against"))
		}
		if claimed := row.Metadata.Claimed; claimed != nil {
			t.claimed, t.measured = t.claimed+claimed.Total(), t.measured+row.Metadata.Total()
		}
		switch row.Outcome {
		case cb.Overflow:
			t.overflows++
		case cb.Truncated:
			t.truncated++
		}
		replied := row.Outcome != cb.Failed && row.Outcome != cb.Overflow
		if replied && row.OutputTokens == nil && !slices.Contains(row.Findings, cb.FoundNoCall) {
			if row.Metadata.Estimated || row.Metadata.Total() == 0 {
				t.uncounted.add("no usage was reported and no forwarded prompt was seen")
			} else {
				t.uncounted.add("the baseline, whose count it needs, did not answer")
			}
		}
		t.paid = t.paid || Value(row.CostUSD) > 0
		t.unpriced = t.unpriced || row.CostUSD == nil && row.Metadata.Total() > 0
	}
	return t
}
