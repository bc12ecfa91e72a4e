package evaluator_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/evaluator"
)

func TestIFEvalNamesWhatFailed(t *testing.T) {
	example := core.Example{Instructions: []core.Instruction{{ID: "punctuation:no_comma"}, {ID: "detectable_format:title"}}}
	scores := func(strict, loose float64) map[string]float64 {
		return map[string]float64{"ifeval_strict": strict, "ifeval_loose": loose}
	}
	for response, want := range map[string]core.Score{
		"<<Owls>>":              {Values: scores(1, 1)},
		"Sure, here:\n<<Owls>>": {Values: scores(0, 1), Extracted: "failed punctuation:no_comma (strict only)"},
		"Owls":                  {Values: scores(0, 0), Extracted: "failed detectable_format:title"},
	} {
		if diff := cmp.Diff(want, scoreText(t, evaluator.IFEval{}, example, response)); diff != "" {
			t.Errorf("%q: %s", response, diff)
		}
	}
}

func TestUnknownInstructionIsUnscoredWhateverTheReply(t *testing.T) {
	example := core.Example{Instructions: []core.Instruction{{ID: "punctuation:no_comma"}, {ID: "tone:warm"}}}
	for _, response := range []string{"Hello", "Hello, you", ""} {
		score := scoreText(t, evaluator.IFEval{}, example, response)
		if score.Values != nil || score.Unscored != `unknown instruction "tone:warm"` {
			t.Errorf("%q: got %+v", response, score)
		}
	}
}
