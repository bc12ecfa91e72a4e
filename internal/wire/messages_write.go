package wire

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"contextbench/internal/jsonline"
)

type messagesEncoder struct{ Response }

var messagesStops = stops{"end_turn", "tool_use", "max_tokens", "model_context_window_exceeded", "refusal", "refusal"}

func (e messagesEncoder) blocks() []json.RawMessage {
	blocks, turn := []json.RawMessage{}, e.turn()
	for _, m := range turn {
		for _, block := range m.Get("content").Array() {
			raw := json.RawMessage(block.Raw)
			if block.Type == gjson.String {
				raw = jsonline.Raw(object{"type": "text", "text": block.Str})
			}
			blocks = append(blocks, raw)
		}
	}
	if turn != nil {
		return blocks
	}
	if e.Text != "" {
		blocks = append(blocks, jsonline.Raw(object{"type": "text", "text": e.Text}))
	}
	for _, call := range e.ToolCalls {
		input := json.RawMessage(cmp.Or(call.Function.Arguments, "{}"))
		if !gjson.ValidBytes(input) || !gjson.ParseBytes(input).IsObject() { // Messages has no tool that takes free text
			input = jsonline.Raw(object{"input": call.Function.Arguments})
		}
		blocks = append(blocks, jsonline.Raw(object{"type": "tool_use", "id": call.ID, "name": call.Function.Name, "input": input}))
	}
	return blocks
}

func (e messagesEncoder) usage() object {
	u := e.Usage
	if u == nil {
		return object{"input_tokens": 0, "output_tokens": 0}
	}
	usage := object{
		"input_tokens":  u.PromptTokens - u.CacheReadTokens - u.CacheWriteTokens,
		"output_tokens": u.CompletionTokens, "cache_read_input_tokens": u.CacheReadTokens,
	}
	if e.Receipt.Writes {
		usage["cache_creation_input_tokens"] = u.CacheWriteTokens
		usage["cache_creation"] = object{
			"ephemeral_5m_input_tokens": u.CacheWriteTokens - u.LongCacheWriteTokens, "ephemeral_1h_input_tokens": u.LongCacheWriteTokens,
		}
	}
	e.addFees(usage)
	switch tier := e.Receipt.Tier; tier {
	case "":
	case "fast":
		usage["speed"] = tier
	default:
		usage["service_tier"] = tier
	}
	return usage
}

func (e messagesEncoder) whole() object {
	return object{
		"id": e.ID, "type": "message", "role": "assistant", "model": e.Receipt.Model, "content": e.blocks(),
		"stop_reason": messagesStops.of(e.Reply), "stop_sequence": nil, "stop_details": e.stopDetails(), "usage": e.usage(),
	}
}

// stopDetails keeps a billed refusal without output from being read as free. Its real category is not stored, so it
// gets one of those that are billed.
func (e messagesEncoder) stopDetails() object {
	if messagesStops.of(e.Reply) != "refusal" || e.Receipt.Unbilled || len(e.blocks()) > 0 {
		return nil
	}
	return object{"type": "refusal", "category": billedRefusals[0]}
}

// streamedMembers are the members of each type of block that come in deltas.
var streamedMembers = map[string][]string{"text": {"text"}, "thinking": {"thinking", "signature"}}

func (e messagesEncoder) stream(out *eventWriter) {
	opening, usage := e.whole(), e.usage()
	opening["content"], opening["stop_reason"], opening["usage"], usage["output_tokens"] = []object{}, nil, usage, 0
	opening["stop_details"] = nil
	out.send("message_start", object{"message": opening})
	for i, block := range e.blocks() {
		var deltas []object
		whole := gjson.ParseBytes(block).Map()
		for _, name := range streamedMembers[whole["type"].Str] {
			block, deltas = with(block, name, ""), append(deltas, object{"type": name + "_delta", name: whole[name].Str})
		}
		if whole["type"].Str == "tool_use" {
			block, deltas = with(block, "input", object{}), []object{{"type": "input_json_delta", "partial_json": whole["input"].Raw}}
		}
		out.send("content_block_start", object{"index": i, "content_block": block})
		for _, delta := range deltas {
			out.send("content_block_delta", object{"index": i, "delta": delta})
		}
		out.send("content_block_stop", object{"index": i})
	}
	stop := object{"stop_reason": messagesStops.of(e.Reply), "stop_sequence": nil, "stop_details": e.stopDetails()}
	out.send("message_delta", object{"delta": stop, "usage": e.usage()})
	out.send("message_stop", object{})
}
