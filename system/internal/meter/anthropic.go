package meter

import (
	"encoding/json"
	"strings"

	cb "contextbench"
)

// blocks is content in Anthropic's form, where a string is short for one text block.
type blocks []block

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   blocks          `json:"content"`
}

func (b *blocks) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		*b = blocks{{Type: "text"}}
		return json.Unmarshal(data, &(*b)[0].Text)
	case '[':
		return json.Unmarshal(data, (*[]block)(b))
	}
	return nil
}

func (b blocks) text() string {
	var text strings.Builder
	for _, block := range b {
		text.WriteString(block.Text)
	}
	return text.String()
}

// fromAnthropic rewrites a Messages request as the chat request that says the same, so that both count alike.
func fromAnthropic(call cb.Call, rawSystem json.RawMessage) (cb.Call, error) {
	var messages []cb.Message
	var system blocks
	if rawSystem != nil {
		if err := json.Unmarshal(rawSystem, &system); err != nil {
			return cb.Call{}, err
		}
	}
	if text := system.text(); text != "" {
		messages = append(messages, cb.Message{Role: "system", Content: text})
	}
	for _, message := range call.Messages {
		var content blocks
		if message.Parts != nil {
			if err := json.Unmarshal(message.Parts, &content); err != nil {
				return cb.Call{}, err
			}
		}
		turn, results := cb.Message{Role: message.Role, Content: message.Content}, false
		for _, block := range content {
			switch block.Type {
			case "tool_use":
				function := cb.FunctionCall{Name: block.Name, Arguments: string(block.Input)}
				turn.ToolCalls = append(turn.ToolCalls, cb.ToolCall{ID: block.ID, Type: "function", Function: function})
			case "tool_result":
				results = true
				messages = append(messages, cb.Message{Role: "tool", ToolCallID: block.ToolUseID, Content: block.Content.text()})
			}
		}
		if !results || turn.Content != "" {
			messages = append(messages, turn)
		}
	}
	var err error
	call.Messages = messages
	if call.Tools != nil {
		call.Tools, err = toolsFromAnthropic(call.Tools)
	}
	return call, err
}

func toolsFromAnthropic(raw json.RawMessage) (json.RawMessage, error) {
	type function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
	}
	var tools []struct {
		function
		Schema json.RawMessage `json:"input_schema"`
	}
	if err := json.Unmarshal(raw, &tools); err != nil {
		return nil, err
	}
	type tool struct {
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	converted := make([]tool, len(tools))
	for i, t := range tools {
		converted[i] = tool{"function", function{t.Name, t.Description, t.Schema}}
	}
	return json.Marshal(converted)
}
