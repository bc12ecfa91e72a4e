package mockprovider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

func (p *Provider) serveResponses(x *exchange, compact bool) error {
	req, body, err := p.readResponses(x)
	if err != nil {
		return err
	}
	req.Compact = req.Compact || compact
	a, err := p.answer(x, req)
	if err != nil {
		return err
	}
	u, output, id := a.usage, a.outputItems(req), "resp_"+a.id
	response := object{"id": id, "created_at": x.call.Time.Unix(), "output": output, "usage": object{
		"input_tokens": u.PromptTokens(), "output_tokens": u.Output, "total_tokens": u.PromptTokens() + u.Output,
		"input_tokens_details": a.cacheDetails(), "output_tokens_details": object{"reasoning_tokens": a.reasoning},
	}}
	if compact {
		x.send(http.StatusOK, with(response, object{"object": "response.compaction"}))
		return nil
	}
	response = with(response, object{
		"object": "response", "model": a.Model, "service_tier": cmp.Or(a.Tier, "default"), "error": nil,
		"status": a.stopReason("completed", "completed", "incomplete"), "incomplete_details": nil,
	})
	if a.cut {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	} else if a.Stop != "" {
		response["incomplete_details"] = object{"reason": a.Stop}
	}
	if a.WebSearches > 0 {
		response["tool_usage"] = object{"web_search": object{"num_requests": a.WebSearches}}
	}
	if body.Store == nil || *body.Store {
		var said items
		data, _ := json.Marshal(output)
		if err := json.Unmarshal(data, &said); err != nil {
			return err
		}
		p.stored.Store(id, slices.Concat(body.Input, said))
	}
	if body.Stream {
		a.streamResponse(x, response, output)
	} else {
		x.send(http.StatusOK, response)
	}
	return nil
}

func (a *answer) outputItems(req *request) []object {
	if req.Compact {
		return []object{{"type": "compaction", "id": "cmp_" + a.id, "encrypted_content": seal(a.Text)}}
	}
	output := []object{}
	if a.Thinking != "" {
		output = append(output, object{
			"type": "reasoning", "id": "rs_" + a.id, "summary": []any{}, "encrypted_content": seal(a.Thinking),
		})
	}
	if a.Text != "" {
		output = append(output, object{
			"type": "message", "id": "msg_" + a.id, "role": "assistant", "status": "completed", "content": []any{outputText(a.Text)},
		})
	}
	for i, call := range a.Calls {
		var tool Tool
		if at := slices.IndexFunc(req.Tools, func(t Tool) bool { return t.Name == call.Name }); at >= 0 {
			tool = req.Tools[at]
		}
		it := object{"id": fmt.Sprintf("fc_%s_%d", a.id, i), "call_id": call.ID, "name": call.Name, "status": "completed"}
		if tool.custom {
			it["type"], it["input"] = "custom_tool_call", call.Arguments
		} else {
			it["type"], it["arguments"] = "function_call", call.Arguments
		}
		if tool.namespace != "" {
			it["namespace"] = tool.namespace
		}
		output = append(output, it)
	}
	return output
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []any{}}
}

func (a *answer) streamResponse(x *exchange, response object, output []object) {
	sequence := 0
	event := func(name string, fields object) {
		x.event(with(fields, object{"type": "response." + name, "sequence_number": sequence}))
		sequence++
	}
	begun := object{"response": with(response, object{
		"status": "in_progress", "output": []any{}, "usage": nil, "incomplete_details": nil,
	})}
	event("created", begun)
	event("in_progress", begun)
	for i, it := range output {
		at := object{"output_index": i, "item_id": it["id"]}
		added := func(blank object) { event("output_item.added", object{"output_index": i, "item": with(it, blank)}) }
		deltas := func(name, field, text string) {
			for _, fragment := range fragments(text) {
				event(name+".delta", with(at, object{"delta": fragment}))
			}
			event(name+".done", with(at, object{field: text}))
		}
		switch it["type"] {
		case "message":
			at["content_index"] = 0
			added(object{"status": "in_progress", "content": []any{}})
			event("content_part.added", with(at, object{"part": outputText("")}))
			deltas("output_text", "text", a.Text)
			event("content_part.done", with(at, object{"part": outputText(a.Text)}))
		case "function_call":
			added(object{"status": "in_progress", "arguments": ""})
			deltas("function_call_arguments", "arguments", it["arguments"].(string))
		case "custom_tool_call":
			added(object{"status": "in_progress", "input": ""})
			deltas("custom_tool_call_input", "input", it["input"].(string))
		default:
			added(object{"encrypted_content": ""})
		}
		event("output_item.done", object{"output_index": i, "item": it})
	}
	event(a.stopReason("completed", "completed", "incomplete"), object{"response": response})
}
