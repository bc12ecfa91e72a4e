package runner

import (
	"slices"
	"strings"

	"contextbench/core"

	"contextbench/internal/taken"
	"contextbench/internal/text"
	"contextbench/prompt"
)

// retained says whether a reference in the request's context is still in the prompt that was answered. It is nil if
// none was there. The question does not count, since it often names the answer among others. For a logged
// request with no reference, the references are the values that the logged reply took from tool results.
func (t *trial) retained(x *exchange, forwarded prompt.Prompt) (kept *bool) {
	if action := t.action(); action != nil {
		return taken.Kept(action.Text, action.ToolCalls, x.sent, forwarded)
	}
	request, own := x.request, map[uint64]bool{}
	material := request.History
	for _, m := range request.FollowUps {
		if m.Has(prompt.Result) {
			material = append(slices.Clip(material), m)
		}
		for _, part := range m.Parts {
			own[part.Sum()] = part.Kind() != prompt.Result
		}
	}
	for _, reference := range t.example.Answers {
		in := func(m core.Message) bool { return text.Occurs(m.Text(), reference) }
		if !text.Occurs(request.Context, reference) && !slices.ContainsFunc(material, in) {
			continue
		}
		question := request.Question
		for _, m := range slices.Backward(forwarded.Messages) {
			if len(m.Parts) > 0 && own[m.Parts[0].Sum()] {
				continue
			}
			words := m.Text()
			if i := strings.LastIndex(words, question); question != "" && m.Role == "user" && i >= 0 {
				words, question = words[:i]+"\n"+words[i+len(question):], ""
			}
			if text.Occurs(words, reference) {
				return new(true)
			}
		}
		kept = new(false)
	}
	return kept
}

// action is the logged reply of an example that has no other reference, or else nil.
func (t *trial) action() *core.Reply {
	if t.example.Logged == nil || len(t.example.Answers) > 0 {
		return nil
	}
	return t.example.Logged.Reply
}
