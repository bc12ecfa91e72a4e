package transcript

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"contextbench/core"
	"contextbench/prompt"
)

// A thread is a set of calls that belong to one conversation.
type thread struct {
	session, project string
	joined           *thread
	calls            []*claudeCall
	last             *claudeLine // that has been read
}

func (t *thread) whole() *thread {
	if t.joined == nil {
		return t
	}
	t.joined = t.joined.whole()
	return t.joined
}

func (t *thread) join(other *thread) {
	if t, other = t.whole(), other.whole(); t != other {
		t.joined = other
	}
}

// endClaude makes a step of each call, once: a resumed session repeats the calls of the one that it continues.
func (r *reader) endClaude() {
	best := map[string]*claudeCall{}
	for _, call := range r.claude.calls {
		other := best[call.id]
		if other != nil {
			call.thread.join(other.thread)
		}
		if other == nil || call.usage.Total() > other.usage.Total() {
			best[call.id] = call
		}
	}
	calls := slices.DeleteFunc(r.claude.calls, func(call *claudeCall) bool { return best[call.id] != call })
	for _, call := range calls {
		r.rebuild(call)
	}
	slices.SortStableFunc(calls, func(a, b *claudeCall) int { return cmp.Or(a.sent.Compare(b.sent), cmp.Compare(a.depth, b.depth)) })
	conversations, sessions := map[*thread]*Conversation{}, map[string]string{}
	for _, call := range calls {
		t := call.thread.whole()
		if t.calls = append(t.calls, call); conversations[t] == nil {
			conversations[t] = r.begin(call.id, true)
			conversations[t].Origin = core.Origin{Agent: claudeFormat, Project: call.thread.project}
			if call.side {
				conversations[t].Origin.Parent = sessions[call.thread.session]
			}
		}
		if !call.side {
			sessions[call.thread.session] = conversations[t].ID
		}
		c := conversations[t]
		envelope := core.Envelope{API: prompt.Messages, Model: call.model, Params: json.RawMessage(claudeParams)}
		c.steps = append(c.steps, step{history: call.history, envelope: r.keepJSON(envelope), reply: call.reply, time: call.sent})
		if made := call.compaction; made != nil && !made.billed {
			s := &c.steps[len(c.steps)-1]
			s.compaction = compactionOf(call.model, cmp.Or(made.reply.Usage, new(core.Usage)).PromptTokens, made.summary)
			s.compaction.IsStep, made.billed = made.logged(), true
		}
		c.Toolless = c.Toolless || len(call.results) > 0
	}
	for _, id := range slices.Sorted(maps.Keys(r.claude.compactions)) {
		if c := r.claude.compactions[id]; !c.billed && !c.logged() {
			r.skip(summarising, c.reply, c.time)
		}
	}
	r.claude = claudeLogs{}
}

// claudeParams are those that Messages cannot do without.
const claudeParams = `{"max_tokens":32000}`

// logged reports whether the summarising call is in the log, as a side chain that came just before.
func (c *compaction) logged() bool {
	calls := c.thread.whole().calls
	after, _ := slices.BinarySearchFunc(calls, c.time, func(call *claudeCall, t time.Time) int { return call.first.time.Compare(t) })
	return after > 1 && calls[after-1].side && !calls[0].side
}

// rebuild works out the request of a call: that of the call before it, that one's reply, and one turn of the user.
func (r *reader) rebuild(call *claudeCall) {
	if call.visited {
		return
	}
	call.visited = true
	before, lines := r.walk(call)
	var made []core.ToolCall
	if before != nil {
		r.rebuild(before)
		call.thread.join(before.thread)
		call.compaction = before.compaction
		call.history, call.sent, call.depth = before.history, latest(call.sent, before.sent), before.depth+1
		if before.turn != 0 {
			turn := r.message(before.turn)
			call.history, made = r.extend(call.history, turn), turn.ToolCalls()
		}
		for _, line := range before.results {
			if !slices.Contains(lines, line) {
				lines = append(lines, &claudeLine{said: line.said, call: before})
			}
		}
	}
	call.history = r.extend(call.history, r.userTurn(made, lines))
}

// walk returns the call before call, if any, and the user's lines since that began. It notes when call was sent.
func (r *reader) walk(call *claudeCall) (before *claudeCall, lines []*claudeLine) {
	sure := 0 // the lines that come after the start of before
	for line := r.parent(call.first); line != nil && line.visitor != call; line = r.parent(line) {
		if line.call != nil && line.call != call && line.call != before && (before != nil || !call.follows(line.call)) {
			break
		}
		if line.visitor = call; before == nil {
			call.sent, call.compaction = latest(call.sent, line.time), line.compaction
		}
		if line.said != 0 {
			lines = append(lines, line)
		} else if line.call != nil && line.call != call {
			before, sure = line.call, len(lines)
		}
	}
	if before != nil {
		lines = lines[:sure]
	}
	if call.sent.IsZero() || call.sent.After(call.first.time) {
		call.sent = call.first.time
	}
	slices.Reverse(lines)
	return before, lines
}

// parent looks in the line's own file, and then in all. Where it was never written, the line above stands in.
func (r *reader) parent(line *claudeLine) *claudeLine {
	if line.parentID == 0 {
		return line.parent
	}
	return cmp.Or(line.parent, r.claude.lines[line.parentID], line.above)
}

// follows reports whether c has the history of a call that it is linked to. A subagent starts afresh, but the side
// chain that summarises a session does not.
func (c *claudeCall) follows(other *claudeCall) bool {
	return c.side == other.side || c.side && c.file != other.file && c.usage.PromptTokens > other.usage.PromptTokens
}

// userTurn joins lines: first a result for each call that was made, then the rest. Of a line that is marked with a
// call, which is from another branch, only results are taken.
func (r *reader) userTurn(made []core.ToolCall, lines []*claudeLine) prompt.Message {
	results, found := make([]prompt.Part, len(made)), make([]bool, len(made))
	var rest []prompt.Part
	for _, line := range lines {
		for _, part := range r.message(line.said).Parts {
			i := slices.IndexFunc(made, func(call core.ToolCall) bool { return part.Kind() == prompt.Result && call.ID == part.ID() })
			if i < 0 && part.Kind() == prompt.Result { // a provider refuses a result without its call
				part = prompt.NewText(part.Text())
			}
			switch {
			case i >= 0 && !found[i]:
				results[i], found[i] = part, true
			case i < 0 && line.call == nil && (part.Kind() != prompt.Text || part.Text() != ""):
				rest = append(rest, part)
			}
		}
	}
	for i, call := range made {
		if !found[i] {
			lost, _ := prompt.Prompt{Messages: []prompt.Message{prompt.NewResult(call.ID, lostResult)}}.In(prompt.Messages)
			results[i] = lost.Messages[0].Parts[0]
		}
	}
	if len(results)+len(rest) == 0 {
		return prompt.NewMessage("user", lostTurn)
	}
	return prompt.Message{Role: "user", Parts: append(results, rest...)}
}
