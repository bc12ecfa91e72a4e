package wire

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/tidwall/gjson"

	"contextbench/internal/jsonline"
)

type responsesEncoder struct{ Response }

// responsesStops are the reasons for which a response is incomplete.
var responsesStops = stops{truncated: "max_output_tokens", overflow: "model_context_window_exceeded", filtered: "content_filter"}

func (e responsesEncoder) items() []json.RawMessage {
	items := []json.RawMessage{}
	for _, item := range e.turn() {
		items = append(items, json.RawMessage(item.Raw))
	}
	if len(items) == 0 {
		items = e.plainItems()
	}
	for i, item := range items {
		if !e.Verbatim && !gjson.GetBytes(item, "id").Exists() { // logs leave it out, and events refer to it
			items[i] = with(item, "id", fmt.Sprintf("%s_%d", e.ID, i))
		}
	}
	return items
}

func (e responsesEncoder) plainItems() (items []json.RawMessage) {
	if e.Text != "" || len(e.ToolCalls) == 0 {
		part := object{"type": "output_text", "text": e.Text, "annotations": []object{}}
		if words := e.refusal(); words != "" && e.Text == "" {
			part = object{"type": "refusal", "refusal": words}
		}
		items = append(items, jsonline.Raw(object{"type": "message", "role": "assistant", "status": "completed", "content": []object{part}}))
	}
	for _, call := range e.ToolCalls {
		typ, member := "function_call", "arguments"
		if call.Type == "custom" {
			typ, member = "custom_tool_call", "input"
		}
		items = append(items, jsonline.Raw(object{
			"type": typ, "status": "completed", "call_id": call.ID, "name": call.Function.Name, member: call.Function.Arguments,
		}))
	}
	return items
}

func (e responsesEncoder) whole() object {
	body := e.openAIBody("response", "input", "output")
	maps.Copy(body, object{
		"created_at": max(e.Receipt.Time.Unix(), 0), "status": "completed", "output": e.items(), "error": nil,
		"incomplete_details": nil, "tools": []object{}, "tool_choice": "auto", "parallel_tool_calls": true,
	})
	if reason := responsesStops.of(e.Reply); reason != "" {
		body["status"], body["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	return body
}

// streamedText gives, for each type of item or part that comes in deltas, the name of its events and its member.
var streamedText = map[string]struct{ event, member string }{
	"function_call": {"function_call_arguments", "arguments"}, "custom_tool_call": {"custom_tool_call_input", "input"},
	"output_text": {"output_text", "text"}, "refusal": {"refusal", "refusal"},
}

func (e responsesEncoder) stream(out *eventWriter) {
	send := func(typ string, pieces ...object) {
		event := object{"sequence_number": out.sent}
		for _, piece := range pieces {
			maps.Copy(event, piece)
		}
		out.send("response."+typ, event)
	}
	// streamItem sends an item or a part in three steps: first without its text, then the text, and then all of it.
	streamItem := func(event, name string, value gjson.Result, at object, inside func()) {
		empty := json.RawMessage(value.Raw)
		text, streamed := streamedText[value.Get("type").Str]
		if streamed {
			empty = with(empty, text.member, "")
		} else if value.Get("type").Str == "message" {
			empty = with(empty, "content", []object{})
		}
		send(event+".added", at, object{name: empty})
		if inside(); streamed {
			words := value.Get(text.member).Str
			send(text.event+".delta", at, object{"delta": words, "logprobs": []object{}})
			send(text.event+".done", at, object{text.member: words, "logprobs": []object{}})
		}
		send(event+".done", at, object{name: json.RawMessage(value.Raw)})
	}
	opening, closing := e.whole(), e.whole()
	maps.Copy(opening, object{"status": "in_progress", "output": []object{}, "usage": nil, "incomplete_details": nil})
	send("created", object{"response": opening})
	send("in_progress", object{"response": opening})
	for i, raw := range e.items() {
		item := gjson.ParseBytes(raw)
		id := item.Get("id").Str
		streamItem("output_item", "item", item, object{"output_index": i, "item_id": id}, func() {
			for j, part := range item.Get("content").Array() {
				if item.Get("type").Str == "message" && part.IsObject() {
					streamItem("content_part", "part", part, object{"output_index": i, "item_id": id, "content_index": j}, func() {})
				}
			}
		})
	}
	send(closing["status"].(string), object{"response": closing})
}
