package mockprovider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// A content is a string or a list of parts, in any protocol. A string reads as one part without a type.
type content []part

type part struct {
	Type, Text, Refusal       string
	Thinking, Signature, Data string
	ID, Name                  string
	Input                     json.RawMessage
	ToolUseID                 string          `json:"tool_use_id"`
	Content                   json.RawMessage // a result's content, or a summary
	Mark                      *mark           `json:"cache_control"`
	Breakpoint                *struct{}       `json:"prompt_cache_breakpoint"`
	// The ways to give an image or a file.
	Source, File json.RawMessage
	ImageURL     json.RawMessage `json:"image_url"`
	FileID       json.RawMessage `json:"file_id"`
	FileData     json.RawMessage `json:"file_data"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	if err := json.Unmarshal(data, (*[]part)(c)); err != nil {
		return err
	}
	if slices.ContainsFunc(*c, func(p part) bool { return p.Type == "" }) {
		return fmt.Errorf("a part has no type in %.80s", data)
	}
	return nil
}

// only refuses parts of other types than these.
func (c content) only(types ...string) error {
	for _, p := range c {
		if p.Type != "" && !slices.Contains(types, p.Type) {
			return fmt.Errorf("content of type %q is not allowed here; use one of %q", p.Type, types)
		}
	}
	return nil
}

// block reads a text, an image or a file.
func (p part) block() block {
	b := block{text: p.Text + p.Refusal, mark: p.Mark, breakpoint: p.Breakpoint != nil}
	if data := slices.Concat(p.Source, p.File, p.ImageURL, p.FileID, p.FileData); len(data) > 0 {
		b.opaque = []opaque{{canonical(string(data)), imageTokens}}
	}
	return b
}

// block joins all parts, as in a tool result.
func (c content) block() (joined block) {
	for _, p := range c {
		b := p.block()
		joined.text, joined.opaque = join(joined.text, b.text), append(joined.opaque, b.opaque...)
		joined.mark, joined.breakpoint = cmp.Or(b.mark, joined.mark), joined.breakpoint || b.breakpoint
	}
	return joined
}

// settings joins the parameters that are part of a cache key.
func settings(values ...json.RawMessage) (key string) {
	for _, value := range values {
		key += canonical(string(value)) + "\n"
	}
	return key
}
