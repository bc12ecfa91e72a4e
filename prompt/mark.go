package prompt

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// A Mark asks the provider to cache the prompt up to and including the part that has the mark.
type Mark uint8

// The marks.
const (
	Unmarked  Mark = iota
	ShortMark      // Anthropic's five minutes, or a breakpoint of OpenAI's
	LongMark       // Anthropic's hour
)

func markOf(fields object) Mark {
	switch control := fields.get("cache_control"); {
	case control.Get("ttl").Str == "1h":
		return LongMark
	case control.IsObject(), fields.get("prompt_cache_breakpoint").IsObject():
		return ShortMark
	}
	return Unmarked
}

// JSON returns the value of cache_control for m, or "" for no mark.
func (m Mark) JSON() string {
	return [...]string{"", `{"type":"ephemeral"}`, `{"type":"ephemeral","ttl":"1h"}`}[m]
}

// Mark returns the cache mark of p.
func (p Part) Mark() Mark { return p.mark }

// WithMark returns p with the given mark, which may be Unmarked. A part that cannot have a mark is returned unchanged.
func (p Part) WithMark(mark Mark) Part {
	if mark == p.mark || !p.Markable() {
		return p
	}
	raw := p.block()
	if p.ofResponses() {
		return parseBlock(set(raw, "prompt_cache_breakpoint", []string{"", `{"mode":"explicit"}`}[min(mark, 1)]))
	}
	for i := range gjson.Get(raw, "content.#").Int() { // a result's mark may be on a block inside it
		raw = set(raw, "content."+strconv.FormatInt(i, 10)+".cache_control", "")
	}
	return parseBlock(set(raw, "cache_control", mark.JSON()))
}

// Markable reports whether p can have a mark.
func (p Part) Markable() bool {
	return p.member == "content" && p.kind != Reasoning && (p.kind != Text || p.text != "") && (p.kind != Result || p.listed)
}

// ToolMark returns the mark among the tool schemas of p.
func (p Prompt) ToolMark() Mark { return p.tools().mark }

// AutoMark returns the mark at the top level of p, which the provider applies to the last part that can have one.
func (p Prompt) AutoMark() Mark { return markOf(membersOf(gjson.ParseBytes(p.Params), nil)) }

// Marks counts the marks of p outside its tool schemas.
func (p Prompt) Marks() (n int) {
	for _, part := range p.Parts() {
		n += int(min(part.mark, 1))
	}
	return n + int(min(p.AutoMark(), 1))
}

// HasMarks reports whether p has a mark anywhere.
func (p Prompt) HasMarks() bool { return p.Marks() > 0 || p.ToolMark() != Unmarked }

// Marked adds cache marks to a prompt of the Messages protocol where an agent puts them: at the end of the system prompt,
// and at the very end. It removes other marks from the conversation, because a request may have only four.
func (p Prompt) Marked(mark Mark) Prompt {
	if p.AutoMark() != Unmarked {
		return p
	}
	p.Messages = slices.Clone(p.Messages)
	ended := false
	for i, m := range slices.Backward(p.Messages) {
		end := -1
		if system := i == 0 && m.Instructs(); system && slices.ContainsFunc(m.Parts, func(p Part) bool { return p.mark != Unmarked }) {
			continue
		} else if system || !ended {
			for j, part := range m.Parts {
				if part.Markable() {
					end, ended = j, true
				}
			}
		}
		for j, part := range m.Parts {
			want := Unmarked
			if j == end {
				want = mark
			}
			if want != part.mark {
				p.Messages[i].Parts = slices.Clone(p.Messages[i].Parts)
				p.Messages[i].Parts[j] = part.WithMark(want)
			}
		}
	}
	return p
}
