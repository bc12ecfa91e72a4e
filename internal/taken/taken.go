// Package taken finds the values that an agent's action took from earlier tool results, such as paths, numbers and the
// text of an edit, and tells whether a prompt still has them.
package taken

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"contextbench/prompt"
)

// Kept reports whether forwarded still has, anywhere, every value that a reply to sent took from its tool results. It is
// nil if the reply took none. The reply is its calls, or its text if it makes none.
func Kept(text string, calls []prompt.ToolCall, sent, forwarded prompt.Prompt) (kept *bool) {
	if lost, took := Lost(text, calls, sent, forwarded); took {
		return new(len(lost) == 0)
	}
	return nil
}

// Lost lists the values that [Kept] misses, and says whether the reply took any.
func Lost(text string, calls []prompt.ToolCall, sent, forwarded prompt.Prompt) (lost []string, took bool) {
	if !slices.ContainsFunc(sent.Messages, func(m prompt.Message) bool { return m.Has(prompt.Result) }) {
		return nil, false
	}
	s := newSearch(sent)
	if len(calls) == 0 {
		s.addWords(text)
	}
	for _, call := range calls {
		if arguments := call.Function.Arguments; gjson.Valid(arguments) {
			s.addJSON(gjson.Parse(arguments))
		} else {
			s.addText(arguments)
		}
	}
	if len(s.taken) == 0 {
		return nil, false
	}
	var left []index
	for _, part := range forwarded.Parts() {
		left = append(left, indexOf(part.Text()))
	}
	return slices.DeleteFunc(s.taken, func(text string) bool { return slices.ContainsFunc(left, valueOf(text).in) }), true
}

// A search gathers the values that came from tool results.
type search struct {
	// given is what the user and the application said. Results and the model's own turns are in order.
	given []index
	turns []turn
	tried map[string]bool // whether each candidate stands anywhere
	taken []string
}

type turn struct {
	index
	result bool
}

func newSearch(p prompt.Prompt) *search {
	s := &search{given: []index{indexOf(p.Schemas())}, tried: map[string]bool{}}
	for i, part := range p.Parts() {
		if result := part.Kind() == prompt.Result; result || p.Messages[i].Role == "assistant" {
			s.turns = append(s.turns, turn{indexOf(part.Text()), result})
		} else {
			s.given = append(s.given, indexOf(part.Text()))
		}
	}
	return s
}

// try reports whether a text stands in the prompt. It was taken if the user never said it, and a result had it before
// the model did.
func (s *search) try(text string) (found bool) {
	found, tried := s.tried[text]
	if tried {
		return found
	}
	if v := valueOf(text); len(v) > 0 {
		first := slices.IndexFunc(s.turns, func(t turn) bool { return v.in(t.index) })
		given := slices.ContainsFunc(s.given, v.in)
		if found = given || first >= 0; found && !given && s.turns[first].result {
			s.taken = append(s.taken, text)
		}
	}
	s.tried[text] = found
	return found
}

// incidental matches the arguments that explain a call or bound it, and that match a result only by chance.
var incidental = regexp.MustCompile(`(?i)^(?:description|explanation|justification|reason|reasoning|rationale|thought|activeForm|limit|offset)$|timeout|^max_|_ms$`)

func (s *search) addJSON(v gjson.Result) {
	switch {
	case v.IsObject() || v.IsArray():
		v.ForEach(func(name, member gjson.Result) bool {
			if !incidental.MatchString(name.Str) {
				s.addJSON(member)
			}
			return true
		})
	case v.Type == gjson.Number && len(v.Raw) > 1:
		s.try(v.Raw)
	case strings.Contains(v.Str, "\n") || len(v.Str) > 1 && !s.try(v.Str):
		s.addText(v.Str)
	}
}

// addText tries a line at a time, since a file is shown with a number before each line.
func (s *search) addText(text string) {
	const telling = 3 // words, fewer of which stand together by chance
	for line := range strings.Lines(text) {
		if len(valueOf(line)) < telling-1 || !s.try(line) {
			s.addWords(line)
		}
	}
}

// addWords tries the words that are no plain ones. A path counts for as much of its end as the prompt has.
func (s *search) addWords(text string) {
	apart := func(r rune) bool { return !isLetter(r) && !strings.ContainsRune(`./\-@`, r) }
	for word := range strings.FieldsFuncSeq(text, apart) {
		for word = strings.Trim(word, `./\-@`); isValue(word) && !s.try(word); {
			_, word, _ = strings.Cut(strings.ReplaceAll(word, `\`, "/"), "/")
		}
	}
}

// isValue reports whether a word is a number, a path or an identifier.
func isValue(word string) bool {
	return len(word) >= 3 && (strings.ContainsAny(word, `0123456789_./\@`) ||
		strings.ContainsFunc(word, unicode.IsLower) && strings.ContainsFunc(strings.TrimLeftFunc(word, unicode.IsUpper), unicode.IsUpper))
}
