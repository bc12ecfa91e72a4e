package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"contextbench/core"
	"contextbench/prompt"
)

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

// claudeParams are those that Messages cannot do without.
const claudeParams = `{"max_tokens":32000}`

// endClaude makes a step of each call in the files that were read.
func (r *reader) endClaude() {
	r.linkFiles()
	var compactions []*compaction
	r.boundaries = map[uint64]*compaction{}
	for _, file := range r.claude {
		for _, c := range file.compactions {
			if known := r.boundaries[c.line.id]; known != nil {
				known.model, known.summary = cmp.Or(known.model, c.model), cmp.Or(known.summary, c.summary)
				c.thread.join(known.thread)
			} else {
				r.boundaries[c.line.id], compactions = c, append(compactions, c)
			}
		}
	}
	calls := r.distinctCalls()
	for _, call := range calls {
		r.rebuild(call)
	}
	slices.SortStableFunc(calls, func(a, b *claudeCall) int { return cmp.Or(cmp.Compare(a.sent, b.sent), cmp.Compare(a.depth, b.depth)) })
	for _, call := range calls {
		call.thread.whole().calls = append(call.thread.whole().calls, call)
	}
	r.countSubagents(calls)
	r.countHelpers()
	r.countCosts(calls)
	r.addConversations(calls)
	for _, c := range compactions {
		if !c.billed && !c.isStep() {
			reply := core.Reply{Usage: c.usage, Receipt: core.Receipt{Model: c.model}}
			if c.usage == nil && c.promptTokens > 0 {
				reply.Usage = &core.Usage{PromptTokens: c.promptTokens, CacheReadTokens: c.promptTokens}
			}
			r.skip(summarising, reply, fromNanoseconds(c.line.time))
		}
	}
	r.claude, r.boundaries = nil, nil
}

// addConversations makes a conversation of each thread, in the order of their first calls.
func (r *reader) addConversations(calls []*claudeCall) {
	conversations, taken := map[*thread]*Conversation{}, map[string]bool{}
	for _, first := range calls {
		t, identity := first.thread.whole(), first.id
		if conversations[t] != nil {
			continue
		}
		if taken[identity] {
			identity = fmt.Sprint(identity, " ", first.first.id)
		}
		c := r.begin(identity, false)
		c.Origin = core.Origin{Agent: claudeFormat, Project: first.thread.project}
		conversations[t], taken[identity] = c, true
		r.addSteps(c, t.calls)
	}
	sessions := map[string]*Conversation{}
	for _, file := range r.claude {
		for _, call := range file.calls {
			if !call.thread.side {
				sessions[call.thread.session] = conversations[call.thread.whole()]
			}
		}
	}
	for t, c := range conversations {
		if first := t.calls[0].thread; first.side && sessions[first.session] != nil && sessions[first.session] != c {
			c.Origin.Parent = sessions[first.session].ID
		}
	}
}

func (r *reader) addSteps(c *Conversation, calls []*claudeCall) {
	envelopes := map[string]piece{} // by model
	c.steps = make([]step, len(calls))
	for i, call := range calls {
		s := &c.steps[i]
		if call.isExact() {
			*s = r.exactStep(call.exact)
		} else {
			if envelopes[call.model] == 0 {
				envelopes[call.model] = r.keepJSON(core.Envelope{API: prompt.Messages, Model: call.model, Params: json.RawMessage(claudeParams)})
			}
			s.history, s.envelope, s.partial = call.history, envelopes[call.model], call.partial
			c.Rebuilt, c.Toolless = true, c.Toolless || len(call.results) > 0
		}
		s.time, s.compaction, s.format = fromNanoseconds(call.sent), r.billCompaction(call), claudeFormat
		s.reply, s.turn, s.isResponse = call.response, r.keepTurn(call.blocks), true
		c.Streamed = c.Streamed || call.thread.streamed
	}
}

func (c *claudeCall) isExact() bool { return c.exact != nil && c.exact.whole }

// billCompaction returns the compaction that came just before a call, unless another call has had it.
func (r *reader) billCompaction(call *claudeCall) *core.Compaction {
	c := call.compaction
	if c == nil || c.billed {
		return nil
	}
	c.billed = true
	made := &core.Compaction{PromptTokens: c.promptTokens}
	if c.usage != nil {
		made.PromptTokens, made.SummaryTokens = c.usage.PromptTokens, c.usage.CompletionTokens
	} else if c.summary != 0 {
		made = compactionOf(call.model, c.promptTokens, prompt.Message{Parts: r.parts(c.summary)}.Text())
	}
	made.IsStep, made.Manual = c.isStep(), c.manual
	return made
}

// isStep reports whether the summarising call is in the log, as a side chain that came just before.
func (c *compaction) isStep() bool {
	calls := c.thread.whole().calls
	after, _ := slices.BinarySearchFunc(calls, c.line.time, func(call *claudeCall, t int64) int { return cmp.Compare(call.first.time, t) })
	return after > 1 && calls[after-1].thread.side && !calls[0].thread.side
}

// linkFiles finds the parents that are in other files. Where one was never written, the line above stands in.
func (r *reader) linkFiles() {
	parents := map[uint64]*claudeLine{}
	for _, file := range r.claude {
		for _, line := range file.loose {
			parents[line.parentID] = nil
		}
	}
	for _, file := range r.claude {
		for _, line := range file.lines {
			if found, wanted := parents[line.id]; wanted && (found == nil || line.parent != nil) {
				parents[line.id] = line
			}
		}
	}
	for _, file := range r.claude {
		for _, line := range file.loose {
			line.parent = cmp.Or(parents[line.parentID], line.above)
			line.orphan = line.parent == nil
		}
	}
}

// distinctCalls returns the best copy of each call: a resumed session repeats the calls of the one that it continues.
// Since a gateway may give many replies one id, copies must also share a line, a request, or a time and a reply.
func (r *reader) distinctCalls() (calls []*claudeCall) {
	type evidence struct {
		id   string
		a, b uint64
	}
	alike := map[string]int{}
	for _, file := range r.claude {
		for _, call := range file.calls {
			alike[call.id]++
		}
	}
	places := map[evidence]int{} // in calls, from 1
	for _, file := range r.claude {
		shown := map[*claudeCall][]evidence{}
		for _, line := range file.lines {
			if line.call != nil && alike[line.call.id] > 1 {
				shown[line.call] = append(shown[line.call], evidence{line.call.id, line.id, 0})
			}
		}
		for _, call := range file.calls {
			if call.exact != nil {
				r.buildRequest(call.exact)
			}
			keys, place := shown[call], 0
			if keys != nil && call.request != 0 {
				keys = append(keys, evidence{call.id, call.request, uint64(r.usage(call).PromptTokens)})
			}
			if keys != nil && call.first.time != 0 {
				keys = append(keys, evidence{call.id, uint64(call.first.time), uint64(r.keepTurn(call.blocks))})
			}
			for _, key := range keys {
				place = cmp.Or(place, places[key])
			}
			if place == 0 {
				calls = append(calls, call)
				place = len(calls)
			} else if call.thread.join(calls[place-1].thread); r.isBetter(call, calls[place-1]) {
				calls[place-1] = call
			}
			for _, key := range keys {
				places[key] = place
			}
		}
	}
	return calls
}

func (r *reader) usage(call *claudeCall) core.Usage { return usageOf(r.text(call.response)) }

// isBetter reports whether a copy of a call tells more than another.
func (r *reader) isBetter(call, other *claudeCall) bool {
	if call.thread.streamed != other.thread.streamed {
		return other.thread.streamed
	}
	if call.response != other.response {
		if a, b := r.usage(call).Total(), r.usage(other).Total(); a != b {
			return a > b
		}
	}
	return call.isExact() && !other.isExact()
}

// rebuild works out the request of a call: that of the call before it, that one's reply, and one turn of the user.
func (r *reader) rebuild(call *claudeCall) {
	if call.visited {
		return
	}
	call.visited = true
	before, lines := r.walk(call)
	var turn joinedTurn
	for _, line := range lines {
		turn.pieces = append(turn.pieces, line.said)
	}
	turn.inChain = int32(len(lines))
	if before != nil {
		r.rebuild(before)
		call.thread.join(before.thread)
		call.partial = before.partial
		call.history, call.sent, call.depth, call.compaction = before.history, max(call.sent, before.sent), before.depth+1, before.compaction
		if turn.answers = r.keepTurn(before.blocks); turn.answers != 0 {
			call.history = r.extendWith(call.history, turn.answers)
		}
		for _, line := range before.results {
			if !slices.Contains(lines, line) {
				turn.pieces = append(turn.pieces, line.said)
			}
		}
	}
	if call.history = r.extendWith(call.history, r.keepJoined(turn)); call.exact != nil {
		call.sent = max(call.sent, call.exact.time)
	}
}

// walk returns the call before call, if any, and the user's lines since that began. It notes when call was sent.
func (r *reader) walk(call *claudeCall) (before *claudeCall, lines []*claudeLine) {
	sure := 0 // the lines that come after the start of before
	for line := call.first.parent; line != nil && line.visitor != call; line = line.parent {
		if line.call != nil && line.call != call && line.call != before && (before != nil || !r.follows(call, line.call)) {
			break
		}
		if line.visitor = call; before == nil {
			call.sent, call.compaction, call.partial = max(call.sent, line.time), r.boundaries[line.id], line.orphan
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
	if call.sent == 0 || call.sent > call.first.time {
		call.sent = call.first.time
	}
	slices.Reverse(lines)
	return before, lines
}

// follows reports whether a call has the history of another that it is linked to. A subagent starts afresh, but the
// side chain that summarises a session does not.
func (r *reader) follows(call, other *claudeCall) bool {
	a, b := call.thread, other.thread
	return a.side == b.side || a.side && a.file != b.file && r.usage(call).PromptTokens > r.usage(other).PromptTokens
}
