package evaluator

import (
	"strings"

	"contextbench/core"
	"contextbench/internal/reasoning"
	"contextbench/internal/text"
)

func isBlank(s string) bool { return text.Trim(s) == "" }

// references returns the example's answers that are not blank, without any tags that enclose them.
func references(example core.Example) (accepted []string) {
	for _, answer := range example.Answers {
		if !isBlank(answer) {
			accepted = append(accepted, reasoning.LongAnswer(answer))
		}
	}
	return accepted
}

// ifReferenced returns fields for an example that has a reference, and nothing otherwise.
func ifReferenced(example core.Example, fields ...string) []string {
	if len(references(example)) == 0 {
		return nil
	}
	return fields
}

var noReference = core.Score{Unscored: "the example has no reference"}

// nothingFound is reported as the extracted text when a reply gives no single answer.
const nothingFound = "(no answer found)"

// rightOrWrong is the score of an evaluator that extracts one answer.
func rightOrWrong(field string, right bool, extracted string) core.Score {
	return core.Score{Values: map[string]float64{field: oneIf(right)}, Extracted: excerpt(extracted)}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// excerpt shortens the extracted text to a length that suits a report. The result shares no memory with s.
func excerpt(s string) string {
	const limit = 200
	if len(s) <= limit {
		return strings.Clone(s)
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
