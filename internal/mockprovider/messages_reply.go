package mockprovider

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
)

func (p *Provider) serveMessages(x *exchange) error {
	req, body, err := readMessages(x)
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
	blocks := a.messagesBlocks(req.history)
	message := object{
		"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.Model, "content": blocks,
		"stop_reason": a.stopReason("end_turn", "tool_use", "max_tokens"), "stop_sequence": nil, "usage": a.messagesUsage(),
	}
	if body.Stream {
		a.streamMessage(x, message, blocks)
	} else {
		x.send(http.StatusOK, message)
	}
	return nil
}

func (a *answer) messagesBlocks(history uint64) []object {
	blocks := []object{}
	if a.Summary != "" {
		blocks = append(blocks, object{"type": "compaction", "content": a.Summary})
	}
	if a.Thinking != "" {
		sealed := signature(history, a.Thinking)
		if a.Summary != "" {
			sealed = "unbound" // the history that it follows is gone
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

func (u Usage) messagesFields() object {
	return object{
		"input_tokens": u.Input, "output_tokens": u.Output, "cache_read_input_tokens": u.Read,
		"cache_creation_input_tokens": u.Write + u.LongWrite, "cache_creation": u.writesByLifetime(),
	}
}

func (a *answer) messagesUsage() object {
	usage := with(a.usage.messagesFields(), object{"service_tier": cmp.Or(a.Tier, "standard")})
	if a.Tier == "fast" {
		usage["service_tier"], usage["speed"] = "standard", a.Tier
	}
	if len(a.Iterations) > 0 {
		var passes []object
		for _, pass := range a.Iterations {
			passes = append(passes, with(Usage{Input: pass.Input, Output: pass.Output}.messagesFields(), object{"type": pass.Type}))
		}
		usage["iterations"] = append(passes, with(a.usage.messagesFields(), object{"type": "message"}))
	}
	return usage
}

func (a *answer) streamMessage(x *exchange, message object, blocks []object) {
	first, final := with(a.messagesUsage(), object{"output_tokens": 1}), object{"output_tokens": a.usage.Output}
	if passes, ok := first["iterations"]; ok {
		final["iterations"] = passes
		delete(first, "iterations")
	}
	begun := with(message, object{"content": []any{}, "stop_reason": nil, "usage": first})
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
	stop := object{"stop_reason": message["stop_reason"], "stop_sequence": nil}
	x.event(object{"type": "message_delta", "delta": stop, "usage": final})
	x.event(object{"type": "message_stop"})
}
