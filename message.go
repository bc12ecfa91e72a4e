package contextbench

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	fastjson "github.com/segmentio/encoding/json"
)

// A Message is one turn of a conversation. Its JSON form is OpenAI's, and decoding then encoding loses nothing.
type Message struct {
	Role string
	// Content is the message's text.
	Content    string
	ToolCalls  []ToolCall
	ToolCallID string
	// Parts is the content where it came as a JSON array. It is then sent in place of Content, which holds the text
	// of its text parts. Change the text with [Message.WithContent].
	Parts json.RawMessage
	// Extra holds the message's other fields, such as name.
	Extra map[string]json.RawMessage
}

// A ToolCall is a model's request to run a function.
type ToolCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function FunctionCall `json:"function"`
	// ExtraContent carries a provider's signature, which must go back with the call.
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

// A FunctionCall names a function. Arguments is JSON text as the model wrote it, and may be malformed.
type FunctionCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// String writes the call as name(arguments).
func (f FunctionCall) String() string { return f.Name + "(" + f.Arguments + ")" }

// WithContent returns m with text as its whole content.
func (m Message) WithContent(text string) Message {
	m.Content, m.Parts = text, nil
	return m
}

// Fields returns the members of m's JSON object, so that any encoder can write a long message in one pass.
func (m Message) Fields() map[string]any {
	fields := map[string]any{"role": m.Role, "content": m.Content}
	for name, value := range m.Extra {
		fields[name] = value
	}
	switch {
	case m.Parts != nil:
		fields["content"] = m.Parts
	case m.Content == "" && len(m.ToolCalls) > 0:
		fields["content"] = nil
	}
	if len(m.ToolCalls) > 0 {
		fields["tool_calls"] = m.ToolCalls
	}
	if m.ToolCallID != "" {
		fields["tool_call_id"] = m.ToolCallID
	}
	return fields
}

// MarshalJSON writes m in OpenAI's form.
func (m Message) MarshalJSON() ([]byte, error) { return fastjson.Marshal(m.Fields()) }

// UnmarshalJSON reads a message whose content is a string, null or an array of parts.
func (m *Message) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := fastjson.Unmarshal(data, &fields); err != nil {
		return errors.New("a message must be a JSON object")
	}
	*m = Message{}
	var err error
	take := func(name string, into any) {
		if value, ok := fields[name]; ok && err == nil && fastjson.Unmarshal(value, into) != nil {
			err = fmt.Errorf("a message's %q is not in OpenAI's form", name)
		}
		delete(fields, name)
	}
	take("role", &m.Role)
	take("tool_calls", &m.ToolCalls)
	take("tool_call_id", &m.ToolCallID)
	if content := fields["content"]; len(content) > 0 && content[0] == '[' {
		var parts contentParts
		take("content", &parts)
		m.Parts, m.Content = content, parts.text()
	} else {
		take("content", &m.Content)
	}
	if len(fields) > 0 {
		m.Extra = fields
	}
	return err
}

type contentParts []struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (parts contentParts) text() string {
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// UnmarshalJSON also accepts arguments given as a JSON object, as some servers send them.
func (f *FunctionCall) UnmarshalJSON(data []byte) error {
	var call struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	}
	if err := json.Unmarshal(data, &call); err != nil {
		return err
	}
	*f = FunctionCall{Name: call.Name}
	if json.Unmarshal(call.Arguments, &f.Arguments) != nil {
		f.Arguments = string(call.Arguments)
	}
	return nil
}
