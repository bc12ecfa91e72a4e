// Package endpoint asks a model over HTTP in any of the three protocols. It chooses the address and the key, tells a
// failure of one request from a failure of the endpoint, and retries.
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"contextbench/core"
	"contextbench/internal/pace"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

const (
	defaultRetries = 4
	limitedRetries = 10 // their waits add up to most of a minute, the window of most rate limits
	firstBackoff   = 500 * time.Millisecond
)

// A Client asks one model at one endpoint. It is safe for concurrent use.
type Client struct {
	endpoint *Endpoint
	encoder  *encoder
	health   health
}

// NewClient checks the options. Its errors are [core.ErrBadInput].
func NewClient(endpoint *Endpoint, options Options) (*Client, error) {
	encoder, err := newEncoder(options)
	if err != nil {
		return nil, err
	}
	return &Client{endpoint: endpoint, encoder: encoder}, nil
}

// API returns the protocol in which c sends a request.
func (c *Client) API(request core.Request) prompt.API { return c.encoder.api(request) }

// WithoutHistory returns a client like c, whose answers and failures do not count when c decides whether the endpoint works.
func (c *Client) WithoutHistory() *Client { return &Client{endpoint: c.endpoint, encoder: c.encoder} }

// An Attempt is the result of sending a request once.
type Attempt struct {
	Reply core.Reply
	// Fault is nil if the endpoint answered.
	Fault *Fault
	// ID and Header are those of the response, if there was one.
	ID     string
	Header http.Header
}

// A Wrapper runs each attempt. It calls send once, with a key to use in place of the endpoint's or with "",
// and may change the result.
type Wrapper func(send func(key string) Attempt) Attempt

// Complete asks until it has a reply or no retries are left. A prompt that does not fit is a reply, with the outcome
// [core.Overflow]. The error is [core.ErrFatal] if later requests would fail too. wrap may be nil.
func (c *Client) Complete(ctx context.Context, request core.Request, wrap Wrapper) (core.Reply, error) {
	if wrap == nil {
		wrap = func(send func(string) Attempt) Attempt { return send("") }
	}
	out, err := c.encoder.encode(request)
	if err != nil {
		return core.Reply{}, err
	}
	for tries := c.health.begin(); ; {
		if err := c.endpoint.AwaitPause(ctx); err != nil {
			return core.Reply{}, err
		}
		sent := time.Now()
		attempt := wrap(func(key string) Attempt { return c.send(ctx, out, key) })
		fault := attempt.Fault
		if fault == nil || fault.kind == overflow {
			c.health.answered()
			if fault != nil {
				attempt.Reply.Outcome = core.Overflow
			}
			attempt.Reply.Adapted = out.adapted
			return attempt.Reply, nil
		}
		if ctx.Err() != nil {
			return core.Reply{}, ctx.Err()
		}
		if field, unknown := fault.refusedField(out.fields); field != "" {
			if unknown && c.encoder.adapt(out.api, field) {
				out, err = c.encoder.encode(request)
				if err := cmp.Or(err, pace.Wait(ctx, 0)); err != nil {
					return core.Reply{}, err
				}
				continue
			}
			if !c.health.everAnswered() {
				return core.Reply{}, core.Fatal("%w; change that setting, or leave %s out", fault, field)
			}
		}
		if fault.NoRoute() && request.Envelope != nil { // the requests of other logs may use a protocol that it has
			return core.Reply{}, fault
		}
		if fault.pushback() {
			pace.Pushback(ctx, sent)
		}
		if err := tries.fail(fault, sent, c.retriesFor(fault)); err != nil {
			return core.Reply{}, err
		}
		if err := pace.Wait(ctx, backoff(tries.attempts, fault.retryAfter)); err != nil {
			return core.Reply{}, err
		}
	}
}

func (c *Client) retriesFor(fault *Fault) int {
	switch {
	case !fault.retry:
		return 0
	case c.encoder.Retries != nil:
		return *c.encoder.Retries
	case fault.kind == rateLimited:
		return limitedRetries
	}
	return defaultRetries
}

// backoff returns the wait after a number of failed attempts. If the endpoint asked for a wait, it is a little more than
// that. Otherwise it starts at half a second and doubles up to eight, and up to a quarter is taken off at random.
func backoff(attempts int, asked time.Duration) time.Duration {
	if asked > 0 {
		asked = min(asked, maxPause)
		return asked + rand.N(asked/10+1)
	}
	wait := firstBackoff << min(attempts-1, 4)
	return wait - rand.N(wait/4)
}

// send makes one attempt. Its latency runs from the first byte sent to the last received.
func (c *Client) send(ctx context.Context, out outgoing, key string) Attempt {
	e := c.endpoint.For(out.api)
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL(wire.Path(out.api)).String(), bytes.NewReader(out.body))
	if err != nil {
		return Attempt{Fault: e.Unanswered(ctx, err)}
	}
	request.Header, request.Host = out.header(e, key), e.Header.Get("Host")

	start := time.Now()
	response, err := e.HTTP.Do(request)
	if err != nil {
		return Attempt{Fault: e.Unanswered(ctx, err), Reply: core.Reply{Latency: time.Since(start)}}
	}
	defer response.Body.Close()
	read, fault := e.read(ctx, response)
	attempt := Attempt{Fault: fault, ID: read.ID, Header: response.Header, Reply: core.Reply{Latency: max(time.Since(start), 1)}}
	if fault != nil {
		return attempt
	}
	if read.Latency, read.Receipt.Time = attempt.Reply.Latency, start.UTC(); !read.Began.IsZero() {
		read.FirstToken = max(read.Began.Sub(start), 1)
	}
	attempt.Reply = scrubbed(read.Reply, e.Secrets.Beyond(out.body))
	// The connection can be used again only once the body has ended, which a server may put off after a stream.
	defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
	_, _ = io.CopyN(io.Discard, response.Body, 1024)
	return attempt
}
