package transcript

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/internal/lists"
)

// Claude Code logs each block of a reply on a line of its own. This file gathers those lines into calls.

// A claudeReply gathers the lines of one reply. Each has some of its blocks, and the last has the final usage.
type claudeReply struct {
	*claudeCall
	latest string   // its response so far
	tools  []uint64 // the ids of its tool calls
}

func (p *claudeParser) addBlocks(t *thread, line *claudeLine, message gjson.Result, e *claudeEntry) {
	var id, model, content, stop gjson.Result
	hasUsage, response := false, append(make([]byte, 0, 1024), '{')
	message.ForEach(func(name, member gjson.Result) bool {
		switch name.Str {
		case "content":
			content = member
			return true
		case "id":
			id = member
		case "model":
			model = member
		case "stop_reason":
			stop = member
		case "usage":
			hasUsage = member.IsObject()
		}
		response = append(append(append(append(response, name.Raw...), ':'), member.Raw...), ',')
		return true
	})
	written := "[]"
	if stop.Str == "refusal" && content.IsArray() { // its bill depends on whether it had begun to write
		written = content.Raw
	}
	latest := string(response) + `"content":` + written + "}"
	blocks, tools := p.keepBlocks(content)
	if model.Str == "<synthetic>" || view(e.IsAPIErrorMessage).Bool() { // no model wrote it, but it may be sent
		p.noteReply(t, &claudeCall{blocks: blocks})
		return
	}
	request := cmp.Or(view(e.RequestID).Str, view(e.StreamRequest).Str)
	call := &claudeCall{id: cmp.Or(id.Str, request, view(e.UUID).Str), request: hashOf(gjson.Result{Str: request}), first: line, thread: t}
	key := [2]uint64{xxh3.HashString(call.id), hashOf(view(e.AgentID))}
	reply := p.replies[line.call] // a line can be logged again
	if open := p.latest[key]; reply == nil && open != nil && open.goesOn(call, latest, len(tools) > 0) {
		reply = open
	} else if reply == nil {
		if model.Str != p.model {
			p.model = strings.Clone(model.Str)
		}
		call.id, call.model, call.exact = strings.Clone(call.id), p.model, p.requests[hashOf(view(e.RequestRef))]
		reply = &claudeReply{claudeCall: call, latest: latest}
		p.latest[key], p.replies[call], p.calls = reply, reply, append(p.calls, call)
		p.noteReply(t, call)
	}
	if line.call, reply.tools = reply.claudeCall, append(reply.tools, tools...); hasUsage {
		reply.latest = latest
	}
	reply.blocks = lists.Union(reply.blocks, blocks)
}

// keepBlocks returns the blocks of a reply that can be sent back, and the ids of the tool calls among them.
func (p *claudeParser) keepBlocks(content gjson.Result) (blocks []piece, tools []uint64) {
	for _, block := range content.Array() {
		switch kind := block.Get("type").Str; {
		case block.Type == gjson.String && block.Str != "":
			blocks = append(blocks, p.keepContent(asBlock(block.Raw)))
		case kind == "tool_use":
			tools = append(tools, xxh3.HashString(block.Get("id").Str))
			fallthrough
		case block.IsObject() && (kind != "text" || block.Get("text").Raw != `""`):
			blocks = append(blocks, p.keepContent(block.Raw))
		}
	}
	return blocks, tools
}

// goesOn reports whether a line with the id of r is more of r. A gateway may give many replies one id, and a tool may
// answer while the model is still writing, so the size of the prompt has to decide.
func (r *claudeReply) goesOn(next *claudeCall, response string, callsTool bool) bool {
	switch parent := next.first.parent; {
	case r.request != 0 && next.request != 0 && r.request != next.request:
		return false
	case parent != nil && parent.call == r.claudeCall, r.latest == response && next.request != 0:
		return true
	case next.request != 0 && gjson.Get(r.latest, "stop_reason").Str == "": // its usage was not final
		return true
	}
	if before, now := usageOf(r.latest).PromptTokens, usageOf(response).PromptTokens; before > 0 && now > 0 {
		return before == now
	}
	return callsTool && len(r.tools) > 0 || next.request != 0
}
