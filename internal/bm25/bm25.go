// Package bm25 cuts text into passages and ranks them against a query, by the Okapi BM25 formula.
package bm25

import (
	"bytes"
	"iter"
	"math"
	"unicode"
	"unicode/utf8"

	"contextbench/internal/text"
)

// The usual parameters: how soon repeats of a term stop counting, and how much a passage's length weighs against it.
const (
	k1 = 1.2
	b  = 0.75
)

// Scores returns each passage's score for the query. A passage that shares no term with it scores 0.
func Scores(query string, passages []string) []float64 {
	index := map[string]int{} // the query's terms, numbered in order so that sums come out the same every time
	for term := range Terms(query) {
		if _, ok := index[string(term)]; !ok {
			index[string(term)] = len(index)
		}
	}
	type posting struct{ passage, count int }
	postings := make([][]posting, len(index))
	lengths, total := make([]int, len(passages)), 0
	for i, passage := range passages {
		for term := range Terms(passage) {
			lengths[i]++
			t, ok := index[string(term)]
			if !ok {
				continue
			}
			if n := len(postings[t]); n > 0 && postings[t][n-1].passage == i {
				postings[t][n-1].count++
			} else {
				postings[t] = append(postings[t], posting{i, 1})
			}
		}
		total += lengths[i]
	}
	scores, n := make([]float64, len(passages)), float64(len(passages))
	for _, list := range postings {
		rarity := math.Log((n + 1) / (float64(len(list)) + 0.5))
		for _, p := range list {
			count, length := float64(p.count), float64(lengths[p.passage])*n/float64(total)
			scores[p.passage] += rarity * count * (k1 + 1) / (count + k1*(1-b+b*length))
		}
	}
	return scores
}

// Terms yields the words of s in lower case and without a plural s. A name with underscores is followed by its
// parts. In a script that does not set words apart, it yields each character and each pair of neighbours. A term is
// valid only until the next.
func Terms(s string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		term := make([]byte, 0, 32)
		var previous rune // the last rune, if it was unspaced
		for _, r := range s {
			alone := text.Unspaced(r)
			if !alone && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r >= utf8.RuneSelf && unicode.IsMark(r)) {
				term, previous = utf8.AppendRune(term, unicode.ToLower(r)), 0
				continue
			}
			if len(term) > 0 && !yieldWord(term, yield) {
				return
			}
			term = term[:0]
			if !alone {
				previous = 0
				continue
			}
			if !yield(utf8.AppendRune(term, r)) || previous != 0 && !yield(utf8.AppendRune(utf8.AppendRune(term, previous), r)) {
				return
			}
			previous = r
		}
		if len(term) > 0 {
			yieldWord(term, yield)
		}
	}
}

func yieldWord(word []byte, yield func([]byte) bool) bool {
	if !yield(singular(word)) {
		return false
	}
	if bytes.IndexByte(word, '_') >= 0 {
		for part := range bytes.SplitSeq(word, []byte("_")) {
			if len(part) > 0 && !yield(singular(part)) {
				return false
			}
		}
	}
	return true
}

func singular(word []byte) []byte {
	if n := len(word); n > 3 && word[n-1] == 's' && word[n-2] != 's' {
		return word[:n-1]
	}
	return word
}
