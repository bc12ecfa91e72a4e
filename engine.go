package contextbench

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"contextbench/internal/pace"
	"contextbench/internal/store"
)

// An engine carries out a plan. All the concurrency of a run is in this file.
type engine struct {
	*plan
	pacer     *pace.Pacer
	store     *store.Store // nil without a CacheDir
	collector *collector

	// stopped is done once no further request may start. Its cause is the run's error.
	stopped context.Context
	stop    context.CancelCauseFunc
	// cutShort records that stopping left something undone.
	cutShort atomic.Bool
	reused   atomic.Int64

	mu    sync.Mutex
	spent float64
}

// errSettled stops a run whose referee has settled every system.
var errSettled = errors.New("settled")

func newEngine(ctx context.Context, p *plan) (e *engine, err error) {
	e = &engine{plan: p, collector: newCollector(p)}
	if p.CacheDir != "" {
		if e.store, err = store.Open(p.CacheDir); err != nil {
			return nil, BadInput("%w", err)
		}
	}
	e.stopped, e.stop = context.WithCancelCause(ctx)
	e.pacer = pace.New(e.stopped, p.Workers, p.RPM)
	return e, nil
}

func (e *engine) close() {
	e.stop(nil)
	if e.store != nil {
		e.store.Close()
	}
}

func (e *engine) run(ctx context.Context) (*Result, error) {
	go func() {
		select {
		case <-e.Drain:
			e.stop(ErrInterrupted)
		case <-e.stopped.Done():
		}
	}()
	e.dispatch(pace.With(ctx, e.pacer))
	if n := e.reused.Load(); e.store != nil {
		e.Notify(fmt.Sprintf("reused %d stored replies from %s", n, e.CacheDir))
	}
	err := context.Cause(e.stopped)
	if errors.Is(err, errSettled) || errors.Is(err, errBudget) && !e.cutShort.Load() {
		err = nil
	}
	result := e.collector.result()
	if err != nil {
		result.Config.Incomplete = err.Error()
	}
	result.Summarize(e.Metrics...)
	return result, err
}

// dispatch sends the examples out one by one, each to every system in rotating order, and returns when all that were
// started have been collected.
//
// A worker is held only while a system is being asked. Whoever gets an example's last reply goes on to score it, so
// slow scoring does not hold up requests until the bound on open examples is reached; that bound also caps the
// prompts in memory.
func (e *engine) dispatch(ctx context.Context) {
	workers := e.Workers
	if workers == AutoWorkers {
		workers = pace.MaxAuto
	}
	open := make(chan struct{}, workers+2*runtime.GOMAXPROCS(0))
	var running sync.WaitGroup
	defer running.Wait()

	sequence := 0
	for t, err := range e.trials {
		if err != nil {
			e.stop(Fatal("%v", err)) // no longer ErrBadInput: requests have been sent
			return
		}
		open <- struct{}{}
		t.sequence = sequence
		sequence++
		var pending atomic.Int32
		pending.Store(1) // ours, until all the requests have started
		done := func() {
			if pending.Add(-1) == 0 {
				if e.collector.add(e.conclude(ctx, t)) {
					e.stop(errSettled)
				}
				<-open
			}
		}
		for _, c := range t.due() {
			if e.collector.isSettled(c.profile.Name) {
				continue
			}
			if err = e.pacer.Acquire(); err != nil {
				break
			}
			pending.Add(1)
			running.Go(func() {
				e.converse(ctx, t, c)
				e.pacer.Release()
				done()
			})
		}
		running.Go(done)
		if err != nil {
			e.cutShort.Store(true)
			return
		}
	}
}

// halts says whether err ends the run rather than one request, and stops the run if it must.
func (e *engine) halts(ctx context.Context, err error) bool {
	if errors.Is(err, ErrFatal) {
		e.stop(err)
	} else if !errors.Is(err, pace.ErrStopped) && ctx.Err() == nil {
		return false
	}
	e.cutShort.Store(true)
	return true
}
