package diff

import (
	"slices"
	"strings"
	"unicode"
)

// maxMarker is the most bytes of a marker that stands for removed text, such as "[... 40 lines omitted ...]".
const maxMarker = 200

// oneCut returns the pieces of a text that is the start and the end of the original, with at most a marker between them.
// It returns nil for any other text. Pairing words would find the marker's brackets and dots all over the removed part,
// and so would show one cut as several.
func oneCut(original, forwarded string) []Piece {
	const space = " \t\r\n"
	// An end that stops within a word of forwarded matches by chance, so it gives that word back.
	head := 0
	for head < min(len(original), len(forwarded)) && original[head] == forwarded[head] {
		head++
	}
	if head < len(forwarded) {
		head = min(head, strings.LastIndexAny(forwarded[:head+1], space)+1)
	}
	removed, marker, tail := original[head:], forwarded[head:], 0
	for tail < min(len(removed), len(marker)) && removed[len(removed)-1-tail] == marker[len(marker)-1-tail] {
		tail++
	}
	for tail > 0 && tail < len(marker) && !strings.ContainsAny(marker[len(marker)-tail-1:][:2], space) {
		tail--
	}
	removed, marker = removed[:len(removed)-tail], marker[:len(marker)-tail]
	if head+tail == 0 || len(marker) > min(maxMarker, head+tail) || quotes(strings.TrimSpace(marker), removed) {
		return nil
	}
	pieces := []Piece{{End: head}, {Text: marker}, {Start: len(original) - tail, End: len(original)}}
	return slices.DeleteFunc(pieces, func(p Piece) bool { return p.Text == "" && p.Start == p.End })
}

// quotes reports whether a short text has words, and much of it also occurs in source.
func quotes(short, source string) bool {
	if !strings.ContainsFunc(short, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }) {
		return false
	}
	window, found := min(len(short), 10), 0
	for i := range len(short) - window + 1 {
		if strings.Contains(source, short[i:i+window]) {
			found++
		}
	}
	return 4*found > len(short)-window
}
