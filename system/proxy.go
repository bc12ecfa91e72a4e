package system

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/inflight"
	"contextbench/internal/replay"
	"contextbench/prompt"
	"contextbench/system/internal/meter"
)

// An Endpoint is a model's API and the settings of requests to it. Settings left at zero are not sent, and the others
// win over those of a logged request.
type Endpoint struct {
	// URL is the API's root, or the full URL of one protocol's calls. With no path, /v1 is assumed.
	URL string
	// API is the protocol of the prompts that we write. If empty, it is the one that URL ends in, Messages for
	// Anthropic's own API, and else chat completions. A logged request keeps its own.
	API   prompt.API
	Model string
	// FallbackModel is asked for where Model is empty and no logged request names one.
	FallbackModel string
	// APIKey, if empty, is OPENAI_API_KEY or ANTHROPIC_API_KEY at that provider's own API, and on loopback the one that
	// goes with the request's protocol. Any other host gets none.
	APIKey string
	Header http.Header

	Temperature *float64
	MaxTokens   int
	// ExtraBody is a JSON object whose members are added to each request.
	ExtraBody json.RawMessage
	// Timeout bounds each attempt. 0 means five minutes.
	Timeout time.Duration
	// Retries bounds the attempts after the first. If nil it is 4, or 10 while the endpoint limits the rate.
	Retries *int
	// Stream asks for streamed replies, which gives the time to the first token.
	Stream bool
	// SystemPrompt replaces the run's for this system.
	SystemPrompt string

	// Identity stands for URL in the system's profile, for an endpoint whose address changes from run to run.
	Identity string
	// KeyHint ends the message about a refused key, and says how to give one.
	KeyHint string

	offline *Offline // set if that answers
}

// open checks the address. With ambient, a key from the environment may stand in for an empty APIKey.
func (e Endpoint) open(ambient bool) (*endpoint.Endpoint, error) {
	server, err := endpoint.NewEndpoint(endpoint.Address{
		URL: e.URL, Key: e.APIKey, Ambient: ambient, Header: e.Header, KeyHint: e.KeyHint, Timeout: e.Timeout,
	})
	if o := e.offline; o != nil && err == nil {
		server.HTTP.Transport = &o.model
	}
	return server, err
}

// api returns the protocol that e names or its URL calls for, or "".
func (e Endpoint) api() prompt.API { return cmp.Or(e.API, endpoint.DefaultAPI(e.URL)) }

// A Proxy is a system behind an [Endpoint].
type Proxy struct {
	profile core.Profile
	server  *endpoint.Endpoint
	client  *endpoint.Client
	route   *meter.Route // nil unless it is metered
	offline bool         // it is the offline model itself
}

// NewProxy returns a system for an endpoint that may change the prompt on its way to the model. It sends nothing yet.
func NewProxy(name string, e Endpoint) (*Proxy, error) {
	return newProxy(name, core.KindProxy, e, true)
}

// NewDirect returns a system for the model itself. It sends nothing yet.
func NewDirect(name string, e Endpoint) (*Proxy, error) {
	return newProxy(name, core.KindDirect, e, true)
}

func newProxy(name string, kind core.Kind, e Endpoint, ambient bool) (*Proxy, error) {
	server, err := e.open(ambient)
	if err != nil {
		return nil, err
	}
	client, err := endpoint.NewClient(server, endpoint.Options{
		Model: e.Model, Temperature: e.Temperature, MaxTokens: e.MaxTokens, Stream: e.Stream, ExtraBody: e.ExtraBody,
		API: e.api(), FallbackModel: e.FallbackModel, Retries: e.Retries,
	})
	if err != nil {
		return nil, err
	}
	return &Proxy{profile: profile(name, kind, e, server), server: server, client: client, offline: e.offline != nil && kind == core.KindDirect}, nil
}

// Name returns the name that p was given.
func (p *Proxy) Name() string { return p.profile.Name }

// Profile returns all that decides p's replies. Keys, the timeout and the retries are no part of it.
func (p *Proxy) Profile() core.Profile { return p.profile }

// Process sends the request, and retries as [Endpoint.Retries] allows.
func (p *Proxy) Process(ctx context.Context, request core.Request) (core.Reply, error) {
	if p.route != nil {
		return p.route.Complete(ctx, p.client, request)
	}
	send := func() (core.Reply, error) { return p.client.Complete(ctx, request, nil) }
	if !p.profile.Kind.Transparent() {
		return send()
	}
	model, scope := p.profile.Model, inflight.From(ctx)
	if request.Envelope != nil && p.profile.Fallback {
		model = cmp.Or(request.Envelope.Model, model)
	}
	if p.offline && scope != nil && scope.Replay && !scope.Records { // the run has asked p itself
		return replay.Reply(model, scope.Log), nil
	}
	request.API = cmp.Or(request.API, p.profile.API)
	reply, err := scope.Ask(model, request, send)
	if p.offline && scope == nil && err == nil { // a caller that has lost the run's context must still show a replay what it sent
		call, _ := request.Call() // it has just been sent
		reply.Forwarded = []core.Call{reply.Answering(call)}
	}
	return reply, err
}

// Settle waits for the calls that a metered proxy makes after its replies.
func (p *Proxy) Settle(ctx context.Context) {
	if p.route != nil {
		p.route.Settle(ctx)
	}
}

// Close closes p's idle connections.
func (p *Proxy) Close() error {
	p.server.HTTP.CloseIdleConnections()
	return nil
}
