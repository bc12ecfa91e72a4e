package runner

import (
	"cmp"
	"context"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/carry"
	"contextbench/internal/inflight"
	"contextbench/internal/ledger"
	"contextbench/internal/pace"
	"contextbench/internal/plan"
	"contextbench/internal/replies"
)

// callOptions say who is asked, and on whose account.
type callOptions struct {
	replies.Asker
	account *ledger.Account
	state   *inflight.State
	purpose core.Purpose
	// position is that of the example, and request counts its earlier requests.
	position, request int
	replayed          bool

	accept func(core.Reply) error // set only for a model that is consulted
	task   *replies.Task          // set for the call of an agent
	afresh bool                   // a stored reply will not do
	before func() error           // if set, is called once it is known that the system must be asked
}

// options returns those for one of the run's own requests.
func (s *systemRun) options(request int) callOptions {
	o := callOptions{
		Asker: replies.Asker{
			System: s.system, Profile: s.profile, About: s.profile.Name, Sample: s.sample,
			Prompt: s.item.Prompt, Duplicate: s.item.Duplicate, Log: s.item.Example.Logged,
		},
		account: s.account, state: s.state, purpose: ledger.ForAnswer, position: s.item.Position, request: request, replayed: s.replayed,
	}
	if s.sample > 0 {
		o.purpose = core.ForNoiseFloor
	}
	return o
}

func (o callOptions) order(request *core.Request) ledger.Order {
	return ledger.Order{
		Purpose: o.purpose, Position: o.position, Request: o.request, Model: request.Model, Assumed: plan.AssumesModel(o.Profile, request),
	}
}

// ask returns the stored reply to request, or else asks for one and stores it. Either way it is billed. The exchange is
// never nil.
func (r *runner) ask(ctx context.Context, o callOptions, request core.Request) (x *ledger.Exchange, err error) {
	x = &ledger.Exchange{Request: request, Reply: core.Reply{Outcome: core.Failed}, Replayed: o.replayed}
	if o.accept == nil {
		x.Log = o.Log
	}
	entry := o.task.NewStep()
	if entry == nil {
		entry, err = r.store.Entry(&o.Asker, x, o.afresh, o.accept)
	}
	sent, layoutErr := x.Request.Call()
	if err = cmp.Or(err, layoutErr); err == nil && !x.Reused && o.before != nil {
		err = o.before()
	}
	if err == nil && !x.Reused {
		err = pace.Wait(ctx, 0)
	}
	if err != nil || x.Reused {
		o.account.Bill(o.order(&request), x, sent)
		return x, err
	}

	late := &lateCalls{runner: r, account: o.account, order: o.order(&request), entry: entry}
	late.answering.Lock()
	defer late.answering.Unlock()
	own, err := r.process(ctx, o, x, late.add, entry)
	if err == nil && o.accept != nil {
		err = o.accept(x.Reply)
	}
	switch {
	case o.task != nil: // a task's bill needs all its steps, even those that failed
		r.checkStored(o.task.RememberStep(entry, x, sent))
	case err == nil && (!o.Profile.Kind.Watched() || len(x.Reply.Forwarded) > 0):
		// A reply that went round the meter lacks what the run is for, and would outlast the user's fix.
		r.checkStored(entry.Remember(x, own))
	}
	o.account.Bill(late.order, x, sent)
	return x, err
}

// process has the system answer x. Own reports that a program gave the answer itself.
func (r *runner) process(ctx context.Context, o callOptions, x *ledger.Exchange, late core.LateCall, entry *replies.Entry) (own bool, err error) {
	kind := o.Profile.Kind
	scope := &inflight.Scope{Request: &x.Request, State: o.state, Late: late, Replay: x.Replayed, Records: !kind.Transparent()}
	if scope.Protocols = r.Protocols[o.Profile.Name]; entry != nil {
		scope.Recall = entry.Recall
	}
	if scope.Log = x.Log; x.Replayed {
		if scope.Compaction = r.Compaction(x.Log); x.Log.Reply == nil {
			scope.Log = new(*x.Log)
			scope.Log.Reply = new(core.Reply)
		}
	} else if x.Log != nil { // outside a replay, the logged reply is the reference
		scope.Log = new(*x.Log)
		scope.Log.Reply = nil
	}
	if ctx = inflight.With(ctx, scope); kind.Foreign() {
		ctx = carry.With(ctx, core.ConsultFunc(consultWithin))
	}
	if kind.Foreign() && !kind.Watched() && !kind.SelfReported() { // it may be Go code
		carry.Requests.Add(1)
		defer carry.Requests.Add(-1)
	}
	start := time.Now()
	reply, err := o.System.Process(ctx, x.Request)
	if err != nil {
		reply = core.Reply{Outcome: core.Failed, Forwarded: reply.Forwarded}
	} else {
		reply.Latency, reply.Outcome = cmp.Or(reply.Latency, time.Since(start)), cmp.Or(reply.Outcome, core.Answered)
		r.pacer.Answered()
	}
	x.Reply, own = scope.Complete(reply)
	return !own && kind == core.KindCommand && reply.Outcome != core.Unanswered, err
}

// checkStored stops a run whose store cannot be written. The reply itself is still good for this run's report.
func (r *runner) checkStored(err error) {
	if err != nil {
		r.stop(core.Fatal("%w", err))
	}
}

// lateCalls takes the calls that a system makes after one reply, such as to take notes. Waiting for those after each
// request would slow a run many times over, so they join their rows at its end. It holds no prompt, since the meter keeps
// it for a while.
type lateCalls struct {
	*runner
	account *ledger.Account
	order   ledger.Order
	entry   *replies.Entry
	// answering is held until the reply has been stored, so that they are stored after it.
	answering sync.Mutex
}

func (l *lateCalls) add(call core.Call) {
	l.answering.Lock()
	defer l.answering.Unlock()
	l.checkStored(l.entry.AddLate(call))
	l.account.BillLate(l.order, call)
}

// consultWithin is [core.Consult] for a system that is working on a request. The call is one more of that system's.
func consultWithin(ctx context.Context, model core.System, request core.Request, accept func(core.Reply) error) (core.Reply, error) {
	profile, scope := core.ProfileOf(model), inflight.From(ctx)
	request.API, request.Model = profile.API, profile.Model
	reply, err := scope.Ask(profile.Model, request, func() (core.Reply, error) {
		if err := pace.Wait(ctx, 0); err != nil {
			return core.Reply{}, err
		}
		return model.Process(inflight.With(ctx, scope.Aside()), request)
	})
	if err != nil {
		return reply, err
	}
	return reply, accept(reply)
}

// consulter returns [core.Consult] for a judge or an episode. An episode has its system's worker, and a judge takes one.
func (r *runner) consulter(run *systemRun, purpose core.Purpose) core.ConsultFunc {
	return func(ctx context.Context, model core.System, request core.Request, accept func(core.Reply) error) (core.Reply, error) {
		if purpose == ledger.ForJudge {
			if err := r.pacer.Acquire(); err != nil {
				return core.Reply{}, err
			}
			defer r.pacer.Release()
		}
		o := run.options(0)
		o.System, o.Profile, o.purpose, o.accept, o.state, o.replayed = model, new(core.ProfileOf(model)), purpose, accept, nil, false
		o.account = r.ledger.OpenConsulted(run.profile.Name, o.Profile)
		request.API, request.Model = o.Profile.API, o.Profile.Model
		x, err := r.ask(ctx, o, request)
		return x.Reply, err
	}
}
