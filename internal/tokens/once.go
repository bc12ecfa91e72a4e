package tokens

import "contextbench/internal/memo"

var counted = map[*Encoding]*memo.Cache[int]{cl100k: {Limit: 1 << 16}, o200k: {Limit: 1 << 16}}

// CountOnce is Count for a text that is likely to come again, as the parts of a prompt do for each system and step.
func (e *Encoding) CountOnce(text string) int {
	if len(text) < 32 {
		return e.Count(text)
	}
	return counted[e].Get(text, 1, e.Count)
}
