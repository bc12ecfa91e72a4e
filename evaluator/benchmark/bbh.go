package benchmark

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/internal/text"
)

// BBH gives accuracy: the reply's final answer is the target of BIG-Bench Hard. A letter, a label and a number are
// read as in other datasets. A list of words or a run of brackets must be the final answer as it stands.
func BBH() core.Evaluator { return bbh{accuracy(finalAnswer, isTarget)} }

type bbh struct{ core.Evaluator }

var (
	labelTarget  = regexp.MustCompile(`^(?i:yes|no|true|false|valid|invalid)$`)
	numberTarget = regexp.MustCompile(`^-?[0-9]+$`)
)

func (b bbh) Score(ctx context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	reader := b.Evaluator
	switch {
	case example.CorrectLetter != "":
		reader = evaluator.MultipleChoice{}
	case slices.ContainsFunc(example.Answers, labelTarget.MatchString):
		reader = evaluator.NLI{}
	case slices.ContainsFunc(example.Answers, numberTarget.MatchString):
		reader = evaluator.Math{}
	}
	score, err := reader.Score(ctx, example, answer)
	for _, value := range score.Values { // each reader gives one
		score.Values = map[string]float64{"accuracy": value}
	}
	return score, err
}

var (
	upToAnswer = regexp.MustCompile(`(?is)^.*\banswer\**(?:\s+is\b\**:?|\s*[:：])`)
	latexBox   = regexp.MustCompile(`\\(?:boxed|text)\{([^{}]*)\}`)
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
		if line = strings.Trim(line, " \t\r\"'."); line != "" && line != `\[` && line != `\]` {
			return line
		}
	}
	return ""
}

func isTarget(answer, target string) bool {
	answer, target = strings.ToLower(answer), strings.ToLower(target)
	words := func(s string) []string { return wordsWithout(s, `,."`) }
	if strings.Trim(target, "()[]{}<> ") == "" {
		return strings.Join(words(answer), "") == strings.Join(words(target), "")
	}
	return slices.Equal(words(answer), words(target))
}
