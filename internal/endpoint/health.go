package endpoint

import (
	"context"
	"fmt"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/pace"
)

const (
	// How long we wait for an endpoint that accepts no connection. During a run it gets time to restart.
	connectWaitAtStart = time.Second
	connectWaitMidRun  = 5 * time.Second
	// fatalWeight is the total weight of consecutive failed requests that stops the run. See tries.weight.
	fatalWeight = 40
	// maxPause caps a Retry-After. A request that is told more than once to wait longer than maxRetryAfter stops the run.
	maxPause      = time.Minute
	maxRetryAfter = 10 * time.Minute
)

// health decides whether an endpoint is down, or only fails now and then. Requests count as consecutive in the order in
// which they began. The order in which they end would mislead: failures return sooner than answers, so with many workers
// they would always seem consecutive.
type health struct {
	mu         sync.Mutex
	begun      int
	lastAnswer time.Time
	failed     map[int]failure // the requests that have failed since lastAnswer, by their numbers
}

type failure struct {
	weight  int
	refusal string // rejected requests form a series only if the message is the same
}

func (h *health) begin() tries {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.begun++
	return tries{health: h, number: h.begun}
}

func (h *health) answered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastAnswer, h.failed = time.Now(), nil
}

func (h *health) everAnswered() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.lastAnswer.IsZero()
}

// tries is the history of one request.
type tries struct {
	health      *health
	number      int
	attempts    int
	unreachable time.Time // when the first of its latest attempts that could not connect was sent
}

// fail records a failed attempt. It returns nil if the request should be sent again.
func (t *tries) fail(fault *Fault, sent time.Time, retries int) error {
	h := t.health
	h.mu.Lock()
	defer h.mu.Unlock()
	t.attempts++
	noRetriesLeft, neverAnswered := t.attempts > retries, h.lastAnswer.IsZero()
	if fault.kind != unreachable {
		t.unreachable = time.Time{}
	} else if t.unreachable.IsZero() {
		t.unreachable = sent
	}
	var fatal bool
	switch fault.kind {
	case badKey, outOfFiles:
		fatal = true
	case notFound, denied:
		fatal = neverAnswered && (noRetriesLeft || t.attempts > 1)
	case rateLimited:
		fatal = fault.retryAfter > maxRetryAfter && t.attempts > 1
	case unreachable:
		waited := time.Since(t.unreachable)
		fatal = !h.lastAnswer.After(t.unreachable) &&
			(noRetriesLeft || neverAnswered && waited > connectWaitAtStart || t.attempts > 1 && waited > connectWaitMidRun)
	}
	switch {
	case fatal:
		return core.Fatal("%w; %s", fault, fault.advice)
	case !noRetriesLeft:
		return nil
	}
	if count, weight := t.record(failure{t.weight(fault, neverAnswered), fault.refusal()}); weight >= fatalWeight {
		return core.Fatal("%d requests in a row failed: %w; %s", count, fault, fault.advice)
	}
	if t.attempts > 1 {
		return fmt.Errorf("%w (%d attempts)", fault, t.attempts)
	}
	return fault
}

// weight says how much a failed request counts toward fatalWeight. It counts for more the more often it was tried, and the
// less the failure can be blamed on its prompt.
func (t *tries) weight(fault *Fault, neverAnswered bool) int {
	attempts := min(t.attempts, defaultRetries+1)
	switch {
	case fault.refusal() != "":
		return 2
	case fault.kind == rejected:
		return 0
	case fault.kind == forbidden && neverAnswered:
		return fatalWeight/3 + 1
	case fault.kind == noReply && neverAnswered:
		return 4 * attempts
	case fault.kind == noReply, fault.kind == unreachable, fault.kind == notFound, fault.kind == denied:
		return 2 * attempts
	}
	return attempts
}

// record adds the request to the failed ones, and measures the unbroken series that it is part of.
func (t *tries) record(own failure) (count, weight int) {
	h := t.health
	if own.weight == 0 {
		return 0, 0
	}
	if h.failed == nil {
		h.failed = map[int]failure{}
	}
	h.failed[t.number] = own
	joins := func(number int) bool { return h.failed[number].weight > 0 && h.failed[number].refusal == own.refusal }
	first := t.number
	for joins(first - 1) {
		first--
	}
	for ; joins(first + count); count++ {
		weight += h.failed[first+count].weight
	}
	return count, weight
}

// A pause is the time until which an endpoint has asked us to send nothing.
type pause struct {
	mu    sync.Mutex
	until time.Time
}

// pauses holds a *pause for each URL, so that all clients of an endpoint keep to its Retry-After.
var pauses sync.Map

func pauseOf(url string) *pause {
	p, _ := pauses.LoadOrStore(url, new(pause))
	return p.(*pause)
}

func (p *pause) extend(wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(min(wait, maxPause)); until.After(p.until) {
		p.until = until
	}
}

func (p *pause) left() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Until(p.until)
}

// AwaitPause returns when no Retry-After of the endpoint is in force. Its errors are those of [pace.Wait].
func (e *Endpoint) AwaitPause(ctx context.Context) error {
	for left := e.pause.left(); left > 0; left = e.pause.left() {
		if err := pace.Wait(ctx, left); err != nil {
			return err
		}
	}
	return nil
}
