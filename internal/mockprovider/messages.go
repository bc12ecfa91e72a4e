package mockprovider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

type messagesBody struct {
	Model    string
	System   content
	Messages []struct {
		Role       string
		Content    content
		ToolCalls  json.RawMessage `json:"tool_calls"`
		ToolCallID json.RawMessage `json:"tool_call_id"`
		Name       json.RawMessage
	}
	Tools []struct {
		Type, Name, Description string
		InputSchema             json.RawMessage `json:"input_schema"`
		Deferred                bool            `json:"defer_loading"`
		Mark                    *mark           `json:"cache_control"`
	}
	MaxTokens         *int `json:"max_tokens"`
	Stream            bool
	Thinking, Speed   json.RawMessage
	ToolChoice        json.RawMessage `json:"tool_choice"`
	OutputConfig      json.RawMessage `json:"output_config"`
	ContextManagement json.RawMessage `json:"context_management"`
	Region            string          `json:"inference_geo"`
}

var noPrefill = regexp.MustCompile(`claude-[a-z]+-(4-[6-9]|[5-9])`)

func (p *Provider) readMessages(x *exchange) (*request, *messagesBody, error) {
	body, req := &messagesBody{}, &request{}
	if err := decode(Messages, x.call.Body, body, &req.cacheOptions); err != nil {
		return nil, nil, err
	}
	switch {
	case x.r.Header.Get("Anthropic-Version") == "":
		return nil, nil, errors.New("anthropic-version: header is required")
	case body.ContextManagement != nil && x.r.Header.Get("Anthropic-Beta") == "":
		return nil, nil, errors.New("context_management: extra inputs are not permitted without its anthropic-beta")
	case len(body.Messages) == 0:
		return nil, nil, errors.New("messages: at least one message is required")
	case body.Messages[len(body.Messages)-1].Role == "assistant" && noPrefill.MatchString(body.Model):
		return nil, nil, errors.New("this model needs the conversation to end with a user message")
	case len(body.ToolChoice) > 0 && body.ToolChoice[0] == '"':
		return nil, nil, errors.New("tool_choice: input should be an object")
	}
	req.Protocol, req.Model, req.limit = Messages, body.Model, body.MaxTokens
	var thinking struct {
		Binding struct {
			OnMismatch string `json:"prefix_mismatch_behavior"`
		} `json:"block_binding"`
	}
	_ = json.Unmarshal(body.Thinking, &thinking) // it may be missing
	req.region, req.binding = body.Region, p.bindingFor(body.Model, thinking.Binding.OnMismatch)
	req.settings = settings(body.Thinking, body.Speed, body.ToolChoice, body.OutputConfig)
	err := cmp.Or(body.readHead(req), body.readTurns(req))
	if slices.ContainsFunc(req.blocks, func(b block) bool {
		return slices.ContainsFunc(b.opaque, func(o opaque) bool { return o.tokens == imageTokens })
	}) {
		req.settings += "images"
	}
	return req, body, err
}

func (b *messagesBody) readHead(req *request) error {
	for i, tool := range b.Tools {
		if tool.Type == "function" || tool.InputSchema == nil && (tool.Type == "" || tool.Type == "custom") {
			return fmt.Errorf("tools.%d: name and input_schema are required", i)
		}
		if !tool.Deferred {
			req.addTool(Tool{Name: tool.Name, Description: tool.Description, Schema: string(tool.InputSchema)}, tool.Mark)
		}
	}
	for _, p := range b.System {
		if p.Type == "" && p.Text == "" {
			continue
		}
		if err := p.readBlock(req, "system"); err != nil {
			return fmt.Errorf("system: %w", err)
		}
	}
	return b.System.only("text")
}

func (b *messagesBody) readTurns(req *request) error {
	turns, blocks, history := len(req.Turns), len(req.blocks), req.history
	for i, m := range b.Messages {
		switch {
		case m.Role != "user" && m.Role != "assistant" && (m.Role != "system" || i == 0 || !newestClaude.MatchString(b.Model)):
			return fmt.Errorf("messages.%d: unexpected role %q", i, m.Role)
		case m.ToolCalls != nil || m.ToolCallID != nil || m.Name != nil:
			return fmt.Errorf("messages.%d: only role and content are permitted", i)
		case len(m.Content) == 0:
			return fmt.Errorf("messages.%d: content must be non-empty", i)
		}
		for j, p := range m.Content {
			if p.Type == "compaction" {
				if json.Unmarshal(p.Content, &p.Text) != nil || p.Text == "" {
					continue // a failed summary
				}
				req.Turns, req.blocks, req.history = req.Turns[:turns], req.blocks[:blocks], history
			}
			if err := p.readBlock(req, m.Role); err != nil {
				return fmt.Errorf("messages.%d.content.%d: %w", i, j, err)
			}
		}
	}
	return nil
}

var foreignBlocks = strings.Fields("image_url input_audio file input_text output_text input_image input_file " +
	"function_call function_call_output reasoning refusal")

func (p part) readBlock(req *request, role string) error {
	if p.Type == "tool_result" && role == "user" {
		return p.readResult(req)
	}
	history := req.history
	req.begin(role, true)
	switch p.Type {
	case "", "text", "compaction":
		if strings.TrimSpace(p.Text) == "" {
			return errors.New("text content blocks must be non-empty")
		}
		req.addText(p.block())
	case "tool_use":
		if role != "assistant" || len(p.Input) == 0 || p.Input[0] != '{' {
			return errors.New("tool_use must be the assistant's, and its input an object")
		}
		req.addCall(ToolCall{p.ID, p.Name, string(p.Input)}, p.Mark)
	case "thinking", "redacted_thinking":
		if role != "assistant" || p.Signature+p.Data == "" || p.Mark != nil {
			return errors.New("thinking must be the assistant's, with its signature and without cache_control")
		}
		stays, err := req.accept(history, p.Thinking, p.Signature+p.Data)
		if stays {
			req.addThinking(p.Thinking, p.Signature+p.Data, idTokens)
		}
		return err
	default:
		if p.Type == "tool_result" || slices.Contains(foreignBlocks, p.Type) {
			return fmt.Errorf("a block of type %q is not allowed here", p.Type)
		}
		b := p.block()
		b.opaque = append(b.opaque, opaque{p.Type + p.ID + canonical(string(p.Content)), idTokens})
		req.addText(b)
	}
	return nil
}

func (p part) readResult(req *request) error {
	var result content
	if p.Content != nil {
		if err := json.Unmarshal(p.Content, &result); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(result, func(p part) bool { return p.Type == "text" && p.Text == "" }) {
		return errors.New("text content blocks must be non-empty")
	}
	b := result.block()
	b.mark = cmp.Or(p.Mark, b.mark)
	req.addResult(p.ToolUseID, b)
	return result.only("text", "image", "document", "search_result", "tool_reference")
}

func (p *Provider) serveCount(x *exchange) error {
	req, _, err := p.readMessages(x)
	if err != nil {
		return err
	}
	if err := req.check(); err != nil {
		return err
	}
	x.send(http.StatusOK, object{"input_tokens": len(req.tokenize(Marks).prefixes) - 1})
	return nil
}
