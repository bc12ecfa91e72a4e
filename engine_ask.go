package contextbench

import (
	"cmp"
	"context"
	"time"

	"contextbench/internal/carry"
	"contextbench/internal/pace"
)

// An asking says who is asked, and on whose account.
type asking struct {
	system  System
	profile Profile
	trial   *trial
	about   *dialogue         // the system's own, or the one that it judges
	accept  func(Reply) error // set only for a judge
	afresh  bool              // a stored reply will not do
	before  func() error      // if set, is called once it is known that the system must be asked
}

// ask returns the stored reply to request, or else asks for one and stores it. The exchange is never nil.
// The caller holds a worker.
func (e *engine) ask(ctx context.Context, a asking, request Request) (x *exchange, err error) {
	x = &exchange{request: request, reply: Reply{Outcome: Failed}}
	slot, err := e.archive.slot(a, request)
	if err == nil && !a.afresh {
		err = slot.recall(x, a.accept)
	}
	if err == nil {
		x.sent, err = x.request.Prompt()
	}
	if err != nil {
		return x, err
	}
	if x.reused {
		e.reused.Add(1)
		x.billed = e.account(a, x)
		return x, nil
	}
	if a.before != nil {
		if err := a.before(); err != nil {
			return x, err
		}
	}
	if err := pace.Wait(ctx, 0); err != nil {
		return x, err
	}
	late := e.expectLate(a, request, slot)
	defer late.release()
	start := time.Now()
	reply, err := a.system.Process(carry.With(ctx, LateCall(late.add)), request)
	if err != nil {
		reply = Reply{Outcome: Failed, Forwarded: reply.Forwarded}
	} else {
		reply.Latency, reply.Outcome = cmp.Or(reply.Latency, time.Since(start)), cmp.Or(reply.Outcome, Answered)
		e.pacer.Answered()
	}
	x.reply = reply
	x.billed = e.account(a, x)
	e.spend(a.profile, x.billed)
	if err == nil && a.accept != nil {
		err = a.accept(reply)
	}
	// A reply that went round the meter lacks what the run is for, and would outlast the user's fix.
	if err == nil && (!a.profile.Kind.Watched() || len(reply.Forwarded) > 0) {
		if err := slot.remember(reply); err != nil {
			e.stop(Fatal("%w", err)) // the reply itself is still good for this run's report
		}
	}
	return x, err
}

// Consult lets an evaluator ask a model, such as a judge, within the workers, budget and store of the run that ctx
// belongs to. The bill is added to the row being scored. The reply comes without its reasoning blocks. If accept
// refuses it, it is not stored and accept's error is returned; a nil accept takes any. Outside a run, Consult only asks.
func Consult(ctx context.Context, system System, request Request, accept func(Reply) error) (reply Reply, err error) {
	check := func(reply Reply) error {
		if reply.Text = withoutReasoning(reply.Text); accept == nil {
			return nil
		}
		return accept(reply)
	}
	if s := carry.From[*scoring](ctx); s != nil {
		reply, err = s.consult(ctx, system, request, check)
	} else if reply, err = system.Process(ctx, request); err == nil {
		err = check(reply)
	}
	reply.Text = withoutReasoning(reply.Text)
	return reply, err
}

// scoring is the row that an evaluator is working on.
type scoring struct {
	*engine
	trial *trial
	about *dialogue
	row   *Row
}

func (s *scoring) consult(ctx context.Context, system System, request Request, accept func(Reply) error) (Reply, error) {
	if err := s.pacer.Acquire(); err != nil {
		return Reply{}, err
	}
	defer s.pacer.Release()
	profile := ProfileOf(system)
	request.API, request.Model = profile.API, profile.Model
	x, err := s.ask(ctx, asking{system: system, profile: profile, trial: s.trial, about: s.about, accept: accept}, request)
	bill := billOf(x.billed...) // a reply that was refused has still been billed
	s.mu.Lock()
	defer s.mu.Unlock()
	meta := &s.row.Metadata
	meta.JudgeTokens, meta.Judge = meta.JudgeTokens+bill.Total(), append(meta.Judge, bill.Charges...)
	return x.reply, err
}
