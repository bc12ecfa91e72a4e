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

const (
	replyless   = "calls whose reply the log lacks"
	interrupted = "replies of Codex that have no usage, as when a subagent's message interrupts them"
)

// A rollout is the state of a Codex session, at some line of its log.
type rollout struct {
	*reader
	codexState
	session, provider, instructions string
	origin                          core.Origin
	// file is the id by which other logs refer to this one. It is the session's, unless a message was sent again.
	file, path string
	// ancestors are the sessions whose lines this log repeats, and began is when it did so.
	ancestors []string
	began     time.Time

	ready   time.Time           // when the latest input came
	fronted map[history]history // see instructed

	call    *codexCall  // the latest, until it is added
	usage   *core.Usage // that came with no call to take it
	records bool        // each call is followed by a token_usage_record
}

type codexCall struct {
	step
	model, tier       string
	items             []prompt.Message
	usage             *core.Usage
	ended             bool
	began             time.Time // when its first item was logged
	copied            bool      // from the log of an ancestor
	partial, switched bool      // as the session was when it began
	after             history   // with its items
}

// The oldest logs have a bare header, and bare items.
func isCodex(o object) bool {
	return o["payload"].IsObject() && slices.Contains([]string{"session_meta", "turn_context", "response_item"}, o["type"].Str) ||
		o["record_type"].Str == "state"
}

func (r *reader) readCodex(f File) error {
	s := &rollout{reader: r, origin: core.Origin{Agent: codexFormat}, file: rolloutID(f.Path), path: f.Path, fronted: map[history]history{}}
	err := r.eachObject(f, s.read)
	s.flush()
	s.dropUsage(replyless)
	return err
}

func (s *rollout) read(line object) {
	payload, at := line["payload"], timeOf(line["timestamp"])
	switch typ := line["type"].Str; {
	case typ == "session_meta":
		s.describe(payload.Map(), at)
	case typ == "event_msg":
		s.event(payload, at)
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
		if !s.repeats(payload.Raw, at) {
			s.addUsage(payload.Get("usage"))
		}
	case !payload.Exists() && (typ == "message" || typ == "reasoning" || line["call_id"].Exists()):
		s.addItem(encode(line), at)
	}
	s.saveBase(line["ordinal"])
}

// describe reads a session's header. Any later header is that of an ancestor, or comes again after a resume.
func (s *rollout) describe(meta object, at time.Time) {
	id, base := meta["id"].Str, baseOf(meta["history_base"])
	if s.session == "" {
		s.session, s.file, s.began = strings.Clone(id), cmp.Or(s.file, strings.Clone(id)), at
		parent := cmp.Or(meta["source"].Get("subagent.thread_spawn.parent_thread_id").Str, meta["parent_thread_id"].Str)
		s.origin.Project, s.origin.Parent = projectOf(meta["cwd"].Str), parent
		s.startFrom(base)
		s.hasLog(id)
	}
	for _, ancestor := range []string{id, meta["forked_from_id"].Str} {
		if ancestor != "" && ancestor != s.session && base.file == "" && !slices.Contains(s.ancestors, ancestor) {
			s.ancestors = append(s.ancestors, strings.Clone(ancestor))
		}
	}
	s.provider, s.instructions = cmp.Or(s.provider, meta["model_provider"].Str), cmp.Or(s.instructions, meta["base_instructions"].Get("text").Str)
}

func (s *rollout) event(payload gjson.Result, at time.Time) {
	switch payload.Get("type").Str {
	case "token_count":
		info := payload.Get("info")
		if total := cmp.Or(info.Get("total_token_usage").Raw, info.Raw); total != s.total && info.IsObject() { // it can repeat
			if s.total = total; !s.repeats(total, at) && !s.records {
				s.addUsage(info.Get("last_token_usage"))
			}
		}
	case "thread_settings_applied":
		if s.tier = payload.Get("thread_settings.service_tier").Str; s.tier == "default" {
			s.tier = ""
		} else if s.tier == "fast" { // the setting's name for it
			s.tier = "priority"
		}
	case "thread_rolled_back":
		s.flush()
		if left := max(len(s.turns)-count(payload, "num_turns"), 0); left < len(s.turns) {
			s.history, s.turns = s.turns[left], s.turns[:left]
		}
	case "collab_agent_spawn_end":
		s.started(payload.Get("new_thread_id").Str, at)
	case "sub_agent_activity":
		if payload.Get("kind").Str == "started" {
			s.started(payload.Get("agent_thread_id").Str, at)
		}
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
		if s.flush(); s.ancestors != nil { // a subagent's log has its parent's usage without the calls
			s.dropUsage(replyless)
		}
	case s.call != nil && !s.records: // with records, a tool may answer while the model is still writing
		s.call.ended = true
	}
	if m.Role == "user" && !strings.HasPrefix(m.Text(), "<") && !strings.HasPrefix(m.Text(), "# AGENTS.md") {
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
	sent := step{history: s.history, time: cmp.Or(s.ready, at), described: s.schemas && !s.switched, format: s.format}
	sent.compaction, s.compaction = s.compaction, nil
	s.call = &codexCall{step: sent, model: s.model, tier: s.tier, began: at, usage: s.usage, partial: s.partial, switched: s.switched}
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
	usage := &core.Usage{
		PromptTokens: count(logged, "input_tokens"), CompletionTokens: count(logged, "output_tokens"),
		CacheReadTokens: count(logged, "cached_input_tokens"), CacheWriteTokens: count(logged, "cache_write_input_tokens"),
	}
	s.size = cmp.Or(usage.PromptTokens, s.size)
	switch {
	case usage.PromptTokens == 0:
	case s.call != nil && s.call.usage == nil && !s.call.copied:
		s.call.usage, s.call.ended = usage, true
	default:
		s.dropUsage(replyless)
		s.usage = usage
	}
}

func (s *rollout) dropUsage(why string) {
	if s.usage != nil {
		s.run = s.newRun().add(s.session, s.history, s.usage, s.ready.UnixNano())
		s.skip(why, core.Reply{Usage: s.usage, Receipt: core.Receipt{Model: strings.Clone(s.model), Tier: strings.Clone(s.tier)}}, s.ready)
	}
	s.usage = nil
}

// flush makes a step of the latest call, unless it is one that a fork repeats.
func (s *rollout) flush() {
	call := s.call
	if s.call = nil; call == nil {
		return
	}
	type inFile struct {
		history
		file  string
		began int64
	}
	own := inFile{call.after, s.file, call.began.UnixNano()}
	if call.copied || s.seen[own] || s.ancestors != nil && s.seen[call.after] || call.usage == nil && s.isCopying(call.began) {
		return
	}
	s.seen[own], s.seen[call.after] = true, true
	for h := s.nodes[call.after].before; h > call.history; h = s.nodes[h].before { // a copy may end within the reply
		s.seen[inFile{h, own.file, own.began}] = true
	}
	reply := core.ReplyOf(call.items...)
	reply.Usage, reply.Receipt = call.usage, core.Receipt{Model: strings.Clone(cmp.Or(call.model, s.model)), Tier: strings.Clone(call.tier)}
	if call.partial || call.usage == nil && s.size > 0 {
		why := orphaned
		if !call.partial {
			why = interrupted
		}
		s.run, s.compaction = nil, cmp.Or(s.compaction, call.compaction) // it is no copy
		s.skip(why, core.Reply{Usage: call.usage, Receipt: reply.Receipt}, call.time)
		return
	}
	if call.switched {
		call.history = s.instructed(call.history)
	}
	call.reply = s.keepJSON(reply)
	params := json.RawMessage(codexParams)
	if call.tier != "" {
		params, _ = sjson.SetBytes(params, "service_tier", call.tier) // the path is well-formed
	}
	call.envelope = s.keepJSON(core.Envelope{API: prompt.Responses, Model: reply.Receipt.Model, Params: params})
	c := s.conversationOf(cmp.Or(s.session, s.path), prompt.Responses, s.origin)
	c.steps, c.Toolless = append(c.steps, call.step), c.Toolless || call.switched || !s.schemas && len(reply.ToolCalls) > 0
}

// compact replaces the history. If the log has the usage of the call that made the summary, that call is a step.
func (s *rollout) compact(payload gjson.Result, at time.Time) {
	var items []prompt.Message
	replacement := payload.Get("replacement_history").Array()
	for _, raw := range replacement {
		if m, ok := s.item(raw.Raw); ok {
			items = append(items, m)
		}
	}
	usage, summary, before := s.usage, payload.Get("message").Str, s.history
	made := compactionOf(s.model, s.size, summary)
	if s.call != nil && s.call.usage != nil { // the summary may be logged as an ordinary reply too
		said := core.ReplyOf(s.call.items...).Text
		made.IsStep = said != "" && strings.HasSuffix(summary, said)
	}
	if s.flush(); usage != nil {
		ask, answer := prompt.NewMessage("user", askForSummary), prompt.NewMessage("assistant", summary)
		if len(items) > 0 && replacement[len(replacement)-1].Get("type").Str == "compaction" { // the provider made it
			ask, _ = prompt.ParseMessage(`{"type":"compaction_trigger"}`) // it is well-formed
			answer = items[len(items)-1]
		}
		s.usage, made.IsStep, made.SummaryTokens = nil, true, usage.CompletionTokens
		s.extend(ask)
		s.start(at)
		s.call.items, s.call.usage, s.call.after = []prompt.Message{answer}, usage, s.history
		s.flush()
	}
	if s.partial = s.partial && len(items) == 0; len(items) == 0 { // older versions keep what the user said, and add the summary
		for _, h := range s.prefixes(before) {
			if m := s.message(s.nodes[h].message); m.Role == "user" || m.Role == "developer" {
				items = append(items, m)
			}
		}
		items = append(items, prompt.NewMessage("user", summary))
	}
	s.history, s.turns, s.ready, s.compaction = 0, nil, at, made
	for _, m := range items {
		s.extend(m)
	}
}
