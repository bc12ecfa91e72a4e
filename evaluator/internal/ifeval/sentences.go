package ifeval

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"contextbench/evaluator/internal/punkt"
	"contextbench/internal/text"
)

// splitter applies NLTK's rules to Punkt's model, as the official checker does. The library that carries the model
// splits words otherwise than NLTK, and so miscounts dialogue and Markdown.
type splitter struct{ *punkt.Model }

const (
	stops   = ".?!"
	closers = `"')]}`
	// nonWord ends a word, and nonStart is a token of its own before one.
	nonWord  = closers + `;*:@({[?!`
	nonStart = "(\"`{[:;&#*@)}]-,"
)

// sentences counts the sentences of s as NLTK does. Only the last stop of each run of non-spaces is considered.
func sentences(s string) int {
	chunks := text.Fields(s)
	n := min(1, len(chunks))
	for i, chunk := range chunks {
		var next string
		if i+1 < len(chunks) {
			next = chunks[i+1]
		}
		stop := strings.LastIndexAny(chunk, stops)
		for ; stop >= 0; stop = strings.LastIndexAny(chunk[:stop], stops) {
			if rest := chunk[stop+1:]; rest == "" && next != "" || rest != "" && strings.Contains(nonWord, rest[:1]) {
				break
			}
		}
		if stop < 0 {
			continue
		}
		around, after, isLast := append(tokens(chunk), tokens(next)...), next, i == len(chunks)-2
		if stop+1 < len(chunk) {
			around, after, isLast = tokens(chunk[:stop+2]), chunk[stop+1:], next == ""
		}
		onlyClosersRemain := isLast && strings.Trim(after, closers) == ""
		if !onlyClosersRemain && (splitter{punkt.English()}).breaksWithin(around) {
			n++
		}
	}
	return n
}

// tokens splits a run of non-spaces into words, which keep their periods, and punctuation.
func tokens(chunk string) (list []string) {
	isRun := func(s string) bool { return strings.HasPrefix(s, "--") || strings.HasPrefix(s, "..") }
	endsWord := func(s string) bool { return s == "" || strings.IndexByte(nonWord, s[0]) >= 0 || isRun(s) }
	for chunk != "" {
		end := 1
		if isRun(chunk) {
			end = len(chunk) - len(strings.TrimLeft(chunk, chunk[:1]))
		} else if strings.IndexByte(nonStart, chunk[0]) < 0 {
			for !endsWord(chunk[end:]) && (chunk[end] != ',' || !endsWord(chunk[end+1:])) {
				end++
			}
		}
		list, chunk = append(list, chunk[:end]), chunk[end:]
	}
	return list
}

func (p splitter) breaksWithin(tokens []string) bool {
	for i := 1; i < len(tokens); i++ {
		if p.breaksBetween(tokens[i-1], tokens[i]) {
			return true
		}
	}
	return false
}

func (p splitter) breaksBetween(token, next string) bool {
	if !strings.HasSuffix(token, ".") {
		return token == "?" || token == "!"
	}
	word, nextWord := wordOf(token), wordOf(next)
	if p.abbreviation(next) {
		nextWord += "."
	}
	letter, _ := utf8.DecodeRuneInString(next)
	upper, seen := unicode.IsUpper(letter), p.OrthoContext[nextWord]
	starts := upper && seen&punkt.LowerAnywhere != 0 && seen&punkt.UpperInside == 0
	continues := len(next) == 1 && strings.Contains(";:,"+stops, next) ||
		unicode.IsLower(letter) && (seen&punkt.UpperAnywhere != 0 || seen&punkt.LowerAtStart == 0)
	first, size := utf8.DecodeRuneInString(token)
	switch {
	case p.Collocations[word+","+nextWord] != 0:
		return false
	case len(token) == size+1 && unicode.IsLetter(first): // an initial
		return !continues && (!upper || seen&punkt.LowerAnywhere != 0) && !p.abbreviation(token)
	case p.abbreviation(token) || strings.HasSuffix(token, ".."):
		return starts || upper && p.SentStarters[nextWord] != 0
	}
	return word != anyNumber || !continues
}

func (p splitter) abbreviation(token string) bool {
	word, dotted := strings.CutSuffix(text.Lower(token), ".")
	return dotted && (p.AbbrevTypes[word] != 0 || p.AbbrevTypes[word[strings.LastIndexByte(word, '-')+1:]] != 0)
}

const anyNumber = "##number##"

var numeral = regexp.MustCompile(`^-?[.,]?\p{Nd}[\p{Nd},.-]*$`)

// wordOf is the form in which the model knows a token.
func wordOf(token string) string {
	if numeral.MatchString(token) {
		return anyNumber
	}
	return strings.TrimSuffix(text.Lower(token), ".")
}
