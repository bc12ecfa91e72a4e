package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"contextbench/core"

	"contextbench/internal/lists"
	"contextbench/internal/pace"
	"contextbench/internal/promptcache"
)

// An engine carries out a plan.
type engine struct {
	*plan
	pacer     *pace.Pacer
	crew      crew
	archive   *archive // nil without a CacheDir
	collector *collector
	scopes    map[scopeKey]*scope

	// stopped is done once no further request may start. Its cause is the run's error.
	stopped context.Context
	stop    context.CancelCauseFunc
	// cutShort records that stopping left something undone.
	cutShort atomic.Bool
	reused   atomic.Int64
	twins    matcher
	habits   habitBook

	mu     sync.Mutex
	spent  float64
	caches map[caller]*promptcache.Cache
	late   []lateCall
}

// errSettled stops a run whose referee has settled every system.
var errSettled = errors.New("settled")

func newEngine(ctx context.Context, p *plan) (e *engine, err error) {
	e = &engine{plan: p, crew: make(crew), collector: newCollector(p), scopes: p.scopes(), caches: map[caller]*promptcache.Cache{}}
	if p.CacheDir != "" {
		if e.archive, err = openArchive(p); err != nil {
			return nil, core.BadInput("%w", err)
		}
	}
	e.stopped, e.stop = context.WithCancelCause(ctx)
	e.pacer = pace.New(e.stopped, p.Workers, p.RPM)
	return e, nil
}

func (e *engine) close() {
	e.stop(nil)
	if e.archive != nil {
		e.archive.Close()
	}
}

func (e *engine) run(ctx context.Context) (*core.Result, error) {
	go func() {
		select {
		case <-e.Drain:
			e.stop(core.ErrInterrupted)
		case <-e.stopped.Done():
		}
	}()
	e.dispatch(pace.With(ctx, e.pacer))
	e.settle(ctx)
	err := context.Cause(e.stopped)
	if errors.Is(err, errSettled) || errors.Is(err, errBudget) && !e.cutShort.Load() {
		err = nil
	}
	result := e.collector.result()
	if err != nil {
		result.Config.Incomplete = err.Error()
	}
	if e.archive != nil {
		e.Notify(fmt.Sprintf("reused %d stored replies from %s", e.reused.Load(), e.CacheDir))
		if err == nil {
			err = e.archive.finish()
		}
	}
	for _, dataset := range e.Datasets {
		result.Notes = lists.Union(result.Notes, dataset.Notes)
	}
	if e.straddles {
		result.Notes = append(result.Notes, straddleNote)
	}
	e.addIngests(result)
	if note := result.OfflineNote(); note != "" {
		result.Notes = append(result.Notes, note)
	}
	e.addLateCalls(result)
	for _, note := range e.collector.rowless.notes(e.Prices) {
		if result.Notes = append(result.Notes, note); len(result.Rows) == 0 {
			e.Notify(note) // there will be no report
		}
	}
	result.Price(e.Prices)
	result.Summarize(e.Metrics...)
	return result, err
}

// halts says whether err ends the run rather than one request, and stops the run if it must.
func (e *engine) halts(ctx context.Context, err error) bool {
	if errors.Is(err, core.ErrFatal) {
		e.stop(err)
	} else if !errors.Is(err, pace.ErrStopped) && ctx.Err() == nil {
		return false
	}
	e.cutShort.Store(true)
	return true
}

var errBudget = errors.New("the budget is spent")

// spend charges calls that have just been made to the budget.
func (e *engine) spend(system core.Profile, calls []billedCall) {
	if e.BudgetUSD == 0 {
		return
	}
	usd, priced := 0.0, true
	for _, charge := range billOf(calls...).Charges {
		billed := charge.Billed(e.Prices)
		if priced = priced && billed != nil; billed != nil {
			usd += *billed
		}
	}
	// Where a call's prompt was seen, our count stands in for its bill. A program's own key is not this budget's.
	unknown := slices.IndexFunc(calls, func(call billedCall) bool { return call.uncounted != "" && call.usage.Total() == 0 })
	e.mu.Lock()
	defer e.mu.Unlock()
	switch e.spent += usd; {
	case e.spent >= e.BudgetUSD:
		e.stop(fmt.Errorf("%w: $%.4g of $%g", errBudget, e.spent, e.BudgetUSD))
	case !priced:
		e.stop(core.Fatal("%s was answered by a model that has no price, so --budget cannot be kept: give it with --price or --prices", system.Name))
	case unknown >= 0 && system.Kind.Watched():
		e.stop(core.Fatal("%s caused %s, whose cost is unknown, so --budget cannot be kept", system.Name, calls[unknown].uncounted))
	}
}
