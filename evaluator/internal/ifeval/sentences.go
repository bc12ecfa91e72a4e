package ifeval

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/neurosnap/sentences/data"

	"contextbench/internal/text"
)

// punkt is the English model of Punkt (Kiss and Strunk, 2006), which the official checker uses through NLTK. The
// library that carries the model splits words otherwise than NLTK, and so miscounts dialogue and Markdown.
type punkt struct {
	AbbrevTypes, Collocations, SentStarters map[string]int
	// OrthoContext holds the cases and places in which each word was seen.
	OrthoContext map[string]int
}

// The bits of an OrthoContext.
const (
	upperInside   = 1 << 2
	upperAnywhere = 7 << 1
	lowerAtStart  = 1 << 4
	lowerAnywhere = 7 << 4
)

var english = sync.OnceValue(func() *punkt {
	var model punkt
	if err := json.Unmarshal(data.MustAsset("data/english.json"), &model); err != nil {
		panic(err) // it is compiled in
	}
	return &model
})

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
		if !onlyClosersRemain && english().breaksWithin(around) {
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

func (p *punkt) breaksWithin(tokens []string) bool {
	for i := 1; i < len(tokens); i++ {
		if p.breaksBetween(tokens[i-1], tokens[i]) {
			return true
		}
	}
	return false
}

func (p *punkt) breaksBetween(token, next string) bool {
	if !strings.HasSuffix(token, ".") {
		return token == "?" || token == "!"
	}
	word, nextWord := wordOf(token), wordOf(next)
	if p.abbreviation(next) {
		nextWord += "."
	}
	letter, _ := utf8.DecodeRuneInString(next)
	upper, seen := unicode.IsUpper(letter), p.OrthoContext[nextWord]
	starts := upper && seen&lowerAnywhere != 0 && seen&upperInside == 0
	continues := len(next) == 1 && strings.Contains(";:,"+stops, next) ||
		unicode.IsLower(letter) && (seen&upperAnywhere != 0 || seen&lowerAtStart == 0)
	first, size := utf8.DecodeRuneInString(token)
	switch {
	case p.Collocations[word+","+nextWord] != 0:
		return false
	case len(token) == size+1 && unicode.IsLetter(first): // an initial
		return !continues && (!upper || seen&lowerAnywhere != 0) && !p.abbreviation(token)
	case p.abbreviation(token) || strings.HasSuffix(token, ".."):
		return starts || upper && p.SentStarters[nextWord] != 0
	}
	return word != anyNumber || !continues
}

func (p *punkt) abbreviation(token string) bool {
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
