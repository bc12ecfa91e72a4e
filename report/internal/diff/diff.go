// Package diff finds which words of a prompt survive in what a system forwarded.
//
// Compressors cut passages, drop single words, reorder, and turn JSON into tables, so this is no shortest edit script.
// It pairs whole phrases first and then words. Whatever occurs once in both texts is paired wherever it moved, as in
// Heckel's algorithm, and the gaps between such pairs are aligned in order. Time and memory are linear in the texts.
package diff

import (
	"strings"
	"unicode"

	"contextbench/internal/text"
)

// A Piece is a part of the forwarded text: original[Start:End] if it was kept, or else Text.
type Piece struct {
	Start, End int
	// Text is not in the original. It may be no more than the space between two kept pieces.
	Text string
}

// An Original is a text that is ready to be compared with several others. It is not safe for concurrent use.
type Original struct {
	text      string
	words     []span
	phrases   []span // of words
	wordIDs   []int32
	phraseIDs []int32
	ids       map[string]int32
}

type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

// New prepares text for [Original.Pieces].
func New(text string) *Original {
	o := &Original{text: text, words: splitWords(text), ids: map[string]int32{}}
	o.phrases = splitPhrases(text, o.words)
	o.wordIDs, o.phraseIDs = identify(text, o.words, o.phrases, func(unit string) int32 {
		if _, ok := o.ids[unit]; !ok {
			o.ids[unit] = int32(len(o.ids))
		}
		return o.ids[unit]
	})
	return o
}

// Pieces returns forwarded as pieces in order. No part of the original is in two of them.
func (o *Original) Pieces(forwarded string) (pieces []Piece) {
	if cut := oneCut(o.text, forwarded); cut != nil {
		return cut
	}
	words := splitWords(forwarded)
	source := o.pair(forwarded, words)
	done := 0 // bytes of forwarded
	for j, word := range words {
		if source[j] == none {
			continue
		}
		from, between := o.words[source[j]], forwarded[done:word.start]
		done = word.end
		if n := len(pieces); n > 0 && source[j] > 0 && source[j-1] == source[j]-1 && o.text[pieces[n-1].End:from.start] == between {
			pieces[n-1].End = from.end
			continue
		}
		if strings.TrimSpace(between) == "" && strings.HasSuffix(o.text[:from.start], between) {
			from.start -= len(between) // a word takes the space before it along
		} else {
			pieces = append(pieces, Piece{Text: between})
		}
		pieces = append(pieces, Piece{Start: from.start, End: from.end})
	}
	if done < len(forwarded) {
		pieces = append(pieces, Piece{Text: forwarded[done:]})
	}
	return pieces
}

// pair returns for each word of forwarded the word of the original that it came from, or none.
func (o *Original) pair(forwarded string, words []span) []int32 {
	phrases := splitPhrases(forwarded, words)
	wordIDs, phraseIDs := identify(forwarded, words, phrases, func(unit string) int32 {
		if id, ok := o.ids[unit]; ok {
			return id
		}
		return none
	})
	byPhrase, byWord := newPairing(o.phraseIDs, phraseIDs), newPairing(o.wordIDs, wordIDs)
	byPhrase.complete()
	paired := 0
	for j, i := range byPhrase.source {
		for k := 0; i != none && k < phrases[j].len(); k++ {
			byWord.join(o.phrases[i].start+k, phrases[j].start+k)
			paired++
		}
	}
	if paired < len(words)/2 { // the system works on words, and the phrases that it left whole are a poor guide
		byWord = newPairing(o.wordIDs, wordIDs)
	}
	byWord.complete()
	return byWord.source
}

// minPhrase is the fewest words that make a phrase. A shorter one could survive by chance and be paired wrongly.
const minPhrase = 5

func identify(text string, words, phrases []span, id func(string) int32) (wordIDs, phraseIDs []int32) {
	wordIDs, phraseIDs = make([]int32, len(words)), make([]int32, len(phrases))
	for i, word := range words {
		wordIDs[i] = id(text[word.start:word.end])
	}
	for i, phrase := range phrases {
		phraseIDs[i] = none
		if phrase.len() >= minPhrase {
			phraseIDs[i] = id(text[words[phrase.start].start:words[phrase.end-1].end])
		}
	}
	return wordIDs, phraseIDs
}

// splitWords finds runs of letters and digits. A punctuation mark is a word of its own, and so is a character of a
// script that is written without spaces.
func splitWords(s string) (words []span) {
	open, joins := false, false // the last word has not ended; letters join it
	for i, r := range s {
		letter := (unicode.IsLetter(r) || unicode.IsNumber(r)) && !text.Unspaced(r)
		if open && (joins && letter || unicode.IsMark(r)) {
			continue
		}
		if open {
			words[len(words)-1].end = i
		}
		if open, joins = !unicode.IsSpace(r), letter; open {
			words = append(words, span{i, len(s)})
		}
	}
	return words
}

// splitPhrases groups words into lines, sentences and JSON objects.
func splitPhrases(text string, words []span) (phrases []span) {
	start := 0
	for i, word := range words {
		ends := i == len(words)-1
		if !ends {
			next := words[i+1]
			space := text[word.end:next.start]
			switch text[word.start:word.end] {
			case ".", "?", "!":
				ends = space != ""
			case "}", "。":
				ends = true
			}
			ends = ends || text[next.start] == '{' || strings.Contains(space, "\n")
		}
		if ends {
			phrases, start = append(phrases, span{start, i + 1}), i+1
		}
	}
	return phrases
}
