// Package rouge scores summaries as Google's rouge-score does, and also reads the scripts that it drops.
package rouge

import (
	"math/bits"
	"unicode"
	"unicode/utf8"

	"contextbench/evaluator/internal/porter"
	"contextbench/internal/text"
)

// Tokens splits s into lower-case words, and stems the ASCII ones of four or more characters if asked to.
// As in Google's scorer, an accented Latin letter separates words. In an unspaced script each character is a word.
func Tokens(s string, stem bool) []string {
	s = text.Lower(s)
	var tokens []string
	stems := make(map[string]string)
	start, current := 0, separator
	flush := func(end int) {
		token := s[start:end]
		if stem && current == ascii && len(token) > 3 {
			if _, known := stems[token]; !known {
				stems[token] = porter.Stem(token)
			}
			token = stems[token]
		}
		if current != separator {
			tokens = append(tokens, token)
		}
	}
	for i, r := range s {
		if current >= otherScript && unicode.IsMark(r) {
			continue
		}
		if next := classOf(r); next != current || next == unspaced {
			flush(i)
			start, current = i, next
		}
	}
	flush(len(s))
	return tokens
}

type class int

const (
	separator class = iota
	ascii
	otherScript
	unspaced
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z' || '0' <= r && r <= '9':
		return ascii
	case r < utf8.RuneSelf || !text.IsWord(r):
		return separator
	case text.Unspaced(r):
		return unspaced
	case unicode.In(r, unicode.Latin, unicode.Common):
		return separator
	}
	return otherScript
}

// Unigrams is ROUGE-1.
func Unigrams(reply, reference []string) text.Overlap { return text.Compare(reply, reference) }

// Bigrams is ROUGE-2.
func Bigrams(reply, reference []string) text.Overlap {
	return text.Compare(pairs(reply), pairs(reference))
}

func pairs(tokens []string) [][2]string {
	all := make([][2]string, max(len(tokens)-1, 0))
	for i := range all {
		all[i] = [2]string(tokens[i:])
	}
	return all
}

// L is ROUGE-L, over the whole text.
func L(reply, reference []string) text.Overlap {
	return text.NewOverlap(LCS(reply, reference), len(reply), len(reference))
}

// LCS returns the length of a longest common subsequence. It fills 64 cells of the usual table in each step
// (Crochemore and others, 2001), one strip at a time, so memory is linear in the input.
func LCS[T comparable](a, b []T) int {
	if len(a) > len(b) {
		a, b = b, a
	}
	ids := make(map[T]int32)
	for _, token := range a {
		if _, known := ids[token]; !known {
			ids[token] = int32(len(ids))
		}
	}
	var rows []int32 // the tokens of b that a has
	for _, token := range b {
		if id, ok := ids[token]; ok {
			rows = append(rows, id)
		}
	}
	places, carries := make([]uint64, len(ids)), make([]uint8, len(rows))
	length := 0
	for ; len(a) > 0; a = a[min(64, len(a)):] {
		strip := a[:min(64, len(a))]
		for i, token := range strip {
			places[ids[token]] |= 1 << i
		}
		flat := ^uint64(0) // a 0 marks a column at which the length steps up
		for row, id := range rows {
			sum, carry := bits.Add64(flat, flat&places[id], uint64(carries[row]))
			flat, carries[row] = sum|flat&^places[id], uint8(carry)
		}
		length += bits.OnesCount64(^flat)
		for _, token := range strip {
			places[ids[token]] = 0
		}
	}
	return length
}
