// Package prompt is one shape for a conversation in any of three protocols: OpenAI's chat completions, Anthropic's
// Messages and OpenAI's Responses. A [Message] is a list of parts, each kept as it came.
package prompt

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/internal/memo"
	"contextbench/internal/tokens"
)

// An API is a protocol. Where one is needed and none is given, it is Chat.
type API string

// The protocols.
const (
	Chat      API = "chat"
	Messages  API = "messages"
	Responses API = "responses"
)

// A Prompt is all of a request that the model reads.
type Prompt struct {
	API API
	// Messages begin with the top-level system of Messages, or the instructions of Responses, as a system message.
	Messages []Message
	// Tools is a JSON array of tool schemas.
	Tools json.RawMessage
	// Params is a JSON object of the request's other members, but for model and stream. It may be empty.
	Params json.RawMessage
}

// Parts yields each part, with the index of its message.
func (p Prompt) Parts() iter.Seq2[int, Part] {
	return func(yield func(int, Part) bool) {
		for i, m := range p.Messages {
			for _, part := range m.Parts {
				if !yield(i, part) {
					return
				}
			}
		}
	}
}

// Framing is the tokens that OpenAI's chat format wraps each message in, and starts the reply with.
const Framing = 3

// Count counts the tokens of p with the model's tokenizer, or with o200k if we lack that: the text of every part, the
// roles, the tool schemas as compact JSON, and the framing. It leaves out [Prompt.Blobs].
func (p Prompt) Count(model string) int {
	encoding, _ := tokens.ForModel(model)
	n := Framing + encoding.CountOnce(p.Schemas())
	for _, m := range p.Messages {
		n += Framing + encoding.Count(m.Role)
		for _, part := range m.Parts {
			n += encoding.Count(part.name) + encoding.CountOnce(part.text)
		}
	}
	return n
}

// Blobs counts each thing in p that cannot be counted in tokens.
func (p Prompt) Blobs() (blobs map[Blob]int) {
	for _, part := range p.Parts() {
		for _, blob := range part.blobs {
			if blobs == nil {
				blobs = map[Blob]int{}
			}
			blobs[blob]++
		}
	}
	return blobs
}

// Chained reports whether p continues a history that the provider has stored. The provider bills that history, although
// it is not in the request.
func (p Prompt) Chained() bool {
	held := gjson.GetManyBytes(p.Params, "previous_response_id", "conversation", "thread.previous_message_id")
	return slices.ContainsFunc(held, func(r gjson.Result) bool { return r.Type != gjson.Null })
}

// Schemas returns the tool schemas that the model reads, in one spelling and without cache marks.
func (p Prompt) Schemas() string { return p.tools().text }

// ToolNames lists the tools that p offers, wherever its protocol puts them.
func (p Prompt) ToolNames() []string {
	names := slices.Clone(p.tools().names)
	for _, part := range p.Parts() {
		if part.textPath == "tools" {
			names = append(names, readTools(part.text).names...)
		}
	}
	return names
}

func (p Prompt) tools() toolList {
	if len(p.Tools) == 0 {
		return readTools(gjson.GetBytes(p.Params, "functions").Raw) // chat's older form
	}
	return readTools(string(p.Tools))
}

type toolList struct {
	text  string
	names []string
	mark  Mark
}

var toolLists = memo.Cache[toolList]{Limit: 4 << 20}

func readTools(raw string) toolList {
	if raw == "" {
		return toolList{}
	}
	return toolLists.Get(raw, len(raw), func(raw string) (tools toolList) {
		var read []string
		for _, tool := range gjson.Parse(raw).Array() {
			tools.names, tools.mark = appendNames(tools.names, tool), max(tools.mark, markOf(membersOf(tool, nil)))
			if !tool.Get("defer_loading").Bool() { // such a tool is sent, but not read until it is searched for
				read = append(read, set(tool.Raw, "cache_control", ""))
			}
		}
		if len(read) > 0 {
			tools.text = canonical("[" + strings.Join(read, ",") + "]")
		}
		return tools
	})
}

func appendNames(names []string, tool gjson.Result) []string {
	if inner := tool.Get("tools"); inner.IsArray() { // a namespace
		for _, tool := range inner.Array() {
			names = appendNames(names, tool)
		}
		return names
	}
	for _, path := range []string{"function.name", "custom.name", "name", "type"} {
		if name := tool.Get(path).Str; name != "" {
			return append(names, strings.Clone(name))
		}
	}
	return names
}
