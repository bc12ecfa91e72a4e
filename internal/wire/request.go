// Package wire reads and writes the bodies of the three protocols. It uses no network.
package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"contextbench/prompt"
)

// A Request is the body of a call to a model.
type Request struct {
	prompt.Prompt
	Model  string
	Stream bool
}

// Path returns the path of a protocol's calls, under the API's root.
func Path(api prompt.API) string {
	if api == prompt.Messages || api == prompt.Responses {
		return "/" + string(api)
	}
	return "/chat/completions"
}

// OfPath returns the protocol that a path or URL ends in, or "".
func OfPath(path string) prompt.API {
	path, _, _ = strings.Cut(path, "?")
	for _, api := range []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses} {
		if strings.HasSuffix(strings.TrimRight(path, "/"), Path(api)) {
			return api
		}
	}
	return ""
}

// Meaningful reports whether a header, named in lower case, changes what a body means. None holds a credential.
func Meaningful(header string) bool {
	switch header {
	case "anthropic-beta", "anthropic-version", "openai-beta", "x-codex-beta-features", "x-openai-internal-codex-responses-lite":
		return true
	}
	return false
}

// Responses can give its instructions and its input as plain strings. These types say so in the messages made of them.
const instructionsType, inputType = `"instructions"`, `"input"`

// Instructions returns the message that stands for the top-level instructions of Responses.
func Instructions(text string) prompt.Message { return typed("system", text, instructionsType) }

func typed(role, text, typ string) prompt.Message {
	m := prompt.NewMessage(role, text)
	m.Extra = map[string]json.RawMessage{"type": json.RawMessage(typ)}
	return m
}

// DecodeRequest reads a body. [EncodeRequest] gives it back, equal as JSON.
func DecodeRequest(api prompt.API, body []byte) (r Request, err error) {
	var fields map[string]json.RawMessage
	if rest, err := fastjson.Parse(body, &fields, fastjson.DontCopyRawMessage); err != nil || len(rest) > 0 || fields == nil {
		return r, errors.New("the body is not a JSON object")
	}
	take := func(name string, first byte) (value json.RawMessage) {
		if value = fields[name]; len(value) == 0 || value[0] != first {
			return nil
		}
		delete(fields, name)
		return value
	}
	r.API, r.Model, r.Stream = cmp.Or(api, prompt.Chat), gjson.ParseBytes(take("model", '"')).Str, string(fields["stream"]) == "true"
	delete(fields, "stream")
	if gjson.GetBytes(fields["tools"], "0").Exists() {
		r.Tools = slices.Clone(take("tools", '['))
	}
	var list []json.RawMessage
	name := "messages"
	switch api {
	case prompt.Messages:
		if system := slices.Concat(take("system", '"'), take("system", '[')); system != nil {
			list = append(list, slices.Concat([]byte(`{"role":"system","content":`), system, []byte("}")))
		}
	case prompt.Responses:
		if text := take("instructions", '"'); text != nil {
			r.Messages = append(r.Messages, Instructions(gjson.ParseBytes(text).Str))
		}
		if name = "input"; len(fields[name]) > 0 && fields[name][0] == '"' {
			r.Messages = append(r.Messages, typed("user", gjson.ParseBytes(take(name, '"')).Str, inputType))
			fields[name] = json.RawMessage("[]")
		}
	}
	var items []json.RawMessage
	if _, err := fastjson.Parse(take(name, '['), &items, fastjson.DontCopyRawMessage); err != nil {
		return r, fmt.Errorf("the body has no list of %s", name)
	}
	for i, raw := range append(list, items...) {
		m, err := prompt.ParseMessage(string(raw))
		if err != nil {
			return r, fmt.Errorf("message %d: %w", i+1-len(list), err)
		}
		r.Messages = append(r.Messages, m)
	}
	if len(fields) > 0 {
		r.Params, err = fastjson.Append(nil, fields, fastjson.SortMapKeys|fastjson.TrustRawMessage)
	}
	return r, err
}

// EncodeRequest writes a body in one pass. Fields, such as model and stream, replace the prompt's Params of the same
// name, and one that is nil removes it.
func EncodeRequest(p prompt.Prompt, fields map[string]json.RawMessage) []byte {
	size := 256 + len(p.Tools) + len(p.Params)
	for _, m := range p.Messages {
		size += m.Size()
	}
	out, messages, name := append(make([]byte, 0, size+size/16), '{'), p.Messages, `"messages":`
	switch {
	case len(messages) == 0:
	case p.API == prompt.Messages && messages[0].Role == "system":
		out, messages = append(messages[0].AppendContent(append(out, `"system":`...)), ','), messages[1:]
	case p.API == prompt.Responses && string(messages[0].Extra["type"]) == instructionsType:
		out, messages = append(messages[0].AppendContent(append(out, `"instructions":`...)), ','), messages[1:]
	}
	if p.API == prompt.Responses {
		name = `"input":`
	}
	out = appendMessages(append(out, name...), messages)

	all := map[string]json.RawMessage{}
	gjson.ParseBytes(p.Params).ForEach(func(name, value gjson.Result) bool {
		all[name.Str] = json.RawMessage(value.Raw)
		return true
	})
	if maps.Copy(all, fields); gjson.GetBytes(p.Tools, "0").Exists() {
		all["tools"] = p.Tools
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name] != nil {
			out = append(append(fastjson.AppendEscape(append(out, ','), name, 0), ':'), all[name]...)
		}
	}
	return append(out, '}')
}

func appendMessages(out []byte, messages []prompt.Message) []byte {
	if len(messages) == 1 && string(messages[0].Extra["type"]) == inputType {
		return messages[0].AppendContent(out)
	}
	out = append(out, '[')
	for i, m := range messages {
		if i > 0 {
			out = append(out, ',')
		}
		if typ := string(m.Extra["type"]); typ == inputType || typ == instructionsType { // a rewrite has moved it
			m.Extra = nil
		}
		out = m.AppendJSON(out)
	}
	return append(out, ']')
}
