package meter

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/inflight"
	"contextbench/internal/wire"
)

// scope returns that of any request of the route's system, which is enough to reach its stored calls. The caller holds m.mu.
func (p admission) scope() *inflight.Scope {
	switch route := p.route; {
	case len(p.owners) > 1:
	case p.group != nil:
		return inflight.From(p.group.ctx)
	case len(route.open) > 0:
		return inflight.From(route.open[0].ctx)
	case route.last != nil:
		return inflight.From(route.last.ctx)
	}
	return nil
}

// fromStore returns the response that the model gave to the same call in an earlier run, or nil.
func (x *forwarder) fromStore() *http.Response {
	if x.call == nil || x.call.scope == nil || x.call.scope.Recall == nil {
		return nil
	}
	request := x.Request()
	call := core.NewCall(request.Prompt)
	if call.Model = request.Model; len(call.Messages) == 0 {
		return nil
	}
	stored, ok := x.call.scope.Recall(&call)
	body := stored.Response
	if ok && body == nil {
		body = wire.EncodeResponse(wire.Response{Reply: *stored.Reply, API: request.API, ID: "stored_" + rand.Text(), Verbatim: true}, request.Stream)
	}
	if !ok || request.Stream == gjson.ValidBytes(body) { // a stream is no JSON
		return nil
	}
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(body))}
	response.Header.Set("Content-Type", wire.ContentType(request.Stream))
	x.call.stored, x.hideUsage = &stored, askForUsage(x.Path, x.Body) != nil
	x.receive(response)
	return response
}

// forStore adds to a finished call what the store needs, or the bill that the store had for it.
func (c *call) forStore(seen *core.Call) {
	if c.scope == nil || c.scope.Recall == nil || c.outcome.Fault != nil {
		return
	}
	if seen.Response = []byte(c.Upstream.Secrets.Beyond(c.Body).Scrub(string(c.Received()))); c.stored != nil {
		seen.Usage, seen.Receipt, seen.Reused = c.stored.Usage, c.stored.Receipt, true
	}
}
