// Package benchmark holds the scorers that belong to a single benchmark. Each dataset supplies its own, and
// docs/datasets.md says how they differ from the official ones.
package benchmark

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"contextbench/core"
	"contextbench/internal/reasoning"
)

// A scorer gives one score. It calls rate for each of the example's answers, and takes the highest result.
type scorer struct {
	field string
	// extract takes the answer out of a reply. With nil, the marked answer or else the whole reply is rated.
	extract func(reply string) string
	rate    func(example core.Example, answer, reference string) float64
}

func (s scorer) Fields(example core.Example) []string {
	if len(example.Answers) == 0 {
		return nil
	}
	return []string{s.field}
}

func (s scorer) Score(_ context.Context, example core.Example, reply core.Answer) (core.Score, error) {
	if len(example.Answers) == 0 {
		return core.Score{Unscored: "the example has no reference"}, nil
	}
	var answer, extracted string
	if s.extract == nil {
		answer = reasoning.ShortAnswer(reply.Text)
	} else {
		answer = s.extract(reply.Text)
		extracted = fmt.Sprintf("%.200s", answer)
	}
	var best float64
	for _, reference := range example.Answers {
		best = max(best, s.rate(example, answer, reference))
	}
	return core.Score{Values: map[string]float64{s.field: best}, Extracted: extracted}, nil
}

// accuracy makes a scorer that gives 1 for a right answer and 0 for a wrong one.
func accuracy(extract func(string) string, right func(answer, reference string) bool) core.Evaluator {
	return scorer{"accuracy", func(reply string) string { return extract(reasoning.ShortAnswer(reply)) }, func(_ core.Example, answer, reference string) float64 {
		if right(answer, reference) {
			return 1
		}
		return 0
	}}
}

// Name is NoLiMa's accuracy: the reply holds the character's name, in its own letter case.
func Name() core.Evaluator { return accuracy(strings.TrimSpace, strings.Contains) }

// commonSubsequence returns the positions in a and in b of a longest common subsequence, from last to first. There may be
// several, and the choice changes a score. This one stays at the end of a for as long as it can.
func commonSubsequence(a, b []string) (positions [][2]int) {
	// skipA records, for each pair of prefixes, whether dropping a's last word does better than dropping b's.
	skipA := make([]bool, len(a)*len(b))
	above, row := make([]int, len(b)+1), make([]int, len(b)+1)
	for i := range a {
		for j := range b {
			if row[j+1] = max(above[j+1], row[j]); a[i] == b[j] {
				row[j+1] = above[j] + 1
			}
			skipA[i*len(b)+j] = above[j+1] > row[j]
		}
		above, row = row, above
	}
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0; {
		switch {
		case a[i] == b[j]:
			positions = append(positions, [2]int{i, j})
			i, j = i-1, j-1
		case skipA[i*len(b)+j]:
			i--
		default:
			j--
		}
	}
	return positions
}

// detail decodes Example.Detail, which the dataset wrote for its scorer.
func detail[T any](example core.Example) (value T) {
	_ = json.Unmarshal(example.Detail, &value)
	return value
}
