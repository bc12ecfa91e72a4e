package mockprovider

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type responsesBody struct {
	Model, Instructions string
	Input               items
	Tools               []responsesTool
	MaxOutputTokens     *int   `json:"max_output_tokens"`
	Previous            string `json:"previous_response_id"`
	Store               *bool
	Stream              bool
	Reasoning           struct{ Effort json.RawMessage }
	Text                json.RawMessage
	Parallel            json.RawMessage `json:"parallel_tool_calls"`
}

type responsesTool struct {
	Type, Name, Description string
	Parameters, Format      json.RawMessage
	Tools                   []responsesTool // of a namespace
}

type item struct {
	Type, Role, ID    string
	Content, Summary  content
	Name, Input       string
	Arguments, Output json.RawMessage
	CallID            string `json:"call_id"`
	Encrypted         string `json:"encrypted_content"`
	Tools             []responsesTool
	ToolCalls         json.RawMessage `json:"tool_calls"`
}

// items is a list, or a string that stands for one user message.
type items []item

func (list *items) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*list = items{{Role: "user"}}
		return json.Unmarshal(data, &(*list)[0].Content)
	}
	return json.Unmarshal(data, (*[]item)(list))
}

func (p *Provider) readResponses(x *exchange) (*request, *responsesBody, error) {
	body, req := &responsesBody{}, &request{}
	if err := decode(Responses, x.call.Body, body, &req.cacheOptions); err != nil {
		return nil, nil, err
	}
	if body.Previous != "" {
		earlier, ok := p.stored.Load(body.Previous)
		if !ok {
			return nil, nil, &refusal{status: http.StatusBadRequest, message: "no such response", code: "previous_response_not_found"}
		}
		body.Input = slices.Concat(earlier.(items), body.Input)
	}
	req.Protocol, req.Model, req.limit = Responses, body.Model, body.MaxOutputTokens
	req.settings = settings(body.Reasoning.Effort, body.Text, body.Parallel)
	if err := readTools(req, body.Tools, ""); err != nil {
		return nil, nil, err
	}
	if body.Instructions != "" {
		req.begin("system", false)
		req.addText(block{text: body.Instructions})
	}
	for i, it := range body.Input {
		if err := it.read(req); err != nil {
			return nil, nil, fmt.Errorf("input[%d]: %w", i, err)
		}
		if it.Type == "reasoning" && (i+1 == len(body.Input) || !body.Input[i+1].fromModel()) {
			return nil, nil, fmt.Errorf("input[%d]: a reasoning item came without its required following item", i)
		}
	}
	return req, body, nil
}

func (it item) fromModel() bool {
	return it.Role == "assistant" || it.Type == "reasoning" || strings.HasSuffix(it.Type, "_call")
}

func readTools(req *request, tools []responsesTool, namespace string) error {
	for _, tool := range tools {
		switch {
		case tool.Type == "" || tool.Type == "function" && tool.Name == "":
			return errors.New("tools: type and name are required")
		case tool.Type == "namespace":
			if err := readTools(req, tool.Tools, tool.Name); err != nil {
				return err
			}
		default:
			schema := string(tool.Parameters) + string(tool.Format)
			req.addTool(Tool{cmp.Or(tool.Name, tool.Type), tool.Description, schema, namespace, tool.Type == "custom"}, nil)
		}
	}
	return nil
}

func (it item) read(req *request) error {
	switch it.Type {
	case "", "message":
		return it.readMessage(req)
	case "additional_tools":
		return readTools(req, it.Tools, "")
	case "function_call", "custom_tool_call":
		if it.Type == "function_call" && json.Unmarshal(it.Arguments, &it.Input) != nil {
			return errors.New("arguments must be a string")
		}
		req.begin("assistant", true)
		req.addCall(ToolCall{it.CallID, it.Name, it.Input}, nil)
	case "function_call_output", "custom_tool_call_output":
		var output content
		if err := json.Unmarshal(it.Output, &output); err != nil {
			return fmt.Errorf("output: %w", err)
		}
		req.addResult(it.CallID, output.block())
		return output.only("input_text", "input_image", "input_file")
	case "reasoning":
		req.begin("assistant", true)
		req.addThinking(it.Summary.block().text, it.Encrypted, reasoningTokens)
	case "compaction":
		req.begin("assistant", false)
		if summary, ok := unseal(it.Encrypted); ok {
			req.addText(block{text: summary})
		} else {
			req.addText(block{opaque: []opaque{{it.Encrypted, reasoningTokens}}})
		}
	case "compaction_trigger":
		req.Compact = true
	case "tool_use", "tool_result", "text", "thinking":
		return fmt.Errorf("unknown type %q", it.Type)
	default: // a hosted tool's call or output
		req.begin("assistant", true)
		req.addText(block{opaque: []opaque{{it.Type + it.ID, reasoningTokens}}})
	}
	return nil
}

func (it item) readMessage(req *request) error {
	switch {
	case !slices.Contains([]string{"system", "developer", "user", "assistant"}, it.Role):
		return fmt.Errorf("unknown role %q", it.Role)
	case it.ToolCalls != nil:
		return errors.New("tool_calls: unknown parameter")
	case it.Content == nil:
		return errors.New("content: field required")
	}
	req.begin(it.Role, it.Role == "assistant")
	for _, p := range it.Content {
		if p.Mark != nil {
			return errors.New("cache_control: unknown parameter")
		}
		req.addText(p.block())
	}
	if it.Role == "assistant" {
		return it.Content.only("output_text", "refusal")
	}
	return it.Content.only("input_text", "input_image", "input_file")
}

// seal hides text from the caller, as encryption does.
func seal(text string) string { return sealPrefix + base64.StdEncoding.EncodeToString([]byte(text)) }

func unseal(sealed string) (text string, ok bool) {
	encoded, ok := strings.CutPrefix(sealed, sealPrefix)
	data, err := base64.StdEncoding.DecodeString(encoded)
	return string(data), ok && err == nil
}
