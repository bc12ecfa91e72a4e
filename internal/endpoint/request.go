package endpoint

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// Options are the settings of every request. Fields left at zero are not sent, and the others win over a logged request's.
type Options struct {
	// API is the protocol of a request that names none.
	API   prompt.API
	Model string
	// FallbackModel is asked for where neither Model nor a logged request names one.
	FallbackModel string
	Temperature   *float64
	MaxTokens     int
	Stream        bool
	// ExtraBody is a JSON object whose members join the request, and win over the fields above.
	ExtraBody json.RawMessage
	// Retries bounds the attempts after the first. If nil it is 4, or 10 while the endpoint limits the rate.
	Retries *int
}

// defaultMaxTokens is sent on Messages, which needs a limit, on top of any budget for thinking. Every Claude that is
// still served allows it.
const defaultMaxTokens = 8192

// fields are the members of a body besides its prompt. A nil value removes that member from a logged request.
type fields = map[string]json.RawMessage

// An encoder writes the body of a request: the prompt, and the fields that the options give.
type encoder struct {
	Options
	extra   fields
	refused sync.Map // the keys of adaptations that the endpoint has needed
}

type field struct {
	api  prompt.API
	name string
}

// adaptations say what becomes of a field that we add and an endpoint does not know: it gets another name, or is left out.
var adaptations = map[field]string{
	{prompt.Chat, "max_tokens"}: "max_completion_tokens", {prompt.Chat, "stream_options"}: "", {prompt.Responses, "include"}: "",
}

func newEncoder(o Options) (*encoder, error) {
	enc := &encoder{Options: o}
	switch t := o.Temperature; {
	case !slices.Contains([]prompt.API{"", prompt.Chat, prompt.Messages, prompt.Responses}, o.API):
		return nil, core.BadInput("the protocol must be chat, messages or responses, not %q", o.API)
	case o.MaxTokens < 0:
		return nil, core.BadInput("max tokens must be positive, not %d", o.MaxTokens)
	case t != nil && (*t < 0 || math.IsNaN(*t) || math.IsInf(*t, 0)):
		return nil, core.BadInput("the temperature must be a number from 0 up, not %v", *t)
	case o.Retries != nil && *o.Retries < 0:
		return nil, core.BadInput("retries must be 0 or more, not %d", *o.Retries)
	case len(o.ExtraBody) > 0 && json.Unmarshal(o.ExtraBody, &enc.extra) != nil:
		return nil, core.BadInput(`the extra body must be a JSON object, such as {"seed": 1}`)
	case enc.extra["model"] != nil:
		return nil, core.BadInput("the extra body cannot set the model, which decides token counts and prices: use --model")
	}
	return enc, enc.checkExtra(o.API)
}

// checkExtra refuses an extra body that would change the prompt after we have counted its tokens.
func (enc *encoder) checkExtra(api prompt.API) error {
	own := map[prompt.API][]string{prompt.Messages: {"system"}, prompt.Responses: {"input", "instructions"}}
	for _, name := range append(own[api], "messages", "tools") {
		if enc.extra[name] != nil {
			return core.BadInput("the extra body cannot set %s: the prompt comes from the dataset and --system-prompt", name)
		}
	}
	return nil
}

// An outgoing request is ready to be sent.
type outgoing struct {
	api     prompt.API
	body    []byte
	logged  map[string]string // headers
	fields  fields
	adapted []string
}

func (enc *encoder) api(request core.Request) prompt.API {
	return cmp.Or(cmp.Or(request.Envelope, new(core.Envelope)).API, request.API, enc.API, prompt.Chat)
}

func (enc *encoder) encode(request core.Request) (outgoing, error) {
	logged := cmp.Or(request.Envelope, new(core.Envelope))
	model := cmp.Or(enc.Model, logged.Model, enc.FallbackModel)
	request.API, request.Model = enc.api(request), cmp.Or(request.Model, model)
	p, err := request.Prompt()
	if err = cmp.Or(err, enc.checkExtra(request.API)); err != nil {
		return outgoing{}, err
	}
	out := outgoing{api: request.API, logged: logged.Headers, fields: enc.fields(request, model, p.Params)}
	for _, name := range slices.Sorted(maps.Keys(out.fields)) {
		if _, refused := enc.refused.Load(field{out.api, name}); !refused || out.fields[name] == nil {
			continue
		}
		change := name + " left out"
		if other := adaptations[field{out.api, name}]; other != "" {
			out.fields[other], change = out.fields[name], name+" sent as "+other
		}
		out.fields[name], out.adapted = nil, append(out.adapted, change)
	}
	out.body = wire.EncodeRequest(p, out.fields)
	return out, nil
}

// fields returns our members of a body. Params are the logged ones.
func (enc *encoder) fields(request core.Request, model string, params []byte) fields {
	api, ours := request.API, fields{}
	set := func(name string, value any) { ours[name], _ = json.Marshal(value) } // settings, which cannot fail
	if model != "" {
		set("model", model)
	}
	if enc.Temperature != nil {
		set("temperature", *enc.Temperature)
	}
	switch {
	case enc.MaxTokens > 0 && api == prompt.Responses:
		set("max_output_tokens", enc.MaxTokens)
	case enc.MaxTokens > 0 && gjson.GetBytes(params, "max_completion_tokens").Exists():
		set("max_completion_tokens", enc.MaxTokens)
	case enc.MaxTokens > 0:
		set("max_tokens", enc.MaxTokens)
	case api == prompt.Messages && !gjson.GetBytes(params, "max_tokens").Exists():
		const budget = "thinking.budget_tokens"
		set("max_tokens", defaultMaxTokens+cmp.Or(gjson.GetBytes(enc.ExtraBody, budget).Int(), gjson.GetBytes(params, budget).Int()))
	}
	if api == prompt.Responses && request.Envelope == nil { // we send the whole history each time, and the provider stores none
		set("store", false)
		set("include", []string{"reasoning.encrypted_content"})
	}
	if !enc.Stream {
		ours["stream_options"] = nil
	} else if set("stream", true); api == prompt.Chat {
		set("stream_options", map[string]bool{"include_usage": true})
	}
	maps.Copy(ours, enc.extra)
	return ours
}

// adapt makes later requests do without a field that the endpoint does not know, and reports whether they can.
func (enc *encoder) adapt(api prompt.API, name string) bool {
	_, can := adaptations[field{api, name}]
	if can {
		enc.refused.Store(field{api, name}, true)
	}
	return can
}

// header returns the headers of a request to e. A key that is not empty replaces the endpoint's.
func (o outgoing) header(e *Endpoint, key string) http.Header {
	const betas = "Anthropic-Beta"
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"context-bench"}}
	if o.api == prompt.Messages {
		header.Set("Anthropic-Version", "2023-06-01")
	}
	for name, value := range o.logged {
		header.Set(name, value)
	}
	logged := header.Get(betas)
	if maps.Copy(header, e.Header); logged != "" && e.Header.Get(betas) != "" { // the logged body still needs its own
		header.Set(betas, logged+","+strings.Join(e.Header.Values(betas), ","))
	}
	if key != "" {
		setKey(header, o.api, key)
	}
	return header
}
