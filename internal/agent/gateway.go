package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/relay"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A gateway is the model's API as one agent sees it.
type gateway struct {
	// ctx is the run's. A call goes on if the agent hangs up or is stopped, since the provider bills it all the same.
	ctx       context.Context
	ask       core.AskFunc
	stopAgent context.CancelCauseFunc
	// key is made up. Without a sandbox, it keeps other programs from spending the user's money.
	key string
	// pingEvery is how long a stream may be silent.
	pingEvery time.Duration

	stopServing func() error
	inFlight    sync.WaitGroup

	mu          sync.Mutex
	closed      bool
	answered    int
	lastFailure error // of the call that ended last
}

func newGateway(ctx context.Context, ask core.AskFunc, stopAgent context.CancelCauseFunc) *gateway {
	return &gateway{ctx: ctx, ask: ask, stopAgent: stopAgent, key: "sk-gateway-" + rand.Text(), pingEvery: 15 * time.Second}
}

func (g *gateway) serve(listener net.Listener) { g.stopServing = relay.Serve(listener, g.handle) }

// close returns when every call has ended.
func (g *gateway) close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	if g.stopServing != nil {
		_ = g.stopServing() // the agent is gone
	}
	g.inFlight.Wait()
}

func (g *gateway) handle(w http.ResponseWriter, r *http.Request) {
	path, _ := relay.Path(r)
	counts := strings.HasSuffix(path, "_tokens")
	switch {
	case relay.RefuseUpgrade(w, r):
	case r.Method == http.MethodHead: // a check that the server is there
	case r.Header.Get("X-Api-Key") != g.key && r.Header.Get("Authorization") != "Bearer "+g.key:
		relay.Refuse(w, r, http.StatusUnauthorized, "the gateway takes only the key in OPENAI_API_KEY, ANTHROPIC_API_KEY and {key}")
	case path == "/models":
		relay.SendJSON(w, http.StatusOK, []byte(`{"object":"list","data":[],"models":[],"has_more":false}`))
	case r.Method != http.MethodPost || wire.OfPath(path) == "" && !counts:
		relay.Refuse(w, r, http.StatusNotFound, "the gateway serves /v1/messages, /v1/responses and /v1/chat/completions")
	default:
		request, err := decode(r)
		switch {
		case err != nil:
			g.note(err)
			relay.Refuse(w, r, http.StatusBadRequest, err.Error())
		case counts: // Claude Code would otherwise count by paid calls
			relay.SendJSON(w, http.StatusOK, fmt.Appendf(nil, `{"object":"response.input_tokens","input_tokens":%d}`, request.Count(request.Model)))
		default:
			g.call(w, r, request)
		}
	}
}

func decode(r *http.Request) (wire.Request, error) {
	_, body, err := relay.ReadBody(r)
	if err != nil {
		return wire.Request{}, err
	}
	request, err := wire.DecodeRequest(relay.API(r), body)
	if err == nil && gjson.GetBytes(request.Params, "previous_response_id").Str != "" {
		err = errors.New("a call must hold the whole history, and not a previous_response_id, so that systems can change it")
	}
	return request, err
}

func (g *gateway) note(failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lastFailure = failure; failure == nil {
		g.answered++
	}
}

// call passes a request through the system. A system gives whole replies, so a stream has only pings until then.
func (g *gateway) call(w http.ResponseWriter, r *http.Request, request wire.Request) {
	envelope := &core.Envelope{API: request.API, Model: request.Model, Params: request.Params, Headers: map[string]string{}}
	for name, values := range r.Header {
		if name = strings.ToLower(name); wire.Meaningful(name) {
			envelope.Headers[name] = strings.Join(values, ",")
		}
	}
	var reply core.Reply
	var err error
	done := make(chan struct{})
	g.mu.Lock()
	if g.closed {
		g.mu.Unlock()
		return
	}
	g.inFlight.Go(func() {
		defer close(done)
		reply, err = g.ask(g.ctx, core.Request{History: request.Messages, Tools: request.Tools, Envelope: envelope})
		if g.note(err); errors.Is(err, core.ErrStepLimit) || errors.Is(err, core.ErrFatal) {
			g.stopAgent(err)
		}
	})
	g.mu.Unlock()

	out := &responder{w: w, Request: request}
	for {
		select {
		case <-time.After(g.pingEvery):
			out.ping()
		case <-done:
			out.respond(reply, err)
			return
		}
	}
}

// A responder answers one call in the agent's protocol.
type responder struct {
	w http.ResponseWriter
	wire.Request
	streaming bool // the status has been sent
}

func (o *responder) ping() {
	if o.Stream && o.API == prompt.Messages {
		o.stream([]byte("event: ping\ndata: {\"type\":\"ping\"}\n\n"))
	} else if o.Stream {
		o.stream([]byte(": ping\n\n"))
	}
}

func (o *responder) stream(events []byte) {
	o.streaming = true
	o.w.Header().Set("Content-Type", "text/event-stream")
	_, _ = o.w.Write(events) // the agent may have hung up
	_ = http.NewResponseController(o.w).Flush()
}

func (o *responder) respond(reply core.Reply, err error) {
	switch {
	case err != nil:
		status := http.StatusBadGateway
		if fault, ok := errors.AsType[*endpoint.Fault](err); ok && fault.Status() >= 400 {
			status = fault.Status()
		}
		o.fail(status, wire.EncodeError(o.API, status, err.Error()))
	case reply.Outcome == core.Overflow && reply.Text == "" && len(reply.ToolCalls) == 0:
		// Agents compact their history when they see their provider's own words for this.
		body := wire.EncodeError(o.API, http.StatusBadRequest, "prompt is too long: it exceeds the context window of this model")
		if o.API != prompt.Messages {
			body, _ = sjson.SetBytes(body, "error.code", "context_length_exceeded") // the path is well formed
		}
		if o.Stream && o.API == prompt.Responses {
			o.stream(nil)
		}
		o.fail(http.StatusBadRequest, body)
	default:
		reply.Receipt.Model = cmp.Or(reply.Receipt.Model, o.Model)
		for _, call := range slices.Backward(reply.Forwarded) { // an agent judges by the usage when to compact
			if !reply.Usage.Known() && call.HasPrompt() {
				reply.Usage, reply.Receipt.Writes = call.Usage, call.Receipt.Writes
			}
		}
		id := wire.ResponseID(o.API, rand.Text())
		if body := wire.EncodeResponse(wire.Response{Reply: reply, ID: id, API: o.API}, o.Stream); o.Stream {
			o.stream(body)
		} else {
			relay.SendJSON(o.w, http.StatusOK, body)
		}
	}
}

// fail sends the body of an error, as an event if the stream has begun.
func (o *responder) fail(status int, body []byte) {
	switch {
	case !o.streaming:
		o.w.Header().Set("X-Should-Retry", "false") // the system has made its retries
		relay.SendJSON(o.w, status, body)
	case o.API == prompt.Messages:
		o.stream(fmt.Appendf(nil, "event: error\ndata: %s\n\n", body))
	case o.API == prompt.Responses:
		o.stream(fmt.Appendf(nil, "event: response.failed\n"+
			`data: {"type":"response.failed","sequence_number":0,"response":{"status":"failed","output":[],"error":%s}}`+"\n\n",
			gjson.GetBytes(body, "error").Raw))
	default:
		o.stream(fmt.Appendf(nil, "data: %s\n\n", body))
	}
}
