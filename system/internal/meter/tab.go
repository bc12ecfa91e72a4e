package meter

import (
	"context"
	"slices"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/carry"
	"contextbench/internal/endpoint"
)

// A Tab gathers the calls that a system makes while it works on one request.
type Tab struct {
	route  *Route
	key    string // its ticket, if it has one of its own
	ctx    context.Context
	opened time.Time
	asked  asked // until it closes

	closed time.Time
	marked bool // it has been given a call that cannot be counted
}

// Open starts a tab, before the system gets the request. Late calls go to the [core.LateCall] that ctx carries.
func (r *Route) Open(ctx context.Context, request core.Request) *Tab {
	t := &Tab{route: r, ctx: ctx, asked: sync.OnceValue(func() words { return wordsOf(request.Messages()) })}
	m := r.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if !r.ownKey && r.standing == "" {
		t.key = r.newTicket()
		m.tickets[t.key] = t
	}
	t.opened, r.open, r.settling, r.stopped = time.Now(), append(r.open, t), false, false
	return t
}

// Close ends the tab of a program, and returns its calls. The response is nil unless the program gave the final one.
func (t *Tab) Close(response *string) []core.Call {
	attempt := endpoint.Attempt{Fault: new(endpoint.Fault)} // no reply came from any call
	if response != nil {
		attempt = endpoint.Attempt{Reply: core.Reply{Text: *response}}
	}
	_, seen := t.close(attempt)
	return seen
}

// close returns the calls that belong to an attempt and have ended, also as they are billed. It waits for no other, unless
// the reply can only have come from that.
func (t *Tab) close(attempt endpoint.Attempt) (calls []*call, seen []core.Call) {
	m, stamps := t.route.meter, stampsOf(attempt)
	mine := func(c *call) bool { return c.tab == t || slices.Contains(stamps, c.stamp) }
	from := func(c *call) bool { return c.signs(attempt.ID, attempt.Reply) >= quoted }
	ready := t.await(func(c *call) bool { return c.stage >= ended })
	if attempt.Fault == nil && !slices.ContainsFunc(ready, func(c *call) bool { return mine(c) && from(c) }) {
		ready = t.await(func(c *call) bool { return c.stage >= ended || c.stage == responding && mine(c) })
	}
	// A reply with a stamp that matches nothing came from a cache. One with none may have lost it on the way.
	unstamped := attempt.Fault == nil && len(stamps) == 0 && !slices.ContainsFunc(ready, mine)

	m.mu.Lock()
	ready = slices.DeleteFunc(ready, func(c *call) bool { return !slices.Contains(m.pending, c) })
	switch {
	case t.route.standing != "":
		if calls = slices.DeleteFunc(ready, t.leaves); len(calls) == 0 && attempt.Fault == nil && t.route.called {
			seen = []core.Call{{}} // all its calls are in other bills, so nothing is to be estimated
		}
	case unstamped:
		ready = slices.DeleteFunc(ready, func(c *call) bool {
			return !slices.Contains(c.owners, t.route) || len(c.owners) > 1 && c.signs(attempt.ID, attempt.Reply) < sameID
		})
		if c := t.asked.source(ready, attempt.ID, attempt.Reply); c != nil && from(c) {
			calls = []*call{c}
		} else if c != nil { // it will be billed as a late call, and so the reply's own usage must not be
			seen = []core.Call{{Uncounted: "a reply that could not be tied to its call"}}
		}
	default:
		calls = slices.DeleteFunc(ready, func(c *call) bool { return !mine(c) })
	}
	m.pending = slices.DeleteFunc(m.pending, func(c *call) bool { return slices.Contains(calls, c) })
	asked := t.asked
	t.end()
	m.mu.Unlock()

	var source *call
	if attempt.Fault == nil {
		source = asked.source(calls, attempt.ID, attempt.Reply)
	}
	for _, c := range calls {
		call := c.read()
		call.Answered = c == source
		seen = append(seen, call)
	}
	return calls, seen
}

// await returns, once they are finished, those of the calls that may be the tab's for which due is true.
func (t *Tab) await(due func(*call) bool) (calls []*call) {
	m := t.route.meter
	m.mu.Lock()
	for _, c := range m.pending {
		if c.tab == t && t.ctx.Err() != nil {
			c.cancel()
		}
		if t.mayOwn(c) && due(c) {
			calls = append(calls, c)
		}
	}
	m.mu.Unlock()
	for _, c := range calls {
		<-c.done
	}
	return calls
}

func (t *Tab) mayOwn(c *call) bool { return c.tab == t || c.tab == nil && !c.Began.Before(t.opened) }

// leaves reports whether a program's call is left to another request. One that works in order has made its calls for the
// request that it answers next. Of one that makes several at once, only their prompts tell.
func (t *Tab) leaves(c *call) bool {
	if !c.crowded || len(t.route.open) == 1 {
		return false
	}
	own := t.asked.likeness(c)
	return slices.ContainsFunc(t.route.open, func(other *Tab) bool { return other != t && other.mayOwn(c) && other.asked.likeness(c) > own })
}

// end closes t, and lets its ticket linger.
func (t *Tab) end() {
	r, m := t.route, t.route.meter
	t.closed, t.asked, t.ctx = time.Now(), nil, afterReply(t.ctx)
	r.open, r.last, r.active = slices.DeleteFunc(r.open, func(open *Tab) bool { return open == t }), t, t.closed
	for len(m.lingering) > 0 && m.lingering[0].lapsed() {
		delete(m.tickets, m.lingering[0].key)
		m.lingering[0], m.lingering = nil, m.lingering[1:]
	}
	if t.key != "" {
		m.lingering = append(m.lingering, t)
	}
	m.release()
}

// afterReply returns the values of a request's context that late calls need. They hold no prompt, since a ticket lingers.
// Of a logged step, the offline model then knows only the time, as for any call on the side.
func afterReply(ctx context.Context) context.Context {
	late := carry.With(context.Background(), carry.From[core.LateCall](ctx))
	logged := carry.From[*core.Logged](ctx)
	if logged == nil {
		return late
	}
	aside := &core.Logged{Time: logged.Time}
	if logged.Reply != nil {
		aside.Reply = new(core.Reply)
	}
	return carry.With(late, aside)
}

func (t *Tab) lapsed() bool { return !t.closed.IsZero() && time.Since(t.closed) > t.route.meter.linger }

// release hands over, as late calls, the finished ones that no open tab can take.
func (m *Meter) release() {
	m.pending = slices.DeleteFunc(m.pending, func(c *call) bool {
		wants := func(r *Route) bool { return slices.ContainsFunc(r.open, func(t *Tab) bool { return t.mayOwn(c) }) }
		switch owner := c.owners[0]; {
		case c.stage != finished, c.tab != nil && c.tab.closed.IsZero(), c.tab == nil && slices.ContainsFunc(m.routes, wants):
			return false
		case c.outcome.Fault != nil && c.outcome.Uncounted == "": // it cost nothing
		case len(c.owners) > 1:
			m.note(unmatched, c)
			for _, owner := range c.owners {
				owner.mark("a call without a ticket, which may be another system's")
			}
		case owner.last == nil && !owner.stopped: // it waits for the first request
			return false
		case c.tab != nil && !c.tab.deliver(c.read), c.tab == nil && !owner.last.deliver(c.read):
			m.note(outside, c)
		}
		return true
	})
}

// mark tells the system's figures of a call that they lack.
func (r *Route) mark(why string) {
	if t := r.last; t != nil && !t.marked {
		t.marked = t.deliver(func() core.Call { return core.Call{Uncounted: why} })
	}
}

// deliver starts to hand a late call to the engine. It fails if t is nil or was not opened by a run.
func (t *Tab) deliver(call func() core.Call) bool {
	if t == nil || carry.From[core.LateCall](t.ctx) == nil {
		return false
	}
	t.route.delivering++
	go func() {
		carry.From[core.LateCall](t.ctx)(call())
		t.route.meter.mu.Lock()
		defer t.route.meter.mu.Unlock()
		t.route.delivering--
	}()
	return true
}
