package transcript

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
)

const miniFormat = "mini-swe-agent"

func isMini(o object) bool {
	return o["messages"].IsArray() && (strings.HasPrefix(o["trajectory_format"].Str, miniFormat) || o["info"].Get("mini_version").Exists())
}

// addMini reads messages in the form of chat completions or of Responses, which hold the provider's whole responses.
func (r *reader) addMini(o object) {
	messages, info := o["messages"].Array(), o["info"]
	s := session{reader: r, origin: core.Origin{Agent: miniFormat, Project: projectOf(info.Get("config.environment.cwd").Str)}}
	next := agentCall{model: info.Get("config.model.model_name").Str}
	calls := 0
	for i, message := range messages {
		m := message.Map()
		t, response := miniTurn(strconv.Itoa(i), m), m["extra"].Get("response")
		if m["output"].IsArray() && m["usage"].Exists() {
			response = message
		}
		at := cmp.Or(timeOf(m["extra"].Get("timestamp")), timeOf(response.Get("created")), next.time)
		if t.role == "assistant" || response.IsObject() { // a reply that the agent could not use is logged with its complaint
			call, reply := next, replyOf(response.Raw)
			if s.identity == "" { // a trajectory has no id
				s.identity = label(fmt.Sprint(messages[:i+1]))
			}
			if call.answer = t; t.role != "assistant" {
				call.answer = turn{content: content{text: reply.Text}, calls: reply.ToolCalls}
			}
			call.model, call.time, call.responses = cmp.Or(reply.Receipt.Model, next.model), cmp.Or(next.time, at), response.Get("output").IsArray()
			call.usage, call.receipt, call.estimate = reply.Usage, reply.Receipt, m["extra"].Get("cost").Num
			calls++
			s.add(call)
		}
		switch next.time = at; {
		case m["role"].Str == "system" && next.last == nil:
			next.system = t.text
		case m["role"].Str != "exit":
			next.last = next.last.add(t)
		}
	}
	for range min(count(info, "model_stats.api_calls")-calls, len(messages)) {
		r.run = r.newRun().add(s.identity)
		r.skip(replyless, core.Reply{}, next.time)
	}
	r.run = nil
}

func miniTurn(id string, m object) turn {
	t := turn{role: "user"}
	read := func(parts gjson.Result) {
		for _, part := range parts.Array() {
			t.write(cmp.Or(part.Str, part.Get("text").Str))
			if url := cmp.Or(part.Get("image_url.url").Str, part.Get("image_url").Str); url != "" {
				t.images = append(t.images, url)
			}
		}
	}
	read(m["content"])
	switch {
	case m["role"].Str == "tool":
		return turn{results: []toolResult{{m["tool_call_id"].Str, t.content}}}
	case m["type"].Str == "function_call_output":
		read(m["output"])
		return turn{results: []toolResult{{m["call_id"].Str, t.content}}}
	case m["role"].Str == "assistant", m["output"].IsArray():
		t.role = "assistant"
	}
	for i, call := range m["tool_calls"].Array() {
		t.calls = append(t.calls, newCall(call.Get("id").Str, id+"_"+strconv.Itoa(i), call.Get("function.name").Str, call.Get("function.arguments")))
	}
	for i, item := range m["output"].Array() {
		if typ := item.Get("type").Str; typ == "message" {
			read(item.Get("content"))
		} else if typ == "function_call" {
			t.calls = append(t.calls, newCall(item.Get("call_id").Str, id+"_"+strconv.Itoa(i), item.Get("name").Str, item.Get("arguments")))
		}
	}
	return t
}
