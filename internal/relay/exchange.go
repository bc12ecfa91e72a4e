package relay

import (
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/internal/endpoint"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// An Exchange is a call and its response, as bytes. They are parsed only on demand, so that parsing does not delay
// the response.
type Exchange struct {
	Upstream *endpoint.Endpoint
	Path     string
	Began    time.Time
	Body     []byte

	response  *http.Response // nil if none came
	received  []byte
	broke     *endpoint.Fault // set if no whole response came
	abandoned bool            // we stopped waiting for a response
}

// Embeds reports whether the call is to an embedding model.
func (x *Exchange) Embeds() bool { return x.Path == "/embeddings" }

// known reports whether we can read and price calls to x's path.
func (x *Exchange) known() bool {
	return wire.OfPath(x.Path) != "" || x.Embeds() || x.Path == "/completions" || x.Path == "/responses/compact"
}

// Request returns what was sent. The texts of embeddings and plain completions are messages of the user. A body that
// cannot be read has only its model.
func (x *Exchange) Request() wire.Request {
	bare := wire.Request{Model: gjson.GetBytes(x.Body, "model").Str}
	api := wire.OfPath(x.Path)
	switch {
	case x.Embeds():
		bare.Messages = texts(gjson.GetBytes(x.Body, "input"))
	case x.Path == "/completions":
		bare.Messages = texts(gjson.GetBytes(x.Body, "prompt"))
	case x.Path == "/responses/compact":
		api = prompt.Responses
	}
	if api != "" {
		if request, err := wire.DecodeRequest(api, x.Body); err == nil {
			return request
		}
	}
	return bare
}

// texts reads a text or a list of them. It is nil for a list of anything else, such as tokens.
func texts(value gjson.Result) (messages []prompt.Message) {
	for _, text := range value.Array() {
		if text.Type != gjson.String {
			return nil
		}
		messages = append(messages, prompt.NewMessage("user", text.Str))
	}
	return messages
}

// An Outcome is the result of a call.
type Outcome struct {
	// Response may have usage even if Fault is set.
	wire.Response
	Fault *endpoint.Fault
	// Uncounted says why the bill cannot be known. If it is empty, a call with a Fault cost nothing.
	Uncounted string
}

// Outcome reads the response, once it has been passed on.
func (x *Exchange) Outcome() (o Outcome) {
	accepted := x.response != nil && x.response.StatusCode/100 == 2
	if x.response != nil && (x.known() || !accepted) {
		o.Response, o.Fault = x.Upstream.Bill(x.response, x.received)
	}
	if o.Receipt.Time = x.Began.UTC(); x.broke != nil {
		o.Fault = x.broke
	}
	switch {
	case x.abandoned:
		o.Uncounted = "a call that got no answer in time"
	case !accepted:
	case !x.known():
		o.Uncounted = "a call to /v1" + x.Path
	case o.Usage != nil && x.Path == "/completions": // its choices have no message
		o.Fault = nil
	case o.Usage == nil && o.ID != "" && gjson.GetBytes(x.Body, "background").Bool():
		o.Fault, o.Uncounted = nil, "a response that was made in the background"
	case o.Fault != nil && (o.Fault.Hangup() || o.Usage != nil || !o.Began.IsZero()):
		o.Uncounted = "a reply that broke off before its usage"
	}
	return o
}

// Received returns the body of the response, as far as it has been passed on.
func (x *Exchange) Received() []byte { return x.received }
