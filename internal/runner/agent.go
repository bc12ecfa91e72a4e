package runner

import (
	"cmp"
	"context"
	"sync"

	"contextbench/core"
	"contextbench/internal/ledger"
	"contextbench/internal/pace"
	"contextbench/internal/plan"
	"contextbench/internal/replies"
)

func (r *runner) taskSteps() int { return r.StepLimit(true) }

// storedTask returns the place in the store of one system's work on a task.
func (r *runner) storedTask(s *session, e plan.Entry) (*replies.Task, error) {
	asker := &replies.Asker{System: s.system, Profile: s.profile, Duplicate: e.Duplicate}
	return r.store.Task(asker, r.Datasets[e.Source].Driver.Identity(s.profile.Name), e.Digest, r.taskSteps())
}

// taskIsStored reports whether no agent has to work on a task again.
func (r *runner) taskIsStored(e plan.Entry) bool {
	for _, s := range sessionsOf(r.Plan) {
		if stored, err := r.storedTask(s, e); err != nil || !stored.Finished() {
			return false
		}
	}
	return true
}

// driveAgent has an outside agent work on a task. Its calls may come at the same time, and share the task's one worker.
func (r *runner) driveAgent(ctx context.Context, run *systemRun, driver core.Driver, replied func()) error {
	stored, err := r.storedTask(run.session, *run.item.Entry)
	var exchanges []*ledger.Exchange
	if err == nil {
		run.task, exchanges, err = stored.Load()
	}
	if run.task != nil || err != nil {
		for _, x := range exchanges {
			sent, _ := x.Request.Call() // a request with an envelope needs no conversion
			run.account.Bill(run.options(len(run.Exchanges)).order(&x.Request), x, sent)
			if x.Reply.Outcome != core.Failed {
				run.Exchanges = append(run.Exchanges, x)
			}
		}
		return err
	}

	// The agent is stopped with the run, but a call under way may end and be billed.
	working, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.stopped, cancel)()
	var mu sync.Mutex
	var calls int
	var failure error // of the last call that ended
	task, err := driver.Drive(working, run.item.Example, run.Profile.Name, func(_ context.Context, request core.Request) (core.Reply, error) {
		defer replied()
		mu.Lock()
		o := run.options(calls)
		over := calls == r.taskSteps()
		if !over {
			calls++
		}
		mu.Unlock()
		if over {
			return core.Reply{}, core.ErrStepLimit
		}
		request.Dataset, request.ExampleID, request.SystemPrompt = run.item.Dataset, run.item.Example.ID, cmp.Or(run.Profile.SystemPrompt, r.SystemPrompt)
		o.task = stored
		x, err := r.ask(ctx, o, plan.WithEnvelope(request, request.Envelope, run.Profile))
		mu.Lock()
		defer mu.Unlock()
		if failure = err; err != nil {
			r.halts(ctx, err)
			calls-- // the agent will try again, and that is no new step
		} else {
			run.Exchanges = append(run.Exchanges, x)
		}
		return x.Reply, err
	})
	switch {
	case working.Err() != nil && (err != nil || !task.Passed):
		return pace.ErrStopped
	case err != nil:
		return cmp.Or(failure, err)
	}
	run.task = &task
	r.checkStored(stored.Finish(task))
	return nil
}
