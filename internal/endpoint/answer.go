package endpoint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	cb "contextbench"
	"contextbench/internal/secret"
)

// A payload is a whole response, or one event of a stream.
type payload struct {
	ID      any `json:"id"`
	Choices []struct {
		Index   int     `json:"index"`
		Message *delta  `json:"message"`
		Delta   *delta  `json:"delta"`
		Finish  string  `json:"finish_reason"`
		Error   present `json:"error"`
	} `json:"choices"`
	Usage json.RawMessage `json:"usage"`
	Error present         `json:"error"`
	// Message is where Anthropic's stream begins its usage. As a string it is an error, like Detail.
	Message json.RawMessage `json:"message"`
	Detail  present         `json:"detail"`
}

// failed reports whether p is an error. Anthropic's replies have usage and no choices, and most of its events neither.
func (p *payload) failed(streamed bool) bool {
	worded := bool(p.Detail) || bytes.HasPrefix(p.Message, []byte(`"`))
	return bool(p.Error) || p.Choices == nil && p.Usage == nil && (!streamed || worded)
}

// A delta is a message, or a piece of one.
type delta struct {
	Content   content `json:"content"`
	Refusal   content `json:"refusal"`
	ToolCalls []struct {
		cb.ToolCall
		Index *int `json:"index"`
	} `json:"tool_calls"`
	FunctionCall     *cb.FunctionCall `json:"function_call"`
	Reasoning        present          `json:"reasoning"`
	ReasoningContent present          `json:"reasoning_content"`
}

// present records whether a field holds anything.
type present bool

func (p *present) UnmarshalJSON(data []byte) error {
	text := string(data)
	*p = text != "null" && text != `""` && text != "false" && text != "{}"
	return nil
}

// content is a string, or the text parts of an array.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return fastjson.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := fastjson.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	*c = content(text.String())
	return err
}

// An answer gathers the payloads of one response.
type answer struct {
	id            string
	text, refusal strings.Builder
	calls         []*partialCall
	byIndex       map[int]*partialCall
	finish        string
	usage         usage

	chosen, streamed, done bool
	firstToken, ended      time.Time
}

type partialCall struct {
	cb.ToolCall
	arguments strings.Builder
}

// add takes in one payload. In a stream, JSON that is not whole gives io.ErrUnexpectedEOF.
func (a *answer) add(data []byte) error {
	var p payload
	if err := fastjson.Unmarshal(data, &p); err != nil {
		if a.streamed && !fastjson.Valid(data) {
			return io.ErrUnexpectedEOF
		}
		return badPayload(bytes.Clone(data))
	}
	if p.failed(a.streamed) {
		return badPayload(bytes.Clone(data))
	}
	if id, ok := p.ID.(string); ok {
		a.id = cmp.Or(a.id, id)
	}
	var opening struct{ Usage json.RawMessage }
	if p.Message != nil && fastjson.Unmarshal(p.Message, &opening) == nil {
		a.usage.update(opening.Usage)
	}
	a.usage.update(p.Usage)
	for i, choice := range p.Choices {
		if a.streamed && choice.Index != 0 || !a.streamed && i > 0 {
			continue
		}
		if choice.Error {
			var raw struct{ Choices []json.RawMessage }
			_ = json.Unmarshal(data, &raw) // it has just been read in more detail
			return badPayload(raw.Choices[i])
		}
		a.finish = cmp.Or(choice.Finish, a.finish)
		if a.streamed {
			choice.Message = cmp.Or(choice.Delta, choice.Message)
		}
		if choice.Message != nil {
			a.extend(choice.Message)
		}
		a.chosen = a.chosen || choice.Message != nil || choice.Finish != ""
	}
	return nil
}

func (a *answer) extend(d *delta) {
	a.text.WriteString(string(d.Content))
	a.refusal.WriteString(string(d.Refusal))
	for _, piece := range d.ToolCalls {
		a.extendCall(piece.Index, piece.ToolCall)
	}
	if d.FunctionCall != nil {
		a.extendCall(nil, cb.ToolCall{Function: *d.FunctionCall})
	}
	began := a.text.Len()+a.refusal.Len()+len(a.calls) > 0 || bool(d.Reasoning || d.ReasoningContent)
	if a.streamed && began && a.firstToken.IsZero() {
		a.firstToken = time.Now()
	}
}

// extendCall joins the pieces of a streamed call by their index. Some servers give every call the same index or none,
// so a new id starts a new call too, as does a name where there is no index.
func (a *answer) extendCall(index *int, piece cb.ToolCall) {
	key := -1
	if index != nil {
		key = *index
	}
	call := a.byIndex[key]
	if call == nil || !a.streamed ||
		piece.Function.Name != "" && (index == nil || piece.ID != "" && call.ID != "" && piece.ID != call.ID) {
		if a.byIndex == nil {
			a.byIndex = map[int]*partialCall{}
		}
		call = new(partialCall)
		a.calls, a.byIndex[key] = append(a.calls, call), call
	}
	call.ID = cmp.Or(call.ID, piece.ID)
	call.Type = cmp.Or(piece.Type, call.Type, "function")
	call.Function.Name = cmp.Or(call.Function.Name, piece.Function.Name)
	call.arguments.WriteString(piece.Function.Arguments)
	if piece.ExtraContent != nil {
		call.ExtraContent = piece.ExtraContent
	}
}

func (a *answer) reply(secrets secret.Set) cb.Reply {
	reply := cb.Reply{Text: secrets.Scrub(a.text.String()), Usage: a.usage.billed()}
	for _, call := range a.calls {
		call.Function.Arguments = secrets.Scrub(call.arguments.String())
		reply.ToolCalls = append(reply.ToolCalls, call.ToolCall)
	}
	if a.refusal.Len() > 0 { // kept where it can be seen, but is not scored
		reply.Extra, _ = json.Marshal(map[string]string{"refusal": secrets.Scrub(a.refusal.String())})
	}
	switch strings.ToLower(a.finish) {
	case "length", "max_tokens", "model_length":
		reply.Outcome = cb.Truncated
	case "model_context_window_exceeded":
		reply.Outcome = cb.Overflow
	}
	return reply
}
