// Package extract finds the answer in a model's reply: an option, a label or a mathematical value.
package extract

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"contextbench/internal/text"
)

var plainMarks = strings.NewReplacer("<b>", "**", "</b>", "**", "<strong>", "**", "</strong>", "**",
	"’", "'", "−", "-", "‑", "-", " –", " -", "*–", "*-", "$–", "$-", "。", ". ", "।", ". ", "\r", "")

// Plain gives s ordinary letters, digits and punctuation in place of full-width ones and those of other scripts.
func Plain(s string) string {
	return text.ASCIIDigits(width.Fold.String(strings.ReplaceAll(plainMarks.Replace(s), "，", ", ")))
}

// A word is a run of letters and digits, or one character of an unspaced script.
type word struct {
	text       string // in lower case
	start, end int
	role       role
	// breakKind is the strongest break between the word before and this one.
	breakKind breakKind
	// formula is set inside LaTeX that does more than show an option, such as $F = B q$.
	formula bool
}

type breakKind uint8

const (
	noBreak breakKind = iota
	clauseBreak
	sentenceBreak
	lineBreak
)

// A parsedText is a text that has been split into words.
type parsedText struct {
	text  string
	words []word
}

// read splits s into words, and marks their roles.
func read(s string) parsedText {
	p := split(s)
	for i := 0; i < len(p.words); {
		role, n := vocabulary.longest(p.words[i:])
		if strings.HasSuffix(p.gap(i), "</") {
			role = 0 // a closing tag
		}
		if role&optionNoun != 0 && p.is(i-1, approving) && p.words[i].breakKind == noBreak {
			role = answerNoun // the correct option
		}
		for j := range n {
			p.words[i+j].role = role
		}
		i += max(n, 1)
	}
	return p
}

var (
	// font matches the LaTeX commands that only change how a word looks.
	font = regexp.MustCompile(`^\\(?:text(?:bf|it|rm)?|math(?:rm|bf)|mbox|left|right|displaystyle)\b`)
	box  = regexp.MustCompile(`^\\(?:boxed|fbox)\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}`)
	// operation matches an operator, a function, a product of letters, or a command that takes a letter.
	operation = regexp.MustCompile(`[=<>^_+|]|[{$]-|\w/|\pL\(|\b\pL \pL\b|\\(?:[dt]?frac|sqrt|vec|hat|bar|[Dd]elta|[a-z]*dot|times|propto|approx|[lgn]eq?|sim|langle|sum|int)\b`)
)

func split(s string) parsedText {
	p := parsedText{text: s}
	last, mathEnd, formula := 0, 0, false
	for i := 0; i < len(s); {
		if s[i] == '\\' || s[i] == '$' {
			rest := prefix(s[i:], window/4)
			if math := box.FindString(rest); math != "" || i >= mathEnd {
				math = cmp.Or(math, rest[:delimitedLength(rest)])
				mathEnd, formula = i+len(math), operation.MatchString(math)
			}
			i += max(1, len(font.FindString(rest)))
			continue
		}
		n := wordLength(s, i)
		if n > 0 {
			p.words = append(p.words, word{
				text: strings.ToLower(s[i : i+n]), start: i, end: i + n, breakKind: pauseIn(s[last:i]), formula: formula && i < mathEnd,
			})
			last = i + n
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		i += max(n, size)
	}
	if len(p.words) > 0 {
		p.words[0].breakKind = lineBreak
	}
	return p
}

// wordLength measures the word at start. It takes in an apostrophe between letters, and a number's sign and decimals.
func wordLength(s string, start int) int {
	for n, r := range s[start:] {
		i := start + n
		switch {
		case text.Unspaced(r) && n == 0:
			return utf8.RuneLen(r)
		case inWord(r),
			r == '\'' && n > 0 && unicode.IsLetter(text.RuneAt(s, i+1)) && !text.Unspaced(text.RuneAt(s, i+1)),
			r == '.' && n > 0 && text.IsDigit(text.RuneBefore(s, i)) && text.IsDigit(text.RuneAt(s, i+1)),
			r == '-' && n == 0 && !inWord(text.RuneBefore(s, i)) && text.IsDigit(text.RuneAt(s, i+1)):
		default:
			return n
		}
	}
	return len(s) - start
}

func pauseIn(gap string) breakKind {
	switch {
	case gap == " " || gap == "":
		return noBreak
	case strings.Contains(gap, "\n"):
		return lineBreak
	case strings.ContainsAny(gap, ".!?"):
		return sentenceBreak
	case strings.ContainsAny(gap, ",;:—–、") || strings.Contains(gap, "- "):
		return clauseBreak
	}
	return noBreak
}

// at returns word i. If i is out of range, it returns an empty word that is on a line of its own.
func (p parsedText) at(i int) word {
	switch {
	case i < 0:
		return word{breakKind: lineBreak}
	case i >= len(p.words):
		return word{start: len(p.text), end: len(p.text), breakKind: lineBreak}
	}
	return p.words[i]
}

func (p parsedText) is(i int, r role) bool { return p.at(i).role&r != 0 }

// gap returns what stands between word i and the one before.
func (p parsedText) gap(i int) string { return p.text[p.at(i-1).end:p.at(i).start] }

func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !text.Unspaced(r) && r != '\ufe0f'
}

func prefix(s string, n int) string { return s[:min(n, len(s))] }

func suffix(s string, n int) string { return s[max(0, len(s)-n):] }

// phrases maps runs of words to values. It is a trie, whose zero value is empty.
type phrases[T any] struct {
	value *T
	next  map[string]*phrases[T]
}

// entry returns the place of a phrase's value, and whether the phrase is new.
func (p *phrases[T]) entry(words []word) (value *T, isNew bool) {
	for _, w := range words {
		if p.next == nil {
			p.next = make(map[string]*phrases[T])
		}
		if p.next[w.text] == nil {
			p.next[w.text] = new(phrases[T])
		}
		p = p.next[w.text]
	}
	if isNew = p.value == nil; isNew {
		p.value = new(T)
	}
	return p.value, isNew
}

// longest returns the value and length of the longest phrase that words start with.
func (p *phrases[T]) longest(words []word) (value T, length int) {
	for i, w := range words {
		if p = p.next[w.text]; p == nil || i > 0 && w.breakKind == lineBreak {
			break
		}
		if p.value != nil {
			value, length = *p.value, i+1
		}
	}
	return value, length
}
