package transcript

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
)

const piFormat = "pi"

func isPi(o object) bool {
	typ := o["type"].Str
	return typ == "session" && o["id"].Exists() && o["cwd"].Exists() ||
		typ == "message" && o["timestamp"].Exists() && o["message"].Get("stopReason").Exists()
}

// A piState is a session as it is after one entry. The entries form a tree, and each continues its parent's state.
type piState struct {
	last  *turn
	model string
	piSetup
}

func (r *reader) readPi(f File) error {
	s := &session{reader: r, identity: f.Path, origin: core.Origin{Agent: piFormat}}
	var state piState
	states, n := map[string]piState{}, -1
	return r.eachObject(f, func(e object) {
		if n++; e["type"].Str == "session" {
			s.identity, s.origin.Project, state, n = e["id"].Str, projectOf(e["cwd"].Str), piState{}, 0
			return
		}
		if parent, ok := states[e["parentId"].Str]; ok || e["parentId"].Raw == "null" { // otherwise the line above stands in
			state = parent
		}
		id := cmp.Or(e["id"].Str, strconv.Itoa(n)) // the first version goes by line numbers
		state.read(s, id, e)
		states[id] = state
	})
}

// read applies an entry. Each adds a turn, if only an empty one, since a compaction may keep the history from any entry.
func (p *piState) read(s *session, id string, e object) {
	t := turn{role: "user"}
	call := agentCall{last: p.last, system: p.system, tools: p.tools, responses: p.responses, time: timeOf(e["timestamp"])}
	switch e["type"].Str {
	case "message":
		t = p.message(s, id, e["message"], call)
	case "custom_message":
		t.content = piContent(e["content"])
	case "usage":
		s.leaveOut(sideCalls, piBilled(call, cmp.Or(e["model"].Str, p.model), e["usage"]))
	case "branch_summary":
		if t.text = e["summary"].Str; e["usage"].IsObject() {
			s.leaveOut(sideCalls, piBilled(call, p.model, e["usage"]))
		}
	case "compaction":
		call.answer.text, s.size = e["summary"].Str, cmp.Or(int(e["tokensBefore"].Int()), s.size)
		s.compacted(piBilled(call, cmp.Or(e["model"].Str, p.model), e["usage"]))
		_, kept := p.last.cut(first(e, "firstKeptEntryId", "firstKeptEntryIndex").String())
		p.last = (*turn)(nil).add(userSays(call.answer.text)).add(kept...)
	case "context_edit":
		replacement := e["replacement"]
		if replacement.IsObject() {
			replacement = replacement.Get("content")
		}
		p.last = p.last.edit(change{e["targetId"].Str, func(t *turn) {
			if len(t.results) > 0 && replacement.Type != gjson.Null {
				t.results = []toolResult{{t.results[0].call, piContent(replacement)}}
			} else {
				*t = turn{id: t.id, role: t.role, content: piContent(replacement), calls: piCalls(t.id, replacement)}
			}
		}})
	}
	t.id = id
	p.last = p.last.add(t)
}

const sideCalls = "calls that an agent made beside its conversation, and whose prompt the log lacks"

func (p *piState) message(s *session, id string, m gjson.Result, call agentCall) turn {
	o := m.Map()
	t := turn{role: "user", content: piContent(o["content"])}
	switch o["role"].Str {
	case "system":
		p.piSetup = p.with(o)
		return turn{}
	case "toolResult":
		if o["usage"].IsObject() {
			s.leaveOut(sideCalls, piBilled(call, "", o["usage"]))
		}
		return turn{results: []toolResult{{piID(o["toolCallId"]), t.content}}}
	case "bashExecution":
		if !o["excludeFromContext"].Bool() {
			t.text = "$ " + o["command"].Str + "\n" + o["output"].Str
		}
	case "assistant":
		t.role, t.calls = "assistant", piCalls(id, o["content"])
		p.model, p.responses = cmp.Or(o["responseModel"].Str, o["model"].Str, p.model), strings.HasSuffix(o["api"].Str, "responses")
		call.answer, call.responses, call.time = t, p.responses, cmp.Or(timeOf(o["timestamp"]), call.time)
		call = piBilled(call, p.model, o["usage"])
		if stop := o["stopReason"].Str; stop == "error" || stop == "aborted" { // pi does not send such a reply again
			if t = (turn{}); !call.usage.Known() {
				s.leaveOut(failed, call)
				return t
			}
		}
		s.add(call)
	}
	return t
}

func piBilled(call agentCall, model string, usage gjson.Result) agentCall {
	read, written := count(usage, "cacheRead"), count(usage, "cacheWrite")
	call.model, call.estimate = model, usage.Get("cost.total").Num
	call.usage = &core.Usage{
		PromptTokens: count(usage, "input") + read + written, CompletionTokens: count(usage, "output"),
		CacheReadTokens: read, CacheWriteTokens: written, LongCacheWriteTokens: min(count(usage, "cacheWrite1h"), written),
	}
	if usage.Get("cost.totalFromProvider").Bool() {
		call.receipt.USD = new(call.estimate)
	}
	return call
}

func piContent(blocks gjson.Result) (c content) {
	for _, block := range blocks.Array() {
		if b := block.Map(); b["type"].Str == "image" {
			c.images = append(c.images, "data:"+b["mimeType"].Str+";base64,"+b["data"].Str)
		} else {
			c.write(cmp.Or(block.Str, b["text"].Str))
		}
	}
	return c
}

func piCalls(id string, blocks gjson.Result) (calls []core.ToolCall) {
	for i, block := range blocks.Array() {
		if b := block.Map(); b["type"].Str == "toolCall" {
			calls = append(calls, newCall(piID(b["id"]), id+strconv.Itoa(i), b["name"].Str, b["arguments"]))
		}
	}
	return calls
}

// piID returns a call's id without the id of its item, which pi appends on Responses.
func piID(id gjson.Result) string {
	call, _, _ := strings.Cut(id.Str, "|")
	return call
}

// A piSetup is what a request has besides its history. Recent versions log it as system messages that patch it.
type piSetup struct {
	system, tools     string
	sections, schemas []named
	responses         bool
}

type named struct{ name, text string }

func (p piSetup) with(message object) piSetup {
	p.sections, p.schemas = slices.Clone(p.sections), slices.Clone(p.schemas)
	p.sections = append(p.sections, named{text: piContent(message["content"]).text})
	message["sections"].ForEach(func(name, text gjson.Result) bool {
		p.sections = setNamed(p.sections, name.Str, text.Str)
		return true
	})
	for _, tool := range message["toolsRemoved"].Array() {
		p.schemas = setNamed(p.schemas, tool.Get("name").Str, "")
	}
	for _, tool := range message["toolsAdded"].Array() {
		p.schemas = setNamed(p.schemas, tool.Get("name").Str, `{"type":"function","function":`+tool.Get("{name,description,parameters}").Raw+`}`)
	}
	p.system, p.tools = joinNamed(p.sections, "\n\n"), joinNamed(p.schemas, ",")
	if p.tools != "" {
		p.tools = "[" + p.tools + "]"
	}
	return p
}

func setNamed(list []named, name, text string) []named {
	if i := slices.IndexFunc(list, func(n named) bool { return n.name == name }); i >= 0 {
		list[i].text = text
		return list
	}
	return append(list, named{name, text})
}

func joinNamed(list []named, separator string) string {
	var texts []string
	for _, n := range list {
		if n.text != "" {
			texts = append(texts, n.text)
		}
	}
	return strings.Join(texts, separator)
}
