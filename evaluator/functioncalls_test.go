package evaluator_test

import (
	"testing"

	"contextbench/core"
	"contextbench/evaluator"
)

func TestFunctionCallsMustBeNative(t *testing.T) {
	calls := &core.ExpectedCalls{Functions: []byte(`[{"name": "f"}]`), GroundTruth: []byte(`[{"f": {}}]`)}
	score := scoreText(t, evaluator.FunctionCalls{}, core.Example{Calls: calls}, "[f()]")
	if !hasScores(score.Values, map[string]float64{"ast_match": 0}) || score.Extracted != "tool calls: 0 made, 1 expected" {
		t.Errorf("got %+v", score)
	}
}

func TestUnusableExpectedCallsAreUnscored(t *testing.T) {
	for _, truth := range []string{``, `null`, `["f()"]`, `[{}]`, `[{"h": {}}]`} {
		calls := &core.ExpectedCalls{Functions: []byte(`[{"name": "f"}, {"name": "g"}]`), GroundTruth: []byte(truth)}
		if score := scoreText(t, evaluator.FunctionCalls{}, core.Example{Calls: calls}, ""); score.Values != nil || score.Unscored == "" {
			t.Errorf("%s: got %+v", truth, score)
		}
	}
}
