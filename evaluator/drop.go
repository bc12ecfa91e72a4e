package evaluator

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/evaluator/internal/drop"
	"contextbench/internal/reasoning"
)

// DROP gives f1 and exact_match by the rules of the benchmark of that name. Example.Detail holds the references as a
// JSON array, each an array of spans; without it, each of Example.Answers is a reference of one span.
//
// Against a reference of several spans, a reply may list its own with semicolons, one to a line or as a JSON array.
// A comma separates nothing, as in the official scorer.
type DROP struct{}

// Fields implements [core.Evaluator].
func (DROP) Fields(example core.Example) []string {
	if accepted, err := spanReferences(example); err == nil && len(accepted) == 0 {
		return nil
	}
	return []string{"f1", "exact_match"}
}

// Score implements [core.Evaluator].
func (DROP) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	accepted, err := spanReferences(example)
	if err != nil {
		return core.Score{}, err
	}
	if len(accepted) == 0 {
		return noReference, nil
	}
	reply := reasoning.ShortAnswer(answer.Text)
	whole, listed := []string{reply}, listedSpans(reply)
	best, exact, read := 0.0, false, whole
	for _, reference := range accepted {
		spans := whole
		if len(reference) > 1 && len(listed) > 1 {
			spans = listed
		}
		f1, same := drop.Score(spans, reference)
		if f1 > best {
			best, read = f1, spans
		}
		exact = exact || same
	}
	values := map[string]float64{"f1": best, "exact_match": oneIf(exact)}
	return core.Score{Values: values, Extracted: excerpt(strings.Join(read, " | "))}, nil
}

func spanReferences(example core.Example) ([][]string, error) {
	var all [][]string
	if len(example.Detail) == 0 {
		all = slices.Collect(slices.Chunk(example.Answers, 1))
	} else if err := json.Unmarshal(example.Detail, &all); err != nil {
		return nil, fmt.Errorf("DROP needs the example's detail to be an array of arrays of spans: %w", err)
	}
	return slices.DeleteFunc(all, func(spans []string) bool { return len(spans) == 0 || isBlank(spans[0]) }), nil
}

var listMarker = regexp.MustCompile(`^\s*([-*•]|\d{1,2}[.)])\s+`)

func listedSpans(reply string) []string {
	var spans []string
	if json.Unmarshal([]byte(reply), &spans) == nil {
		return spans
	}
	spans = strings.FieldsFunc(reply, func(r rune) bool { return r == ';' || r == '\n' })
	for i, span := range spans {
		spans[i] = strings.TrimSpace(span[len(listMarker.FindString(span)):])
	}
	return slices.DeleteFunc(spans, isBlank)
}
