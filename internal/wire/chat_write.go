package wire

import (
	"encoding/json"
	"maps"
	"strconv"

	"github.com/tidwall/gjson"

	"contextbench/prompt"
)

type chatEncoder struct{ Response }

var chatStops = stops{"stop", "tool_calls", "length", "model_context_window_exceeded", "content_filter", "stop"}

func (e chatEncoder) message() json.RawMessage {
	if turn := e.turn(); len(turn) == 1 {
		return json.RawMessage(turn[0].Raw)
	}
	message := prompt.NewReply(e.Text, e.ToolCalls...).AppendJSON(nil)
	if words := e.refusal(); words != "" {
		return with(message, "refusal", words)
	}
	return message
}

func (e chatEncoder) body(kind string, choice object) object {
	body := e.openAIBody(kind, "prompt", "completion")
	choice["index"] = 0
	maps.Copy(body, object{"created": max(e.Receipt.Time.Unix(), 0), "choices": []object{choice}})
	return body
}

func (e chatEncoder) whole() object {
	return e.body("chat.completion", object{"message": e.message(), "finish_reason": chatStops.of(e.Reply)})
}

func (e chatEncoder) stream(out *eventWriter) {
	delta := e.message()
	for i := range int(gjson.GetBytes(delta, "tool_calls.#").Int()) {
		delta = with(delta, "tool_calls."+strconv.Itoa(i)+".index", i)
	}
	first := e.body("chat.completion.chunk", object{"delta": delta, "finish_reason": nil})
	delete(first, "usage")
	out.send("", first)
	out.send("", e.body("chat.completion.chunk", object{"delta": object{}, "finish_reason": chatStops.of(e.Reply)}))
	out.WriteString("data: " + done + "\n\n")
}
