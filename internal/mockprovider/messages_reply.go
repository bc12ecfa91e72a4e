package mockprovider

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
)

func (p *Provider) serveMessages(x *exchange) error {
	req, body, err := p.readMessages(x)
	if err != nil {
		return err
	}
	if body.MaxTokens == nil {
		return errors.New("max_tokens: field required")
	}
	a, err := p.answer(x, req)
	if err != nil {
		return err
	}
	blocks := a.messagesBlocks(req)
	message := object{
		"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.Model, "content": blocks,
		"stop_reason": a.stopReason("end_turn", "tool_use", "max_tokens"), "stop_sequence": nil, "usage": a.messagesUsage(),
	}
	if a.Stop == "refusal" {
		message["stop_details"] = a.refusal()
	}
	if body.Stream {
		a.streamMessage(x, message, blocks)
	} else {
		x.send(http.StatusOK, message)
	}
	return nil
}

func (a *answer) messagesBlocks(req *request) []object {
	blocks := []object{}
	if a.RefusedBy != "" {
		blocks = append(blocks, object{"type": "fallback", "from": object{"model": a.RefusedBy}, "to": object{"model": a.Model}, "trigger": a.refusal()})
	}
	if a.Summary != "" {
		blocks = append(blocks, object{"type": "compaction", "content": a.Summary})
	}
	if a.Thinking != "" {
		sealed := req.sign(req.history, a.Thinking)
		if a.Summary != "" {
			sealed = unbound
		}
		blocks = append(blocks, object{"type": "thinking", "thinking": a.Thinking, "signature": sealed})
	}
	if a.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": a.Text})
	}
	for _, call := range a.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(call.Arguments)})
	}
	return blocks
}

func (a *answer) refusal() object { return object{"type": "refusal", "category": orNull(a.Category)} }

func (u Usage) messagesFields() object {
	return object{
		"input_tokens": u.Input, "output_tokens": u.Output, "cache_read_input_tokens": u.Read,
		"cache_creation_input_tokens": u.Write + u.LongWrite, "cache_creation": u.writesByLifetime(),
	}
}

func (a *answer) messagesUsage() object {
	usage := with(a.usage.messagesFields(), object{"service_tier": cmp.Or(a.Tier, "standard"), "inference_geo": cmp.Or(a.region, "global")})
	if a.WebSearches > 0 {
		usage["server_tool_use"] = object{"web_search_requests": a.WebSearches, "web_fetch_requests": 0}
	}
	if a.Tier == "fast" {
		usage["service_tier"], usage["speed"] = "standard", a.Tier
	}
	var passes []object
	final := object{"type": "message"}
	for _, pass := range a.Iterations {
		passes = append(passes, with(Usage{Input: pass.Input, Output: pass.Output}.messagesFields(), object{"type": pass.Type}))
	}
	if a.RefusedBy != "" {
		passes = append(passes, with(Usage{Input: a.usage.PromptTokens()}.messagesFields(), object{"type": "message", "model": a.RefusedBy}))
		final = object{"type": "fallback_message", "model": a.Model}
	}
	if passes != nil {
		usage["iterations"] = append(passes, with(a.usage.messagesFields(), final))
	}
	return usage
}

func (a *answer) streamMessage(x *exchange, message object, blocks []object) {
	first, final := with(a.messagesUsage(), object{"output_tokens": 1}), object{"output_tokens": a.usage.Output}
	if a.ZeroesAtEnd {
		final = Usage{Output: a.usage.Output}.messagesFields()
	}
	for _, name := range []string{"iterations", "server_tool_use"} { // these are known only at the end
		if value, ok := first[name]; ok {
			final[name] = value
			delete(first, name)
		}
	}
	begun := with(message, object{"content": []any{}, "stop_reason": nil, "stop_details": nil, "usage": first})
	x.event(object{"type": "message_start", "message": begun})
	x.event(object{"type": "ping"})
	for i, b := range blocks {
		start := func(blank object) {
			x.event(object{"type": "content_block_start", "index": i, "content_block": with(b, blank)})
		}
		deltas := func(kind, field string, texts ...string) {
			for _, text := range texts {
				x.event(object{"type": "content_block_delta", "index": i, "delta": object{"type": kind, field: text}})
			}
		}
		switch b["type"] {
		case "fallback":
			start(nil)
		case "compaction":
			start(object{"content": ""})
			deltas("compaction_delta", "content", a.Summary)
		case "thinking":
			start(object{"thinking": "", "signature": ""})
			deltas("thinking_delta", "thinking", fragments(a.Thinking)...)
			deltas("signature_delta", "signature", b["signature"].(string))
		case "text":
			start(object{"text": ""})
			deltas("text_delta", "text", fragments(a.Text)...)
		case "tool_use":
			start(object{"input": object{}})
			deltas("input_json_delta", "partial_json", fragments(string(b["input"].(json.RawMessage)))...)
		}
		x.event(object{"type": "content_block_stop", "index": i})
	}
	stop := object{"stop_reason": message["stop_reason"], "stop_sequence": nil, "stop_details": message["stop_details"]}
	x.event(object{"type": "message_delta", "delta": stop, "usage": final})
	x.event(object{"type": "message_stop"})
}
