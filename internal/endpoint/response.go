package endpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"contextbench/core"
	"contextbench/internal/secret"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// read returns a model's reply, or the error that the response holds or that reading it met.
func (e *Endpoint) read(ctx context.Context, response *http.Response) (wire.Response, *Fault) {
	if response.StatusCode/100 != 2 {
		body, _ := io.ReadAll(wire.Limit(response.Body, wire.MaxBody)) // the status says enough without it
		return wire.Response{}, e.refused(response, body)
	}
	read, err := wire.ReadResponse(response.Body)
	if err == nil && read.API == "" {
		err = wire.Unfinished("sent usage and no reply")
	}
	return read, e.readFault(ctx, response, err)
}

// readFault explains an error of [wire.ReadResponse], which may be nil.
func (e *Endpoint) readFault(ctx context.Context, response *http.Response, err error) *Fault {
	if err == nil {
		return nil
	}
	if body, ok := errors.AsType[wire.ErrorBody](err); ok {
		return e.refused(response, []byte(body))
	}
	if how, ok := errors.AsType[wire.Unfinished](err); ok {
		return e.fault(badReply, "%s", string(how))
	}
	return e.Broken(ctx, err)
}

// Bill reads a response that has already been received, and the error that it holds. Beside an error, the response may
// still have usage.
func (e *Endpoint) Bill(response *http.Response, body []byte) (wire.Response, *Fault) {
	if response.StatusCode/100 != 2 {
		return wire.Response{}, e.refused(response, body)
	}
	read, err := wire.ParseResponse(body)
	return read, e.readFault(context.Background(), response, err)
}

// scrubbed returns a reply without the secrets. If that changes what is scored, the reply says so.
func scrubbed(reply core.Reply, secrets secret.Set) core.Reply {
	if len(secrets) == 0 {
		return reply
	}
	scrub := func(text *string) {
		if clean := secrets.Scrub(*text); clean != *text {
			*text, reply.Declined = clean, cmp.Or(reply.Declined, core.FoundKeyHidden)
		}
	}
	scrub(&reply.Text)
	for i := range reply.ToolCalls {
		scrub(&reply.ToolCalls[i].Function.Arguments)
	}
	if reply.Extra != nil {
		reply.Extra = json.RawMessage(secrets.ScrubJSON(string(reply.Extra)))
	}
	for i, m := range reply.Messages {
		if raw := string(m.AppendJSON(nil)); secrets.In(raw) {
			reply.Messages[i], _ = prompt.ParseMessage(secrets.ScrubJSON(raw)) // only its strings have changed
		}
	}
	return reply
}
