package system

import (
	"encoding/json"
	"slices"
	"strings"

	cb "contextbench"
)

// elided stands for the text of a message that has to stay: providers refuse an empty one.
const elided = "..."

// reducible returns the texts that a reducer may cut, and the user's words that say what to keep. The first text is the
// context. Each message of the history has one after that, which is empty if the message must stay whole.
func reducible(request cb.Request) (texts []string, query string) {
	texts, query = []string{request.Context}, request.Question
	current := currentTurn(request)
	for i, m := range request.History {
		if i == current {
			query = m.Content
		}
		if i == current || instructs(m) {
			m.Content = ""
		}
		texts = append(texts, m.Content)
	}
	for _, m := range request.FollowUps {
		if m.Role == "user" {
			query += "\n" + m.Content
		}
	}
	return texts, query
}

// currentTurn returns the place in the history of the user turn that is to be answered. Where that is the question,
// it is the history's length.
func currentTurn(request cb.Request) int {
	if request.Question != "" {
		return len(request.History)
	}
	for i, m := range slices.Backward(request.History) {
		if m.Role == "user" {
			return i
		}
	}
	return -1
}

func instructs(m cb.Message) bool { return m.Role == "system" || m.Role == "developer" }

// withTexts puts what is left of the reducible texts back. An old exchange, from one user turn to the next, goes
// altogether if none of its text is left. Any other message stays, so roles still alternate and calls have results.
func withTexts(request cb.Request, kept []string) cb.Request {
	history, current := request.History, currentTurn(request)
	request.Context, request.History, kept = kept[0], nil, kept[1:]
	for start, end := 0, 0; start < len(history); start = end {
		for end++; end < len(history) && history[end].Role != "user"; {
			end++
		}
		gone := start < current && !slices.ContainsFunc(kept[start:end], hasText)
		for i := start; i < end; i++ {
			switch m := history[i]; {
			case i == current || instructs(m):
				request.History = append(request.History, m)
			case !gone:
				request.History = append(request.History, withText(m, kept[i]))
			}
		}
	}
	if request.Question == "" && len(request.History) == 0 && !hasText(request.Context) {
		request.Context = elided // it is the only user turn
	}
	return request
}

func hasText(text string) bool { return strings.TrimSpace(text) != "" }

// withText changes the text of m and nothing else: its images stay, and so does the cache mark on its last text part.
func withText(m cb.Message, text string) cb.Message {
	if text == m.Content {
		return m
	}
	if !hasText(text) {
		if len(m.ToolCalls) > 0 {
			return m.WithContent("")
		}
		text = elided
	}
	var parts, left []map[string]any
	if json.Unmarshal(m.Parts, &parts) != nil {
		return m.WithContent(text)
	}
	placed := false
	for _, part := range slices.Backward(parts) {
		if part["type"] == "text" {
			if placed {
				continue
			}
			part["text"], placed = text, true
		}
		left = append(left, part)
	}
	slices.Reverse(left)
	m.Content = text
	m.Parts, _ = json.Marshal(left) // what was decoded can be encoded
	return m
}
