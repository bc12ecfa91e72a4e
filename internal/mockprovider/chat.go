package mockprovider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
)

type chatBody struct {
	Model    string
	Messages []chatMessage
	Tools    []struct {
		Function *struct {
			Name, Description string
			Parameters        json.RawMessage
		}
		Mark *mark `json:"cache_control"`
	}
	MaxTokens           *int `json:"max_tokens"`
	MaxCompletionTokens *int `json:"max_completion_tokens"`
	Stream              bool
	StreamOptions       *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Effort   json.RawMessage `json:"reasoning_effort"`
	Format   json.RawMessage `json:"response_format"`
	Parallel json.RawMessage `json:"parallel_tool_calls"`
}

type chatMessage struct {
	Role      string
	Content   content
	ToolCalls []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
	ToolCallID string `json:"tool_call_id"`
	Mark       *mark  `json:"cache_control"`
}

var reasoningGPT = regexp.MustCompile(`^(gpt-[5-9]|o\d)`)

func (p *Provider) serveChat(x *exchange) error {
	var body chatBody
	req := &request{}
	if err := decode(Chat, x.call.Body, &body, &req.cacheOptions); err != nil {
		return err
	}
	if err := body.read(req); err != nil {
		return err
	}
	a, err := p.answer(x, req)
	if err != nil {
		return err
	}
	head := object{
		"id": "chatcmpl-" + a.id, "created": x.call.Time.Unix(), "model": a.Model, "service_tier": cmp.Or(a.Tier, "default"),
	}
	if body.Stream {
		a.streamChat(x, head, body.StreamOptions != nil && body.StreamOptions.IncludeUsage)
	} else {
		choice := object{"index": 0, "message": a.chatMessage(), "finish_reason": a.stopReason("stop", "tool_calls", "length")}
		x.send(http.StatusOK, with(head, object{"object": "chat.completion", "choices": []any{choice}, "usage": a.chatUsage()}))
	}
	return nil
}

func (b *chatBody) read(req *request) error {
	if b.MaxTokens != nil && reasoningGPT.MatchString(b.Model) {
		return &refusal{http.StatusBadRequest,
			"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
			"unsupported_parameter", "max_tokens"}
	}
	if b.StreamOptions != nil && !b.Stream {
		return errors.New("stream_options is only allowed when stream is true")
	}
	req.Protocol, req.Model, req.limit = Chat, b.Model, cmp.Or(b.MaxCompletionTokens, b.MaxTokens)
	req.settings = settings(b.Effort, b.Format, b.Parallel)
	for i, tool := range b.Tools {
		f := tool.Function
		if f == nil {
			return fmt.Errorf("tools[%d].function: field required", i)
		}
		req.addTool(Tool{Name: f.Name, Description: f.Description, Schema: string(f.Parameters)}, tool.Mark)
	}
	for i, m := range b.Messages {
		if err := m.read(req); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return nil
}

func (m chatMessage) read(req *request) error {
	switch {
	case m.Content == nil && len(m.ToolCalls) == 0:
		return errors.New("content: field required")
	case len(m.ToolCalls) > 0 && m.Role != "assistant":
		return errors.New("only the assistant can have tool_calls")
	}
	switch m.Role {
	case "tool":
		req.addResult(m.ToolCallID, m.Content.block())
	case "system", "developer", "user", "assistant":
		req.begin(m.Role, false)
		for _, p := range m.Content {
			req.addText(p.block())
		}
		for _, call := range m.ToolCalls {
			req.addCall(ToolCall{call.ID, call.Function.Name, call.Function.Arguments}, nil)
		}
	default:
		return fmt.Errorf("unknown role %q", m.Role)
	}
	if m.Mark != nil {
		req.blocks[len(req.blocks)-1].mark = m.Mark
	}
	return m.Content.only("text", "refusal", "image_url", "input_audio", "file")
}

func (a *answer) stopReason(done, calls, cut string) string {
	switch {
	case a.cut, a.Stop != "" && cut == "incomplete":
		return cut
	case a.Stop != "":
		return a.Stop
	case len(a.Calls) > 0:
		return calls
	}
	return done
}

func (a *answer) chatMessage() object {
	message := object{"role": "assistant", "content": a.Text}
	if a.Thinking != "" {
		message["reasoning_content"] = a.Thinking
	}
	if len(a.Calls) > 0 {
		var calls []any
		for _, call := range a.Calls {
			calls = append(calls, chatCall(call))
		}
		message["content"], message["tool_calls"] = orNull(a.Text), calls
	}
	return message
}

func chatCall(call ToolCall) object {
	return object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}
}

func (a *answer) chatUsage() object {
	u := a.usage
	return object{
		"prompt_tokens": u.PromptTokens(), "completion_tokens": u.Output, "total_tokens": u.PromptTokens() + u.Output,
		"prompt_tokens_details": a.cacheDetails(), "completion_tokens_details": object{"reasoning_tokens": a.reasoning},
	}
}

func (a *answer) streamChat(x *exchange, head object, withUsage bool) {
	head["object"] = "chat.completion.chunk"
	chunk := func(delta object, finish any) {
		x.event(with(head, object{"choices": []any{object{"index": 0, "delta": delta, "finish_reason": finish}}}))
	}
	chunk(object{"role": "assistant", "content": ""}, nil)
	for _, text := range fragments(a.Thinking) {
		chunk(object{"reasoning_content": text}, nil)
	}
	for _, text := range fragments(a.Text) {
		chunk(object{"content": text}, nil)
	}
	for i, call := range a.Calls {
		chunk(object{"tool_calls": []any{with(chatCall(ToolCall{ID: call.ID, Name: call.Name}), object{"index": i})}}, nil)
		for _, text := range fragments(call.Arguments) {
			chunk(object{"tool_calls": []any{object{"index": i, "function": object{"arguments": text}}}}, nil)
		}
	}
	chunk(object{}, a.stopReason("stop", "tool_calls", "length"))
	if withUsage {
		x.event(with(head, object{"choices": []any{}, "usage": a.chatUsage()}))
	}
	fmt.Fprint(x.w, "data: [DONE]\n\n")
}
