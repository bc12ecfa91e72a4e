package meter

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/inflight"
	"contextbench/internal/offline"
	"contextbench/internal/pace"
	"contextbench/internal/relay"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A probe is a generated request that shows whether a proxy sends the calls of one protocol to the meter. Proxies have
// an upstream setting for each provider, and one that is left out leads to that provider's real API.
//
// The meter answers a probe's calls itself, so they cost nothing and are in no figure.
type probe struct {
	api     prompt.API
	key     string // its request key, which never expires
	marker  string // a random word in its prompt
	answer  string // a random word that only the meter knows
	running bool
	reached bool // the meter got a call for it in its own protocol
}

// probeLines makes a probe about 1,500 tokens long. After one prompt of under 500, Kompact stops compressing prose for good.
const probeLines = 80

func (p *probe) request(like core.Request) core.Request {
	var text strings.Builder
	for i := range probeLines {
		fmt.Fprintf(&text, "Line %d of connection test %s has no meaning.\n", i+1, p.marker)
	}
	request := inflight.WithoutText(like)
	request.SystemPrompt = "This is connection test " + p.marker + " of context-bench."
	request.Question = text.String() + "Did connection test " + p.marker + " arrive?"
	return request
}

// A probeError is the failure of a probe. The request held none of the user's text, so the error quotes none.
type probeError struct{ error }

func (e probeError) Unwrap() error { return e.error }

// WithoutText returns the whole message.
func (e probeError) WithoutText() string { return e.Error() }

// checkProxy returns nil if the proxy may be sent the request. Before the first request it sends a probe in each
// protocol of the run, so that a wrong setting stops the run before it has cost anything. Other requests wait for that.
func (r *Route) checkProxy(ctx context.Context, client *endpoint.Client, request core.Request) error {
	select {
	case r.checking <- struct{}{}:
		defer func() { <-r.checking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if scope := inflight.From(ctx); scope != nil {
		for _, like := range scope.Protocols {
			if err := r.checkProtocol(ctx, client, like); errors.Is(err, core.ErrFatal) {
				return err
			}
		}
	}
	return r.checkProtocol(ctx, client, request)
}

// checkProtocol returns the result of the probe in the request's protocol, and sends that probe if there is none yet.
func (r *Route) checkProtocol(ctx context.Context, client *endpoint.Client, request core.Request) error {
	api := client.API(request)
	if err, known := r.checked[api]; known {
		return err
	}
	conclusive, err := r.sendProbe(ctx, client, request)
	if err != nil {
		err = probeError{err}
	}
	if conclusive {
		r.checked[api] = err
	}
	return err
}

// sendProbe returns nil if the probe went through the meter. The result is not conclusive if the proxy gave no response.
func (r *Route) sendProbe(ctx context.Context, client *endpoint.Client, like core.Request) (conclusive bool, err error) {
	p := &probe{api: client.API(like), marker: rand.Text(), answer: rand.Text(), running: true}
	if !r.ownKey {
		p.key = r.newKey()
	}
	m := r.meter
	m.mu.Lock()
	r.probes = append(r.probes, p)
	m.mu.Unlock()

	var last endpoint.Attempt
	_, err = client.WithoutHistory().Complete(ctx, p.request(like), func(send func(string) endpoint.Attempt) endpoint.Attempt {
		last = send(p.key)
		return last
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	p.running = false

	problem := fmt.Sprintf("the proxy %s does not send calls of the protocol %s to the meter", r.Name, p.api)
	advice := fmt.Sprintf("The proxy was sent none of your text in that protocol. Set both its OpenAI URL and its Anthropic URL "+
		"to the meter: {upstream} in a --launch command, or else %s", m.url)
	switch fault := last.Fault; {
	case ctx.Err() != nil, errors.Is(err, pace.ErrStopped), err != nil && fault == nil:
		return false, err
	case fault == nil && strings.Contains(strings.ToUpper(last.ID+" "+last.Reply.Text), p.answer):
		return true, nil
	case fault == nil:
		return true, core.Fatal("%s: the reply to a generated test request came from somewhere else. %s", problem, advice)
	case p.reached: // the proxy failed afterwards, and real requests will show whether it always does
		return true, nil
	case fault.NoRoute():
		return true, err
	case fault.Hangup():
		return false, core.Fatal("the proxy %s did not answer a generated test request of the protocol %s: %w", r.Name, p.api, err)
	default:
		return true, core.Fatal("%s: a generated test request did not reach the meter. %s. The request's error: %w", problem, advice, err)
	}
}

// probeOf returns the probe that a call was made for, or nil. The caller holds m.mu.
func (m *Meter) probeOf(r *http.Request, body []byte) *probe {
	keys := find(keyPattern, keyPrefix, r.Header)
	for _, route := range m.routes {
		for _, p := range route.probes {
			// Without a key we go by the prompt, and only while the probe runs: a proxy with a memory may quote it later.
			if slices.Contains(keys, p.key) || len(keys) == 0 && p.running && bytes.Contains(body, []byte(p.marker)) {
				return p
			}
		}
	}
	// A gateway may have cut the marker out. But if it has had no other request, the call can only be for its probe.
	if owners := m.owners(r.URL.Path); len(keys) == 0 && !slices.ContainsFunc(owners, (*Route).hasHadRequest) {
		for _, route := range owners {
			if i := slices.IndexFunc(route.probes, func(p *probe) bool { return p.running }); i >= 0 {
				return route.probes[i]
			}
		}
	}
	return nil
}

func (r *Route) hasHadRequest() bool { return r.last != nil || len(r.open) > 0 }

// answerProbe answers a call that was made for a probe, and reports whether r was one.
func (m *Meter) answerProbe(w http.ResponseWriter, r *http.Request, path string, body []byte) bool {
	api := wire.OfPath(path)
	m.mu.Lock()
	p := m.probeOf(r, body)
	if p != nil && api == p.api {
		p.reached = true
	}
	m.mu.Unlock()
	switch {
	case p == nil:
		return false
	case api == "": // such as a call for embeddings
		r.Body, r.Header = io.NopCloser(bytes.NewReader(body)), relay.Header(r.Header)
		r.Header.Del("Content-Encoding")
		new(offline.Model).ServeHTTP(w, r)
		return true
	}
	stream := gjson.GetBytes(body, "stream").Bool()
	w.Header().Set("Content-Type", wire.ContentType(stream))
	_, _ = w.Write(wire.EncodeResponse(wire.Response{API: api, ID: "test_" + p.answer, Reply: core.Reply{
		Text: "Yes: " + p.answer, Usage: &core.Usage{PromptTokens: len(body) / 4, CompletionTokens: 20},
		Receipt: core.Receipt{Model: gjson.GetBytes(body, "model").Str},
	}}, stream))
	return true
}
