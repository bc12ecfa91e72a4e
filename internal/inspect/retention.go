package inspect

import (
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/ledger"
	"contextbench/internal/taken"
	"contextbench/internal/text"
	"contextbench/prompt"
)

// A row keeps so many of its lost values, and so many bytes of each.
const maxLost, maxLostBytes = 10, 200

// actionOf is the logged reply of an example that has no other reference, or else nil.
func actionOf(e *core.Example) *core.Reply {
	if e.Logged == nil || len(e.Answers) > 0 {
		return nil
	}
	return e.Logged.Reply
}

// findRetention says whether what the example needs is still in the prompt that was answered. For a logged request with
// no reference, that is the values that the logged reply took from tool results.
func (c *Conversation) findRetention(row *core.Row, e *core.Example, x *ledger.Exchange, f *follower) {
	action := actionOf(e)
	if action == nil {
		row.Retained = referenceRetained(e.Answers, x.Request, x.Main.Messages)
		return
	}
	if c.index == nil {
		c.index = taken.NewIndex(c.actions)
		c.logged = c.index.NewView()
	}
	if c.valuesOf != e {
		c.logged.Move(x.Sent)
		c.values, c.valuesOf = c.logged.Taken(action), e
	}
	var lost []taken.Value
	if len(c.values) > 0 && !x.Main.Prompt.SaysTheSame(x.Sent) {
		if f.view == nil {
			f.view = c.index.NewView()
		}
		f.view.Move(x.Main.Prompt)
		lost = f.view.Lost(c.values)
	}
	if len(c.values) > 0 {
		row.Retained, row.LostCount = new(len(lost) == 0), len(lost)
	}
	for _, value := range lost[:min(len(lost), maxLost)] {
		if !e.Gated {
			row.Lost = append(row.Lost, core.Abridge(strings.TrimSpace(value.Text), maxLostBytes))
		}
	}
	if x.Replayed && x.Main.Entry != nil {
		row.Metadata.Refetch = f.threads[0].refetch.step(x, lost)
	}
}

// referenceRetained says whether a reference in the request's context is still in the forwarded messages. It is nil if none
// was there. The question does not count, since it often names the answer among others, and nor do the model's own turns.
func referenceRetained(references []string, request core.Request, forwarded []core.Message) (kept *bool) {
	if len(references) == 0 {
		return nil
	}
	material, own := request.History, map[uint64]bool{}
	for _, m := range request.FollowUps {
		if m.Has(prompt.Result) {
			material = append(slices.Clip(material), m)
		}
		for _, part := range m.Parts {
			own[part.Sum()] = part.Kind() != prompt.Result
		}
	}
	for _, reference := range references {
		in := func(m core.Message) bool { return text.Occurs(m.Text(), reference) }
		if !text.Occurs(request.Context, reference) && !slices.ContainsFunc(material, in) {
			continue
		}
		question := request.Question
		for _, m := range slices.Backward(forwarded) {
			if len(own) > 0 && len(m.Parts) > 0 && own[m.Parts[0].Sum()] {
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
