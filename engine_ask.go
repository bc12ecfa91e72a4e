package contextbench

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/segmentio/encoding/json"

	"contextbench/internal/pace"
)

// An asking says who is asked, and on whose account.
type asking struct {
	system  System
	profile Profile
	trial   *trial
	about   *conversation     // the system's own, or the one that it judges
	accept  func(Reply) error // may be nil
}

// ask returns the stored reply to request, or else asks for one and stores it. The caller holds a worker.
func (e *engine) ask(ctx context.Context, a asking, request Request) (Reply, error) {
	var key digest
	if e.store != nil {
		var err error
		if key, err = a.key(request); err != nil {
			return Reply{}, err
		}
		reply, found, err := e.recall(a, key)
		if found || err != nil {
			return reply, err
		}
	}
	if err := pace.Wait(ctx, 0); err != nil {
		return Reply{}, err
	}
	start := time.Now()
	reply, err := a.system.Process(ctx, request)
	if err != nil {
		reply = Reply{Outcome: Failed, Forwarded: reply.Forwarded}
		e.spend(a.profile, exchange{request, reply})
		return reply, err
	}
	reply.Latency, reply.Outcome = cmp.Or(reply.Latency, time.Since(start)), cmp.Or(reply.Outcome, Answered)
	e.pacer.Answered()
	e.spend(a.profile, exchange{request, reply})
	if a.accept != nil {
		if err := a.accept(reply); err != nil {
			return reply, err
		}
	}
	// A reply that went round the meter lacks what the run is for, and would outlast the user's fix.
	if e.store != nil && (a.profile.Kind != KindMetered || len(reply.Forwarded) > 0) {
		if err := e.remember(a, key, reply); err != nil {
			e.stop(Fatal("%w", err)) // the reply itself is still good for this run's report
		}
	}
	return reply, nil
}

// key identifies a reply by who was asked and the exact request. It also tells apart equal requests within one run,
// which would otherwise share a reply only when there is a store.
func (a asking) key(request Request) (digest, error) {
	context := request.Context
	request.Context = ""
	parts := []any{
		a.profile, a.profile.Private, request,
		a.about.profile.Name, a.about.sample, a.trial.prompt.String(), a.trial.repeat,
	}
	if informed, ok := a.system.(Informed); ok && informed.Knows(request) != "" {
		parts = append(parts, informed.Knows(request))
	}
	return newHasher().sum(context, parts)
}

// An Informed system knows more of an example than its request holds. A stored reply is reused only while that stays the same.
type Informed interface {
	// Knows identifies what else the system knows of the request's example. It is empty if that is nothing.
	Knows(Request) string
}

func (e *engine) recall(a asking, key digest) (reply Reply, found bool, err error) {
	if a.accept == nil && slices.Contains(e.Refresh, a.profile.Name) {
		return reply, false, nil
	}
	data, err := e.store.Get(key[:])
	if err != nil {
		return reply, false, Fatal("%w", err)
	}
	if data == nil || json.Unmarshal(data, &reply) != nil || a.accept != nil && a.accept(reply) != nil {
		return Reply{}, false, nil // a damaged reply is asked for again
	}
	e.reused.Add(1)
	return reply, true, nil
}

func (e *engine) remember(a asking, key digest, reply Reply) error {
	data, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	return e.store.Put(key[:], a.profile.Name, data)
}

// Consult lets an evaluator ask a model, such as a judge, within the workers, budget and store of the run that ctx
// belongs to. The bill is added to the row being scored. The reply comes without its reasoning blocks. If accept
// refuses it, it is not stored and accept's error is returned. Outside a run, Consult only asks.
func Consult(ctx context.Context, system System, request Request, accept func(Reply) error) (reply Reply, err error) {
	check := func(reply Reply) error {
		reply.Text = withoutReasoning(reply.Text)
		return accept(reply)
	}
	if s, ok := ctx.Value(scoringKey{}).(*scoring); ok {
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
	about *conversation
	row   *Row
}

type scoringKey struct{}

func (s *scoring) consult(ctx context.Context, system System, request Request, accept func(Reply) error) (Reply, error) {
	if err := s.pacer.Acquire(); err != nil {
		return Reply{}, err
	}
	defer s.pacer.Release()
	profile := ProfileOf(system)
	reply, err := s.ask(ctx, asking{system, profile, s.trial, s.about, accept}, request)
	if reply.Outcome != "" && reply.Outcome != Failed { // a reply that was refused has still been billed
		b := s.billOf(counter{}, profile, exchange{request, reply})
		s.mu.Lock()
		defer s.mu.Unlock()
		meta := &s.row.Metadata
		meta.JudgeTokens += b.Total()
		if !b.unpriced {
			meta.JudgeUSD = new(*cmp.Or(meta.JudgeUSD, new(0.0)) + b.usd)
		}
	}
	return reply, err
}
