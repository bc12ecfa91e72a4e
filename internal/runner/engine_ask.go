package runner

import (
	"cmp"
	"context"
	"time"

	"contextbench/core"

	"contextbench/internal/carry"
	"contextbench/internal/pace"
)

// An asking says who is asked, and on whose account.
type asking struct {
	system  core.System
	profile core.Profile
	trial   *trial
	about   *dialogue              // the system's own, or the one that it judges
	accept  func(core.Reply) error // set only for a judge
	afresh  bool                   // a stored reply will not do
	before  func() error           // if set, is called once it is known that the system must be asked
}

// ask returns the stored reply to request, or else asks for one and stores it. The exchange is never nil.
// The caller holds a worker.
func (e *engine) ask(ctx context.Context, a asking, request core.Request) (x *exchange, err error) {
	x = &exchange{request: request, reply: core.Reply{Outcome: core.Failed}}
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
	reply, err := a.system.Process(carry.With(ctx, core.LateCall(late.add)), request)
	if err != nil {
		reply = core.Reply{Outcome: core.Failed, Forwarded: reply.Forwarded}
	} else {
		reply.Latency, reply.Outcome = cmp.Or(reply.Latency, time.Since(start)), cmp.Or(reply.Outcome, core.Answered)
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
			e.stop(core.Fatal("%w", err)) // the reply itself is still good for this run's report
		}
	}
	return x, err
}

// scoring is the row that an evaluator is working on.
type scoring struct {
	*engine
	trial *trial
	about *dialogue
	row   *core.Row
}

func (s *scoring) consult(ctx context.Context, system core.System, request core.Request, accept func(core.Reply) error) (core.Reply, error) {
	if err := s.pacer.Acquire(); err != nil {
		return core.Reply{}, err
	}
	defer s.pacer.Release()
	profile := core.ProfileOf(system)
	request.API, request.Model = profile.API, profile.Model
	x, err := s.ask(ctx, asking{system: system, profile: profile, trial: s.trial, about: s.about, accept: accept}, request)
	bill := billOf(x.billed...) // a reply that was refused has still been billed
	s.mu.Lock()
	defer s.mu.Unlock()
	meta := &s.row.Metadata
	meta.JudgeTokens, meta.Judge = meta.JudgeTokens+bill.Total(), append(meta.Judge, bill.Charges...)
	return x.reply, err
}
