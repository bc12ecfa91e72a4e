// Package pace decides when a run's next request may start. The run puts its [Pacer] in the context of each request,
// so that a client's retries keep to the same limits.
package pace

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// ErrStopped is returned in place of starting a request once the run is stopping.
var ErrStopped = errors.New("the run stopped before this request")

// MaxAuto is the most workers that an automatic Pacer grows to.
const MaxAuto = 256

// A Pacer bounds the requests in flight and their rate.
type Pacer struct {
	rate    *rate.Limiter
	stopped context.Context
	auto    bool

	mu       sync.Mutex
	limit    float64
	tried    float64 // the most requests in flight since limit was last halved; limit stays within one step of it
	inFlight int
	queue    []chan struct{}
	halvedAt time.Time // when limit was last halved
}

// New returns a Pacer that starts nothing once stopped is done. If workers is negative, the Pacer finds the limit itself.
// It doubles the limit with each round of requests until the first [Pushback], and then adds one with each round.
// An rpm of 0 means no limit on the rate.
func New(stopped context.Context, workers int, rpm float64) *Pacer {
	p := &Pacer{stopped: stopped, auto: workers < 0, limit: float64(max(workers, 1)), rate: rate.NewLimiter(rate.Inf, 1)}
	if rpm > 0 {
		p.rate.SetLimit(rate.Limit(rpm / 60))
	}
	return p
}

// Acquire waits for a free worker, in order of arrival. Unless it fails, call Release after the request.
func (p *Pacer) Acquire() error {
	<-p.enqueue(false)
	if p.stopped.Err() != nil {
		p.Release()
		return ErrStopped
	}
	return nil
}

// Release frees a worker.
func (p *Pacer) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight--
	p.admit()
}

// Idle frees the caller's worker while wait runs, and returns once the caller has one again.
func (p *Pacer) Idle(wait func()) {
	p.Release()
	wait()
	<-p.enqueue(false)
}

// Answered tells an automatic Pacer that a request went well.
func (p *Pacer) Answered() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.auto:
	case p.halvedAt.IsZero():
		p.limit = min(p.limit+1, max(p.limit, 2*p.tried), MaxAuto)
	default:
		p.limit = min(p.limit+1/p.limit, max(p.limit, p.tried+1), MaxAuto)
	}
	p.admit()
}

// enqueue returns a channel that is closed when the caller has a worker. A retry gives up its worker and goes to
// the front of the queue. That way, a lower limit also applies to the requests that are already under way.
func (p *Pacer) enqueue(retry bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	ready := make(chan struct{})
	if retry {
		p.inFlight--
		p.queue = append([]chan struct{}{ready}, p.queue...)
	} else {
		p.queue = append(p.queue, ready)
	}
	p.admit()
	return ready
}

func (p *Pacer) admit() {
	for len(p.queue) > 0 && p.inFlight < int(p.limit) {
		close(p.queue[0])
		p.queue = p.queue[1:]
		p.inFlight++
		p.tried = max(p.tried, float64(p.inFlight))
	}
}

type key struct{}

// With returns a context for requests that hold one of p's workers.
func With(ctx context.Context, p *Pacer) context.Context { return context.WithValue(ctx, key{}, p) }

// Pushback reports that an endpoint was too busy for an attempt that was sent at the given time. That halves an
// automatic limit, unless the attempt was already under way when the limit was last halved.
func Pushback(ctx context.Context, sent time.Time) {
	p, ok := ctx.Value(key{}).(*Pacer)
	if !ok || !p.auto {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if sent.After(p.halvedAt) {
		p.limit, p.tried, p.halvedAt = max(1, p.limit/2), 0, time.Now()
	}
}

// Wait sleeps for delay, and then until the run's limits allow another attempt. It fails with [ErrStopped] as soon as
// the run is stopping. Outside a run it only sleeps.
func Wait(ctx context.Context, delay time.Duration) error {
	p, ok := ctx.Value(key{}).(*Pacer)
	if !ok {
		return sleep(ctx, context.Background(), delay)
	}
	if err := sleep(ctx, p.stopped, delay); err != nil {
		return err
	}
	if p.auto {
		<-p.enqueue(true)
	}
	return sleep(ctx, p.stopped, p.rate.Reserve().Delay())
}

func sleep(ctx, stopped context.Context, delay time.Duration) error {
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		case <-stopped.Done():
		}
	}
	if stopped.Err() != nil {
		return ErrStopped
	}
	return ctx.Err()
}
