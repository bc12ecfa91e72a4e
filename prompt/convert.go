package prompt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// In converts p from the form of chat completions to another protocol. Parts that are already in that protocol's form,
// such as a model's own replies, stay as they are. Content that the protocol cannot express is an error.
func (p Prompt) In(api API) (Prompt, error) {
	if p.API = cmp.Or(api, Chat); p.API == Chat {
		return p, nil
	}
	c := converter{api: api}
	for _, m := range p.Messages {
		for _, name := range slices.Sorted(maps.Keys(m.Extra)) {
			if !c.canConvert(m, name) {
				c.lacks(fmt.Sprintf("a message's %q", name))
			}
		}
		if api == Messages {
			c.addTurn(m)
		} else {
			c.addItems(m)
		}
	}
	p.Messages, p.Tools = c.messages, c.tools(p.Tools)
	return p, c.err
}

type converter struct {
	api      API
	messages []Message
	err      error
}

func (c *converter) lacks(what string) {
	if c.err == nil {
		c.err = fmt.Errorf("the protocol %s has no place for %s: use --api chat, or take it out", c.api, what)
	}
}

// canConvert reports whether the member of m.Extra with this name can be converted without losing anything.
func (c *converter) canConvert(m Message, name string) bool {
	return slices.Contains([]string{"null", "[]", `""`}, string(m.Extra[name])) ||
		m.Has(Result) && (name == "tool_call_id" || name == "name") || c.api == Responses && m.Extra["type"] != nil
}

// addTurn adds m in the form of Anthropic's Messages. That protocol has only one system prompt, and puts all the tool
// results of a step in one user turn.
func (c *converter) addTurn(m Message) {
	turn := Message{Role: "user"}
	last := len(c.messages) - 1
	if m.Role == "assistant" {
		turn.Role = m.Role
	} else if m.Instructs() && (last < 0 || c.messages[last].Instructs()) {
		turn.Role = "system"
	}
	for _, p := range m.Parts {
		if p.kind != Text || p.text != "" {
			turn.Parts = append(turn.Parts, c.block(p))
		}
	}
	switch {
	case len(turn.Parts) == 0: // an empty turn is refused, and says nothing
	case last >= 0 && (turn.Role == "system" || turn.Has(Result) && c.messages[last].Has(Result)):
		c.messages[last].Parts = append(c.messages[last].Parts, turn.Parts...)
	default:
		c.messages = append(c.messages, turn)
	}
}

var notInID = regexp.MustCompile(`[^\w-]`)

func (c *converter) block(p Part) Part {
	id := func() string {
		if p.id == "" {
			c.lacks("a tool call or result without an id")
		}
		return quote(notInID.ReplaceAllString(p.id, "_"))
	}
	switch {
	case p.kind == Call && p.member != "content":
		input := cmp.Or(strings.TrimSpace(p.text), "{}")
		if !gjson.Valid(input) || input[0] != '{' {
			c.lacks("a tool call whose arguments are not a JSON object")
		}
		return parseBlock(`{"type":"tool_use","id":` + id() + `,"name":` + quote(p.name) + `,"input":` + input + `}`)
	case p.kind == Result && !p.listed:
		return parseBlock(`{"type":"tool_result","tool_use_id":` + id() + `,"content":` + c.content(p, c.block) + `}`)
	case p.member != "content":
		c.lacks("the reasoning of another protocol")
		return p
	}
	block := gjson.Parse(p.raw)
	switch typ := block.Get("type").Str; {
	case typ == "image_url" && block.Get("image_url.detail").Str == "low":
		c.lacks("an image's low detail")
	case typ == "image_url":
		return parseBlock(`{"type":"image","source":` + source(payloadURL(block)) + `}`).WithMark(p.mark)
	case typ == "file" && p.kind == Text:
		return parseBlock(`{"type":"document","source":{"type":"text","media_type":"text/plain","data":` + quote(p.text) + `}}`).WithMark(p.mark)
	case typ == "file" && block.Get("file.file_data").Exists():
		return parseBlock(`{"type":"document","source":` + source(block.Get("file.file_data").Str) + `}`).WithMark(p.mark)
	case typ == "file", typ == "input_audio", typ == "refusal":
		c.lacks("a part of the type " + typ)
	}
	return p
}

func payloadURL(image gjson.Result) string {
	return cmp.Or(image.Get("image_url.url").Str, image.Get("image_url").Str)
}

func source(url string) string {
	if head, data, ok := strings.Cut(url, ";base64,"); ok {
		return `{"type":"base64","media_type":` + quote(strings.TrimPrefix(head, "data:")) + `,"data":` + quote(data) + `}`
	}
	return `{"type":"url","url":` + quote(url) + `}`
}

// content returns the content of a chat message that is a tool's result.
func (c *converter) content(result Part, convert func(Part) Part) string {
	if result.raw == "" {
		return quote(result.text)
	}
	var parts []Part
	for _, entry := range gjson.Parse(result.raw).Array() {
		parts = append(parts, convert(parseBlock(entry.Raw)))
	}
	return list(parts)
}

// addItems adds m in the form of Responses, where calls and results are items of their own.
func (c *converter) addItems(m Message) {
	if m.Extra["type"] != nil || len(m.Parts) == 1 && m.Parts[0].member == "" {
		c.messages = append(c.messages, m)
		return
	}
	said := Message{Role: m.Role}
	var items []Message
	item := func(typ string, p Part, members string) {
		if p.id == "" {
			c.lacks("a tool call or result without an id")
		}
		items = append(items, parseItem(`{"type":"`+typ+`","call_id":`+quote(p.id)+`,`+members+`}`, typ, ""))
	}
	for _, p := range m.Parts {
		switch {
		case p.kind == Call && p.textPath == "custom.input":
			item("custom_tool_call", p, `"name":`+quote(p.name)+`,"input":`+quote(p.text))
		case p.kind == Call:
			item("function_call", p, `"name":`+quote(p.name)+`,"arguments":`+quote(p.text))
		case p.kind == Result:
			item(c.callType(p.id)+"_output", p, `"output":`+c.content(p, func(p Part) Part { return c.inputPart("user", p) }))
		case p.kind == Reasoning:
			c.lacks("the reasoning of another protocol")
		case p.kind != Text || p.text != "":
			said.Parts = append(said.Parts, c.inputPart(m.Role, p))
		}
	}
	if len(said.Parts) > 0 {
		c.messages = append(c.messages, said)
	}
	c.messages = append(c.messages, items...)
}

// callType returns the type of the item that made the call with an id.
func (c *converter) callType(id string) string {
	for _, m := range slices.Backward(c.messages) {
		if m.Has(Call) && m.Parts[0].id == id {
			return gjson.Get(m.Parts[0].raw, "type").Str
		}
	}
	return "function_call"
}

func (c *converter) inputPart(role string, p Part) Part {
	block := gjson.Parse(p.raw)
	if block.Get("cache_control").IsObject() {
		c.lacks("Anthropic's cache_control")
	}
	switch typ := block.Get("type").Str; typ {
	case "text":
		if role == "assistant" {
			return parseBlock(`{"type":"output_text","text":` + quote(p.text) + `}`)
		}
		return parseBlock(`{"type":"input_text","text":` + quote(p.text) + `}`)
	case "image_url":
		detail := cmp.Or(block.Get("image_url.detail").Str, "auto")
		return parseBlock(`{"type":"input_image","image_url":` + quote(payloadURL(block)) + `,"detail":` + quote(detail) + `}`)
	case "file":
		return parseBlock(set(block.Get("file").Raw, "type", `"input_file"`))
	case "input_audio", "image", "document":
		c.lacks("a part of the type " + typ)
	}
	return p
}

func (c *converter) tools(raw json.RawMessage) json.RawMessage {
	var tools []string
	for _, tool := range gjson.ParseBytes(raw).Array() {
		typ := tool.Get("type").Str
		inner := tool.Get(gjson.Escape(typ))
		schema := inner.Raw
		switch {
		case !inner.IsObject():
			schema = tool.Raw
		case c.api == Responses && typ == "function": // there, a schema is strict unless it says otherwise
			schema = set(set(schema, "type", `"function"`), "strict", cmp.Or(inner.Get("strict").Raw, "false"))
		case c.api == Responses:
			schema = set(schema, "type", quote(typ))
		case typ == "function":
			schema = set(set(schema, "parameters", ""), "input_schema", cmp.Or(inner.Get("parameters").Raw, `{"type":"object"}`))
			schema = set(schema, "cache_control", tool.Get("cache_control").Raw)
		default:
			c.lacks("a tool of the type " + typ)
		}
		tools = append(tools, schema)
	}
	if tools == nil {
		return nil
	}
	return json.RawMessage("[" + strings.Join(tools, ",") + "]")
}
