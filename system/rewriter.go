package system

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"contextbench/core"
	"contextbench/internal/inflight"
	"contextbench/internal/replay"
)

// Rewriter makes a system from a function that changes the request, such as a compressor. The changed request goes to
// upstream. With a nil upstream the reply is [core.Unanswered], which still measures compression.
//
// The function is called from several goroutines at once, and must copy a slice of the request before changing it.
// It is called again in every run. A store supplies the model's reply where the changed request is the same as before.
func Rewriter(name string, rewrite func(context.Context, core.Request) (core.Request, error), upstream core.System) core.System {
	return rewriter{newFront(name, core.KindCommand, nil, upstream), rewrite}.system()
}

// system returns r without its profile, and so without a store, if nothing says what decides its upstream's replies.
func (r rewriter) system() core.System {
	if !r.profiled() {
		return struct{ core.Settler }{r}
	}
	return r
}

type rewriter struct {
	front
	rewrite func(context.Context, core.Request) (core.Request, error)
}

func (r rewriter) Process(ctx context.Context, request core.Request) (core.Reply, error) {
	start := time.Now()
	request, err := r.rewrite(ctx, request)
	if err != nil {
		return core.Reply{}, err
	}
	return r.forward(ctx, request, time.Since(start))
}

// A front is what reducers, commands and rewriters share: they stand before an upstream, and know what they send it.
type front struct {
	profile  core.Profile
	upstream core.System // may be nil
}

// newFront builds on the upstream's profile, since the upstream decides the replies too.
func newFront(name string, kind core.Kind, settings map[string]string, upstream core.System) front {
	profile := core.Profile{Recalls: true}
	all := map[string]string{}
	if upstream != nil {
		profile = core.ProfileOf(upstream)
		maps.Copy(all, profile.Settings)
		if len(all) == 0 {
			all["upstream"] = profile.Name // nothing else identifies it
		}
		for key := range settings {
			if hidden, ok := all[key]; ok {
				all["upstream_"+key] = hidden
			}
		}
	}
	maps.Copy(all, settings)
	profile.Name, profile.Kind, profile.Settings = name, kind, all
	return front{profile, upstream}
}

// profiled is false if nothing says what decides the upstream's replies.
func (f front) profiled() bool {
	_, profiled := f.upstream.(core.Profiled)
	return profiled || f.upstream == nil
}

// Name is the system's row in the report.
func (f front) Name() string { return f.profile.Name }

// Profile identifies the system together with its upstream.
func (f front) Profile() core.Profile { return f.profile }

// Settle waits for the calls that the upstream makes after its replies.
func (f front) Settle(ctx context.Context) {
	if settler, ok := f.upstream.(core.Settler); ok {
		settler.Settle(ctx)
	}
}

// forward asks the upstream a request that took the given time to rewrite.
func (f front) forward(ctx context.Context, request core.Request, took time.Duration) (core.Reply, error) {
	sent, err := request.Call()
	if err != nil {
		return core.Reply{}, err
	}
	if len(sent.Messages) == 0 {
		return core.Reply{}, errors.New("the rewritten prompt is empty")
	}
	if f.upstream == nil {
		return core.Reply{Outcome: core.Unanswered, Forwarded: []core.Call{sent}, Latency: took}, nil
	}
	var reply core.Reply
	start := time.Now()
	if model, ok := f.upstream.(*Proxy); ok && model.offline && inflight.From(ctx) != nil && inflight.From(ctx).Replay {
		reply = replay.Reply(request.Model, inflight.From(ctx).Log)
	} else if reply, err = f.upstream.Process(ctx, request); err != nil {
		return core.Reply{Forwarded: reply.Forwarded}, err
	}
	reply.Latency = took + cmp.Or(reply.Latency, time.Since(start))
	if reply.FirstToken > 0 {
		reply.FirstToken += took
	}
	if len(reply.Forwarded) == 0 { // or else the upstream has seen further than we can
		reply.Forwarded = []core.Call{reply.Answering(sent)}
	}
	return reply, nil
}
