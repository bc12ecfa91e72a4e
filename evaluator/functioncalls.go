package evaluator

import (
	"context"

	"contextbench/core"
	"contextbench/internal/bfcl"
)

// FunctionCalls gives ast_match: 1 if the reply's native tool calls match [core.Example.Calls] by the rules of the
// Berkeley Function Calling Leaderboard. For a 0, the extracted text says what is wrong.
type FunctionCalls struct{}

// Fields implements [core.Evaluator].
func (FunctionCalls) Fields(example core.Example) []string {
	if example.Calls == nil {
		return nil
	}
	return []string{"ast_match"}
}

// Score implements [core.Evaluator].
func (FunctionCalls) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	if example.Calls == nil {
		return core.Score{Unscored: "the example has no expected calls"}, nil
	}
	reference, err := bfcl.NewReference(*example.Calls)
	if err != nil {
		return core.Score{Unscored: err.Error()}, nil
	}
	if fault := reference.Check(answer.ToolCalls); fault != nil {
		return core.Score{Values: map[string]float64{"ast_match": 0}, Extracted: fault.Error()}, nil
	}
	return core.Score{Values: map[string]float64{"ast_match": 1}}, nil
}
