package system

import (
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/prompt"
)

// elided stands for the text of a part that has to stay: providers refuse an empty one.
const elided = "..."

// edit returns request with each part of its history and follow-ups replaced by what change makes of it. Change is given
// the parts in order, with the place of their message in the two lists together. It drops a part by returning false.
func edit(request core.Request, change func(at int, m core.Message, p prompt.Part) (prompt.Part, bool)) core.Request {
	messages := slices.Clone(turnsOf(request))
	for at, m := range messages {
		parts := make([]prompt.Part, 0, len(m.Parts))
		for _, p := range m.Parts {
			if p, keep := change(at, m, p); keep {
				parts = append(parts, p)
			}
		}
		messages[at].Parts = parts
	}
	return withTurns(request, messages)
}

// A cuttable says which parts of a request a reducer may cut.
type cuttable struct {
	current, length int // the place of the user turn that is to be answered, and the length of the request's History
}

func cuttableOf(request core.Request) cuttable {
	h := cuttable{len(request.History), len(request.History)}
	if request.Question == "" {
		for h.current--; h.current >= 0 && !opensExchange(request.History[h.current]); h.current-- {
		}
	}
	return h
}

// opensExchange reports whether m is the user's own turn, and not the tool results that Messages sends in that role.
func opensExchange(m core.Message) bool {
	return m.Role == "user" && m.Has(prompt.Text) && !m.Has(prompt.Result)
}

func (h cuttable) reducible(at int, m core.Message, p prompt.Part) bool {
	return p.Kind() == prompt.Result || p.Kind() == prompt.Text && at < h.length && at != h.current && !m.Instructs()
}

// reducible returns the texts that a reducer may cut, the context first, and the user's words that say what to keep.
func reducible(request core.Request) (texts []string, query string) {
	texts, query = []string{request.Context}, request.Question
	h := cuttableOf(request)
	for at, m := range turnsOf(request) {
		if at >= h.current && opensExchange(m) {
			query = strings.TrimPrefix(query+"\n"+m.Text(), "\n")
		}
		for _, p := range m.Parts {
			if h.reducible(at, m, p) {
				texts = append(texts, p.Text())
			}
		}
	}
	return texts, query
}

// withTexts puts what is left of the reducible texts back. An old exchange, from one user turn to the next, goes
// altogether if none of its text is left. Any other message stays, so roles still alternate and calls have results.
func withTexts(request core.Request, kept []string) core.Request {
	h, old := cuttableOf(request), request.History
	request.Context, kept = kept[0], kept[1:]
	spoken := map[int]bool{} // the messages that have text left
	request = edit(request, func(at int, m core.Message, p prompt.Part) (prompt.Part, bool) {
		if !h.reducible(at, m, p) {
			return p, true
		}
		text := kept[0]
		if kept = kept[1:]; hasText(text) || text == p.Text() {
			spoken[at] = spoken[at] || hasText(text)
			return p.WithText(text), true
		}
		spare := p.Kind() == prompt.Text && p.Mark() == prompt.Unmarked && m.Has(prompt.Call)
		return p.WithText(elided), !spare
	})
	var left []core.Message
	for start, end := 0, 0; start < len(old); start = end {
		gone := start < h.current && !spoken[start]
		for end++; end < len(old) && !opensExchange(old[end]); end++ {
			gone = gone && !spoken[end]
		}
		for _, m := range request.History[start:end] {
			if !gone || m.Instructs() {
				left = append(left, m)
			}
		}
	}
	if request.History = left; request.Question == "" && len(left) == 0 && !hasText(request.Context) {
		request.Context = elided // it is the only user turn
	}
	return request
}

func hasText(text string) bool { return strings.TrimSpace(text) != "" }
