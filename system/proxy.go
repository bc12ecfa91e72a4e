package system

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	cb "contextbench"
	"contextbench/internal/endpoint"
	"contextbench/system/internal/meter"
)

// An Endpoint is an OpenAI-compatible API and the settings of requests to it. Settings left at zero are not sent.
type Endpoint struct {
	// URL is the API's root, or the full URL of chat completions. With no path, /v1 is assumed.
	URL   string
	Model string
	// APIKey, if empty, is OPENAI_API_KEY for loopback and OpenAI's own API, and nothing for any other host.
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
}

// open checks the address, and gives it key.
func (e Endpoint) open(key string) (*endpoint.Endpoint, error) {
	return endpoint.NewEndpoint(endpoint.Address{URL: e.URL, Key: key, Header: e.Header, KeyHint: e.KeyHint, Timeout: e.Timeout})
}

func (e Endpoint) key() string { return cmp.Or(e.APIKey, endpoint.DefaultKey(e.URL)) }

// A Proxy is a system behind an OpenAI-compatible endpoint.
type Proxy struct {
	profile cb.Profile
	server  *endpoint.Endpoint
	client  *endpoint.Client
	route   *meter.Route // nil unless it is metered
}

// NewProxy returns a system for an endpoint that may change the prompt on its way to the model. It sends nothing yet.
func NewProxy(name string, e Endpoint) (*Proxy, error) {
	return newProxy(name, cb.KindProxy, e, e.key())
}

// NewDirect returns a system for the model itself. It sends nothing yet.
func NewDirect(name string, e Endpoint) (*Proxy, error) {
	return newProxy(name, cb.KindDirect, e, e.key())
}

func newProxy(name string, kind cb.Kind, e Endpoint, key string) (*Proxy, error) {
	server, err := e.open(key)
	if err != nil {
		return nil, err
	}
	client, err := endpoint.NewClient(server, endpoint.Options{
		Model: e.Model, Temperature: e.Temperature, MaxTokens: e.MaxTokens, Stream: e.Stream, ExtraBody: e.ExtraBody,
		Retries: e.Retries,
	})
	if err != nil {
		return nil, err
	}
	return &Proxy{profile: profile(name, kind, e, server), server: server, client: client}, nil
}

// Name returns the name that p was given.
func (p *Proxy) Name() string { return p.profile.Name }

// Profile returns all that decides p's replies. Keys, the timeout and the retries are no part of it.
func (p *Proxy) Profile() cb.Profile { return p.profile }

// Process sends the request, and retries as [Endpoint.Retries] allows.
func (p *Proxy) Process(ctx context.Context, request cb.Request) (cb.Reply, error) {
	if p.route != nil {
		return p.route.Complete(ctx, p.client, request)
	}
	return p.client.Complete(ctx, request, nil)
}

// Close closes p's idle connections.
func (p *Proxy) Close() error {
	p.server.HTTP.CloseIdleConnections()
	return nil
}
