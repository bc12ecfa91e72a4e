package meter

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"contextbench/core"
	"contextbench/internal/inflight"
	"contextbench/internal/relay"
	"contextbench/prompt"
)

// A call is one billed request on its way through the meter. Its prompt is read only after the system has answered, so
// that reading adds nothing to the system's latency.
type call struct {
	*relay.Exchange
	cancel context.CancelFunc
	group  *CallGroup      // nil unless it has a request key
	owners []*Route        // the systems that may have made it
	callID string          // set if it has no key of ours
	scope  *inflight.Scope // leads to the store
	stored *core.Call      // set if the store answered it

	stage      stage
	overlapped bool          // its system had another call under way at the same time
	done       chan struct{} // closed when it is finished
	outcome    relay.Outcome

	read  func() core.Call // [call.billed], once
	words func() words
}

type stage int

const (
	sent       stage = iota
	responding       // its system may have part of the response
	ended            // its system may have all of it
	finished         // its outcome has been read
)

// billed returns a finished call with its prompt and usage.
func (c *call) billed() core.Call {
	request, o := c.Request(), c.outcome
	if o.Fault != nil && o.Uncounted != "" { // it is likely to be repeated, and says nothing about compression
		request.Prompt = prompt.Prompt{}
	}
	seen := core.NewCall(request.Prompt)
	seen.Model, seen.Usage, seen.Receipt, seen.Embedding = request.Model, o.Usage, o.Receipt, c.Embeds()
	seen.Refused, seen.Uncounted = o.Fault != nil && o.Uncounted == "", o.Uncounted
	if o.Fault == nil && o.Usage == nil && (len(request.Messages) == 0 || request.Chained()) {
		seen.Uncounted = cmp.Or(o.Uncounted, "a call with no usage, whose prompt we cannot count")
	}
	c.forStore(&seen)
	return seen
}

// answers reports whether a reply may have come from a finished call.
func (c *call) answers() bool { return c.outcome.Fault == nil && !c.Embeds() }

// Kinds of evidence that a reply came from a call. Each one counts for more than all the earlier ones together.
const (
	sameTools = 1 << iota
	quoted
	sameWords
	sameID
)

// evidence compares the model's reply to a finished call with a system's reply, which has the given id.
func (c *call) evidence(id string, reply core.Reply) (evidence int) {
	if !c.answers() {
		return 0
	}
	own, text := strings.TrimSpace(c.outcome.Text), strings.TrimSpace(reply.Text)
	if id != "" && (id == c.outcome.ID || id == c.callID) {
		evidence |= sameID
	}
	if slices.EqualFunc(c.outcome.ToolCalls, reply.ToolCalls, func(a, b core.ToolCall) bool { return a.Function.Name == b.Function.Name }) {
		if evidence |= sameTools; own == text && (own != "" || len(reply.ToolCalls) > 0) {
			evidence |= sameWords
		}
	}
	if own != "" && strings.Contains(text, own) {
		evidence |= quoted
	}
	return evidence
}

// requestWords returns the words of a request. It is a function because they are seldom needed.
type requestWords func() words

// source returns the finished call that a reply to the request came from, or nil: the one with the strongest evidence,
// then the one whose prompt is most like the request, and then the last.
func (a requestWords) source(calls []*call, id string, reply core.Reply) (best *call) {
	for _, c := range calls {
		if !c.answers() {
			continue
		}
		order := 1
		if best != nil {
			order = cmp.Compare(c.evidence(id, reply), best.evidence(id, reply))
		}
		if order > 0 || order == 0 && a.similarity(c) >= a.similarity(best) {
			best = c
		}
	}
	return best
}

// similarity compares the prompt of a finished call with the request. The last message weighs as much as the whole,
// since the question tells an answer from a summary of the same material.
func (a requestWords) similarity(c *call) float64 {
	request, call := a(), c.words()
	return overlap(request.all, call.all) + overlap(request.last, call.last)
}

type words struct{ all, last map[string]bool }

func wordsOf(messages []core.Message) words {
	w := words{map[string]bool{}, map[string]bool{}}
	for i, part := range (prompt.Prompt{Messages: messages}).Parts() {
		for word := range strings.FieldsFuncSeq(part.Text(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if w.all[word] = true; i == len(messages)-1 {
				w.last[word] = true
			}
		}
	}
	return w
}

// overlap is the share of the words in either set that are in both.
func overlap(a, b map[string]bool) float64 {
	both := 0
	for word := range a {
		if b[word] {
			both++
		}
	}
	return float64(both) / float64(max(len(a)+len(b)-both, 1))
}
