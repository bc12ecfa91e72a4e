package meter

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"time"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/prompt"
)

// keyPrefix makes our keys look like a provider's, because a proxy may choose its policy by the shape of a key. It is
// short because Headroom limits the rate by a key's first characters, and our keys should not share one limit.
const keyPrefix = "sk-cb-"

// tagLength is how many of a key's last characters identify its route.
const tagLength = 6

// Keys and call IDs end in 26 characters of rand.Text.
var keyPattern = regexp.MustCompile(keyPrefix + `[A-Z2-7]{26}`)

// A Route leads one system's calls to its upstream.
type Route struct {
	// Name is the name of the system, for error messages. Set it before the first request.
	Name string

	meter       *Meter
	prefix, tag string
	upstream    *endpoint.Endpoint
	ownKey      bool

	checking chan struct{}        // held while checked is read, and while a probe runs
	checked  map[prompt.API]error // the result of each protocol's probe

	named        bool   // its system was given the prefix
	programKey   string // set if its system is a program
	called       bool   // its system has made a call
	open         []*CallGroup
	last         *CallGroup    // the group that closed last; nil once Settle has returned
	active       time.Time     // when a call or a group last ended
	firstReply   time.Time     // when the first group of this run closed
	longestDelay time.Duration // between a reply and a late call
	probes       []*probe
	delivering   int  // late calls that are on their way to the engine
	settling     bool // set by Settle, until the next request
	stopped      bool // it takes no more calls, until the next request
}

// URL returns the meter's address with a path that names r, for calls that carry no key of ours.
func (r *Route) URL() string {
	r.meter.mu.Lock()
	defer r.meter.mu.Unlock()
	r.named = true
	return r.meter.url + r.prefix
}

// Upstream returns where r leads.
func (r *Route) Upstream() *endpoint.Endpoint { return r.upstream }

// ProgramKey makes r the route of a program, and returns the key for all of the program's calls.
func (r *Route) ProgramKey() string {
	r.meter.mu.Lock()
	defer r.meter.mu.Unlock()
	r.programKey = r.newKey()
	return r.programKey
}

func (r *Route) newKey() string { return keyPrefix + rand.Text()[tagLength:] + r.tag }

// Complete is [endpoint.Client.Complete] for a client of r's proxy. The reply's Forwarded lists the calls of the attempt
// that answered, after those that were billed for attempts that failed. It is set even with an error.
// The proxy gets the request only after a [probe] has shown that it sends that protocol to the meter.
func (r *Route) Complete(ctx context.Context, client *endpoint.Client, request core.Request) (core.Reply, error) {
	if err := r.checkProxy(ctx, client, request); err != nil {
		return core.Reply{}, err
	}
	if err := r.upstream.AwaitPause(ctx); err != nil {
		return core.Reply{}, err
	}
	var forwarded []core.Call
	reply, err := client.Complete(ctx, request, func(send func(string) endpoint.Attempt) endpoint.Attempt {
		forwarded = slices.DeleteFunc(forwarded, func(c core.Call) bool { return c.Refused })
		group := r.Open(ctx, request)
		attempt := send(group.key)
		calls, seen := group.close(attempt)
		forwarded = append(forwarded, seen...)
		if fault := upstreamFault(attempt.Fault, calls); fault != nil {
			attempt.Fault, attempt.Reply = fault, core.Reply{Latency: attempt.Reply.Latency}
		}
		return attempt
	})
	reply.Forwarded = forwarded
	return reply, err
}

// upstreamFault returns the fault of an attempt's last call, if that should replace the proxy's result. A proxy may
// hide the fault behind a plain 502, a broken stream, or even a reply. We keep a reply if any call could have given it.
func upstreamFault(proxy *endpoint.Fault, calls []*call) *endpoint.Fault {
	if len(calls) == 0 {
		return nil
	}
	last := calls[len(calls)-1]
	switch fault := last.outcome.Fault; {
	case fault == nil, proxy == nil && (last.Embeds() || slices.ContainsFunc(calls, (*call).answers)):
		return nil
	case proxy != nil && proxy.Hangup() && fault.Hangup(): // the attempt's end may be what ended the call
		return nil
	default:
		return fault
	}
}
