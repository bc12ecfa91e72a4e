package transcript

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/prompt"
)

// A session makes steps of the calls of an agent that logs turns, and not requests.
type session struct {
	*reader
	identity string
	origin   core.Origin
	// compaction is for the next step to carry.
	compaction *core.Compaction
	// size is the tokens of the latest prompt, or 0 if they are unknown.
	size int
}

// An agentCall is a call to a model, as such a log tells of it.
type agentCall struct {
	last   *turn // of its prompt
	system string
	tools  string // as a list in the form of chat completions, or "" if they are not logged
	// responses is set if the agent spoke the protocol Responses.
	responses bool

	model   string
	time    time.Time // when it was sent
	answer  turn
	usage   *core.Usage
	receipt core.Receipt
	// estimate is the cost that the agent worked out. It is used only for a model that has no list price.
	estimate float64
}

// A session that changes its protocol starts afresh in another provider's cache, and so is another conversation.
type sessionKey struct {
	identity string
	api      prompt.API
}

// conversationOf returns a session's conversation, which several files may add to.
func (r *reader) conversationOf(identity string, api prompt.API, origin core.Origin) *Conversation {
	key := sessionKey{strings.Clone(identity), api}
	if r.conversations[key] == nil {
		origin.Parent = strings.Clone(origin.Parent)
		r.conversations[key] = r.begin(key.identity, true)
		r.conversations[key].Origin = origin
	}
	return r.conversations[key]
}

// started notes that a log mentions a subagent, whose calls are in a log of its own.
func (r *reader) started(identity string, at time.Time) {
	if _, known := r.subagents[identity]; !known && identity != "" {
		r.subagents[strings.Clone(identity)] = at
	}
}

type loggedSession string

// hasLog notes that the log of a session, which is known by some ids, has been found.
func (r *reader) hasLog(ids ...string) {
	for _, id := range ids {
		r.seen[loggedSession(strings.Clone(id))] = true
	}
}

const missingSubagents = "subagents whose own logs are missing"

// endSessions puts the steps that several files gave in order, and counts the subagents whose logs were not found.
func (r *reader) endSessions() {
	r.joinForks()
	for _, c := range r.conversations {
		if !slices.ContainsFunc(c.steps, func(s step) bool { return s.time.IsZero() }) {
			slices.SortStableFunc(c.steps, func(a, b step) int { return a.time.Compare(b.time) })
		}
	}
	for _, identity := range slices.Sorted(maps.Keys(r.subagents)) {
		if !r.seen[loggedSession(identity)] {
			r.skip(missingSubagents, core.Reply{}, r.subagents[identity])
		}
	}
}

// joinForks adds each session that goes on from a call of another to that one's conversation. What a system did to the
// shared history, such as a summary or what it cached, then holds for both. A subagent stays apart.
func (r *reader) joinForks() {
	type sent struct {
		history
		api prompt.API
	}
	keys := slices.SortedFunc(maps.Keys(r.conversations), func(a, b sessionKey) int {
		return cmp.Or(r.conversations[a].start().Compare(r.conversations[b].start()), cmp.Compare(a.identity, b.identity))
	})
	senders := map[sent]*Conversation{}
	for _, key := range keys {
		c := r.conversations[key]
		if c.Origin.Parent != "" {
			continue
		}
		whole := c
		for h := c.steps[0].history; h != 0 && whole == c; h = r.nodes[h].before {
			if parent := senders[sent{r.nodes[h].before, key.api}]; parent != nil && r.message(r.nodes[h].message).Role == "assistant" {
				whole = parent
			}
		}
		for _, s := range c.steps {
			senders[sent{s.history, key.api}] = whole
		}
		if whole != c {
			whole.steps, whole.Toolless = append(whole.steps, c.steps...), whole.Toolless || c.Toolless
			c.steps, c.joined = nil, whole
		}
	}
}

// reply returns what came back. It shares no memory with the log's text, but for its words and calls.
func (c agentCall) reply() core.Reply {
	reply := core.Reply{Text: c.answer.text, ToolCalls: c.answer.calls, Receipt: c.receipt}
	if reply.Receipt.Model = strings.Clone(withoutProvider(c.model)); !c.usage.Known() {
		return reply
	}
	reply.Usage = c.usage
	if c.estimate > 0 && c.receipt.USD == nil && (core.Charge{Model: reply.Receipt.Model, Usage: *c.usage}).Billed(core.ListPrices()) == nil {
		reply.Receipt.USD = &c.estimate
	}
	return reply
}

// add makes a step of a call, unless another log has had it, as the parent of a fork does. A Claude is asked on Messages,
// where it has a cache.
func (s *session) add(call agentCall) {
	reply := call.reply()
	envelope := core.Envelope{API: prompt.Chat, Model: reply.Receipt.Model}
	if strings.Contains(call.model, "claude") {
		envelope.API, envelope.Params = prompt.Messages, json.RawMessage(claudeParams)
	} else if call.responses {
		envelope.API, envelope.Params = prompt.Responses, json.RawMessage(`{"store":false}`)
	}
	h, historyErr := s.build(call.last, frame{envelope.API, call.system})
	tools, toolsErr := prompt.Prompt{Tools: json.RawMessage(call.tools)}.In(envelope.API)
	if historyErr != nil || toolsErr != nil {
		s.leaveOut(inexpressible, call)
		return
	}
	made := step{
		history: h, tools: s.keep(string(tools.Tools)), described: call.tools != "",
		envelope: s.keepJSON(envelope), reply: s.keepJSON(reply), time: call.time, format: s.format,
	}
	s.size = cmp.Or(reply.Usage, new(core.Usage)).PromptTokens
	made.compaction, s.compaction = s.compaction, nil
	if s.isNew(made.history, made.reply, call.time) {
		c := s.conversationOf(s.identity, envelope.API, s.origin)
		c.steps, c.Toolless = append(c.steps, made), c.Toolless || !made.described && len(reply.ToolCalls) > 0
	}
}

const inexpressible = "calls with a tool or message that their model's protocol has no place for"

// leaveOut counts a call that cannot be replayed, unless another log has had it.
func (s *session) leaveOut(why string, call agentCall) {
	if reply := call.reply(); s.isNew(0, s.keepJSON(reply), call.time) {
		s.skip(why, reply, call.time)
	}
}

// isNew reports whether a call is seen for the first time. Calls with no time can be alike by chance, in two sessions.
func (s *session) isNew(h history, reply piece, at time.Time) bool {
	type key struct {
		history
		reply       piece
		nanoseconds int64
		identity    string
	}
	k := key{h, reply, at.UnixNano(), ""}
	if at.IsZero() {
		k.identity = strings.Clone(s.identity)
	}
	seen := s.seen[k]
	s.seen[k] = true
	return !seen
}

// compacted notes that the agent replaced its history with call's answer. If the log has the call's usage, it is a step.
func (s *session) compacted(call agentCall) {
	made := compactionOf(call.model, s.size, call.answer.text)
	if made.IsStep = call.usage.Known(); made.IsStep {
		call.last = call.last.add(userSays(askForSummary))
		s.add(call)
	}
	s.compaction = made
}

// askForSummary stands for the agent's own words, which no log has.
const askForSummary = "Summarise this conversation, so that the work can go on from the summary alone."

// newCall returns a call to a tool. Its arguments are an object, or the text of one. Without an id it gets the fallback.
func newCall(id, fallback, name string, arguments gjson.Result) core.ToolCall {
	text := "{}"
	if arguments = unwrap(arguments); arguments.IsObject() {
		text = arguments.Get("@ugly").Raw
	} else if arguments.Type != gjson.Null { // the protocols take only objects
		text = `{"input":` + arguments.Get("@ugly").Raw + `}`
	}
	return core.ToolCall{ID: cmp.Or(id, "call_"+fallback), Type: "function", Function: core.FunctionCall{Name: name, Arguments: text}}
}

// count returns a number of tokens. What no real call can have counts as 0, so that sums cannot overflow.
func count(o gjson.Result, path string) int {
	if n := o.Get(path).Float(); n > 0 && n < 1<<28 {
		return int(n)
	}
	return 0
}

// withoutProvider returns the name that a model's own provider knows it by.
func withoutProvider(model string) string {
	return strings.TrimPrefix(strings.TrimPrefix(model, "anthropic/"), "openai/")
}
