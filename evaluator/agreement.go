package evaluator

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/evaluator/internal/agree"
	"contextbench/internal/reasoning"
)

// Agreement scores logged conversations, which have no reference, against [core.Answer.Baseline]. If either reply calls
// tools, both must make the same calls. The order does not matter, and nor do arguments that only explain a call. Two
// texts are scored by token F1, which is scaled to below 0.5 if they differ in a number, a name or an identifier.
type Agreement struct {
	// IgnoreArgs names more arguments to leave out of every call.
	IgnoreArgs []string
}

// ScoresAgainstBaseline implements [core.Relative].
func (Agreement) ScoresAgainstBaseline() {}

// Fields implements [core.Evaluator].
func (Agreement) Fields(example core.Example) []string {
	if len(example.Messages) == 0 || len(references(example)) > 0 || example.CorrectLetter != "" ||
		example.Tests != nil || len(example.Instructions) > 0 || example.Calls != nil || len(example.Detail) > 0 {
		return nil
	}
	return []string{"agreement"}
}

// Score implements [core.Evaluator].
func (a Agreement) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	baseline := answer.Baseline
	if baseline == nil {
		return core.Score{Unscored: "there is no reply of the baseline to agree with"}, nil
	}
	var value float64
	var seen string
	if len(answer.ToolCalls)+len(baseline.ToolCalls) > 0 {
		value, seen = agree.Calls{Tools: example.Tools, Ignored: a.IgnoreArgs}.Score(answer.ToolCalls, baseline.ToolCalls)
	} else {
		value, seen = agree.Texts(reasoning.LongAnswer(answer.Text), reasoning.LongAnswer(baseline.Text))
	}
	return core.Score{Values: map[string]float64{"agreement": value}, Extracted: excerpt(seen)}, nil
}

// Settings records the arguments that are ignored. An empty list is recorded too, so that runs with different lists
// are never merged.
func (a Agreement) Settings() map[string]string {
	names := slices.Compact(slices.Sorted(slices.Values(a.IgnoreArgs)))
	return map[string]string{"ignore_arg": cmp.Or(strings.Join(names, ","), "none")}
}
