package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/prompt"
)

// A responsesDecoder gathers the items of a reply of Responses.
type responsesDecoder struct{ items []gjson.Result }

func (d *responsesDecoder) add(r *decodedResponse, payload members) error {
	typ, response := payload["type"].Str, payload
	if r.streamed {
		response = payload["response"].Map()
	}
	r.note(response)
	switch {
	case holds(response["error"]):
		return ErrorBody(`{"error":` + response["error"].Raw + `}`)
	case strings.HasSuffix(typ, ".delta"):
		r.wrote()
	case typ == "response.output_item.done":
		d.items = append(d.items, payload["item"])
	case !r.streamed, typ == "response.completed", typ == "response.incomplete", typ == "response.failed":
		r.closed = true
		r.stop = cmp.Or(response["incomplete_details"].Get("reason").Str, response["status"].Str, strings.TrimPrefix(typ, "response."))
		if output := response["output"].Array(); len(output) > len(d.items) { // a closing event may leave them out
			d.items = output
		}
	}
	return nil
}

func (d *responsesDecoder) reply(*decodedResponse) (reply core.Reply, _ error) {
	var answers, comments []string
	var refusal string
	for _, item := range d.items {
		m, err := prompt.ParseMessage(item.Raw)
		if err != nil {
			return reply, err
		}
		reply.Messages, reply.ToolCalls = append(reply.Messages, m), append(reply.ToolCalls, m.ToolCalls()...)
		if m.Role != "assistant" || !m.Has(prompt.Text) {
			continue
		}
		text := item.Get("content").Str
		for _, part := range item.Get("content").Array() {
			text, refusal = text+part.Get("text").Str, refusal+part.Get("refusal").Str
		}
		if item.Get("phase").Str == "commentary" {
			comments = append(comments, text)
		} else {
			answers = append(answers, text)
		}
	}
	if answers == nil { // what a model says on its way counts only where it says nothing else
		answers = comments
	}
	reply.Text = strings.Join(slices.DeleteFunc(answers, func(text string) bool { return text == "" }), "\n\n")
	setRefusal(&reply, refusal)
	return reply, nil
}
