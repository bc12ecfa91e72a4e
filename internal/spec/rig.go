package spec

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/system"
)

// Offline as the upstream is the offline model.
const Offline = "offline"

// A rig is the servers, processes and files behind a run.
type rig struct {
	spec    *Spec
	host    Host
	offline *system.Offline
	relay   *system.Meter
	undo    []func() error
	notes   []func() []string // of the systems that have meters of their own
}

func (r *rig) onClose(undo func() error) { r.undo = append(r.undo, undo) }

// Close stops what was started and closes what was opened, in reverse order.
func (r *rig) Close() {
	for _, undo := range slices.Backward(r.undo) {
		_ = undo() // nothing that the user needs is lost if stopping fails
	}
}

// Notes are what is known of the run that its rows do not tell. They belong in the result.
func (r *rig) Notes() (notes []string) {
	if r.relay != nil {
		notes = r.relay.Notes()
	}
	for _, more := range r.notes {
		notes = append(notes, more()...)
	}
	return notes
}

func (r *rig) start(ctx context.Context, lineup []System) (systems []core.System, err error) {
	if strings.EqualFold(r.spec.Upstream.Target, Offline) {
		if r.offline, err = system.StartOffline(""); err != nil {
			return nil, err
		}
		r.onClose(r.offline.Close)
	}
	if r.spec.meter != "" || has(lineup, launch) {
		if r.relay, err = system.StartMeter(r.spec.meter); err != nil {
			return nil, err
		}
		r.onClose(r.relay.Close)
	}
	if r.spec.cacheDir != "" && !r.spec.DryRun {
		r.digestFiles(lineup)
	}
	for _, wanted := range lineup {
		started, err := r.system(ctx, wanted)
		if err != nil {
			return nil, err
		}
		if stoppable, ok := started.(interface{ Close() error }); ok {
			r.onClose(stoppable.Close)
		}
		if noting, ok := started.(interface{ Notes() []string }); ok {
			r.notes = append(r.notes, noting.Notes)
		}
		if wanted.isCommand() || wanted.Kind == reducer {
			started = labelled{started, wanted}
		}
		systems = append(systems, started)
	}
	return systems, nil
}

// A standIn takes a memory layer's place in a dry run, which asks it nothing.
type standIn struct{ core.System }

func (s standIn) Profile() core.Profile {
	p := core.ProfileOf(s.System)
	p.Kind = core.KindMemory
	return p
}

func (r *rig) system(ctx context.Context, s System) (core.System, error) {
	if r.spec.DryRun && (s.Kind == memory || s.Kind == OwnMemory) {
		s.Kind = program
		model, err := r.system(ctx, s)
		return standIn{model}, err
	}
	if r.spec.DryRun && s.isCommand() { // a dry run starts no program
		s.Kind = direct
		if r.spec.Upstream.Target == "" {
			s.Kind, s.Target = Proxy, "http://127.0.0.1"
		}
	}
	if s.Kind == Proxy || s.Kind == launch {
		return r.proxy(ctx, s)
	}
	model, err := r.model(s)
	if err != nil {
		return nil, err
	}
	switch s.Kind {
	case program:
		return system.StartCommand(ctx, s.Name, s.Target, model, r.spec.Timeout)
	case memory:
		return system.StartMemory(ctx, s.Name, s.Target, model, r.spec.memoryTokens, r.spec.Timeout)
	case OwnMemory:
		return system.NewMemory(ctx, s.Name, s.Memory, model, r.spec.memoryTokens)
	case reducer:
		reductions, err := system.ParseReducers(s.Target)
		if err != nil {
			return nil, err
		}
		return system.NewReducer(reductions[0], model), nil
	case Own:
		return s.Front(model), nil
	}
	return model, nil
}

// proxy returns a system that is an endpoint of its own, behind the meter if that was asked for.
func (r *rig) proxy(ctx context.Context, s System) (core.System, error) {
	own, err := r.spec.Endpoint(s)
	if err != nil {
		return nil, err
	}
	if s.Kind == Proxy && r.spec.meter == "" {
		return system.NewProxy(s.Name, own)
	}
	upstream, err := r.upstream(System{Name: s.Name, Access: Access{Model: s.Model, API: s.API}})
	if err != nil {
		return nil, err
	}
	if s.Kind == Proxy {
		return r.relay.Proxy(s.Name, own, upstream)
	}
	slow := time.AfterFunc(2*time.Second, func() { r.host.Say("waiting for " + s.Name + " to listen on its port") })
	defer slow.Stop()
	return r.relay.Launch(ctx, s.Name, s.Target, own, upstream)
}

// model returns the upstream as s asks it, or nil if the run has none.
func (r *rig) model(s System) (core.System, error) {
	if r.spec.Upstream.Target == "" {
		return nil, nil
	}
	upstream, err := r.upstream(s)
	if err != nil {
		return nil, err
	}
	return system.NewDirect(s.Name, upstream)
}

// upstream returns the upstream's endpoint, with what s has of its own.
func (r *rig) upstream(s System) (system.Endpoint, error) {
	model := r.spec.Upstream
	model.Access, model.SystemPrompt = s.over(model.Access), cmp.Or(s.SystemPrompt, model.SystemPrompt)
	e, err := r.spec.Endpoint(model)
	if r.offline != nil {
		e = r.offline.Endpoint(s.Name, e)
	}
	return e, err
}

// labelled gives a system what only the line-up knows of it.
type labelled struct {
	core.System
	as System
}

func (l labelled) Name() string { return l.as.Name }

func (l labelled) Profile() core.Profile {
	profile := core.ProfileOf(l.System)
	profile.Series, profile.Files = l.as.series, l.as.files
	return profile
}

func (l labelled) Settle(ctx context.Context) {
	if settler, ok := l.System.(core.Settler); ok {
		settler.Settle(ctx)
	}
}
