package meter

import (
	"context"
	"slices"
	"time"

	"contextbench/core"
	"contextbench/internal/carry"
	"contextbench/internal/inflight"
)

// Settle waits for the calls that r's system makes after its last reply, and passes them to the engine. It returns when
// all of these hold:
//   - the system has no call under way, and has made none for a moment;
//   - twice the longest delay between a reply and a late call has passed since the last reply;
//   - [core.LateCallWindow] has passed since the first reply, if the [inflight.Listening] in ctx wants that.
//
// The system's keys then expire. If ctx is done first, its calls are cancelled.
func (r *Route) Settle(ctx context.Context) {
	listening, end := carry.From[*inflight.Listening](ctx), r.windowEnd()
	early := func() bool { return listening != nil && time.Now().Before(end) }
	for !r.settled(early() && listening.Wanted(), ctx.Err() != nil) {
		time.Sleep(10 * time.Millisecond)
	}
	if early() {
		listening.EndedEarly()
	}
}

// windowEnd returns when [core.LateCallWindow] ends. It is the zero time if the system has had no request.
func (r *Route) windowEnd() time.Time {
	r.meter.mu.Lock()
	defer r.meter.mu.Unlock()
	if r.last == nil {
		return time.Time{}
	}
	return r.firstReply.Add(core.LateCallWindow)
}

func (r *Route) settled(keepListening, cancelled bool) bool {
	m := r.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.last == nil {
		return true
	}
	r.settling, r.stopped = true, cancelled
	busy := r.delivering > 0
	for _, c := range m.pending {
		if slices.Contains(c.owners, r) {
			if busy = true; cancelled {
				c.cancel()
			}
		}
	}
	listening := time.Since(r.active) < m.quiet || time.Since(r.last.closed) < 2*r.longestDelay || keepListening
	if busy || listening && !cancelled {
		return false
	}
	r.last, r.stopped = nil, true
	m.expiring = slices.DeleteFunc(m.expiring, func(g *CallGroup) bool {
		if g.route == r {
			delete(m.groups, g.key)
		}
		return g.route == r
	})
	return true
}

// noteDelay records how long after its reply a late call began.
func (r *Route) noteDelay(c *call) {
	var delay time.Duration
	switch {
	case c.group != nil:
		delay = c.Began.Sub(c.group.closed)
	case r.longestDelay == 0:
		// We cannot tell which reply the call follows, so we assume that the first late call follows the first reply.
		// That may be far too long, so it makes us wait only for as long as calls are accepted.
		delay = min(c.Began.Sub(r.firstReply), r.meter.keyLifetime/2)
	default:
		delay = c.Began.Sub(r.last.closed)
	}
	r.longestDelay = max(r.longestDelay, delay)
}

// overdue reports whether the run is over, and the time for late calls has passed.
func (r *Route) overdue() bool {
	return r.stopped || r.settling && time.Since(r.last.closed) > r.meter.keyLifetime
}
