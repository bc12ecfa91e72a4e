package evaluator

import (
	"context"

	"contextbench/core"
	"contextbench/evaluator/internal/rouge"
	"contextbench/internal/reasoning"
	"contextbench/internal/text"
)

// Summarization gives ROUGE-L, -1 and -2 as Google's rouge-score does with its stemmer on. Each kind of ROUGE is taken
// from the reference that gives it the highest F1.
type Summarization struct {
	// NoStemming compares whole words, as SCROLLS does.
	NoStemming bool
	// MeanOverReferences averages over the references, as DialogSum does.
	MeanOverReferences bool
}

// Fields implements [core.Evaluator].
func (Summarization) Fields(example core.Example) []string {
	return ifReferenced(example, "rouge_l_f1", "rouge_l_precision", "rouge_l_recall", "rouge_1_f1", "rouge_2_f1")
}

// Score implements [core.Evaluator].
func (s Summarization) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	var accepted [][]string
	for _, reference := range references(example) {
		accepted = append(accepted, rouge.Tokens(reference, !s.NoStemming))
	}
	if len(accepted) == 0 {
		return noReference, nil
	}
	reply := rouge.Tokens(reasoning.LongAnswer(answer.Text), !s.NoStemming)
	longest := s.combine(rouge.L, reply, accepted)
	return core.Score{Values: map[string]float64{
		"rouge_l_f1":        longest.F1,
		"rouge_l_precision": longest.Precision,
		"rouge_l_recall":    longest.Recall,
		"rouge_1_f1":        s.combine(rouge.Unigrams, reply, accepted).F1,
		"rouge_2_f1":        s.combine(rouge.Bigrams, reply, accepted).F1,
	}}, nil
}

func (s Summarization) combine(score func(a, b []string) text.Overlap, reply []string, accepted [][]string) text.Overlap {
	var best, sum text.Overlap
	for _, reference := range accepted {
		overlap := score(reply, reference)
		if overlap.F1 > best.F1 {
			best = overlap
		}
		sum.Precision += overlap.Precision
		sum.Recall += overlap.Recall
		sum.F1 += overlap.F1
	}
	if n := float64(len(accepted)); s.MeanOverReferences {
		return text.Overlap{Precision: sum.Precision / n, Recall: sum.Recall / n, F1: sum.F1 / n}
	}
	return best
}
