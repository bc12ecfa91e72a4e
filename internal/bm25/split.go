package bm25

import (
	"strings"
	"unicode/utf8"
)

// A boundary is the kind of break between two bytes. A higher value is a better place to cut.
type boundary int

const (
	inRune boundary = iota
	inWord
	betweenWords
	betweenSentences
	betweenLines
	betweenBlocks // paragraphs, or the objects in a JSON array
)

// Passages cuts text into parts of at most size bytes. It cuts at the best boundary that is in range, and at the last one
// if several are equally good. The parts add up to text. All but the last have at least a quarter of size, which must be
// 16 or more.
func Passages(text string, size int) (passages []string) {
	for len(text) > size {
		cut, best := size, inRune
		for i := size; i >= size/4 && best < betweenBlocks; i-- {
			if j := boundaryAt(text, i); j > best {
				cut, best = i, j
			}
		}
		passages, text = append(passages, text[:cut]), text[cut:]
	}
	if text != "" {
		passages = append(passages, text)
	}
	return passages
}

// Sentences cuts text into sentences, lines and JSON records. The parts add up to text.
func Sentences(text string) (sentences []string) {
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || boundaryAt(text, i) >= betweenSentences {
			sentences, start = append(sentences, text[start:i]), i
		}
	}
	return sentences
}

// boundaryAt returns the boundary before text[i]. As in tokens, a space belongs to the text after it, and a line break to
// the text before it.
func boundaryAt(text string, i int) boundary {
	before, after := text[:i], text[i:]
	switch last, next := text[i-1], text[i]; {
	case !utf8.RuneStart(next):
		return inRune
	case next == '\n' || next == '\r':
		return inWord
	case last == '\n':
		return lineJoint(before, after)
	case last == ',' && strings.HasSuffix(before, "},") && strings.HasPrefix(strings.TrimPrefix(after, " "), "{"):
		return betweenBlocks
	case next == ' ' && last != ' ':
		if endsSentence(before) && !startsSmall(after[1:]) {
			return betweenSentences
		}
		return betweenWords
	case last >= utf8.RuneSelf:
		if r, _ := utf8.DecodeLastRuneInString(before); r == '。' || r == '！' || r == '？' || r == '।' {
			return betweenSentences
		}
	case last == ',':
		return betweenWords
	}
	return inWord
}

func lineJoint(before, after string) boundary {
	line := strings.TrimSuffix(before[:len(before)-1], "\r")
	indented := strings.TrimLeft(after, " \t")
	switch {
	case strings.HasSuffix(line, "\n"), strings.HasSuffix(line, "},") && strings.HasPrefix(indented, "{"):
		return betweenBlocks
	case strings.HasPrefix(indented, `"`) && !strings.HasPrefix(indented, `""`) && len(indented) < len(after):
		return betweenWords // a field of an indented JSON object
	case startsSmall(after) && line != "" && startsSmall(line[len(line)-1:]):
		return betweenWords // prose that is wrapped in mid-sentence
	}
	return betweenLines
}

// endsSentence is false after an initial, as in "J. Smith".
func endsSentence(text string) bool {
	text = strings.TrimSuffix(text, `"`)
	n := len(text)
	if n < 3 {
		return false
	}
	initial := 'A' <= text[n-2] && text[n-2] <= 'Z' && (text[n-3] == ' ' || text[n-3] == '.')
	return text[n-1] == '?' || text[n-1] == '!' || text[n-1] == '.' && !initial
}

func startsSmall(text string) bool { return text != "" && 'a' <= text[0] && text[0] <= 'z' }
