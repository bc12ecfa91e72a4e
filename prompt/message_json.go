package prompt

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contextbench/internal/memo"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
)

// ParseMessage reads a message or item of any of the three protocols from valid JSON. The steps of a conversation repeat
// their messages, so equal ones share their memory: copy Parts and Extra before changing them.
func ParseMessage(raw string) (Message, error) {
	m := parsed.Get(raw, 2*len(raw)+512, func(raw string) (m parsedMessage) {
		m.Message, m.err = parseMessage(raw)
		m.Parts = slices.Clip(m.Parts)
		return m
	})
	return m.Message, m.err
}

var parsed = memo.Cache[parsedMessage]{Limit: 8 << 20}

type parsedMessage struct {
	Message
	err error
}

func parseMessage(raw string) (Message, error) {
	value := gjson.Parse(raw)
	if !value.IsObject() {
		return Message{}, errors.New("a message must be a JSON object")
	}
	fields := value.Map()
	m := Message{Role: fields["role"].Str, contentless: !fields["content"].Exists()}
	if typ := fields["type"].Str; typ != "" && (m.Role == "" && typ != "message" || m.contentless && !fields["tool_calls"].Exists()) {
		return parseItem(raw, typ, m.Role), nil
	}
	if role := fields["role"]; role.Type != gjson.String && role.Type != gjson.Null {
		return m, errors.New(`a message's "role" must be text`)
	}
	if m.Role != "" {
		delete(fields, "role")
	}
	for _, member := range members {
		parts, ok := m.parseMember(member, fields)
		if !ok {
			return m, fmt.Errorf("a message's %q is not in the form of any protocol", member)
		}
		if m.Parts = append(m.Parts, parts...); len(parts) > 0 {
			delete(fields, member)
		}
	}
	for name, value := range fields {
		if m.Extra == nil {
			m.Extra = map[string]json.RawMessage{}
		}
		m.Extra[name] = json.RawMessage(value.Raw)
	}
	return m, nil
}

// members are those of a message that hold its parts, in the order in which a model writes them.
var members = []string{"reasoning_content", "content", "tool_calls", "function_call"}

func parseItem(raw, typ, role string) Message {
	item := parseBlock(raw)
	item.member, item.listed = "", false
	switch {
	case role != "":
	case strings.HasSuffix(typ, "_output"):
		role = "tool"
	case item.kind == Reasoning || strings.HasSuffix(typ, "_call"):
		role = "assistant"
	default:
		role = "user"
	}
	return Message{Role: role, Parts: []Part{item}}
}

func (m Message) parseMember(member string, fields map[string]gjson.Result) (parts []Part, ok bool) {
	value, result := fields[member], m.Role == "tool" || m.Role == "function"
	switch {
	case value.Type == gjson.Null:
		return nil, true
	case member == "reasoning_content":
		return []Part{{kind: Reasoning, text: value.Str, member: member}}, value.Type == gjson.String
	case member == "function_call":
		return []Part{Part{member: member}.reread(value.Raw)}, value.IsObject()
	case member == "content" && value.Type == gjson.String && result:
		return []Part{{kind: Result, id: fields["tool_call_id"].Str, text: value.Str, member: member}}, true
	case member == "content" && value.Type == gjson.String:
		return []Part{NewText(value.Str)}, true
	case member == "content" && result:
		return []Part{parseResultList(fields["tool_call_id"].Str, value.Raw)}, value.IsArray()
	}
	ok = value.IsArray()
	for _, entry := range value.Array() {
		parts, ok = append(parts, Part{member: member, listed: true}.reread(entry.Raw)), ok && entry.IsObject()
	}
	return parts, ok
}

// UnmarshalJSON is like [ParseMessage], but m shares nothing.
func (m *Message) UnmarshalJSON(data []byte) (err error) {
	if !fastjson.Valid(data) {
		return errors.New("a message must be a JSON object")
	}
	*m, err = parseMessage(string(data))
	return err
}

// MarshalJSON writes m without spaces and with its members sorted. Keys of stored replies hash this spelling.
func (m Message) MarshalJSON() ([]byte, error) {
	escape := func(out []byte, text string) []byte { return fastjson.AppendEscape(out, text, fastjson.EscapeHTML) }
	return fastjson.Marshal(json.RawMessage(m.append(nil, escape)))
}

// AppendJSON appends m to out at the speed of a copy. Its parts keep their spacing, line breaks included.
func (m Message) AppendJSON(out []byte) []byte { return m.append(out, appendQuoted) }

// AppendContent appends the value of m's content alone.
func (m Message) AppendContent(out []byte) []byte {
	return m.appendMember(out, "content", appendQuoted)
}

func (m Message) append(out []byte, quote func([]byte, string) []byte) []byte {
	names := make([]string, 0, 8)
	if m.Role != "" { // a reference to a stored item has none
		names = append(names, "role")
	}
	if !m.contentless {
		names = append(names, "content")
	}
	for _, p := range m.Parts {
		if p.member == "" && p.raw != "" {
			return append(out, p.raw...)
		}
		names = append(names, p.member)
	}
	names = slices.AppendSeq(names, maps.Keys(m.Extra))
	slices.Sort(names)
	out = append(out, '{')
	for i, name := range slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" }) {
		if i > 0 {
			out = append(out, ',')
		}
		out = m.appendMember(append(quote(out, name), ':'), name, quote)
	}
	return append(out, '}')
}

func (m Message) appendMember(out []byte, name string, quote func([]byte, string) []byte) []byte {
	parts := make([]*Part, 0, 8)
	for i := range m.Parts {
		if m.Parts[i].member == name {
			parts = append(parts, &m.Parts[i])
		}
	}
	switch {
	case name == "role" && m.Role != "":
		return quote(out, m.Role)
	case len(parts) == 0 && m.Extra[name] != nil:
		return append(out, m.Extra[name]...)
	case len(parts) == 0 && (name != "content" || slices.ContainsFunc(m.Parts, func(p Part) bool { return p.member == "tool_calls" })):
		return append(out, "null"...)
	case len(parts) == 0:
		return append(out, `""`...)
	case len(parts) == 1 && parts[0].raw == "":
		return quote(out, parts[0].text)
	case len(parts) == 1 && !parts[0].listed:
		return append(out, parts[0].raw...)
	}
	for i, p := range parts {
		out = append(append(out, "[,"[min(i, 1)]), p.block()...)
	}
	return append(out, ']')
}
