package transcript

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"contextbench/core"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// codexParams keep a replay from being stored, as Codex does.
const codexParams = `{"include":["reasoning.encrypted_content"],"store":false}`

const replyless = "calls whose reply the log lacks"

// A rollout is the state of a Codex session, at some line of its log.
type rollout struct {
	*reader
	heritage
	conversation                    *Conversation
	session, provider, instructions string
	forked                          bool

	ready   time.Time           // when the latest input came
	fronted map[history]history // see instructed

	call    *codexCall  // the latest, until it is added
	usage   *core.Usage // that came with no call to take it
	records bool        // each call is followed by a token_usage_record
}

type codexCall struct {
	step
	model             string
	items             []prompt.Message
	usage             *core.Usage
	ended             bool
	partial, switched bool    // as the session was when it began
	after             history // with its items
}

// The oldest logs have a bare header, and bare items.
func isCodex(o object) bool {
	return o["payload"].IsObject() && slices.Contains([]string{"session_meta", "turn_context", "response_item"}, o["type"].Str) ||
		o["record_type"].Str == "state"
}

func (r *reader) readCodex(f File) error {
	s := &rollout{reader: r, fronted: map[history]history{}}
	err := r.each(f, func(line record) error {
		s.read(line.object)
		s.bequeath(line.object["ordinal"])
		return nil
	})
	s.flush()
	s.dropUsage(replyless)
	return err
}

func (s *rollout) read(line object) {
	payload, at := line["payload"], timeOf(line["timestamp"])
	switch typ := line["type"].Str; {
	case typ == "session_meta":
		if s.session == "" {
			s.inherit(baseOf(payload))
		}
		s.forked = s.forked || s.session != "" || payload.Get("forked_from_id").Str != ""
		s.session, s.provider = cmp.Or(s.session, payload.Get("id").Str), cmp.Or(s.provider, payload.Get("model_provider").Str)
		s.instructions = cmp.Or(s.instructions, payload.Get("base_instructions.text").Str)
	case typ == "turn_context":
		s.model = cmp.Or(payload.Get("model").Str, s.model)
	case typ == "world_state": // a patch, in which null removes
		if tools := payload.Get("state.top_level_tools"); tools.Exists() {
			s.switched = s.schemas && !tools.IsObject()
		}
	case typ == "response_item":
		s.addItem(payload.Raw, at)
	case typ == "compacted":
		s.compact(payload, at)
	case typ == "token_usage_record":
		s.records, s.model = true, cmp.Or(s.model, payload.Get("model").Str)
		s.addUsage(payload.Get("usage"))
	case typ == "event_msg" && payload.Get("type").Str == "token_count" && !s.records:
		info := payload.Get("info")
		if total := cmp.Or(info.Get("total_token_usage").Raw, info.Raw); total != s.total && info.IsObject() { // it can repeat
			s.total = total
			s.addUsage(info.Get("last_token_usage"))
		}
	case typ == "event_msg" && payload.Get("type").Str == "thread_rolled_back":
		s.flush()
		if left := max(len(s.turns)-int(payload.Get("num_turns").Int()), 0); left < len(s.turns) {
			s.history, s.turns = s.turns[left], s.turns[:left]
		}
	case !payload.Exists() && (typ == "message" || typ == "reasoning" || line["call_id"].Exists()):
		s.addItem(encode(line), at)
	}
}

func (s *rollout) item(raw string) (m prompt.Message, ok bool) {
	if s.provider != "openai" { // only OpenAI is sent this
		raw, _ = sjson.Delete(raw, "internal_chat_message_metadata_passthrough") // the path is well-formed
	}
	m, err := prompt.ParseMessage(raw)
	if err != nil {
		s.Damaged++
	}
	typ := gjson.Get(raw, "type").Str
	s.schemas = s.schemas || typ == "additional_tools"
	return m, err == nil && typ != "ghost_snapshot"
}

// extend adds an item to the history. The instructions come first, unless they are items themselves.
func (s *rollout) extend(m prompt.Message) {
	if s.history == 0 && s.instructions != "" && !s.schemas && m.Text() != s.instructions {
		s.history = s.Log.extend(0, wire.Instructions(s.instructions))
	}
	s.history = s.Log.extend(s.history, m)
}

func (s *rollout) addItem(raw string, at time.Time) {
	m, ok := s.item(raw)
	if !ok {
		return
	}
	switch {
	case m.Role == "assistant" && (s.call == nil || s.call.ended):
		s.start(at)
	case m.Role == "assistant":
	case m.Role != "tool":
		s.flush()
	case s.call != nil && !s.records: // with records, a tool may answer while the model is still writing
		s.call.ended = true
	}
	if text := m.Text(); m.Role == "user" && !strings.HasPrefix(text, "<") && !strings.HasPrefix(text, "# AGENTS.md") {
		s.turns = append(s.turns, s.history)
	}
	if s.extend(m); m.Role == "assistant" {
		s.call.items, s.call.after = append(s.call.items, m), s.history
	} else {
		s.ready = at
	}
}

// start begins a call on the history so far.
func (s *rollout) start(at time.Time) {
	if s.records {
		s.dropUsage(replyless)
	}
	s.flush()
	if s.history == 0 {
		s.extend(prompt.NewMessage("user", lostTurn))
	}
	sent := step{history: s.history, time: cmp.Or(s.ready, at), described: s.schemas && !s.switched}
	s.call = &codexCall{step: sent, model: s.model, usage: s.usage, partial: s.partial, switched: s.switched}
	s.usage = nil
}

// instructed returns h with the instructions in front, as Codex sends them after a switch of models.
func (s *rollout) instructed(h history) history {
	if s.fronted[h] != 0 {
		return s.fronted[h]
	}
	if n := s.nodes[h]; h != 0 {
		s.fronted[h] = s.Log.extend(s.instructed(n.before), s.message(n.message))
	} else if s.instructions != "" {
		text := gjson.AppendJSONString(nil, s.instructions)
		m, _ := prompt.ParseMessage(`{"type":"message","role":"developer","content":[{"type":"input_text","text":` + string(text) + `}]}`) // it is well-formed
		s.fronted[h] = s.Log.extend(0, m)
	}
	return s.fronted[h]
}

// addUsage gives a usage to the latest call or, since some versions log it before the items, keeps it for the next.
func (s *rollout) addUsage(logged gjson.Result) {
	count := func(name string) int { return int(logged.Get(name).Int()) }
	usage := &core.Usage{
		PromptTokens: count("input_tokens"), CompletionTokens: count("output_tokens"),
		CacheReadTokens: count("cached_input_tokens"), CacheWriteTokens: count("cache_write_input_tokens"),
	}
	switch {
	case usage.PromptTokens == 0:
	case s.call != nil && s.call.usage == nil:
		s.call.usage, s.call.ended = usage, true
	default:
		s.dropUsage(replyless)
		s.usage = usage
	}
}

func (s *rollout) dropUsage(why string) {
	if s.usage != nil {
		s.run = s.newRun().add(s.session, s.history, s.usage, s.ready.UnixNano())
		s.skip(why, core.Reply{Usage: s.usage, Receipt: core.Receipt{Model: strings.Clone(s.model)}}, s.ready)
	}
	s.usage = nil
}

// flush makes a step of the latest call, unless it is one that a fork repeats.
func (s *rollout) flush() {
	call := s.call
	if s.call = nil; call == nil {
		return
	}
	type inSession struct {
		history
		session string
	}
	own := inSession{call.after, strings.Clone(s.session)}
	if s.seen[own] || s.forked && s.seen[call.after] {
		return
	}
	s.seen[own], s.seen[call.after] = true, true
	for h := s.nodes[call.after].before; h > call.history; h = s.nodes[h].before { // a copy may end within the reply
		s.seen[inSession{h, own.session}] = true
	}
	reply := core.ReplyOf(call.items...)
	reply.Usage, reply.Receipt.Model = call.usage, cmp.Or(call.model, s.model)
	if call.partial {
		s.run = nil // it is no copy
		s.skip(orphaned, core.Reply{Usage: call.usage, Receipt: core.Receipt{Model: strings.Clone(reply.Receipt.Model)}}, call.time)
		return
	}
	if s.conversation == nil {
		s.conversation = s.begin(own.session, true)
	}
	if call.switched {
		call.history = s.instructed(call.history)
	}
	call.reply = s.keepJSON(reply)
	call.envelope = s.keepJSON(core.Envelope{API: prompt.Responses, Model: reply.Receipt.Model, Params: json.RawMessage(codexParams)})
	c := s.conversation
	c.steps, c.Toolless = append(c.steps, call.step), c.Toolless || call.switched || !s.schemas && len(reply.ToolCalls) > 0
}

// compact replaces the history. Where the provider made the summary, the request for it is known.
func (s *rollout) compact(payload gjson.Result, at time.Time) {
	var items []prompt.Message
	replacement := payload.Get("replacement_history").Array()
	for _, raw := range replacement {
		if m, ok := s.item(raw.Raw); ok {
			items = append(items, m)
		}
	}
	usage := s.usage
	s.flush()
	if n := len(replacement); usage != nil && len(items) > 0 && replacement[n-1].Get("type").Str == "compaction" {
		trigger, _ := prompt.ParseMessage(`{"type":"compaction_trigger"}`) // it is well-formed
		s.usage = nil
		s.extend(trigger)
		s.start(at)
		s.call.items, s.call.usage, s.call.after = items[len(items)-1:], usage, s.history
		s.flush()
	}
	s.dropUsage(summarising)
	if s.partial = s.partial && len(items) == 0; len(items) == 0 { // older versions keep what the user said, and add the summary
		for _, h := range slices.Backward(s.prefixes(s.history)) {
			if m := s.message(s.nodes[h].message); m.Role == "user" || m.Role == "developer" {
				items = append(items, m)
			}
		}
		items = append(items, prompt.NewMessage("user", payload.Get("message").Str))
	}
	s.history, s.turns, s.ready = 0, nil, at
	for _, m := range items {
		s.extend(m)
	}
}
