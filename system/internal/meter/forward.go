package meter

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"contextbench/internal/relay"
	"contextbench/internal/secret"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

func (m *Meter) serve(w http.ResponseWriter, r *http.Request) {
	if relay.RefuseUpgrade(w, r) {
		return
	}
	path, billed := relay.Path(r)
	if path == "" { // our keys must give access to no other part of the user's account
		relay.Refuse(w, r, http.StatusNotFound, "the meter relays only calls to a model, such as POST /v1/chat/completions")
		return
	}
	_, body, err := relay.ReadBody(r)
	if err != nil {
		relay.Refuse(w, r, http.StatusBadRequest, "the meter cannot read the request: "+err.Error())
		return
	}
	if billed && m.answerProbe(w, r, path, body) {
		return
	}
	m.mu.Lock()
	admitted, refused := m.admit(r)
	if refused != nil {
		m.mu.Unlock()
		relay.Refuse(w, r, refused.status, refused.message)
		return
	}
	x := &forwarder{admission: admitted, incoming: r}
	x.Exchange = &relay.Exchange{Upstream: admitted.route.upstream.For(relay.API(r)), Path: path, Began: time.Now(), Body: body}
	// The call goes on even if the system hangs up or replies, because it is billed in any case.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(admitted.values), x.Upstream.Timeout)
	defer cancel()
	if billed {
		x.call = m.addCall(admitted, x.Exchange, cancel)
	}
	m.mu.Unlock()
	relay.Response{Exchange: x.Exchange, Send: x.sendForUsage, EditBody: x.editBody, EditLine: x.editLine, Ended: x.end}.Copy(ctx, w, r)
}

// A forwarder takes one call to the upstream, and the response back.
type forwarder struct {
	admission
	*relay.Exchange
	incoming *http.Request
	call     *call // nil if it is free

	secrets   secret.Set // what the response must not show
	callID    string     // what replaces the response's id
	hideUsage bool       // the meter asked for a stream's usage, and the system did not
	hiding    bool       // the last line was hidden
	begin     sync.Once  // runs at the first line of a stream
}

func (x *forwarder) reach(stage stage) {
	x.route.meter.mu.Lock()
	defer x.route.meter.mu.Unlock()
	if x.call != nil {
		x.call.stage = max(x.call.stage, stage)
	}
}

// end parses the response in another goroutine, because the system sees the end of a stream only when the handler returns.
func (x *forwarder) end() {
	c, m := x.call, x.route.meter
	if c == nil {
		return
	}
	x.reach(ended)
	go func() {
		c.outcome = c.Outcome()
		m.mu.Lock()
		defer m.mu.Unlock()
		c.stage = finished
		for _, owner := range c.owners {
			owner.active = time.Now()
		}
		close(c.done)
		m.deliverLateCalls()
	}()
}

// sendForUsage answers from the store, or else is like send. It asks for a stream's usage, unless the upstream refuses that.
func (x *forwarder) sendForUsage(ctx context.Context) (*http.Response, error) {
	if response := x.fromStore(); response != nil {
		return response, nil
	}
	if withUsage := askForUsage(x.Path, x.Body); withUsage != nil {
		response, err := x.send(ctx, withUsage)
		if err != nil || !slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity}, response.StatusCode) {
			x.hideUsage = true
			return response, err
		}
		response.Body.Close()
	}
	return x.send(ctx, x.Body)
}

// send gives the upstream's headers and query only to a call with a valid key of ours.
func (x *forwarder) send(ctx context.Context, body []byte) (*http.Response, error) {
	target, header := x.Upstream.URL(x.Path), relay.Header(x.incoming.Header)
	header.Del("Content-Encoding")
	query := x.incoming.URL.Query()
	if x.hasMeterKey {
		authorize(header, x.Upstream.Header)
		maps.Copy(query, target.Query())
	} else if version := target.Query()["api-version"]; version != nil {
		maps.Copy(query, url.Values{"api-version": version})
	}
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, x.incoming.Method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = header, header.Get("Host")
	response, err := x.Upstream.HTTP.Do(request)
	if err == nil {
		x.receive(response)
	}
	return response, err
}

// authorize replaces our key by the upstream's headers. It keeps the call's Anthropic betas, and adds the user's.
func authorize(header, upstream http.Header) {
	const name = "Anthropic-Beta"
	var betas []string
	for _, list := range slices.Concat(header[name], upstream[name]) {
		for beta := range strings.SplitSeq(list, ",") {
			if beta = strings.TrimSpace(beta); !slices.Contains(betas, beta) {
				betas = append(betas, beta)
			}
		}
	}
	maps.DeleteFunc(header, func(_ string, values []string) bool { return strings.Contains(values[0], keyPrefix) })
	if maps.Copy(header, upstream); upstream[name] != nil {
		header.Set(name, strings.Join(betas, ","))
	}
}

// receive prepares a response for the system.
func (x *forwarder) receive(response *http.Response) {
	if x.secrets = x.Upstream.Secrets.Beyond(x.Body); response.StatusCode >= 300 {
		x.secrets = x.Upstream.Private
	}
	maps.DeleteFunc(response.Header, func(name string, values []string) bool {
		return name == "Set-Cookie" || name == "Location" || slices.ContainsFunc(values, x.Upstream.Secrets.In)
	})
	if x.call == nil || x.call.callID == "" {
		return
	}
	// In the other protocols, a client may use the id to continue from a response, so it must not change.
	if response.Header.Set(callIDHeader, x.call.callID); wire.OfPath(x.Path) == prompt.Chat {
		x.callID = x.call.callID
	}
}
