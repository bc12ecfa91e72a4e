package brief

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"contextbench/core"
	"contextbench/internal/words"
)

// maxMessage is how many bytes of an error are quoted.
const maxMessage = 300

// rowCounts is what one system's rows say beyond its figures.
type rowCounts struct {
	// conversations counts the groups and the examples that have none. firstAskings counts the rows that are no repeat.
	rows, steps, conversations, firstAskings    int
	overflows, truncated, outOfSteps, outOfTime int
	found                                       map[core.Finding]occurrences
	errors, scoreErrors, unscored               messages
	adapted, swapped, unknownSize, uncounted    messages
	models, unpricedModels                      messages
	claimed, measured                           int // tokens, over the rows where the two differ
	// Over the rows whose forwarded prompts were seen: the tokens in and out, and the retrieval rounds with their tokens.
	input, output, rounds, roundTokens int
	// Over the rows that have a bill in their log: that bill, the system's cost for the same calls, and its cost for
	// summaries, which are not in that bill.
	loggedUSD, costUSD, summaryUSD float64
	otherModelThanLog              bool
	// Over the rows whose main score is f1: how many, the sums of two scores, and how many have the answer among other words.
	f1Rows, wordy  int
	f1, contains   float64
	reused         int
	oldest, newest time.Time // of the reused replies, where that is known
}

// occurrences counts the rows with a finding. Step is the earliest at which it held, if the rows have steps.
type occurrences struct{ rows, step int }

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
	if len(m) == 0 {
		return ""
	}
	best := slices.MinFunc(slices.Collect(maps.Keys(m)), func(a, b string) int {
		return cmp.Or(cmp.Compare(m[b], m[a]), cmp.Compare(a, b))
	})
	quoted := sentenceEnd(Clip(best, maxMessage))
	if len(m) > 1 {
		return fmt.Sprintf("The most common cause (%s): %s", times(m[best]), quoted)
	}
	return "The cause: " + quoted
}

// countRows quotes nothing from the withheld examples, and adds up no dollars of the rows that leftOut accepts.
func countRows(rows []core.Row, withheld map[Key]bool, leftOut func(*core.Row) bool) rowCounts {
	t := rowCounts{
		rows: len(rows), found: map[core.Finding]occurrences{},
		errors: messages{}, scoreErrors: messages{}, unscored: messages{}, adapted: messages{}, swapped: messages{},
		unknownSize: messages{}, uncounted: messages{}, models: messages{}, unpricedModels: messages{},
	}
	groups := map[string]bool{}
	for i := range rows {
		row := &rows[i]
		if len(withheld) > 0 && withheld[KeyOf(row)] {
			row = new(WithoutText(*row))
		}
		if row.Group == "" {
			t.conversations++
		} else if i == 0 || row.Group != rows[i-1].Group {
			groups[row.Group] = true
		}
		t.addOutcome(row)
		t.addFindings(row)
		t.addBill(row)
		if len(row.Metadata.Logged) > 0 && row.Error == "" && row.Metadata.Total() > 0 && !leftOut(row) {
			t.addLogged(row)
		}
	}
	t.conversations += len(groups)
	return t
}

func (t *rowCounts) addOutcome(row *core.Row) {
	t.steps += min(row.Step, 1)
	t.firstAskings += 1 - min(row.Repeat, 1)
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
	case core.OutOfTime:
		t.outOfTime++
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

func (t *rowCounts) addFindings(row *core.Row) {
	for _, finding := range row.Findings {
		seen, step := t.found[finding], cmp.Or(row.Step, row.FoundAt[finding])
		t.found[finding] = occurrences{seen.rows + 1, cmp.Or(min(seen.step, step), seen.step, step)}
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
	if replied && row.OutputTokens == nil && row.TokenSource != core.SourceNoContext && !slices.Contains(row.Findings, core.FoundNoCall) {
		switch {
		case row.Metadata.Calls > 0 && row.Metadata.Total() > 0:
			t.unknownSize.add("it added or removed something whose tokens we cannot count, such as a file")
		case row.Metadata.Estimated || row.Metadata.Total() == 0:
			t.unknownSize.add("no usage was reported and no forwarded prompt was seen")
		default:
			t.unknownSize.add("it is worked out from the token count of the baseline, which did not answer")
		}
	}
}

func (t *rowCounts) addBill(row *core.Row) {
	meta := &row.Metadata
	if meta.Claimed != nil {
		t.claimed, t.measured = t.claimed+meta.Claimed.Total(), t.measured+meta.Total()
	}
	if len(meta.Uncounted) > 0 {
		t.uncounted.add(meta.Uncounted[0])
	}
	for i := range meta.Charges {
		charge := &meta.Charges[i]
		if t.models.add(modelOf(charge)); charge.CostUSD == nil {
			t.unpricedModels.add(modelOf(charge))
		}
	}
}

func modelOf(c *core.Charge) string { return cmp.Or(c.Served, c.Model) }

func (t *rowCounts) addLogged(row *core.Row) {
	meta := &row.Metadata
	if model := meta.Logged[0].Model; model != "" && !slices.ContainsFunc(meta.Charges, func(c core.Charge) bool { return c.Model == model }) {
		t.otherModelThanLog = true
	}
	if row.LoggedUSD != nil && row.CostUSD != nil {
		t.loggedUSD, t.costUSD = t.loggedUSD+*row.LoggedUSD, t.costUSD+*row.CostUSD
		for i := range meta.Charges {
			if c := &meta.Charges[i]; c.Summary && c.CostUSD != nil {
				t.costUSD, t.summaryUSD = t.costUSD-*c.CostUSD, t.summaryUSD+*c.CostUSD
			}
		}
	}
}
