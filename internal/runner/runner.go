// Package runner carries out a run. It hands the examples of a [plan.Plan] to the systems, has the ledger bill each
// request, and turns the replies into rows.
package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"contextbench/core"
	"contextbench/internal/carry"
	"contextbench/internal/excerpt"
	"contextbench/internal/inflight"
	"contextbench/internal/ledger"
	"contextbench/internal/lists"
	"contextbench/internal/pace"
	"contextbench/internal/plan"
	"contextbench/internal/replies"
)

type runner struct {
	*plan.Plan
	pacer     *pace.Pacer
	pool      workerPool
	ledger    *ledger.Ledger
	store     *replies.Store // nil without a CacheDir
	collector *collector
	excerpts  excerpt.Chooser
	memories  map[memoryKey]*memory

	// stopped is done once no further request may start. Its cause is the run's error.
	stopped context.Context
	stop    context.CancelCauseFunc
	// cutShort records that stopping left something undone.
	cutShort atomic.Bool
	// lateCallsUnchecked has the names of the systems whose rows get [core.Metadata.LateCallsUnchecked].
	lateCallsUnchecked sync.Map
}

// errSettled stops a run whose referee has settled every system.
var errSettled = errors.New("settled")

// Evaluate is contextbench.Evaluate.
func Evaluate(ctx context.Context, run core.Run) (*core.Result, error) {
	p, err := plan.New(ctx, run)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	r := &runner{Plan: p, pool: make(workerPool), memories: memoriesOf(p)}
	if r.store, err = replies.Open(p); err != nil {
		return nil, core.BadInput("%w", err)
	}
	defer r.store.Close()
	if err := p.CheckTasks(ctx, r.taskIsStored); err != nil {
		return nil, err
	}
	r.stopped, r.stop = p.UntilDrained(ctx)
	defer r.stop(nil)
	r.pacer, r.ledger = pace.New(r.stopped, p.Workers, p.RPM), ledger.New(p.Prices, p.BudgetUSD, r.stop)
	r.collector = newCollector(p, r.ledger)
	ctx = carry.With(ctx, core.ConsultFunc(consultWithin))
	r.dispatch(pace.With(ctx, r.pacer))
	r.settle(ctx)
	return r.result()
}

// settle waits for the calls that the systems still have to make. It waits longer if the run has a cost gate, or the
// store shows that some are still to come.
func (r *runner) settle(ctx context.Context) {
	for _, m := range r.memories { // those of a run that stopped early
		r.endMemory(ctx, m)
	}
	var settling sync.WaitGroup
	for _, system := range r.Systems {
		if settler, ok := system.(core.Settler); ok {
			settling.Go(func() {
				settler.Settle(carry.With(ctx, &inflight.Listening{
					Wanted:     func() bool { return r.MinSaving != nil || r.store.ExpectsLateCalls() },
					EndedEarly: func() { r.lateCallsUnchecked.Store(system.Name(), true) },
				}))
			})
		}
	}
	settling.Wait()
}

func (r *runner) result() (*core.Result, error) {
	err := context.Cause(r.stopped)
	if errors.Is(err, errSettled) || errors.Is(err, ledger.ErrBudget) && !r.cutShort.Load() {
		err = nil
	}
	result := r.collector.result()
	if err != nil {
		result.Config.Incomplete = err.Error()
	}
	if r.store != nil {
		reused, noun := r.store.Reused(), "replies"
		if reused == 1 {
			noun = "reply"
		}
		r.Notify(fmt.Sprintf("reused %d stored %s from %s", reused, noun, r.CacheDir))
		if err == nil {
			err = r.store.Finish()
		}
	}
	r.excerpts.Attach(result.Examples)
	r.assignIngests(result)
	result.Expenses = r.ledger.Close(result.Rows)
	for i := range result.Rows {
		_, result.Rows[i].Metadata.LateCallsUnchecked = r.lateCallsUnchecked.Load(result.Rows[i].System)
	}
	for _, dataset := range r.Datasets {
		result.Notes = lists.Union(result.Notes, dataset.Notes)
	}
	result.Notes = slices.Concat(result.Notes, r.Notes, r.ToolNotes(result.Rows), result.OwnNotes())
	if len(result.Rows) == 0 { // there will be no report
		for _, expense := range result.Expenses {
			r.Notify(expense.String())
		}
	}
	result.Price(r.Prices)
	result.Summarize(r.Metrics...)
	return result, err
}

// halts says whether err ends the run rather than one request, and stops the run if it must.
func (r *runner) halts(ctx context.Context, err error) bool {
	if errors.Is(err, core.ErrFatal) {
		r.stop(err)
	} else if !errors.Is(err, pace.ErrStopped) && ctx.Err() == nil {
		return false
	}
	r.cutShort.Store(true)
	return true
}
