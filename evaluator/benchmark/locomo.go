package benchmark

import (
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/evaluator/internal/porter"
	"contextbench/internal/text"
)

// LoCoMo gives locomo_f1, token F1 over stems. Example.Detail is the question's category as a JSON string.
// A "multi-hop" reference is a list, of which each part is scored by the reply's best part. An "adversarial" question
// is answered rightly by saying that the conversation does not tell.
func LoCoMo() core.Evaluator {
	return scorer{"locomo_f1", nil, func(example core.Example, answer, reference string) float64 {
		switch detail[string](example) {
		case "adversarial":
			answer = strings.ToLower(answer)
			if strings.Contains(answer, "not mentioned") || strings.Contains(answer, "no information available") {
				return 1
			}
			return 0
		case "multi-hop":
			var sum float64
			for want := range strings.SplitSeq(reference, ",") {
				var best float64
				for got := range strings.SplitSeq(answer, ",") {
					best = max(best, stemF1(got, want))
				}
				sum += best
			}
			return sum / float64(1+strings.Count(reference, ","))
		}
		return stemF1(answer, reference)
	}}
}

func stemF1(answer, reference string) float64 {
	return text.Compare(stems(answer), stems(reference)).F1
}

func stems(s string) []string {
	words := slices.DeleteFunc(text.Tokens(s), func(word string) bool { return word == "and" })
	for i, word := range words {
		words[i] = porter.Stem(word)
	}
	return words
}
