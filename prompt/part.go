package prompt

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// A Kind says what a [Part] is to the model.
type Kind uint8

// The kinds of part.
const (
	Text      Kind = iota // words, or a document whose text can be read
	Call                  // a tool call, whose text is its arguments
	Result                // a tool's result
	Reasoning             // thinking, whose text may be a summary or empty
	Opaque                // anything else, such as an image
)

// A Part is one block or item of a message, kept as it came. Its text is read from what will be sent and cannot be
// changed apart from that, so what is counted is always what is sent.
type Part struct {
	kind     Kind
	mark     Mark
	text     string
	id, name string
	blobs    []Blob

	member   string // of the message that holds it; empty for an item, which is the whole message
	listed   bool   // the member is a list, and this is one entry
	raw      string // empty for a plain string, which is text
	textPath string // the path in raw of the string or list that text comes from
	// from and to are where that is in raw, if it is a plain string. A new text can then be put in without parsing.
	from, to int32
}

// A Blob stands for content that a model bills and we cannot count.
type Blob struct {
	// Type is "image", "reasoning", or else the type of the block.
	Type string
	Sum  uint64
}

// NewText returns a part of plain text.
func NewText(text string) Part { return Part{text: text, member: "content"} }

// NewCall returns a tool call in the form of chat completions.
func NewCall(call ToolCall) Part {
	if call.Type == "custom" {
		return parseCall(`{"id":` + quote(call.ID) + `,"type":"custom","custom":{"name":` + quote(call.Function.Name) +
			`,"input":` + quote(call.Function.Arguments) + `}}`)
	}
	raw, _ := fastjson.Marshal(call) // only ExtraContent can fail, and it came from JSON
	return parseCall(string(raw))
}

// Kind returns the kind of p.
func (p Part) Kind() Kind { return p.kind }

// Text returns all the text that p has.
func (p Part) Text() string { return p.text }

// ID pairs a call with its result.
func (p Part) ID() string { return p.id }

// Name is the tool that a call names.
func (p Part) Name() string { return p.name }

// Blobs lists what p holds besides text. The caller must not change the list.
func (p Part) Blobs() []Blob { return p.blobs }

// Sum is equal for parts that say the same to a model, however they are spelt and marked.
func (p Part) Sum() uint64 {
	sum := xxh3.HashStringSeed(p.text, xxh3.HashStringSeed(p.name, xxh3.HashStringSeed(p.id, uint64(p.kind))))
	for _, blob := range p.blobs {
		sum = xxh3.HashStringSeed(blob.Type, sum^blob.Sum)
	}
	return sum
}

// WithText returns p with other text, and all else as it was: its cache mark, its id, the images of a result.
// A part that has no place for text, such as an image, comes back unchanged.
func (p Part) WithText(text string) Part {
	if text == p.text {
		return p
	}
	if p.raw == "" {
		p.text = text
		return p
	}
	if p.to == 0 {
		return p.reread(setText(p.raw, p.textPath, text))
	}
	quoted := quote(text)
	p.raw, p.to, p.text = p.raw[:p.from]+quoted+p.raw[p.to:], p.from+int32(len(quoted)), strings.ToValidUTF8(text, "\uFFFD")
	return p
}

// FilesAsText returns p with text in place of each image or file that it holds, if it is a result. Its mark stays.
func (p Part) FilesAsText(text string) Part {
	if p.kind != Result || len(p.blobs) == 0 {
		return p
	}
	var blocks []Part
	for _, entry := range gjson.Get(p.raw, p.textPath).Array() {
		block := parseBlock(entry.Raw)
		if len(block.blobs) > 0 && slices.Contains([]string{"image", "document", "file", "input_file"}, block.blobs[0].Type) {
			block = parseBlock(`{"type":"` + cmp.Or(textTypes[p.textPath], "text") + `","text":` + quote(text) + `}`).WithMark(block.mark)
		}
		blocks = append(blocks, block)
	}
	if p.textPath == wholeValue {
		return p.reread(list(blocks))
	}
	return p.reread(set(p.raw, p.textPath, list(blocks)))
}

// reread returns the part that raw is, in the place of p.
func (p Part) reread(raw string) Part {
	switch {
	case p.member == "tool_calls" || p.member == "function_call":
		next := parseCall(raw)
		next.member, next.listed = p.member, p.listed
		return next
	case p.member == "content" && !p.listed:
		return parseResultList(p.id, raw)
	}
	next := parseBlock(raw)
	next.member, next.listed = p.member, p.listed
	return next
}

// A ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID string `json:"id"`
	// Type is "function", or "custom" for a tool whose arguments are free text.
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

// toolCall returns a part of kind [Call] in the one form that replies and scorers use.
func (p Part) toolCall() ToolCall {
	call := ToolCall{ID: p.id, Type: "function", Function: FunctionCall{Name: p.name, Arguments: p.text}}
	if strings.HasPrefix(gjson.Get(p.raw, "type").Str, "custom") {
		call.Type = "custom"
	}
	if extra := gjson.Get(p.raw, "extra_content"); extra.Exists() {
		call.ExtraContent = json.RawMessage(extra.Raw)
	}
	return call
}

// ofResponses reports whether p is content in the form that only Responses has.
func (p Part) ofResponses() bool {
	return slices.Contains([]string{"input_text", "input_image", "input_file"}, gjson.Get(p.raw, "type").Str)
}

// Same reports whether p and other are spelt alike, with the same mark.
func (p Part) Same(other Part) bool {
	return p.raw == other.raw && p.text == other.text && p.id == other.id && p.kind == other.kind && p.member == other.member
}
