package benchmark

import (
	"context"
	"regexp"
	"slices"
	"strings"

	cb "contextbench"
	"contextbench/evaluator"
	"contextbench/internal/text"
)

// BBH gives accuracy: the reply's final answer is the target of BIG-Bench Hard. That is a letter, a word, a number,
// a list of words or a run of brackets, none of which survives the usual normalisation of answers.
func BBH() cb.Evaluator { return bbh{accuracy(finalAnswer, isTarget)} }

type bbh struct{ cb.Evaluator }

func (b bbh) Score(ctx context.Context, example cb.Example, answer cb.Answer) (cb.Score, error) {
	if example.CorrectLetter == "" {
		return b.Evaluator.Score(ctx, example, answer)
	}
	score, err := evaluator.MultipleChoice{}.Score(ctx, example, answer)
	if value, ok := score.Values["mc_accuracy"]; ok {
		score.Values = map[string]float64{"accuracy": value}
	}
	return score, err
}

var (
	upToAnswer = regexp.MustCompile(`(?is)^.*\banswer\**(?:\s+is\b\**:?|\s*[:：])`)
	latexBox   = regexp.MustCompile(`\\(?:boxed|text)\{([^{}]*)\}`)
	// leadingWord is a word that stands alone or before an explanation, or a number before its unit.
	leadingWord = regexp.MustCompile(`^(?:(-?[0-9][0-9,]*(?:\.[0-9]+)?)(?:$|[ .]\D)|([a-z]+)(?:$|[.,;:!]| [-–—(]))`)
)

// finalAnswer is the first line after the last "Answer:" or "answer is", or else the last line, without markup.
func finalAnswer(reply string) string {
	rest := upToAnswer.ReplaceAllString(reply, "")
	lines := strings.Split(rest, "\n")
	if len(rest) == len(reply) {
		slices.Reverse(lines)
	}
	for _, line := range lines {
		line = latexBox.ReplaceAllString(latexBox.ReplaceAllString(line, "$1"), "$1")
		line = text.Delete(line, func(r rune) bool { return strings.ContainsRune("*`$", r) })
		if line = strings.Trim(line, " \t\r\"'."); line != "" {
			return line
		}
	}
	return ""
}

func isTarget(answer, target string) bool {
	answer, target = strings.ToLower(strings.ReplaceAll(answer, "−", "-")), strings.ToLower(target)
	words := func(s string) []string { return wordsWithout(s, `,."`) }
	if strings.Trim(target, "()[]{}<> ") == "" {
		return strings.Join(words(answer), "") == strings.Join(words(target), "")
	}
	answer = strings.Trim(answer, "<>") // as in the form that the prompt shows
	if match := leadingWord.FindStringSubmatch(answer); match != nil && !strings.Contains(target, " ") {
		return match[2] == target || sameNumber(strings.ReplaceAll(match[1], ",", ""), target)
	}
	return slices.Equal(words(answer), words(target))
}
