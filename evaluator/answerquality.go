package evaluator

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"contextbench/core"
	"contextbench/internal/reasoning"
	"contextbench/internal/text"
)

// AnswerQuality gives f1, exact_match, recall and contains, each against the reference that suits it best.
// A reply that is only tool calls is read as the names of the functions that it calls.
type AnswerQuality struct {
	Rules Rules
}

// Rules say how a benchmark splits answers into words and compares them.
type Rules int

// The rules.
const (
	// AnyScript extends SQuAD's rules to text in any language. Typographic punctuation is removed as ASCII punctuation
	// is, each character of a script without spaces is a word, and numbers are compared by value.
	AnyScript Rules = iota
	// SQuAD lower-cases, and deletes ASCII punctuation and the articles.
	SQuAD
	// HotpotQA is SQuAD with no partial credit where either side is yes, no or noanswer.
	HotpotQA
	// TriviaQA is SQuAD with punctuation turned into spaces.
	TriviaQA
	// Characters compares single characters, without spaces and punctuation. It suits Chinese.
	Characters
)

// Fields implements [core.Evaluator].
func (AnswerQuality) Fields(example core.Example) []string {
	return ifReferenced(example, "f1", "exact_match", "recall", "contains")
}

// Score implements [core.Evaluator].
func (a AnswerQuality) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	accepted := references(example)
	if len(accepted) == 0 {
		return noReference, nil
	}
	reply, called := reasoning.ShortAnswer(answer.Text), calledNames(answer.ToolCalls)
	if isBlank(reply) {
		reply = called
	}
	words := a.Rules.words(reply)
	var f1, recall float64
	var exact, contains bool
	for _, reference := range accepted {
		overlap, same := a.Rules.compare(reply, words, reference)
		f1, recall, exact = max(f1, overlap.F1), max(recall, overlap.Recall), exact || same
		contains = contains || text.Contains(reply, reference) || text.Contains(called, reference)
	}
	return core.Score{
		Values:    map[string]float64{"f1": f1, "exact_match": oneIf(exact), "recall": recall, "contains": oneIf(contains)},
		Extracted: excerpt(strings.Join(words, " ")),
	}, nil
}

func calledNames(calls []core.ToolCall) string {
	names := make([]string, len(calls))
	for i, call := range calls {
		names[i] = call.Function.Name
	}
	return strings.Join(names, ", ")
}

// compare scores a reply, whose words are got, against one reference.
func (r Rules) compare(reply string, got []string, reference string) (overlap text.Overlap, exact bool) {
	want := r.words(reference)
	if len(want) == 0 {
		got, want = text.Fields(text.Verbatim(reply)), text.Fields(text.Verbatim(reference))
	} else if r == AnyScript && !text.HasVersion(reference) {
		got, want = text.ByValue(got), text.ByValue(want)
	}
	exact = slices.Equal(got, want)
	if r == HotpotQA && !exact && (isYesOrNo(got) || isYesOrNo(want)) {
		return text.Overlap{}, false
	}
	return text.Compare(got, want), exact
}

func (r Rules) words(s string) []string {
	switch r {
	case AnyScript:
		return text.Words(s)
	case TriviaQA:
		return text.Tokens(strings.Map(func(c rune) rune {
			if text.IsPunct(c) || strings.ContainsRune("‘’´", c) {
				return ' '
			}
			return c
		}, s))
	case Characters:
		return strings.Split(text.Delete(text.Lower(s), func(c rune) bool {
			return text.IsSpace(c) || text.IsPunct(c) || unicode.IsPunct(c)
		}), "")
	}
	return text.Tokens(s)
}

func isYesOrNo(words []string) bool {
	return len(words) == 1 && (words[0] == "yes" || words[0] == "no" || words[0] == "noanswer")
}
