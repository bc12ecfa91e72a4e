package brief

import (
	"strings"

	"contextbench/core"
)

// Clip keeps about limit bytes of text. It takes out the middle, since an answer often comes last.
func Clip(text string, limit int) string {
	const gap = " […] "
	if len(text) <= limit+len(gap) {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2], "") + gap + strings.ToValidUTF8(text[len(text)-limit/2:], "")
}

// Reply returns a row's response, followed by its tool calls.
func Reply(row *core.Row) string {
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
func KeyOf(row *core.Row) Key { return Key{row.Dataset, row.ExampleID} }

// Gated returns the examples whose text may not be published.
func Gated(r *core.Result) map[Key]bool {
	gated := map[Key]bool{}
	for i := range r.Examples {
		if example := &r.Examples[i]; example.Gated {
			gated[Key{example.Dataset, example.ID}] = true
		}
	}
	return gated
}

// WithoutText returns row without anything that could quote its example. Even an error can echo the prompt.
func WithoutText(row core.Row) core.Row {
	row.Response, row.ToolCalls, row.Extracted = "", nil, nil
	for _, message := range []*string{&row.Error, &row.ScoreError, &row.Unscored} {
		if *message != "" {
			*message = "(withheld: the dataset is gated)"
		}
	}
	return row
}
