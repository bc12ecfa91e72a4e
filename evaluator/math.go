package evaluator

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"contextbench/core"
	"contextbench/evaluator/internal/extract"
	"contextbench/evaluator/internal/latex"
)

// Math gives math_equiv: whether the last answer that a reply states has exactly the value of a reference.
// A reference may also be a worked solution that ends in a box or in "#### 42".
type Math struct {
	// LocalNumbers is for languages that write 2.125 for 2125 and 2,5 for 2.5. In a reply, a point or comma before
	// three digits then groups them, and any other starts the decimals. References are always read as English.
	LocalNumbers bool
}

// Fields implements [core.Evaluator].
func (Math) Fields(example core.Example) []string { return ifReferenced(example, "math_equiv") }

var (
	workedSolution = regexp.MustCompile(`\\boxed|####`)
	wordsOnly      = regexp.MustCompile(`^(\\(text|textbf|mbox)\{)?[\pL ()]+\}?$`)
)

// Score implements [core.Evaluator].
func (m Math) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	accepted := references(example)
	if len(accepted) == 0 {
		return noReference, nil
	}
	for i, reference := range accepted {
		if accepted[i] = extract.Plain(reference); workedSolution.MatchString(reference) {
			accepted[i] = extract.Problem{}.Value(reference)
		}
	}
	value := extract.Problem{
		Context: example.Context, Question: example.Question,
		Verbal:       !slices.ContainsFunc(accepted, func(s string) bool { return !wordsOnly.MatchString(s) }),
		LocalNumbers: m.LocalNumbers,
	}.Value(answer.Text)
	right := slices.ContainsFunc(accepted, func(reference string) bool { return latex.Equal(value, reference) })
	return rightOrWrong("math_equiv", right, cmp.Or(value, nothingFound)), nil
}
