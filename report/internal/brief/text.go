package brief

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	cb "contextbench"
)

// Plain is like [Lines] for one line: line breaks and tabs become spaces.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, Lines(text))
}

// Lines makes text valid UTF-8 with \n between its lines, and spells out control characters other than tabs.
func Lines(text string) string {
	if !strings.ContainsFunc(text, isControl) && utf8.ValidString(text) {
		return text
	}
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case !isControl(r):
			b.WriteRune(r)
		case r == '\r' || r == '\u2028' || r == '\u2029':
			b.WriteByte('\n')
		case r < utf8.RuneSelf:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

func isControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return r == '\u2028' || r == '\u2029' || unicode.Is(unicode.Bidi_Control, r)
}

// Clip keeps about limit bytes of text. It takes out the middle, since an answer often comes last.
func Clip(text string, limit int) string {
	const gap = " […] "
	if len(text) <= limit+len(gap) {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2], "") + gap + strings.ToValidUTF8(text[len(text)-limit/2:], "")
}

// Reply returns a row's response, followed by its tool calls.
func Reply(row *cb.Row) string {
	var lines []string
	if row.Response != "" {
		lines = append(lines, row.Response)
	}
	for _, call := range row.ToolCalls {
		lines = append(lines, call.Function.String())
	}
	return strings.Join(lines, "\n")
}

// A Key identifies an example.
type Key struct{ Dataset, ID string }

// KeyOf returns the key of a row's example.
func KeyOf(row *cb.Row) Key { return Key{row.Dataset, row.ExampleID} }

// Gated returns the examples whose text may not be published.
func Gated(r *cb.Result) map[Key]bool {
	gated := map[Key]bool{}
	for i := range r.Examples {
		if example := &r.Examples[i]; example.Gated {
			gated[Key{example.Dataset, example.ID}] = true
		}
	}
	return gated
}

// WithoutText returns row without anything that could quote its example. Even an error can echo the prompt.
func WithoutText(row cb.Row) cb.Row {
	row.Response, row.ToolCalls, row.Extracted = "", nil, nil
	for _, message := range []*string{&row.Error, &row.ScoreError, &row.Unscored} {
		if *message != "" {
			*message = "(withheld: the dataset is gated)"
		}
	}
	return row
}
