package prompt

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"
)

// A Message is one turn of a conversation, or one item of Responses. Its JSON form is that of the protocol that it came
// in, and decoding then encoding loses nothing. Messages that we make have the form of chat completions.
type Message struct {
	// Role is system, developer, user, assistant, tool or function. An item of Responses that has no role gets the one
	// that it would have in chat completions.
	Role  string
	Parts []Part
	// Extra holds the message's other members, such as name.
	Extra map[string]json.RawMessage

	contentless bool // it came with no member for content
}

// NewMessage returns a message of plain text.
func NewMessage(role, text string) Message { return Message{Role: role, Parts: []Part{NewText(text)}} }

// NewReply returns a turn of the assistant that says text, which may be empty, and makes calls.
func NewReply(text string, calls ...ToolCall) Message {
	m := Message{Role: "assistant"}
	if text != "" {
		m.Parts = append(m.Parts, NewText(text))
	}
	for _, call := range calls {
		m.Parts = append(m.Parts, NewCall(call))
	}
	return m
}

// NewResult returns a tool's result for the call with the given id.
func NewResult(id, text string) Message {
	return Message{
		Role: "tool", Parts: []Part{{kind: Result, id: id, text: text, member: "content"}},
		Extra: map[string]json.RawMessage{"tool_call_id": json.RawMessage(quote(id))},
	}
}

// Text joins the words and tool results of m, a line apart.
func (m Message) Text() string {
	var texts []string
	for _, p := range m.Parts {
		if (p.kind == Text || p.kind == Result) && p.text != "" {
			texts = append(texts, p.text)
		}
	}
	return strings.Join(texts, "\n")
}

// WithText returns m with text in place of [Message.Text]. Its calls, images and last cache mark stay.
func (m Message) WithText(text string) Message {
	if text == m.Text() {
		return m
	}
	typ := ""
	if slices.ContainsFunc(m.Parts, Part.ofResponses) {
		typ = "input_text"
	}
	m.Parts = withText(m.Parts, text, typ)
	return m
}

// ToolCalls returns the calls that m makes.
func (m Message) ToolCalls() (calls []ToolCall) {
	for _, p := range m.Parts {
		if p.kind == Call {
			calls = append(calls, p.toolCall())
		}
	}
	return calls
}

// Has reports whether m has a part of the kind.
func (m Message) Has(kind Kind) bool {
	return slices.ContainsFunc(m.Parts, func(p Part) bool { return p.kind == kind })
}

// Instructs reports whether m is a system or developer message.
func (m Message) Instructs() bool { return m.Role == "system" || m.Role == "developer" }

// Tidy removes from a chat message what table exports add and endpoints refuse: members that are null, an empty list of
// calls, and a call's index.
func (m Message) Tidy() Message {
	tidy := Message{Role: m.Role, Extra: maps.Clone(m.Extra)}
	maps.DeleteFunc(tidy.Extra, func(name string, value json.RawMessage) bool {
		return string(value) == "null" || name == "tool_calls" || name == "tool_call_id" && string(value) == `""`
	})
	for _, p := range m.Parts {
		switch {
		case p.member == "tool_calls" && strings.HasPrefix(p.textPath, "function."):
			var call ToolCall
			if fastjson.Unmarshal([]byte(p.raw), &call) == nil {
				p = NewCall(call)
			}
		case p.kind == Text && p.raw == "" && p.text == "":
			continue
		}
		tidy.Parts = append(tidy.Parts, p)
	}
	return tidy
}

// Size is about the number of bytes in the JSON of m.
func (m Message) Size() int {
	size := 64
	for _, p := range m.Parts {
		size += 16 + max(len(p.raw), len(p.text))
	}
	return size
}

// Equal reports whether m and other are equal as JSON.
func (m Message) Equal(other Message) bool {
	a, b := string(m.AppendJSON(nil)), string(other.AppendJSON(nil))
	return a == b || canonical(a) == canonical(b)
}

// LastAsked returns the index of the last message in which the user speaks, or -1.
func LastAsked(messages []Message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == "user" && !m.Has(Result) {
			return i
		}
	}
	return -1
}

// Without returns m without its parts of a kind.
func (m Message) Without(kind Kind) Message {
	if m.Has(kind) {
		m.Parts = slices.DeleteFunc(slices.Clone(m.Parts), func(p Part) bool { return p.kind == kind })
	}
	return m
}
