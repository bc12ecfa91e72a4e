// Package endpoint speaks OpenAI's chat completions protocol as real servers do: it sends requests, reads replies whole or
// streamed, tells a failure of one request from a failure of the endpoint, and retries.
package endpoint

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	cb "contextbench"
	"contextbench/internal/pace"
)

const (
	defaultRetries = 4
	limitedRetries = 10 // their waits add up to most of a minute, the window of most rate limits
	firstBackoff   = 500 * time.Millisecond
)

// A Client asks one model at one endpoint. It is safe for concurrent use.
type Client struct {
	endpoint *Endpoint
	retries  *int
	form     atomic.Pointer[form]
	health   health
}

// NewClient checks the options. Its errors are [cb.ErrBadInput].
func NewClient(endpoint *Endpoint, options Options) (*Client, error) {
	form, err := newForm(options)
	if err != nil {
		return nil, err
	}
	c := &Client{endpoint: endpoint, retries: options.Retries}
	c.form.Store(form)
	return c, nil
}

// An Attempt is the result of sending a request once.
type Attempt struct {
	Reply cb.Reply
	// Fault is nil if the endpoint answered.
	Fault *Fault
	// ID and Header are those of the response, if there was one.
	ID     string
	Header http.Header
}

// A Supervisor stands around each attempt. It calls send once, with a key to use in place of the endpoint's or with "",
// and may change the result.
type Supervisor func(send func(key string) Attempt) Attempt

// Complete asks until it has a reply or the retries are spent. A prompt that does not fit is a reply, with the outcome
// [cb.Overflow]. The error is [cb.ErrFatal] if later requests would fail too. The supervisor may be nil.
func (c *Client) Complete(ctx context.Context, request cb.Request, supervise Supervisor) (cb.Reply, error) {
	if supervise == nil {
		supervise = func(send func(string) Attempt) Attempt { return send("") }
	}
	var (
		form  *form
		body  []byte
		err   error
		tries = c.health.begin()
	)
	for {
		if err := c.endpoint.AwaitPause(ctx); err != nil {
			return cb.Reply{}, err
		}
		if current := c.form.Load(); current != form {
			form = current
			if body, err = form.encode(request); err != nil {
				return cb.Reply{}, fmt.Errorf("encoding the request: %w", err)
			}
		}
		sent := time.Now()
		attempt := supervise(func(key string) Attempt { return c.send(ctx, body, key) })
		fault := attempt.Fault
		if fault == nil || fault.kind == overflow {
			c.health.answered()
			if fault != nil {
				attempt.Reply.Outcome = cb.Overflow
			}
			attempt.Reply.Adapted = form.adapted
			return attempt.Reply, nil
		}
		if ctx.Err() != nil {
			return cb.Reply{}, ctx.Err()
		}
		if field, unknown := fault.refusedField(form.fields); field != "" {
			if adapted := form.without(field); unknown && adapted != nil {
				c.form.CompareAndSwap(form, adapted)
				if err := pace.Wait(ctx, 0); err != nil {
					return cb.Reply{}, err
				}
				continue
			}
			if !c.health.everAnswered() {
				return cb.Reply{}, cb.Fatal("%w; change that setting, or leave %s out", fault, field)
			}
		}
		if fault.pushback() {
			pace.Pushback(ctx, sent)
		}
		if err := tries.fail(fault, sent, c.retriesFor(fault)); err != nil {
			return cb.Reply{}, err
		}
		if err := pace.Wait(ctx, backoff(tries.attempts, fault.retryAfter)); err != nil {
			return cb.Reply{}, err
		}
	}
}

func (c *Client) retriesFor(fault *Fault) int {
	switch {
	case !fault.retry:
		return 0
	case c.retries != nil:
		return *c.retries
	case fault.kind == limited:
		return limitedRetries
	}
	return defaultRetries
}

// backoff returns the wait after a number of failed attempts: what the endpoint asked for and a little more, or else
// half a second doubling to eight, less up to a quarter.
func backoff(attempts int, asked time.Duration) time.Duration {
	if asked > 0 {
		asked = min(asked, maxPause)
		return asked + rand.N(asked/10+1)
	}
	wait := firstBackoff << min(attempts-1, 4)
	return wait - rand.N(wait/4)
}

// send makes one attempt. Its latency runs from the first byte sent to the last received.
func (c *Client) send(ctx context.Context, body []byte, key string) (attempt Attempt) {
	e := c.endpoint
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL(chatPath).String(), bytes.NewReader(body))
	if err != nil {
		return Attempt{Fault: e.Unanswered(ctx, err)}
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"context-bench"}}
	maps.Copy(request.Header, e.Header)
	request.Host = e.Header.Get("Host")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}

	start := time.Now()
	response, err := e.HTTP.Do(request)
	if err != nil {
		return Attempt{Fault: e.Unanswered(ctx, err), Reply: cb.Reply{Latency: time.Since(start)}}
	}
	defer response.Body.Close()
	var a answer
	fault := e.read(ctx, response, &a)
	if fault == nil {
		fault = e.incomplete(&a)
	}
	attempt = Attempt{Fault: fault, ID: a.id, Header: response.Header}
	if fault == nil {
		attempt.Reply = a.reply(e.Secrets)
	}
	attempt.Reply.Latency = max(a.ended.Sub(start), 1)
	if fault == nil && !a.firstToken.IsZero() {
		attempt.Reply.FirstToken = max(a.firstToken.Sub(start), 1)
	}
	if a.done {
		// The connection can be used again only once the body has ended, which a server may put off.
		defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
		_, _ = response.Body.Read(make([]byte, 64))
	}
	return attempt
}
