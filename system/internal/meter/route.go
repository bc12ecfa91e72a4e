package meter

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	cb "contextbench"
	"contextbench/internal/endpoint"
)

// ticketPrefix makes a ticket look like a provider's key, by whose shape a proxy may choose its policy. It is short
// because Headroom has limited the rate by a key's first characters, and tickets should not share one limit.
const ticketPrefix = "sk-cb-"

// A Route leads one proxy's calls to its upstream.
type Route struct {
	meter    *Meter
	prefix   string
	upstream *endpoint.Endpoint
	ownKey   bool
}

// A ticket stands for the upstream's key during one attempt.
type ticket struct {
	route  *Route
	ctx    context.Context // ends the calls made with it
	issued time.Time
	calls  []*call
}

// URL returns the meter's address with a path that names r, for calls that carry no ticket.
func (r *Route) URL() string { return r.meter.url + r.prefix }

// Upstream returns where r leads.
func (r *Route) Upstream() *endpoint.Endpoint { return r.upstream }

// Complete is [endpoint.Client.Complete] for a client of r's proxy. The reply's Forwarded lists the calls of the attempt
// that answered, after those that were billed for attempts that failed. It is set even with an error.
func (r *Route) Complete(ctx context.Context, client *endpoint.Client, request cb.Request) (cb.Reply, error) {
	if err := r.upstream.AwaitPause(ctx); err != nil {
		return cb.Reply{}, err
	}
	var forwarded []cb.Call
	reply, err := client.Complete(ctx, request, func(send func(string) endpoint.Attempt) endpoint.Attempt {
		forwarded = slices.DeleteFunc(forwarded, func(c cb.Call) bool { return c.Refused })
		attempt, calls := r.attempt(ctx, send)
		var last *endpoint.Fault
		answered := false
		for _, call := range calls {
			seen, err := call.read()
			if err != nil {
				r.meter.note(unreadable, call.usage)
				continue
			}
			forwarded, last, answered = append(forwarded, seen), call.fault, answered || call.fault == nil
		}
		if upstreamDecides(attempt.Fault, last, answered) {
			attempt.Fault, attempt.Reply = last, cb.Reply{Latency: attempt.Reply.Latency}
		}
		return attempt
	})
	reply.Forwarded = forwarded
	return reply, err
}

// upstreamDecides reports whether the fault of an attempt's last call replaces the proxy's result. A proxy may pass it
// on as a plain 502, a broken stream, or even a reply. answered says whether any call went well.
func upstreamDecides(proxy, last *endpoint.Fault, answered bool) bool {
	switch {
	case last == nil:
		return false
	case proxy == nil:
		return !answered
	}
	return !proxy.Hangup() || !last.Hangup() // or else the attempt's end may be what ended the call
}

// attempt sends with a new ticket, and returns the finished calls that belong to the attempt.
func (r *Route) attempt(ctx context.Context, send func(string) endpoint.Attempt) (endpoint.Attempt, []*call) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	key := ticketPrefix + rand.Text()
	r.meter.issue(key, &ticket{route: r, ctx: ctx, issued: time.Now()})
	var attempt endpoint.Attempt
	if r.ownKey {
		attempt = send("")
	} else {
		attempt = send(key)
	}
	calls := r.meter.redeem(key, attempt)
	if attempt.Fault != nil {
		cancel()
	}
	for _, call := range calls {
		<-call.done
	}
	return attempt, calls
}
