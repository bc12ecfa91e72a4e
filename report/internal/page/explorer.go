package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strings"

	cb "contextbench"
	"contextbench/internal/printable"
	"contextbench/internal/text"
	"contextbench/report/internal/brief"
)

// Bounds in bytes, which keep the page under 15 MB whatever the run.
const (
	maxData     = 11_000_000 // all the explorer's JSON
	maxContexts = 5_000_000  // the full contexts within it
	// One reply or question is cut to an equal share of maxData, within these.
	minText, maxText = 400, 20_000
	maxReferences    = 20
	maxID            = 200
)

// tolerance keeps rounding from deciding whether a score passes or differs, as in the metrics.
const tolerance = 1e-9

// explorer is the data that explorer.js draws.
type explorer struct {
	// Data is JSON in which <, > and & are escaped.
	Data template.JS
	// Extent says how much of the run it holds.
	Extent string
}

// An encoder writes examples and rows as arrays, whose layout explorer.js repeats. Names that recur become indexes
// into words. That takes a third of the room of objects.
type encoder struct {
	passMark float64
	baseline int // or -1
	limit    int // of one text
	clipped  bool
	words    []string
	indexes  map[string]int
	size     int
}

// explorerOf takes the most telling examples that fit. It returns nil if there are none.
func explorerOf(r *cb.Result, systems []system, examples []example) (*explorer, error) {
	if len(r.Rows) == 0 {
		return nil, nil
	}
	e := &encoder{
		passMark: r.Config.PassMark(), indexes: map[string]int{},
		baseline: slices.IndexFunc(systems, func(s system) bool { return s.baseline }),
		limit:    min(max(maxData/2/(len(r.Rows)+len(examples)), minText), maxText),
	}
	var listed []json.RawMessage
	contexts, contextBytes := 0, 0
	for _, x := range e.byInterest(examples) {
		context := contextOf(x, systems, maxContexts-contextBytes)
		encoded, err := json.Marshal(e.example(x, context))
		if err != nil {
			return nil, err
		}
		if e.size += len(encoded) + 1; e.size > maxData {
			break
		}
		if listed = append(listed, encoded); context != nil {
			contexts, contextBytes = contexts+1, contextBytes+len(context)
		}
	}
	var names []string
	for _, s := range systems {
		names = append(names, printable.Line(s.Name))
	}
	data, err := json.Marshal(map[string]any{"systems": names, "baseline": e.baseline, "words": e.words, "examples": listed})
	return &explorer{template.JS(data), e.extent(len(listed), len(examples), contexts)}, err
}

func (e *encoder) extent(listed, all, contexts int) string {
	extent := "This page lists " + brief.Count(all, "example") + "."
	if listed < all {
		extent = fmt.Sprintf("This page lists %s of %s, chosen for their losses and failures, so they are no fair sample. "+
			"The JSON and CSV reports have all.", brief.Whole(float64(listed)), brief.Count(all, "example"))
	}
	if contexts > 0 {
		extent += fmt.Sprintf(" The full context is kept for %d, the most telling.", contexts)
	} else {
		extent += " None has its full context, which is kept only where a reducer, a command or the meter shows what was forwarded."
	}
	if e.clipped {
		extent += " The middle of a long text is left out at […]."
	}
	return extent
}

// byInterest puts first the examples with a context, then those lost against the baseline, then those that some
// system did not pass. Within each class the datasets take turns, so that a cut leaves some of each.
func (e *encoder) byInterest(examples []example) []example {
	type ranked struct {
		example
		class, turn int
	}
	type queue struct {
		class   int
		dataset string
	}
	all, turns := make([]ranked, len(examples)), map[queue]int{}
	for i, x := range examples {
		class := 3
		for _, row := range x.rows {
			if row != nil && e.delta(x, row) < 0 {
				class = 1
			} else if row != nil && e.state(row) != "passed" {
				class = min(class, 2)
			}
		}
		if len(x.Forwarded) > 0 {
			class = 0
		}
		all[i] = ranked{x, class, turns[queue{class, x.Dataset}]}
		turns[queue{class, x.Dataset}]++
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(a.class-b.class, a.turn-b.turn) })
	sorted := make([]example, len(all))
	for i := range all {
		sorted[i] = all[i].example
	}
	return sorted
}

// delta is a row's score less the baseline's, or 0 where they cannot be compared.
func (e *encoder) delta(x example, row *cb.Row) float64 {
	if e.baseline < 0 || x.rows[e.baseline] == nil || x.rows[e.baseline].Outcome == cb.Failed {
		return 0
	}
	ours, scored := row.Score("")
	theirs, compared := x.rows[e.baseline].Score("")
	if !scored || !compared || math.Abs(ours-theirs) <= tolerance {
		return 0
	}
	return ours - theirs
}

func (e *encoder) state(row *cb.Row) string {
	switch score, ok := row.Score(""); {
	case row.Outcome == cb.Failed, row.Outcome == cb.Overflow:
		return string(row.Outcome)
	case !ok:
		return "unscored"
	case score >= e.passMark-tolerance:
		return "passed"
	}
	return "missed"
}

func (e *encoder) example(x example, context json.RawMessage) []any {
	question, references, rows := "", []string{}, make([]any, len(x.rows))
	if !x.Gated {
		question = e.quote(x.Question)
		for _, reference := range x.References[:min(len(x.References), maxReferences)] {
			references = append(references, e.quote(reference))
		}
	}
	for i, row := range x.rows {
		if row != nil && x.Gated {
			rows[i] = e.row(x, new(brief.WithoutText(*row)))
		} else if row != nil {
			rows[i] = e.row(x, row)
		}
	}
	fields := []any{e.word(x.Dataset), printable.Line(brief.Clip(x.ID, maxID)), question, references, rows}
	if x.Gated || context != nil {
		fields = append(fields, x.Gated, context)
	}
	return fields
}

func (e *encoder) row(x example, row *cb.Row) []any {
	var score, milliseconds any
	if value, ok := row.Score(""); ok {
		score = rounded(value, 3)
	}
	if row.Latency != nil {
		milliseconds = rounded(*row.Latency*1000, 3)
	}
	scores, tags := []any{}, []int{}
	for _, field := range slices.Sorted(maps.Keys(row.Scores)) {
		if field != row.ScoreField {
			scores = append(scores, e.word(field), rounded(row.Scores[field], 3))
		}
	}
	if row.Retained != nil {
		tags = append(tags, e.word(map[bool]string{true: "answer_kept", false: "answer_removed"}[*row.Retained]))
	}
	if row.Outcome == cb.Truncated {
		tags = append(tags, e.word(string(row.Outcome)))
	}
	for _, finding := range row.Findings {
		tags = append(tags, e.word(string(finding)))
	}
	fields := []any{
		e.word(e.state(row)), e.word(row.ScoreField), score, rounded(e.delta(x, row), 3), scores,
		row.InputTokens, row.OutputTokens, milliseconds, tags, e.quote(brief.Reply(row)),
	}
	if remarks := remarks(row); remarks != "" {
		fields = append(fields, e.quote(remarks))
	}
	return fields
}

// remarks says why a row has the score that it has.
func remarks(row *cb.Row) string {
	lines := []string{row.Error, cmp.Or(row.ScoreError, row.Unscored)}
	for _, field := range slices.Sorted(maps.Keys(row.Extracted)) {
		if answer := row.Extracted[field]; text.Normalize(answer) != text.Normalize(row.Response) {
			lines = append(lines, "Read for "+field+" as: "+answer)
		}
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func (e *encoder) quote(whole string) string {
	clipped := brief.Clip(whole, e.limit)
	e.clipped = e.clipped || clipped != whole
	return printable.Lines(clipped)
}

func (e *encoder) word(word string) int {
	if _, ok := e.indexes[word]; !ok {
		shown := printable.Line(brief.Clip(word, maxID))
		e.indexes[word], e.words = len(e.words), append(e.words, shown)
		e.size += len(`"",`) + len(`\u003c`)*len(shown) // at worst
	}
	return e.indexes[word]
}
