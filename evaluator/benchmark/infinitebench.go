package benchmark

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/evaluator/internal/rouge"
	"contextbench/internal/reasoning"
	"contextbench/internal/text"
)

// FirstDigits is right if the reply's first run of digits is the reference, leading zeros included.
func FirstDigits() core.Evaluator {
	return accuracy(digitRun.FindString, func(answer, reference string) bool { return answer == reference })
}

var (
	decimal = regexp.MustCompile(`-?[0-9]+(?:\.[0-9]+)?`)
	integer = regexp.MustCompile(`-?[0-9]+`)
)

// FirstNumber is right if the reply's first number equals the reference.
func FirstNumber() core.Evaluator { return accuracy(decimal.FindString, sameNumber) }

// LastWord is right if the reply's last word is the reference's number.
func LastWord() core.Evaluator {
	return accuracy(func(reply string) string {
		words := wordsWithout(reply, ".`'\":*")
		if len(words) == 0 {
			return ""
		}
		return words[len(words)-1]
	}, sameNumber)
}

// WholeWord is right if the reference is one of the reply's words.
func WholeWord() core.Evaluator {
	return accuracy(strings.TrimSpace, func(answer, reference string) bool {
		return slices.Contains(wordsWithout(answer, ":\"'.,?!{}`*"), reference)
	})
}

// wordsWithout splits s at white space and at marks. Callers add Markdown's marks to the official ones.
func wordsWithout(s, marks string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return text.IsSpace(r) || strings.ContainsRune(marks, r) })
}

func sameNumber(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return errA == nil && errB == nil && x == y
}

// PrefixShare gives prefix_share: how far into the reference's list of integers the reply gets without a mistake.
func PrefixShare() core.Evaluator {
	return scorer{"prefix_share", nil, func(_ core.Example, answer, reference string) float64 {
		want := integer.FindAllString(reference, -1)
		got, right := integer.FindAllString(answer, len(want)), 0
		for right < len(got) && sameNumber(got[right], want[right]) {
			right++
		}
		return float64(right) / float64(max(len(want), 1))
	}}
}

// RougeLsum gives rouge_lsum_f1: Google's summary-level ROUGE-L, unstemmed, for which each line is a sentence.
func RougeLsum() core.Evaluator {
	return scorer{"rouge_lsum_f1", reasoning.LongAnswer, func(_ core.Example, answer, reference string) float64 {
		var got [][]string
		unused, gotWords, wantWords, hits := map[string]int{}, 0, 0, 0
		for line := range strings.Lines(answer) {
			words := rouge.Tokens(line, false)
			got, gotWords = append(got, words), gotWords+len(words)
			for _, word := range words {
				unused[word]++
			}
		}
		for line := range strings.Lines(reference) {
			want := rouge.Tokens(line, false)
			wantWords += len(want)
			matched := make([]bool, len(want))
			for _, words := range got {
				for _, at := range commonSubsequence(words, want) {
					matched[at[1]] = true
				}
			}
			for i, word := range want {
				if matched[i] && unused[word] > 0 {
					unused[word]--
					hits++
				}
			}
		}
		return text.NewOverlap(hits, gotWords, wantWords).F1
	}}
}
