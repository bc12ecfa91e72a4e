package evaluator

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/evaluator/internal/extract"
)

// NLI gives nli_accuracy: whether the label that a reply settles on is the reference. It knows the usual sets of labels
// and their synonyms. Other labels are taken from the example's Choices, or from a list in its Question such as
// "spam, phishing or safe".
type NLI struct{}

// labelSets hold labels that exclude one another, each as its synonyms.
var labelSets = [][][]string{
	{
		{"entailment", "entailed", "entails", "entail", "supports", "support", "supported"},
		{"contradiction", "contradicts", "contradict", "contradicted", "contradictory", "refutes", "refute", "refuted"},
		{"not mentioned", "notmentioned", "neutral", "not enough info", "not enough information", "not enough evidence",
			"nei", "noinfo", "insufficient information", "insufficient evidence", "not addressed", "does not mention",
			"isn't enough information", "not provide enough information", "not contain enough information", "is silent",
			"never mentioned", "isn't mentioned", "does not address", "doesn't address",
			"doesn't mention", "neither supports nor refutes", "neither supported nor refuted",
			"neither supports nor contradicts", "neither entails nor contradicts", "neither entailed nor contradicted"},
	},
	{{"yes"}, {"no"}, {"maybe"}},
	{{"true"}, {"false"}},
	{{"valid"}, {"invalid", "not valid"}},
	{{"positive"}, {"negative"}, {"neutral"}, {"mixed"}},
}

// Fields implements [core.Evaluator].
func (NLI) Fields(example core.Example) []string { return ifReferenced(example, "nli_accuracy") }

// Score implements [core.Evaluator].
func (NLI) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	accepted := references(example)
	if len(accepted) == 0 {
		return noReference, nil
	}
	labels := labelsOf(example, accepted)
	chosen := extract.Label(answer.Text, labels)
	if chosen == extract.None {
		return rightOrWrong("nli_accuracy", false, nothingFound), nil
	}
	right := slices.ContainsFunc(accepted, func(reference string) bool { return indexOfLabel(labels, reference) == chosen })
	return rightOrWrong("nli_accuracy", right, labels[chosen][0]), nil
}

func labelKey(label string) string {
	return strings.ToLower(strings.Trim(strings.NewReplacer("_", " ", "-", " ").Replace(label), " \t\n.*\"'`"))
}

func indexOfLabel(labels [][]string, label string) int {
	key := labelKey(label)
	return slices.IndexFunc(labels, func(synonyms []string) bool { return slices.Contains(synonyms, key) })
}

// labelsOf returns the accepted labels and their rivals.
func labelsOf(example core.Example, accepted []string) [][]string {
	var labels [][]string
	add := func(synonyms ...string) {
		if indexOfLabel(labels, synonyms[0]) < 0 {
			labels = append(labels, synonyms)
		}
	}
	for _, set := range labelSets {
		if slices.ContainsFunc(accepted, func(reference string) bool { return indexOfLabel(set, reference) >= 0 }) {
			for _, synonyms := range set {
				add(synonyms...)
			}
		}
	}
	own := slices.Concat(accepted, example.Choices)
	if len(labels) == 0 {
		own = append(own, listedWith(example.Question, labelKey(accepted[0]))...)
	}
	for _, label := range own {
		add(labelKey(label))
	}
	return labels
}

var (
	wordList  = regexp.MustCompile(`[\pL_"'*-]+(?:(?:,? or |, | ?[/|] ?)[\pL_"'*-]+)+`)
	separator = regexp.MustCompile(`,? or |, | ?[/|] ?`)
)

// listedWith returns the words of the first list in question that has label among them.
func listedWith(question, label string) []string {
	for _, list := range wordList.FindAllString(question, -1) {
		words := separator.Split(list, -1)
		if slices.ContainsFunc(words, func(word string) bool { return labelKey(word) == label }) {
			return words
		}
	}
	return nil
}
