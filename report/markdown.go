package report

import (
	"regexp"
	"strings"
	"unicode"

	"contextbench/internal/printable"
)

// markdown makes text stand for itself in a table cell. People also read the Markdown as it is, so a character is
// escaped only where it could be markup: my_proxy, bm25:0.25 and <0.001 stay as they are.
func markdown(text string) string {
	runes := []rune(" " + printable.Line(text) + " ")
	var b strings.Builder
	for i := 1; i < len(runes)-1; i++ {
		before, r, after := runes[i-1], runes[i], runes[i+1]
		switch {
		case r == '<' && after != ' ' && !unicode.IsDigit(after):
			b.WriteString("&lt;") // not every renderer takes \<
			continue
		case r == '&' && startsEntity(runes[i+1:]):
			b.WriteString("&amp;")
			continue
		case r == '|', r == '*', r == '`', r == '[',
			r == '_' && (!inWord(before) || !inWord(after)),
			r == '~' && before != ' ', // one that follows a space cannot close a strike-through
			r == '\\' && !inWord(after):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// markdownLine is like markdown for text that starts a line, where it could also open a heading, quotation or list.
func markdownLine(text string) string {
	text = markdown(strings.TrimSpace(text))
	if strings.IndexAny(text, "#>+-=") == 0 {
		return `\` + text
	}
	rest := strings.TrimLeft(text, "0123456789")
	if rest != text && (strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") ")) {
		return strings.TrimSuffix(text, rest) + `\` + rest
	}
	return text
}

var opensBlock = regexp.MustCompile(`^(>|[-+=#]+ |\d+[.)] )`).MatchString

func startsEntity(runes []rune) bool {
	for i, r := range runes {
		if !inWord(r) && r != '#' {
			return r == ';' && i > 0
		}
	}
	return false
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
