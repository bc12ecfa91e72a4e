// Package inflight is what the runner tells our own systems about the request that they are working on. It travels in
// the context, since [core.System] has no other place for it, and no outside system can read it.
package inflight

import (
	"context"
	"slices"
	"sync"

	"contextbench/core"
	"contextbench/internal/carry"
	"contextbench/internal/replay"
)

// Listening may be carried by the context of [core.Settler.Settle]. Both functions must be set.
type Listening struct {
	// Wanted reports whether the meter is to listen for late calls until [core.LateCallWindow] has passed.
	Wanted func() bool
	// EndedEarly is called if the meter stops before then.
	EndedEarly func()
}

// A Scope belongs to one request of one system. A nil one stands for a request outside any run.
type Scope struct {
	// Request is as the runner sent it. It is nil once the system has replied.
	Request *core.Request
	// Log is what the offline model may know of a logged request. It has a Reply only in a replay.
	Log *core.Logged
	// Replay is set if the logged reply may be given at once, since the ledger bills it.
	Replay bool
	// Compaction has the sizes to assume in a replay, where no model writes a summary.
	Compaction replay.Compaction
	// State lasts for the system's whole conversation.
	State *State
	// Late takes the calls that come after the reply.
	Late core.LateCall
	// Recall returns a call as it was stored, with the model's answer. It may be nil.
	Recall func(*core.Call) (stored core.Call, ok bool)
	// Protocols has a request for each protocol in the run's data, from [WithoutText].
	Protocols []core.Request
	// Records asks [Scope.Ask] to note the calls that it makes.
	Records bool

	mu   sync.Mutex
	made []core.Call
}

// WithoutText returns only what decides where a request goes: its protocol, its model and its headers.
func WithoutText(r core.Request) core.Request {
	bare := core.Request{API: r.API, Model: r.Model}
	if logged := r.Envelope; logged != nil { // without its Params, which may hold the user's text
		bare.Envelope = &core.Envelope{API: logged.API, Model: logged.Model, Headers: logged.Headers}
	}
	return bare
}

// With returns a context that carries s.
func With(ctx context.Context, s *Scope) context.Context { return carry.With(ctx, s) }

// From returns the scope that ctx carries, or nil.
func From(ctx context.Context) *Scope { return carry.From[*Scope](ctx) }

// Aside returns the scope of a call that is not the request itself, such as one after the reply. It holds no prompt, and
// of a logged step only the time.
func (s *Scope) Aside() *Scope {
	if s == nil {
		return nil
	}
	aside := &Scope{Late: s.Late, Recall: s.Recall}
	if s.Log != nil {
		if aside.Log = (&core.Logged{Time: s.Log.Time}); s.Log.Reply != nil {
			aside.Log.Reply = new(core.Reply)
		}
	}
	return aside
}

// Stored returns the call as an earlier run made it, if the store has it.
func (s *Scope) Stored(call *core.Call) (stored core.Call, ok bool) {
	if s == nil || s.Recall == nil {
		return stored, false
	}
	return s.Recall(call)
}

// Ask has send put a request to a model, unless the store has the answer. Either way the call joins the system's bill,
// whatever the system goes on to report.
func (s *Scope) Ask(model string, request core.Request, send func() (core.Reply, error)) (reply core.Reply, err error) {
	if s == nil || !s.Records {
		return send()
	}
	call, err := request.Call()
	if err != nil {
		return reply, err
	}
	call.Model = model
	if stored, ok := s.Stored(&call); ok && stored.Reply != nil {
		reply, call.Reused = *stored.Reply, true
	} else {
		reply, err = send()
	}
	calls := reply.Forwarded
	if len(calls) == 0 && err == nil {
		call.Reply = new(reply)
		calls = []core.Call{reply.Answering(call)}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.made = append(s.made, calls...)
	return reply, err
}

// Complete returns a system's reply with all the calls that went through [Scope.Ask], and whether there were any.
func (s *Scope) Complete(reply core.Reply) (_ core.Reply, asked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var total core.Usage
	for _, call := range s.made {
		if call.Usage != nil {
			total.Add(*call.Usage)
		}
	}
	gave := func(call core.Call) bool { return call.Receipt.Time.Equal(reply.Receipt.Time) }
	if len(s.made) > 0 && len(reply.Forwarded) == 0 && !reply.Receipt.Time.IsZero() && !slices.ContainsFunc(s.made, gave) {
		// Its usage may or may not include the calls that we saw.
		reply.Forwarded = append(slices.Clone(s.made), core.Call{Uncounted: "a reply from a call that the run did not see"})
		return reply, true
	}
	if len(s.made) == 0 || len(reply.Forwarded) == 0 && reply.Usage.Known() && reply.Usage.Total() > total.Total() {
		return reply, false // its own word covers calls that we did not see
	}
	same := func(a, b *core.Usage) bool { return a == b || a != nil && b != nil && *a == *b }
	told, matched := slices.Clone(reply.Forwarded), make([]bool, len(reply.Forwarded))
	var untold []core.Call
	for _, call := range slices.Backward(s.made) {
		i := len(told) - 1
		for i >= 0 && (matched[i] || !same(told[i].Usage, call.Usage)) {
			i--
		}
		if i >= 0 {
			matched[i], told[i].Reply, told[i].Reused = true, call.Reply, call.Reused
		} else {
			call.Answered = len(told) == 0 && reply.Usage != nil && call.Usage == reply.Usage
			untold = append(untold, call)
		}
	}
	slices.Reverse(untold)
	reply.Forwarded = append(untold, told...)
	return reply, true
}

// State is what a system's parts remember from one request of a conversation to the next.
type State struct{ values sync.Map }

// Value returns the state that owner keeps in the conversation of ctx. It is zero at first, and always outside a run.
func Value[T any](ctx context.Context, owner any) *T {
	s := From(ctx)
	if s == nil || s.State == nil {
		return new(T)
	}
	value, ok := s.State.values.Load(owner)
	if !ok {
		value, _ = s.State.values.LoadOrStore(owner, new(T))
	}
	return value.(*T)
}
