package page

import (
	"encoding/json"
	"unicode/utf16"

	"contextbench/internal/printable"
	"contextbench/report/internal/diff"
)

// contextOf returns the original and, for each system, the pieces of what it forwarded: a start and length in the
// original, in UTF-16 units, or added text. It is nil if there is none, or if it needs more than room bytes.
func contextOf(x example, systems []system, room int) json.RawMessage {
	if x.Gated || len(x.Forwarded) == 0 || len(x.Context) > room {
		return nil
	}
	text := printable.Lines(x.Context)
	original, units, n := diff.New(text), make([]int32, len(text)+1), 0
	for i, r := range text {
		units[i], n = int32(n), n+utf16.RuneLen(r)
	}
	units[len(text)] = int32(n)
	forwarded := make([][]any, len(systems))
	for i, s := range systems {
		seen, ok := x.Forwarded[s.Name]
		if !ok {
			continue
		}
		forwarded[i] = []any{}
		for _, piece := range original.Pieces(printable.Lines(seen)) {
			if piece.Text != "" {
				forwarded[i] = append(forwarded[i], piece.Text)
			} else {
				forwarded[i] = append(forwarded[i], [2]int32{units[piece.Start], units[piece.End] - units[piece.Start]})
			}
		}
	}
	encoded, _ := json.Marshal([]any{text, forwarded}) // strings and integers cannot fail
	if len(encoded) > room {
		return nil
	}
	return encoded
}
