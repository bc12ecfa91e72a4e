package meter

import (
	"context"
	"slices"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/inflight"
)

// A CallGroup collects the calls that a system makes while it works on one request.
type CallGroup struct {
	route   *Route
	key     string // its request key, if it has one
	ctx     context.Context
	opened  time.Time
	request requestWords // nil once the group is closed

	closed     time.Time
	incomplete bool // its bill has been reported as incomplete
}

// Open starts a group, before the system gets the request. Late calls go to the [inflight.Scope] that ctx carries.
func (r *Route) Open(ctx context.Context, request core.Request) *CallGroup {
	g := &CallGroup{route: r, ctx: ctx, request: sync.OnceValue(func() words { return wordsOf(request.Messages()) })}
	m := r.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if !r.ownKey && r.programKey == "" {
		g.key = r.newKey()
		m.groups[g.key] = g
	}
	g.opened, r.open, r.settling, r.stopped = time.Now(), append(r.open, g), false, false
	return g
}

// Close ends the group of a program, and returns its calls. The response is nil unless the program gave the final one.
func (g *CallGroup) Close(response *string) []core.Call {
	attempt := endpoint.Attempt{Fault: new(endpoint.Fault)} // no reply came from any call
	if response != nil {
		attempt = endpoint.Attempt{Reply: core.Reply{Text: *response}}
	}
	_, seen := g.close(attempt)
	return seen
}

// close ends the group, and returns the attempt's finished calls, both raw and with their usage. It waits for a call
// that is still under way only if the reply can have come from no other.
func (g *CallGroup) close(attempt endpoint.Attempt) (calls []*call, seen []core.Call) {
	m, callIDs := g.route.meter, callIDsOf(attempt)
	mine := func(c *call) bool { return c.group == g || slices.Contains(callIDs, c.callID) }
	from := func(c *call) bool { return c.evidence(attempt.ID, attempt.Reply) >= quoted }
	ready := g.await(func(c *call) bool { return c.stage >= ended })
	if attempt.Fault == nil && !slices.ContainsFunc(ready, func(c *call) bool { return mine(c) && from(c) }) {
		ready = g.await(func(c *call) bool { return c.stage >= ended || c.stage == responding && mine(c) })
	}
	// A reply with an unknown call ID came from the proxy's cache. A reply with none may have lost it on the way.
	lostID := attempt.Fault == nil && len(callIDs) == 0 && !slices.ContainsFunc(ready, mine)

	m.mu.Lock()
	ready = slices.DeleteFunc(ready, func(c *call) bool { return !slices.Contains(m.pending, c) })
	switch {
	case g.route.programKey != "":
		if calls = slices.DeleteFunc(ready, g.belongsElsewhere); len(calls) == 0 && attempt.Fault == nil && g.route.called {
			seen = []core.Call{{}} // all its calls are in other bills, so nothing is to be estimated
		}
	case lostID:
		ready = slices.DeleteFunc(ready, func(c *call) bool {
			return !slices.Contains(c.owners, g.route) || len(c.owners) > 1 && c.evidence(attempt.ID, attempt.Reply) < sameID
		})
		if c := g.request.source(ready, attempt.ID, attempt.Reply); c != nil && from(c) {
			calls = []*call{c}
		} else if c != nil { // c will be billed as a late call, so the reply's usage must not be billed too
			seen = []core.Call{{Uncounted: "a reply that could not be tied to its call"}}
		}
	default:
		calls = slices.DeleteFunc(ready, func(c *call) bool { return !mine(c) })
	}
	m.pending = slices.DeleteFunc(m.pending, func(c *call) bool { return slices.Contains(calls, c) })
	request := g.request
	g.end()
	m.mu.Unlock()

	var source *call
	if attempt.Fault == nil {
		source = request.source(calls, attempt.ID, attempt.Reply)
	}
	for _, c := range calls {
		call := c.read()
		call.Answered = c == source
		seen = append(seen, call)
	}
	return calls, seen
}

// await selects the calls that may belong to the group and for which due is true. It returns when they are finished.
func (g *CallGroup) await(due func(*call) bool) (calls []*call) {
	m := g.route.meter
	m.mu.Lock()
	for _, c := range m.pending {
		if c.group == g && g.ctx.Err() != nil {
			c.cancel()
		}
		if g.mayOwn(c) && due(c) {
			calls = append(calls, c)
		}
	}
	m.mu.Unlock()
	for _, c := range calls {
		<-c.done
	}
	return calls
}

func (g *CallGroup) mayOwn(c *call) bool {
	return c.group == g || c.group == nil && !c.Began.Before(g.opened)
}

// belongsElsewhere reports whether a program made a call for another open request. A program that makes one call at a
// time made it for the request that it answers next. If calls overlap, we can only compare their prompts with the requests.
func (g *CallGroup) belongsElsewhere(c *call) bool {
	if !c.overlapped || len(g.route.open) == 1 {
		return false
	}
	own := g.request.similarity(c)
	return slices.ContainsFunc(g.route.open, func(other *CallGroup) bool { return other != g && other.mayOwn(c) && other.request.similarity(c) > own })
}

// end closes g. Its key stays valid for a while, for late calls.
func (g *CallGroup) end() {
	r, m := g.route, g.route.meter
	g.closed, g.request, g.ctx = time.Now(), nil, inflight.With(context.Background(), inflight.From(g.ctx).Aside())
	if r.last == nil {
		r.firstReply = g.closed
	}
	r.open, r.last, r.active = slices.DeleteFunc(r.open, func(open *CallGroup) bool { return open == g }), g, g.closed
	for len(m.expiring) > 0 && m.expiring[0].expired() {
		delete(m.groups, m.expiring[0].key)
		m.expiring[0], m.expiring = nil, m.expiring[1:]
	}
	if g.key != "" {
		m.expiring = append(m.expiring, g)
	}
	m.deliverLateCalls()
}

func (g *CallGroup) expired() bool {
	return !g.closed.IsZero() && time.Since(g.closed) > g.route.meter.keyLifetime
}

// deliverLateCalls passes to the engine the finished calls that cannot belong to an open group.
func (m *Meter) deliverLateCalls() {
	m.pending = slices.DeleteFunc(m.pending, func(c *call) bool {
		wants := func(r *Route) bool {
			return slices.ContainsFunc(r.open, func(g *CallGroup) bool { return g.mayOwn(c) })
		}
		switch owner := c.owners[0]; {
		case c.stage != finished, c.group != nil && c.group.closed.IsZero(), c.group == nil && slices.ContainsFunc(m.routes, wants):
			return false
		case c.outcome.Fault != nil && c.outcome.Uncounted == "": // it cost nothing
		case len(c.owners) > 1:
			m.note(unmatched, c)
			for _, owner := range c.owners {
				owner.markIncomplete("a call without the meter's key, which may be another system's")
			}
		case owner.last == nil && !owner.stopped: // it waits for the first request
			return false
		case c.group != nil && !c.group.deliver(c.read), c.group == nil && !owner.last.deliver(c.read):
			m.note(outside, c)
		default:
			owner.noteDelay(c)
		}
		return true
	})
}

// markIncomplete tells the engine that the system's bill lacks a call.
func (r *Route) markIncomplete(why string) {
	if g := r.last; g != nil && !g.incomplete {
		g.incomplete = g.deliver(func() core.Call { return core.Call{Uncounted: why} })
	}
}

// deliver starts to hand a late call to the engine. It fails if g is nil or was not opened by a run.
func (g *CallGroup) deliver(call func() core.Call) bool {
	if g == nil || inflight.From(g.ctx) == nil || inflight.From(g.ctx).Late == nil {
		return false
	}
	g.route.delivering++
	go func() {
		inflight.From(g.ctx).Late(call())
		g.route.meter.mu.Lock()
		defer g.route.meter.mu.Unlock()
		g.route.delivering--
	}()
	return true
}
