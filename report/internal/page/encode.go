package page

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/printable"
	"contextbench/internal/text"
	"contextbench/report/internal/brief"
)

// delta is a row's score less the baseline's, or 0 where they cannot be compared.
func (e *encoder) delta(x example, row *core.Row) float64 {
	if e.baseline < 0 || x.rows[e.baseline] == nil || x.rows[e.baseline].Outcome == core.Failed {
		return 0
	}
	ours, scored := row.Score("")
	theirs, compared := x.rows[e.baseline].Score("")
	if !scored || !compared || math.Abs(ours-theirs) <= tolerance {
		return 0
	}
	return ours - theirs
}

func (e *encoder) state(row *core.Row) string {
	switch score, ok := row.Score(""); {
	case row.Outcome == core.Failed, row.Outcome == core.Overflow:
		return string(row.Outcome)
	case !ok:
		return "unscored"
	case score >= e.passMark-tolerance:
		return "passed"
	}
	return "missed"
}

func (e *encoder) example(x example, context json.RawMessage) []any {
	if context != nil { // there are few of these, and they are the ones that people read
		defer func(limit int) { e.limit = limit }(e.limit)
		e.limit = max(e.limit, textWithContext)
	}
	question, references, rows := "", []string{}, make([]any, len(x.rows))
	if !x.Gated {
		question = e.quote(x.Question)
		for _, reference := range x.References[:min(len(x.References), maxReferences)] {
			references = append(references, e.quote(reference))
		}
	}
	first := map[string]int{} // the system that gave each reply
	for i, row := range x.rows {
		if row == nil {
			continue
		}
		if x.Gated {
			row = new(brief.WithoutText(*row))
		}
		said := replyOf(row)
		var reply any
		if system, ok := first[said]; ok && len(said) > minRepeated {
			reply = system
		} else {
			reply, first[said] = e.quote(said), i
		}
		rows[i] = e.row(x, row, reply)
	}
	var text any = context
	if context == nil {
		text = e.word(e.absence(x))
	}
	fields := []any{e.word(x.Dataset), name(x.ID), question, references, rows, text}
	if x.conversation > 0 || x.step > 0 {
		fields = append(fields, x.conversation, x.step)
	}
	return fields
}

// absence names the reason why the page lacks an example's full context. The script has a sentence for each.
func (e *encoder) absence(x example) string {
	switch {
	case x.Gated || e.noText:
		return "gated"
	case x.TooLong || len(x.Transcripts) > 0:
		return "long"
	}
	for i, row := range x.rows {
		if row != nil && row.TokenSource == core.SourceMeasured && !e.systems[i].Kind.Transparent() {
			return "outranked"
		}
	}
	return "unseen"
}

// row takes as reply its text, or the index of a system that gave the same.
func (e *encoder) row(x example, row *core.Row, reply any) []any {
	var score, milliseconds, cost any
	if row.CostUSD != nil {
		cost = money(*row.CostUSD)
	}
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
	if row.Outcome == core.Truncated || row.Outcome == core.OutOfSteps || row.Outcome == core.OutOfTime {
		tags = append(tags, e.word(string(row.Outcome)))
	}
	if missedCache(row) {
		tags = append(tags, e.word("cache_miss"))
	}
	if row.Metadata.Estimated {
		tags = append(tags, e.word("usage_estimated"))
	}
	for _, finding := range row.Findings {
		tags = append(tags, e.word(string(finding)))
	}
	fields := []any{
		e.word(e.state(row)), e.word(row.ScoreField), score, rounded(e.delta(x, row), 3), scores,
		row.InputTokens, row.OutputTokens, milliseconds, cost, tags, reply,
	}
	more := map[string]any{}
	if remarks := e.remarks(row); remarks != "" {
		more["remarks"] = e.quote(remarks)
	}
	if lost := lossOf(&x, row); lost != nil {
		more["loss"] = lost
	}
	if task := row.Task; task != nil && !x.Gated && !e.noText {
		more["task"] = map[string]any{
			"diff": e.quote(task.Diff), "agent": e.quote(task.AgentOutput), "check": e.quote(task.CheckOutput), "passed": task.Passed,
		}
	}
	if len(more) > 0 {
		fields = append(fields, more)
	}
	return fields
}

func missedCache(row *core.Row) bool {
	return slices.ContainsFunc(row.Metadata.Charges, func(c core.Charge) bool { return c.Miss != nil })
}

// remarks says why a row has the score that it has.
func (e *encoder) remarks(row *core.Row) string {
	lines := []string{row.Error, cmp.Or(row.ScoreError, row.Unscored)}
	if e.replay && row.Step > 0 { // the first screen says so
		lines = lines[:1]
	}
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
		shown := name(word)
		e.indexes[word], e.words = len(e.words), append(e.words, shown)
		e.size += len(`"",`) + len(`\u003c`)*len(shown) // at worst
	}
	return e.indexes[word]
}
