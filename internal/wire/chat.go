package wire

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/jsonline"
	"contextbench/prompt"
)

// A chatDecoder gathers the first choice of a chat completion.
type chatDecoder struct {
	text, refusal, reasoning strings.Builder
	calls                    []*partialCall
	byIndex                  map[string]*partialCall
	signed                   map[string][]gjson.Result // the entries of each of signedLists
	chosen                   bool
}

type partialCall struct {
	core.ToolCall
	arguments strings.Builder
}

// signedLists are where OpenRouter and LiteLLM keep reasoning that must go back with a message.
var signedLists = []string{"reasoning_details", "thinking_blocks"}

func (d *chatDecoder) add(r *decodedResponse, payload members) error {
	r.note(payload)
	for i, raw := range payload["choices"].Array() {
		choice := raw.Map()
		if r.streamed && choice["index"].Int() != 0 || !r.streamed && i > 0 {
			continue
		}
		if holds(choice["error"]) {
			return ErrorBody(raw.Raw)
		}
		r.stop = cmp.Or(choice["finish_reason"].Str, r.stop)
		message := choice["message"]
		if r.streamed && choice["delta"].IsObject() {
			message = choice["delta"]
		}
		d.extend(r, message.Map())
		d.chosen = d.chosen || message.IsObject() || r.stop != ""
	}
	return nil
}

func (d *chatDecoder) extend(r *decodedResponse, delta members) {
	d.text.WriteString(delta["content"].Str)
	for _, part := range delta["content"].Array() {
		if part.Get("type").Str == "text" {
			d.text.WriteString(part.Get("text").Str)
		}
	}
	d.refusal.WriteString(delta["refusal"].Str)
	d.reasoning.WriteString(delta["reasoning_content"].Str)
	for _, piece := range delta["tool_calls"].Array() {
		d.extendCall(r, piece.Map())
	}
	if call := delta["function_call"]; call.IsObject() {
		d.extendCall(r, members{"function": call})
	}
	for _, name := range signedLists {
		if d.signed == nil {
			d.signed = map[string][]gjson.Result{}
		}
		d.signed[name] = append(d.signed[name], delta[name].Array()...)
	}
	if d.text.Len()+d.refusal.Len()+d.reasoning.Len()+len(d.calls) > 0 || holds(delta["reasoning"]) {
		r.wrote()
	}
}

// extendCall joins the pieces of a streamed call by their index. Some servers give every call the same index or none,
// so a new id starts a new call too, as does a name where there is no index.
func (d *chatDecoder) extendCall(r *decodedResponse, piece members) {
	name, arguments := piece["function"].Get("name").Str, piece["function"].Get("arguments")
	if custom := piece["custom"]; custom.IsObject() {
		name, arguments = custom.Get("name").Str, custom.Get("input")
	}
	index, id := piece["index"].String(), piece["id"].Str
	call := d.byIndex[index]
	if call == nil || !r.streamed || name != "" && (index == "" || id != "" && call.ID != "" && id != call.ID) {
		if d.byIndex == nil {
			d.byIndex = map[string]*partialCall{}
		}
		call = new(partialCall)
		d.calls, d.byIndex[index] = append(d.calls, call), call
	}
	call.ID, call.Function.Name = cmp.Or(call.ID, strings.Clone(id)), cmp.Or(call.Function.Name, strings.Clone(name))
	call.Type = cmp.Or(strings.Clone(piece["type"].Str), call.Type, "function")
	call.arguments.WriteString(arguments.String())
	if extra := piece["extra_content"]; holds(extra) {
		call.ExtraContent = json.RawMessage(extra.Raw)
	}
}

func (d *chatDecoder) reply(*decodedResponse) (reply core.Reply, err error) {
	if !d.chosen {
		return reply, Unfinished("sent a reply with no choices")
	}
	reply.Text = d.text.String()
	for _, call := range d.calls {
		call.Function.Arguments = call.arguments.String()
		reply.ToolCalls = append(reply.ToolCalls, call.ToolCall)
	}
	setRefusal(&reply, d.refusal.String())
	if reasoning := d.reasoningMembers(); len(reasoning) > 0 && len(d.calls) > 0 { // providers want it back only with calls
		turn := prompt.NewReply(reply.Text, reply.ToolCalls...)
		turn.Extra = reasoning
		turn, err = prompt.ParseMessage(string(turn.AppendJSON(nil)))
		reply.Messages = []core.Message{turn}
	}
	return reply, err
}

func (d *chatDecoder) reasoningMembers() map[string]json.RawMessage {
	reasoning := map[string]json.RawMessage{}
	if d.reasoning.Len() > 0 {
		reasoning["reasoning_content"] = jsonline.Raw(d.reasoning.String())
	}
	for name, entries := range d.signed {
		if len(entries) > 0 {
			reasoning[name] = jsonline.Raw(joinPieces(entries))
		}
	}
	return reasoning
}

// joinPieces puts together the entries of reasoning that a stream sent in pieces. A signature ends an entry.
func joinPieces(pieces []gjson.Result) (entries []json.RawMessage) {
	var open *partialBlock
	for _, piece := range pieces {
		kind := func(entry gjson.Result) string { return entry.Get("[type,index]").Raw }
		if open == nil || kind(open.start) != kind(piece) || holds(piece.Get("data")) {
			entries = open.appendTo(entries)
			open = &partialBlock{start: piece}
		} else {
			for name, value := range piece.Map() {
				if slices.Contains([]string{"text", "summary", "thinking", "signature"}, name) {
					open.extend(name, value.Str)
				}
			}
		}
		if holds(piece.Get("signature")) {
			entries, open = open.appendTo(entries), nil
		}
	}
	return open.appendTo(entries)
}
