package evaluator

import (
	"context"

	cb "contextbench"
	"contextbench/internal/bfcl"
)

// FunctionCalls gives ast_match: 1 if the reply's native tool calls match [cb.Example.Calls] by the rules of the
// Berkeley Function Calling Leaderboard. For a 0, the extracted text says what is wrong.
type FunctionCalls struct{}

// Fields implements [cb.Evaluator].
func (FunctionCalls) Fields(example cb.Example) []string {
	if example.Calls == nil {
		return nil
	}
	return []string{"ast_match"}
}

// Score implements [cb.Evaluator].
func (FunctionCalls) Score(_ context.Context, example cb.Example, answer cb.Answer) (cb.Score, error) {
	if example.Calls == nil {
		return cb.Score{Unscored: "the example has no expected calls"}, nil
	}
	reference, err := bfcl.NewReference(*example.Calls)
	if err != nil {
		return cb.Score{Unscored: err.Error()}, nil
	}
	if fault := reference.Check(answer.ToolCalls); fault != nil {
		return cb.Score{Values: map[string]float64{"ast_match": 0}, Extracted: fault.Error()}, nil
	}
	return cb.Score{Values: map[string]float64{"ast_match": 1}}, nil
}
