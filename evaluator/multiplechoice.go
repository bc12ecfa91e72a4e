package evaluator

import (
	"context"
	"strings"

	"contextbench/core"
	"contextbench/evaluator/internal/extract"
)

// MultipleChoice gives mc_accuracy: whether the option that a reply settles on, by its letter or by its text, is the
// right one. A reply that hedges between options, or names none, scores 0. Where an example has a CorrectLetter but no
// Choices, any letter to Z is read.
type MultipleChoice struct{}

// Fields implements [core.Evaluator].
func (MultipleChoice) Fields(example core.Example) []string {
	if isBlank(example.CorrectLetter) {
		return nil
	}
	return []string{"mc_accuracy"}
}

// Score implements [core.Evaluator].
func (MultipleChoice) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	choices := example.Choices
	if len(choices) == 0 {
		choices = make([]string, 26)
	}
	correct := strings.ToUpper(strings.Trim(example.CorrectLetter, " ()."))
	if len(correct) != 1 || correct[0] < 'A' || int(correct[0]-'A') >= min(len(choices), 26) {
		return core.Score{Unscored: "the example's correct letter names none of its choices"}, nil
	}
	chosen := extract.Choice(answer.Text, choices)
	if chosen == extract.None {
		return rightOrWrong("mc_accuracy", false, nothingFound), nil
	}
	letter := string(rune('A' + chosen))
	return rightOrWrong("mc_accuracy", letter == correct, letter), nil
}
