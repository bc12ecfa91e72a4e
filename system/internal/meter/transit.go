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
	if path == "" { // a ticket opens no other part of the user's account
		relay.Refuse(w, r, http.StatusNotFound, "the meter relays only calls to a model, such as POST /v1/chat/completions")
		return
	}
	_, body, err := relay.ReadBody(r)
	if err != nil {
		relay.Refuse(w, r, http.StatusBadRequest, "the meter cannot read the request: "+err.Error())
		return
	}
	m.mu.Lock()
	pass, refused := m.admit(r)
	if refused != nil {
		m.mu.Unlock()
		relay.Refuse(w, r, refused.status, refused.message)
		return
	}
	x := &transit{pass: pass, incoming: r}
	x.Exchange = &relay.Exchange{Upstream: pass.route.upstream.For(relay.API(r)), Path: path, Began: time.Now(), Body: body}
	// The call outlasts the system's connection and its reply: it is billed all the same.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(pass.values), x.Upstream.Timeout)
	defer cancel()
	if billed {
		x.call = m.file(pass, x.Exchange, cancel)
	}
	m.mu.Unlock()
	relay.Passage{Exchange: x.Exchange, Send: x.sendForUsage, EditBody: x.editBody, EditLine: x.editLine, Ended: x.end}.Pass(ctx, w, r)
}

// A transit takes one request to the upstream, and the response back.
type transit struct {
	pass
	*relay.Exchange
	incoming *http.Request
	call     *call // nil if it is free

	secrets   secret.Set // what the response must not show
	stamp     string     // what replaces the response's id
	hideUsage bool       // the meter asked for a stream's usage, and the system did not
	hiding    bool       // the last line was hidden
	begin     sync.Once  // of a stream
}

func (x *transit) reach(stage stage) {
	x.route.meter.mu.Lock()
	defer x.route.meter.mu.Unlock()
	if x.call != nil {
		x.call.stage = max(x.call.stage, stage)
	}
}

// end has the response read beside the handler, since a stream does not end for the system until that returns.
func (x *transit) end() {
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
		m.release()
	}()
}

// sendForUsage is like send, but asks for a stream's usage, unless the upstream refuses that.
func (x *transit) sendForUsage(ctx context.Context) (*http.Response, error) {
	if asking := askForUsage(x.Path, x.Body); asking != nil {
		response, err := x.send(ctx, asking)
		if err != nil || !slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity}, response.StatusCode) {
			x.hideUsage = true
			return response, err
		}
		response.Body.Close()
	}
	return x.send(ctx, x.Body)
}

// send gives the upstream's headers and query only to a call with a live ticket.
func (x *transit) send(ctx context.Context, body []byte) (*http.Response, error) {
	target, header := x.Upstream.URL(x.Path), relay.Header(x.incoming.Header)
	header.Del("Content-Encoding")
	query := x.incoming.URL.Query()
	if x.ticketed {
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

// authorize replaces a ticket by the upstream's headers. The betas that the body needs stay beside the user's.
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
	maps.DeleteFunc(header, func(_ string, values []string) bool { return strings.Contains(values[0], ticketPrefix) })
	if maps.Copy(header, upstream); upstream[name] != nil {
		header.Set(name, strings.Join(betas, ","))
	}
}

// receive prepares a response for the system.
func (x *transit) receive(response *http.Response) {
	if x.secrets = x.Upstream.Secrets.Beyond(x.Body); response.StatusCode >= 300 {
		x.secrets = x.Upstream.Private
	}
	maps.DeleteFunc(response.Header, func(name string, values []string) bool {
		return name == "Set-Cookie" || name == "Location" || slices.ContainsFunc(values, x.Upstream.Secrets.In)
	})
	if x.call == nil || x.call.stamp == "" {
		return
	}
	// In the other protocols, a client may go on from a response by its id.
	if response.Header.Set(stampHeader, x.call.stamp); wire.OfPath(x.Path) == prompt.Chat {
		x.stamp = x.call.stamp
	}
}
