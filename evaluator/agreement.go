package evaluator

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	cb "contextbench"
	"contextbench/internal/text"
)

// Agreement scores logged conversations, which have no reference, against the baseline's reply. Where either reply
// calls tools, agreement is 1 for the same calls in any order and 0 otherwise. Between two texts it is token F1.
type Agreement struct{}

// Fields implements [cb.Evaluator].
func (Agreement) Fields(example cb.Example) []string {
	if len(example.Messages) == 0 || len(references(example)) > 0 || example.CorrectLetter != "" ||
		example.Tests != nil || len(example.Instructions) > 0 || example.Calls != nil || len(example.Detail) > 0 {
		return nil
	}
	return []string{"agreement"}
}

// Score implements [cb.Evaluator].
func (Agreement) Score(_ context.Context, _ cb.Example, answer cb.Answer) (cb.Score, error) {
	baseline := answer.Baseline
	if baseline == nil {
		return cb.Score{Unscored: "there is no reply of the baseline to agree with"}, nil
	}
	if len(answer.ToolCalls)+len(baseline.ToolCalls) > 0 {
		calls := canonicalCalls(answer.ToolCalls)
		same := slices.Equal(calls, canonicalCalls(baseline.ToolCalls))
		return rightOrWrong("agreement", same, strings.Join(calls, ", ")), nil
	}
	got, want := spacedWords(answer.Text), spacedWords(baseline.Text)
	if len(want) == 0 {
		return rightOrWrong("agreement", text.Verbatim(answer.Text) == text.Verbatim(baseline.Text), ""), nil
	}
	return cb.Score{Values: map[string]float64{"agreement": text.Compare(got, want).F1}}, nil
}

// spacedWords is SQuAD's tokens, with each character of an unspaced script on its own. A Chinese sentence would
// otherwise be one token, and two replies would agree wholly or not at all.
func spacedWords(s string) []string {
	var spaced strings.Builder
	for _, r := range s {
		if text.Unspaced(r) {
			spaced.WriteString(" " + string(r) + " ")
		} else {
			spaced.WriteRune(r)
		}
	}
	return text.Tokens(spaced.String())
}

// canonicalCalls writes calls so that equal ones read the same, and sorts them.
func canonicalCalls(calls []cb.ToolCall) []string {
	written := make([]string, len(calls))
	for i, call := range calls {
		call.Function.Arguments = canonicalArguments(call.Function.Arguments)
		written[i] = call.Function.String()
	}
	slices.Sort(written)
	return written
}

// canonicalArguments sorts the keys of JSON and spells its numbers one way. Anything else stays as it is.
func canonicalArguments(arguments string) string {
	if isBlank(arguments) {
		return "{}"
	}
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil || !isBlank(arguments[decoder.InputOffset():]) {
		return arguments
	}
	canonical, _ := json.Marshal(canonicalNumbers(value)) // it came from JSON
	return string(canonical)
}

func canonicalNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			v[key] = canonicalNumbers(member)
		}
	case []any:
		for i, item := range v {
			v[i] = canonicalNumbers(item)
		}
	case json.Number:
		// Integers stay as written, since a float would merge long ids.
		if number, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return number
		}
	}
	return value
}
