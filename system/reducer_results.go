package system

import (
	"slices"

	"contextbench/core"
	"contextbench/internal/memo"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// resultMethods change tool results alone, and take a whole number. Each returns what to make of the i-th of n results.
var resultMethods = map[string]func(number int, encoding *tokens.Encoding) func(text string, i, n int) string{
	"mask": mask, "cap": capEach,
}

const (
	masked = "[This old result was removed. Call the tool again if you need it.]"
	cut    = "\n[...]\n"
)

// mask keeps at least the last k results. It masks k more only once 2k are whole, since each batch breaks the cache.
func mask(k int, _ *tokens.Encoding) func(string, int, int) string {
	return func(text string, i, n int) string {
		if i < (n-k)/k*k && text != "" {
			return masked
		}
		return text
	}
}

// capEach keeps limit tokens of each result, half from each end.
func capEach(limit int, encoding *tokens.Encoding) func(string, int, int) string {
	capped := &memo.Cache[string]{Limit: 8 << 20}
	return func(text string, _, _ int) string {
		if encoding.CountOnce(text) <= limit {
			return text
		}
		return capped.Get(text, min(len(text), 8*limit), func(text string) string {
			room := max(limit-encoding.Count(cut), 0)
			head := encoding.Head(text, room-room/2)
			return head + cut + encoding.Tail(text[len(head):], room/2)
		})
	}
}

// withResults applies change to each tool result of request, the context included if it is sent as one.
func withResults(request core.Request, change func(text string, i, n int) string) core.Request {
	results := func(messages []core.Message) (n int) {
		for _, p := range (prompt.Prompt{Messages: messages}).Parts() {
			if p.Kind() == prompt.Result {
				n++
			}
		}
		return n
	}
	i, n, before := 0, results(request.Messages()), results(request.History)
	asResult := n > results(slices.Concat(request.History, request.FollowUps))
	if asResult {
		request.Context = change(request.Context, before, n)
	}
	return edit(request, func(_ int, _ core.Message, p prompt.Part) (prompt.Part, bool) {
		if p.Kind() != prompt.Result {
			return p, true
		}
		if asResult && i == before {
			i++
		}
		i++
		return p.WithText(change(p.Text(), i-1, n)), true
	})
}
