package taken

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"contextbench/core"
)

// A candidate is a text that an action may have copied from a tool result. If the prompt lacks the whole text, we look
// for its pieces.
type candidate struct {
	text   string
	hashes []uint64
	// pieces counts the candidates after this one that are parts of it.
	pieces int
}

// A splitter lists the candidates of one action after another, and reuses its buffers.
type splitter struct {
	all    []candidate
	hashes []uint64 // of all, in order
}

// candidatesOf lists the values in an action's calls, or in its text if it makes none.
func (s *splitter) candidatesOf(action *core.Reply) []candidate {
	s.all, s.hashes = s.all[:0], s.hashes[:0]
	if len(action.ToolCalls) == 0 {
		s.words(action.Text)
	}
	for _, call := range action.ToolCalls {
		if arguments := call.Function.Arguments; gjson.Valid(arguments) {
			s.json(gjson.Parse(arguments))
		} else {
			s.lines(arguments)
		}
	}
	all, hashes := slices.Clone(s.all), slices.Clone(s.hashes)
	for i, c := range all {
		all[i].hashes, hashes = hashes[:len(c.hashes)], hashes[len(c.hashes):]
	}
	return all
}

// add adds a candidate, and after it the pieces that split adds. Split may be nil.
func (s *splitter) add(text string, split func(string)) {
	start, at := len(s.hashes), len(s.all)
	s.hashes = appendHashes(s.hashes, text)
	if s.all = append(s.all, candidate{text: text, hashes: s.hashes[start:]}); split != nil {
		split(text)
		s.all[at].pieces = len(s.all) - at - 1
	}
}

var incidentalNames = strings.Fields("description explanation justification reason reasoning rationale thought activeform limit offset")

// incidental reports whether an argument only explains a call or sets a limit on it. Such an argument matches a tool
// result only by chance.
func incidental(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(incidentalNames, name) || strings.Contains(name, "timeout") || strings.HasPrefix(name, "max_") || strings.HasSuffix(name, "_ms")
}

func (s *splitter) json(v gjson.Result) {
	switch {
	case v.IsObject() || v.IsArray():
		v.ForEach(func(name, member gjson.Result) bool {
			if !incidental(name.Str) {
				s.json(member)
			}
			return true
		})
	case v.Type == gjson.Number && len(v.Raw) > 1:
		s.add(v.Raw, nil)
	case strings.Contains(v.Str, "\n"):
		s.lines(v.Str)
	case len(v.Str) > 1:
		s.add(v.Str, s.words)
	}
}

// lines adds each line separately, because tools show a file with a number before each line.
func (s *splitter) lines(text string) {
	for line := range strings.Lines(text) {
		_, rest, _ := nextWord(line)
		_, rest, _ = nextWord(rest)
		if _, _, long := nextWord(rest); long { // fewer than three words may stand together by chance
			s.add(line, s.words)
		} else {
			s.words(line)
		}
	}
}

// words adds the words that are not plain ones.
func (s *splitter) words(text string) {
	apart := func(r rune) bool {
		return r != '.' && r != '/' && r != '\\' && r != '-' && r != '@' && (r < utf8.RuneSelf && classes[r] != letter || r >= utf8.RuneSelf && !isLetter(r))
	}
	for word := range strings.FieldsFuncSeq(text, apart) {
		if len(word) >= 3 {
			s.path(strings.Trim(word, `./\-@`))
		}
	}
}

// path adds a word. If the word is a path, the longest end of it that the prompt has is what counts.
func (s *splitter) path(word string) {
	if isValue(word) {
		s.add(word, func(word string) {
			_, rest, _ := strings.Cut(strings.ReplaceAll(word, `\`, "/"), "/")
			s.path(rest)
		})
	}
}

// isValue reports whether a word is a number, a path or an identifier.
func isValue(word string) bool {
	var lower, upperAfterOther, other bool
	for _, r := range word {
		if '0' <= r && r <= '9' || r == '_' || r == '.' || r == '/' || r == '\\' || r == '@' {
			return len(word) >= 3
		}
		upper := unicode.IsUpper(r)
		lower, upperAfterOther, other = lower || unicode.IsLower(r), upperAfterOther || upper && other, other || !upper
	}
	return len(word) >= 3 && lower && upperAfterOther
}
