package prompt

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"github.com/zeebo/xxh3"
)

// A blockLayout says where a type of block keeps its text and its id.
type blockLayout struct {
	kind         Kind
	textPath, id string
}

// blockLayouts has the types of block and item in all three protocols. No name of a type has different meanings in two
// protocols.
var blockLayouts = map[string]blockLayout{
	"text": {Text, "text", ""}, "input_text": {Text, "text", ""}, "output_text": {Text, "text", ""},
	"summary_text": {Text, "text", ""}, "refusal": {Text, "refusal", ""}, "search_result": {Text, "content", ""},
	"file": {Text, "file.file_data", ""}, "input_file": {Text, "file_data", ""}, "document": {Text, "source.data", ""},

	"tool_use": {Call, "input", "id"}, "function_call": {Call, "arguments", "call_id"},
	"custom_tool_call": {Call, "input", "call_id"},

	"tool_result": {Result, "content", "tool_use_id"}, "function_call_output": {Result, "output", "call_id"},
	"custom_tool_call_output": {Result, "output", "call_id"},

	"thinking": {Reasoning, "thinking", ""}, "redacted_thinking": {Reasoning, "", ""}, "reasoning": {Reasoning, "summary", ""},

	"compaction": {Opaque, "content", ""}, "additional_tools": {Opaque, "tools", ""},
	"server_tool_use": {Opaque, "input", ""}, "mcp_tool_use": {Opaque, "input", ""}, "mcp_tool_result": {Opaque, "content", ""},
}

// ParsePart reads an entry of a message's content from a valid JSON object. The part refers to raw, and does not copy it.
func ParsePart(raw string) Part { return parseBlock(raw) }

// parseBlock reads an entry of a message's content, or an item of Responses.
func parseBlock(raw string) Part {
	block := gjson.Parse(raw)
	fields := membersOf(block, make(object, 0, 8))
	typ := fields.get("type").Str
	layout, known := blockLayouts[typ]
	switch {
	case !known:
		layout.kind, layout.textPath = Opaque, "text"
	case typ == "document" && fields.get("source").Get("content").Exists():
		layout.textPath = "source.content"
	}
	p := Part{
		kind: layout.kind, mark: markOf(fields), id: fields.get(layout.id).Str,
		member: "content", listed: true, raw: raw, textPath: layout.textPath,
	}
	value := fields.get(layout.textPath)
	if strings.Contains(layout.textPath, ".") {
		value = block.Get(layout.textPath)
	}
	readable := value.Exists() && value.Type != gjson.Null
	switch {
	case typ == "additional_tools":
		p.text = readTools(value.Raw).text
	case value.IsArray():
		p.readInner(value)
	case value.IsObject():
		p.text = canonical(value.Raw)
	case isBase64File(block, layout.textPath):
		p.text, readable = decodeFile(value.Str)
	default:
		if p.text = value.Str; value.Type == gjson.String && raw[0] == '{' && value.Index > 0 {
			p.from, p.to = int32(value.Index), int32(value.Index+len(value.Raw))
		}
	}
	switch {
	case p.kind == Call:
		p.name = fields.get("name").Str
	case p.kind == Reasoning:
		if sealed := cmp.Or(fields.get("signature").Str, fields.get("data").Str, fields.get("encrypted_content").Str); sealed != "" {
			p.blobs = []Blob{{"reasoning", xxh3.HashString(sealed)}}
		}
	case !readable && p.kind != Result:
		if strings.Contains(typ, "image") {
			typ = "image"
		}
		p.kind, p.textPath, p.blobs = Opaque, "", []Blob{{typ, xxh3.HashString(payload(block))}}
	}
	return p
}

// An object is the members of a JSON object. For so few, a list is much quicker than a map.
type object []member

type member struct {
	name  string
	value gjson.Result
}

// membersOf appends the members of value to o.
func membersOf(value gjson.Result, o object) object {
	value.ForEach(func(name, value gjson.Result) bool {
		o = append(o, member{name.Str, value})
		return true
	})
	return o
}

func (o object) get(name string) gjson.Result {
	for i := range o {
		if o[i].name == name && name != "" {
			return o[i].value
		}
	}
	return gjson.Result{}
}

// parseCall reads an entry of a chat message's tool_calls, or its older function_call.
func parseCall(raw string) Part {
	call, holder, textPath := gjson.Parse(raw), "function.", "arguments"
	if call.Get("custom").Exists() {
		holder, textPath = "custom.", "input"
	} else if !call.Get("function").Exists() {
		holder = ""
	}
	return Part{
		kind: Call, id: call.Get("id").Str, name: call.Get(holder + "name").Str, text: call.Get(holder + textPath).String(),
		member: "tool_calls", listed: true, raw: raw, textPath: holder + textPath,
	}
}

// parseResultList reads the content of a chat message that is a tool's result in several blocks.
func parseResultList(id, raw string) Part {
	p := Part{kind: Result, id: id, member: "content", raw: raw, textPath: wholeValue}
	p.readInner(gjson.Parse(raw))
	return p
}

// wholeValue is the textPath of a part that is itself a list of blocks.
const wholeValue = "@this"

// readInner sets the text, blobs and mark of p from the blocks inside it.
func (p *Part) readInner(list gjson.Result) {
	var texts []string
	for _, entry := range list.Array() {
		inner := parseBlock(entry.Raw)
		if inner.text != "" {
			texts = append(texts, inner.text)
		}
		p.blobs, p.mark = append(p.blobs, inner.blobs...), max(p.mark, inner.mark)
	}
	p.text = strings.Join(texts, "\n")
}

// isBase64File reports whether textPath leads to a file in base64.
func isBase64File(block gjson.Result, textPath string) bool {
	return strings.HasSuffix(textPath, "file_data") || textPath == "source.data" && block.Get("source.type").Str == "base64"
}

// decodeFile returns the text of a file in base64, with or without the head of a data URL, if it is a text file.
func decodeFile(data string) (text string, ok bool) {
	decoded, err := base64.StdEncoding.DecodeString(data[strings.IndexByte(data, ',')+1:])
	if text = string(decoded); err != nil || text == "" || !utf8.ValidString(text) || strings.HasPrefix(text, "%PDF") {
		return "", false
	}
	return text, true
}

// payload returns the longest string in a value. In every protocol, that is the data or the address of a file.
func payload(value gjson.Result) (longest string) {
	if !value.IsObject() && !value.IsArray() {
		if head, data, ok := strings.Cut(value.Str, ";base64,"); ok && strings.HasPrefix(head, "data:") {
			return data
		}
		return value.Str
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if text := payload(member); len(text) > len(longest) && key.Str != "cache_control" && !strings.HasSuffix(key.Str, "type") {
			longest = text
		}
		return true
	})
	return longest
}

// setText returns raw with text at textPath.
func setText(raw, textPath, text string) string {
	block := gjson.Parse(raw)
	value, next := block.Get(textPath), quote(text)
	switch {
	case textPath == "" || textPath == "tools":
		return raw
	case value.IsArray():
		var parts []Part
		for _, entry := range value.Array() {
			parts = append(parts, parseBlock(entry.Raw))
		}
		parts = withText(parts, text, textTypes[textPath])
		parts = slices.DeleteFunc(parts, func(p Part) bool { return p.kind == Text && p.text == "" }) // providers refuse those
		if next = list(parts); textPath == wholeValue {
			return next
		}
	case value.IsObject() && gjson.Valid(text) && gjson.Parse(text).IsObject():
		next = text
	case value.IsObject():
		next = `{"input":` + next + `}` // arguments that have been cut are no longer JSON
	case isBase64File(block, textPath):
		next = quote(value.Str[:strings.IndexByte(value.Str, ',')+1] + base64.StdEncoding.EncodeToString([]byte(text)))
	}
	return set(raw, textPath, next)
}

// textTypes gives the type of a text block at each textPath where that type is not "text".
var textTypes = map[string]string{"output": "input_text", "summary": "summary_text"}

// withText puts text in the last part that holds text or a result, and removes the text of the other parts. If there is
// no such part, it adds one, which has the type typ unless typ is empty.
func withText(parts []Part, text, typ string) (kept []Part) {
	last, mark := -1, Unmarked
	for i, p := range parts {
		if p.kind == Text || p.kind == Result {
			last = i
		}
	}
	for i, p := range parts {
		switch {
		case i == last:
			kept = append(kept, p.WithText(text).WithMark(cmp.Or(p.mark, mark)))
		case p.kind == Text:
			mark = max(mark, p.mark)
		case p.kind == Result:
			kept = append(kept, p.WithText(""))
		default:
			kept = append(kept, p)
		}
	}
	switch {
	case last >= 0 || text == "":
		return kept
	case typ != "":
		return slices.Insert(kept, 0, parseBlock(`{"type":"`+typ+`","text":`+quote(text)+`}`))
	}
	return slices.Insert(kept, 0, NewText(text))
}

// block returns p as an entry of a list.
func (p Part) block() string {
	if p.raw == "" {
		return `{"type":"text","text":` + quote(p.text) + `}`
	}
	return p.raw
}

func list(parts []Part) string {
	blocks := make([]string, len(parts))
	for i, p := range parts {
		blocks[i] = p.block()
	}
	return "[" + strings.Join(blocks, ",") + "]"
}

func quote(text string) string {
	return string(appendQuoted(make([]byte, 0, len(text)+len(text)/16+2), text))
}

// set puts JSON at a path of an object. An empty value removes the member.
func set(object, path, value string) string {
	if value == "" {
		object, _ = sjson.Delete(object, path) // these fail only on a path that is malformed
	} else {
		object, _ = sjson.SetRaw(object, path, value)
	}
	return object
}

// canonical normalises JSON, so that a token count does not change when a proxy only decodes and encodes it again.
func canonical(raw string) string {
	var value any
	if _, err := fastjson.Parse([]byte(raw), &value, fastjson.UseNumber); err != nil {
		return raw
	}
	text, _ := fastjson.Append(nil, value, fastjson.SortMapKeys) // it came from JSON
	return string(text)
}
