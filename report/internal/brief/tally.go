package brief

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"contextbench/internal/words"

	"contextbench/core"
)

// maxMessage is how many bytes of an error are quoted.
const maxMessage = 300

// A tally is what one system's rows say beyond its figures.
type tally struct {
	rows, steps, overflows, truncated, outOfSteps int
	found                                         map[core.Finding]sighting
	errors, scoreErrors, unscored                 messages
	adapted, swapped, uncounted, unbilled         messages
	models, priceless                             messages
	claimed, measured                             int // tokens, over the rows where the two differ
	// claims is set if some of the bill is only the system's word, and unpriced if some of it has no price.
	claims, unpriced bool
	// Over the rows whose forwarded prompts were seen: the tokens in and out, and the retrieval rounds with their tokens.
	input, output, rounds, roundTokens int
	// Over the rows with a log's bill: that and the system's own, in dollars and in prompt tokens.
	loggedUSD, costUSD         float64
	loggedTokens, promptTokens int
	remodelled                 bool // it asked for another model than the log did
	// Over the rows whose main score is f1: how many, the sums of two scores, and how many have the answer among other words.
	f1Rows, wordy  int
	f1, contains   float64
	reused         int
	oldest, newest time.Time // of the reused replies, where that is known
}

// A sighting counts the rows with a finding. Step is the earliest at which it held, if the rows have steps.
type sighting struct{ rows, step int }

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

// names lists the messages, for those that are names.
func (m messages) names() string { return Clip(words.List(slices.Sorted(maps.Keys(m))), maxMessage) }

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

func tallyOf(kind core.Kind, rows []core.Row, withheld map[Key]bool) tally {
	t := tally{
		rows: len(rows), found: map[core.Finding]sighting{},
		errors: messages{}, scoreErrors: messages{}, unscored: messages{}, adapted: messages{}, swapped: messages{},
		uncounted: messages{}, unbilled: messages{}, models: messages{}, priceless: messages{},
	}
	for _, row := range rows {
		if withheld[KeyOf(&row)] {
			row = WithoutText(row)
		}
		t.addOutcome(&row)
		t.addConduct(&row)
		t.addBill(&row)
		t.claims = t.claims || row.Claims(kind)
	}
	return t
}

func (t *tally) addOutcome(row *core.Row) {
	t.steps += min(row.Step, 1)
	t.errors.add(row.Error)
	t.scoreErrors.add(row.ScoreError)
	if _, scored := row.Score(""); !scored && row.ScoreError == "" && row.Error == "" {
		t.unscored.add(cmp.Or(row.Unscored, "there is nothing to score against"))
	}
	switch row.Outcome {
	case core.Overflow:
		t.overflows++
	case core.Truncated:
		t.truncated++
	case core.OutOfSteps:
		t.outOfSteps++
	}
	if contains, ok := row.Scores["contains"]; ok && row.ScoreField == "f1" {
		f1 := row.Scores["f1"]
		// A reply that holds all of its reference has an F1 of a half when it is three times as long.
		if t.f1Rows, t.f1, t.contains = t.f1Rows+1, t.f1+f1, t.contains+contains; contains == 1 && f1 <= 0.5 {
			t.wordy++
		}
	}
	if t.reused += row.Reused; !row.Stored.IsZero() {
		if t.oldest.IsZero() || row.Stored.Before(t.oldest) {
			t.oldest = row.Stored
		}
		if row.Stored.After(t.newest) {
			t.newest = row.Stored
		}
	}
}

func (t *tally) addConduct(row *core.Row) {
	for _, finding := range row.Findings {
		seen, step := t.found[finding], cmp.Or(row.Step, row.FoundAt[finding])
		t.found[finding] = sighting{seen.rows + 1, cmp.Or(min(seen.step, step), seen.step, step)}
	}
	for _, change := range row.Metadata.Adapted {
		t.adapted.add(change)
	}
	t.swapped.add(row.Metadata.SwappedModel)
	if row.TokenSource == core.SourceMeasured && row.OutputTokens != nil {
		t.input, t.output = t.input+row.InputTokens, t.output+*row.OutputTokens
		t.rounds, t.roundTokens = t.rounds+row.Metadata.Rounds, t.roundTokens+row.Metadata.RoundTokens
	}
	replied := row.Outcome != core.Failed && row.Outcome != core.Overflow
	if replied && row.OutputTokens == nil && !slices.Contains(row.Findings, core.FoundNoCall) {
		switch {
		case row.Metadata.Calls > 0 && row.Metadata.Total() > 0:
			t.uncounted.add("it added or removed something whose tokens we cannot count, such as a file")
		case row.Metadata.Estimated || row.Metadata.Total() == 0:
			t.uncounted.add("no usage was reported and no forwarded prompt was seen")
		default:
			t.uncounted.add("the baseline, whose count it needs, did not answer")
		}
	}
}

func (t *tally) addBill(row *core.Row) {
	meta := &row.Metadata
	if meta.Claimed != nil {
		t.claimed, t.measured = t.claimed+meta.Claimed.Total(), t.measured+meta.Total()
	}
	if len(meta.Uncounted) > 0 {
		t.unbilled.add(meta.Uncounted[0])
	}
	for _, charge := range meta.Charges {
		t.models.add(cmp.Or(charge.Served, charge.Model))
		if charge.CostUSD == nil {
			t.priceless.add(cmp.Or(charge.Served, charge.Model))
		}
	}
	t.unpriced = t.unpriced || row.CostUSD == nil && meta.Total() > 0
	if len(meta.Logged) == 0 || row.Error != "" || meta.Total() == 0 {
		return
	}
	t.loggedTokens, t.promptTokens = t.loggedTokens+meta.Logged[0].PromptTokens, t.promptTokens+meta.PromptTokens
	if model := meta.Logged[0].Model; model != "" && !slices.ContainsFunc(meta.Charges, func(c core.Charge) bool { return c.Model == model }) {
		t.remodelled = true
	}
	if row.LoggedUSD != nil && row.CostUSD != nil {
		t.loggedUSD, t.costUSD = t.loggedUSD+*row.LoggedUSD, t.costUSD+*row.CostUSD
	}
}
