package evaluator

import (
	"context"
	"strings"

	"contextbench/core"
	"contextbench/evaluator/internal/ifeval"
)

// IFEval gives ifeval_strict and ifeval_loose: 1 if the reply follows all of [core.Example.Instructions]. The extracted
// text names those that it fails.
//
// An example with an instruction that cannot be checked has no score, whatever the reply, so it is left out of every
// system's mean. Scoring only the replies that fail one of its other instructions would bias the mean.
type IFEval struct{}

// Fields implements [core.Evaluator].
func (IFEval) Fields(example core.Example) []string {
	if len(example.Instructions) == 0 {
		return nil
	}
	return []string{"ifeval_strict", "ifeval_loose"}
}

// Score implements [core.Evaluator].
func (IFEval) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	if len(example.Instructions) == 0 {
		return core.Score{Unscored: "the example has no instructions"}, nil
	}
	strict, loose := 1.0, 1.0
	var failed, unchecked []string
	for _, instruction := range example.Instructions {
		switch rule, err := ifeval.Compile(instruction.ID, instruction.Args); {
		case err != nil:
			unchecked = append(unchecked, err.Error())
		case rule.Strict(answer.Text):
		case rule.Loose(answer.Text):
			strict, failed = 0, append(failed, instruction.ID+" (strict only)")
		default:
			strict, loose, failed = 0, 0, append(failed, instruction.ID)
		}
	}
	score := core.Score{Unscored: strings.Join(unchecked, "; ")}
	if len(failed) > 0 {
		score.Extracted = "failed " + strings.Join(failed, ", ")
	}
	if len(unchecked) == 0 {
		score.Values = map[string]float64{"ifeval_strict": strict, "ifeval_loose": loose}
	}
	return score, nil
}
