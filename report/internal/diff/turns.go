package diff

import (
	"slices"
	"strings"
)

// A TurnPiece is a [Piece] whose Start and End are places in one of several originals.
type TurnPiece struct {
	Turn int
	Piece
}

// Turns is [Original.Pieces] for texts in several parts, between which words may move. It returns the pieces of each
// forwarded text.
func Turns(originals, forwarded []string) [][]TurnPiece {
	original, joined := join(originals), join(forwarded)
	all, done := make([][]TurnPiece, len(forwarded)), 0
	for _, piece := range New(original.text).Pieces(joined.text) {
		from, end := piece.Start, done+len(piece.Text)+piece.End-piece.Start
		for done < end {
			to, _, n, inside := joined.locate(done, end-done)
			part := TurnPiece{}
			if piece.Text == "" {
				var turn, start int
				var kept bool
				if turn, start, n, kept = original.locate(from, n); kept {
					part = TurnPiece{turn, Piece{Start: start, End: start + n}}
				}
			}
			if part.End == 0 {
				part.Text = joined.text[done : done+n]
			}
			if from, done = from+n, done+n; inside {
				all[to] = append(all[to], part)
			}
		}
	}
	return all
}

const separator = "\n\n"

// A joint is texts with a separator after each.
type joint struct {
	text string
	ends []int // of each text
}

func join(texts []string) (j joint) {
	var b strings.Builder
	for _, text := range texts {
		b.WriteString(text)
		j.ends = append(j.ends, b.Len())
		b.WriteString(separator)
	}
	j.text = b.String()
	return j
}

// locate finds the text that has the byte at, and its place there. Of the next limit bytes, n lie in that same text,
// or in its separator if inside is false.
func (j joint) locate(at, limit int) (text, place, n int, inside bool) {
	text, _ = slices.BinarySearch(j.ends, at-len(separator)+1)
	if at >= j.ends[text] {
		return text, 0, min(limit, j.ends[text]+len(separator)-at), false
	}
	if place = at; text > 0 {
		place -= j.ends[text-1] + len(separator)
	}
	return text, place, min(limit, j.ends[text]-at), true
}
