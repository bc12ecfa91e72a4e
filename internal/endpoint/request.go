package endpoint

import (
	"encoding/json"
	"maps"
	"math"

	"contextbench/internal/wire"

	fastjson "github.com/segmentio/encoding/json"

	cb "contextbench"
)

// Options are the settings of every request. Fields left at zero are not sent.
type Options struct {
	Model       string
	Temperature *float64
	MaxTokens   int
	Stream      bool
	// ExtraBody is a JSON object whose members join the request, and win over the fields above.
	ExtraBody json.RawMessage
	// Retries bounds the attempts after the first. If nil it is 4, or 10 while the endpoint limits the rate.
	Retries *int
}

// A form is all of a request but its prompt. It is never changed, only replaced.
type form struct {
	fields  map[string]any
	adapted []string
}

func newForm(o Options) (*form, error) {
	switch t := o.Temperature; {
	case o.MaxTokens < 0:
		return nil, cb.BadInput("max tokens must be positive, not %d", o.MaxTokens)
	case t != nil && (*t < 0 || math.IsNaN(*t) || math.IsInf(*t, 0)):
		return nil, cb.BadInput("the temperature must be a number from 0 up, not %v", *t)
	case o.Retries != nil && *o.Retries < 0:
		return nil, cb.BadInput("retries must be 0 or more, not %d", *o.Retries)
	}
	fields := map[string]any{}
	if o.Model != "" {
		fields["model"] = o.Model
	}
	if o.Temperature != nil {
		fields["temperature"] = *o.Temperature
	}
	if o.MaxTokens > 0 {
		fields["max_tokens"] = o.MaxTokens
	}
	if o.Stream {
		fields["stream"], fields["stream_options"] = true, json.RawMessage(`{"include_usage":true}`)
	}
	var extra map[string]json.RawMessage
	if len(o.ExtraBody) > 0 && json.Unmarshal(o.ExtraBody, &extra) != nil {
		return nil, cb.BadInput(`the extra body must be a JSON object, such as {"seed": 1}`)
	}
	for name, value := range extra {
		switch name {
		case "model":
			return nil, cb.BadInput("the extra body cannot set the model, which decides token counts and prices: use --model")
		case "messages", "tools":
			return nil, cb.BadInput("the extra body cannot set %s, which come from the dataset", name)
		}
		fields[name] = value
	}
	return &form{fields: fields}, nil
}

// without returns a form that does not use a field which the endpoint refused, or nil if there is no equivalent.
func (f *form) without(field string) *form {
	fields := maps.Clone(f.fields)
	delete(fields, field)
	var change string
	switch field {
	case "max_tokens":
		fields["max_completion_tokens"], change = f.fields[field], "max_tokens sent as max_completion_tokens"
	case "stream_options":
		change = "stream_options left out"
	default:
		return nil
	}
	return &form{fields, append([]string{change}, f.adapted...)}
}

// encode writes a request.
func (f *form) encode(request cb.Request) ([]byte, error) {
	p, err := request.Prompt()
	fields := map[string]json.RawMessage{}
	for name, value := range f.fields {
		fields[name], _ = fastjson.Marshal(value) // they are settings, or came from JSON
	}
	return wire.EncodeRequest(p, fields), err
}
