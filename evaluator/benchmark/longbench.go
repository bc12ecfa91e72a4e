package benchmark

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"contextbench/core"
	"contextbench/internal/reasoning"
	"contextbench/internal/text"
)

// FirstLine shows evaluator only the first line of each reply, as LongBench does for its few-shot tasks.
func FirstLine(evaluator core.Evaluator) core.Evaluator { return firstLine{evaluator} }

type firstLine struct{ core.Evaluator }

func (f firstLine) Score(ctx context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	answer.Text, _, _ = strings.Cut(strings.TrimLeft(reasoning.LongAnswer(answer.Text), "\n"), "\n")
	return f.Evaluator.Score(ctx, example, answer)
}

var digitRun = regexp.MustCompile(`[0-9]+`)

// NumberShare gives number_share: of the numbers in the reply, the share that are the reference's.
func NumberShare() core.Evaluator {
	return scorer{"number_share", nil, func(_ core.Example, answer, reference string) float64 {
		numbers, want := digitRun.FindAllString(answer, -1), digitRun.FindString(reference)
		all := len(numbers)
		right := slices.DeleteFunc(numbers, func(number string) bool { return number != want })
		return float64(len(right)) / float64(max(all, 1))
	}}
}

// ClassMatch gives class_match: 1 over the number of classes that the reply names, if the right one is among them.
// A class that is part of the right one's name does not count. Example.Detail is a JSON array of the classes.
func ClassMatch() core.Evaluator {
	return scorer{"class_match", nil, func(example core.Example, answer, reference string) float64 {
		if !strings.Contains(answer, reference) {
			return 0
		}
		named := 1
		for _, class := range detail[[]string](example) {
			if strings.Contains(answer, class) && !strings.Contains(reference, class) {
				named++
			}
		}
		return 1 / float64(named)
	}}
}

// EditSimilarity gives edit_similarity: difflib's ratio, to a whole percent, between the reference and the reply's
// first line that has no backtick or comment mark.
func EditSimilarity() core.Evaluator {
	firstCode := func(reply string) string {
		for line := range strings.SplitSeq(strings.TrimLeft(reasoning.LongAnswer(reply), "\n"), "\n") {
			if !strings.ContainsAny(line, "`#") && !strings.Contains(line, "//") {
				return line
			}
		}
		return ""
	}
	return scorer{"edit_similarity", firstCode, func(_ core.Example, answer, reference string) float64 {
		ratio := difflib.NewMatcher(strings.Split(answer, ""), strings.Split(reference, "")).Ratio()
		return math.RoundToEven(100*ratio) / 100
	}}
}

// RougeL gives longbench_rouge_l, the ROUGE-L of the Python package rouge. Unlike Google's, it heeds case and
// punctuation, compares sentence by sentence, and counts each distinct word once.
func RougeL() core.Evaluator {
	return scorer{"longbench_rouge_l", reasoning.LongAnswer, func(_ core.Example, answer, reference string) float64 {
		return distinctWordRouge(answer, reference)
	}}
}

// CharacterRougeL gives character_rouge_l: [RougeL] with each character as a word. It stands in for LongBench's
// Chinese score, which needs a dictionary to find the words.
func CharacterRougeL() core.Evaluator {
	spaced := func(s string) string { return strings.Join(strings.Split(s, ""), " ") }
	return scorer{"character_rouge_l", reasoning.LongAnswer, func(_ core.Example, answer, reference string) float64 {
		return distinctWordRouge(spaced(answer), spaced(reference))
	}}
}

func distinctWordRouge(answer, reference string) float64 {
	got, gotWords := sentences(answer)
	want, wantWords := sentences(reference)
	shared := map[string]bool{}
	for _, a := range want {
		for _, b := range got {
			for _, at := range commonSubsequence(a, b) {
				shared[a[at[0]]] = true
			}
		}
	}
	return text.NewOverlap(len(shared), gotWords, wantWords).F1
}

// sentences splits s at every full stop and then into words, and counts the distinct words. As in the original, a
// sentence of white space alone is one empty word.
func sentences(s string) (split [][]string, distinct int) {
	seen := map[string]bool{}
	for sentence := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == '.' }) {
		words := strings.Split(strings.Join(text.Fields(sentence), " "), " ")
		for _, word := range words {
			seen[word] = true
		}
		split = append(split, words)
	}
	return split, len(seen)
}
