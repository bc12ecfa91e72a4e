package taken

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"contextbench/core"
)

// A tryFunc reports whether a text stands in the prompt. If it does not, its pieces are tried.
type tryFunc func(text string) (found bool)

// candidates tries the values of an action: those in its calls, or in its text if it makes none.
func candidates(action *core.Reply, try tryFunc) {
	if action == nil {
		return
	}
	if len(action.ToolCalls) == 0 {
		try.words(action.Text)
	}
	for _, call := range action.ToolCalls {
		if arguments := call.Function.Arguments; gjson.Valid(arguments) {
			try.json(gjson.Parse(arguments))
		} else {
			try.lines(arguments)
		}
	}
}

var incidentalNames = strings.Fields("description explanation justification reason reasoning rationale thought activeform limit offset")

// incidental reports whether an argument only explains a call or bounds it, and so matches a result only by chance.
func incidental(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(incidentalNames, name) || strings.Contains(name, "timeout") || strings.HasPrefix(name, "max_") || strings.HasSuffix(name, "_ms")
}

func (try tryFunc) json(v gjson.Result) {
	switch {
	case v.IsObject() || v.IsArray():
		v.ForEach(func(name, member gjson.Result) bool {
			if !incidental(name.Str) {
				try.json(member)
			}
			return true
		})
	case v.Type == gjson.Number && len(v.Raw) > 1:
		try(v.Raw)
	case strings.Contains(v.Str, "\n") || len(v.Str) > 1 && !try(v.Str):
		try.lines(v.Str)
	}
}

// lines tries a line at a time, since a file is shown with a number before each line.
func (try tryFunc) lines(text string) {
	for line := range strings.Lines(text) {
		_, rest, _ := nextWord(line)
		_, rest, _ = nextWord(rest)
		if _, _, long := nextWord(rest); !long || !try(line) { // fewer than three words may stand together by chance
			try.words(line)
		}
	}
}

// words tries the words that are not plain ones. A path counts for as much of its end as the prompt has.
func (try tryFunc) words(text string) {
	apart := func(r rune) bool { return !isLetter(r) && r != '.' && r != '/' && r != '\\' && r != '-' && r != '@' }
	for word := range strings.FieldsFuncSeq(text, apart) {
		for word = strings.Trim(word, `./\-@`); isValue(word) && !try(word); {
			_, word, _ = strings.Cut(strings.ReplaceAll(word, `\`, "/"), "/")
		}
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
