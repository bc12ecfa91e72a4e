package spec

import (
	"cmp"
	"context"
	"slices"
	"time"

	"contextbench/core"
	"contextbench/system"
)

// Offline as the upstream is the offline model.
const Offline = "offline"

// resources are the servers, processes and files behind a run.
type resources struct {
	spec    *Spec
	host    Host
	offline *system.Offline
	meter   *system.Meter
	closers []func() error
	notes   []func() []string // called when the run has ended
}

func (r *resources) onClose(closer func() error) { r.closers = append(r.closers, closer) }

// Close stops what was started and closes what was opened, in reverse order.
func (r *resources) Close() {
	for _, closer := range slices.Backward(r.closers) {
		_ = closer() // nothing that the user needs is lost if stopping fails
	}
	r.closers = nil
}

// Notes returns sentences about the run that cannot be worked out from its rows. They belong in the result.
func (r *resources) Notes() (notes []string) {
	if r.meter != nil {
		notes = r.meter.Notes()
	}
	for _, more := range r.notes {
		notes = append(notes, more()...)
	}
	return notes
}

func (r *resources) start(ctx context.Context, lineup []System) (systems []core.System, err error) {
	if r.spec.offline() {
		if r.offline, err = system.StartOffline(""); err != nil {
			return nil, err
		}
		r.onClose(r.offline.Close)
	}
	if r.spec.meter != "" || has(lineup, launch) {
		if r.meter, err = system.StartMeter(r.spec.meter); err != nil {
			return nil, err
		}
		r.onClose(r.meter.Close)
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
		if wanted.isCommand() || wanted.Kind == reducer || wanted.agent != "" && wanted.Kind != Own {
			started = renamed{started, wanted}
		}
		systems = append(systems, started)
	}
	return systems, nil
}

// dryRunURL stands for the address of a program that a dry run has not started.
const dryRunURL = "http://127.0.0.1"

// A dryRunMemory takes a memory layer's place in a dry run, which starts no program.
type dryRunMemory struct{ core.System }

func (s dryRunMemory) Profile() core.Profile {
	p := core.ProfileOf(s.System)
	p.Kind = core.KindMemory
	return p
}

func (r *resources) system(ctx context.Context, s System) (core.System, error) {
	if r.spec.DryRun && (s.Kind == memory || s.Kind == OwnMemory) {
		s.Kind = program
		model, err := r.system(ctx, s)
		return dryRunMemory{model}, err
	}
	if r.spec.DryRun && s.Kind == program { // a dry run starts no program
		s.Kind = direct
		if r.spec.Upstream.Target == "" {
			s.Kind, s.Target = Proxy, dryRunURL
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
	case filter:
		return system.NewFilter(s.Name, s.Target, model, r.spec.Timeout)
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
func (r *resources) proxy(ctx context.Context, s System) (core.System, error) {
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
	if s.Kind == launch && r.spec.DryRun {
		s.Kind, own.URL = Proxy, dryRunURL
	}
	if s.Kind == Proxy {
		return r.meter.Proxy(s.Name, own, upstream)
	}
	slow := time.AfterFunc(2*time.Second, func() { r.host.Say("waiting for " + s.Name + " to listen on its port") })
	defer slow.Stop()
	return r.meter.Launch(ctx, s.Name, s.Target, own, upstream)
}

// model returns the upstream with the settings of s, or nil if the run has none.
func (r *resources) model(s System) (core.System, error) {
	if r.spec.Upstream.Target == "" {
		return nil, nil
	}
	upstream, err := r.upstream(s)
	if err != nil {
		return nil, err
	}
	return system.NewDirect(s.Name, upstream)
}

// upstream returns the upstream's endpoint, with the settings that s overrides.
func (r *resources) upstream(s System) (system.Endpoint, error) {
	model := r.spec.Upstream
	model.Access, model.SystemPrompt = s.over(model.Access), cmp.Or(s.SystemPrompt, model.SystemPrompt)
	e, err := r.spec.Endpoint(model)
	if r.offline != nil {
		e = r.offline.Endpoint(s.Name, e)
	}
	return e, err
}

// renamed gives a system the name and the series that the user chose for it.
type renamed struct {
	core.System
	as System
}

func (r renamed) Name() string { return r.as.Name }

func (r renamed) Profile() core.Profile {
	profile := core.ProfileOf(r.System)
	profile.Series = r.as.series
	if r.as.agent != "" {
		profile.Settings = r.as.withAgent(profile.Settings)
	}
	return profile
}

func (r renamed) Check(example core.Example) error {
	if checker, ok := r.System.(core.Checker); ok {
		return checker.Check(example)
	}
	return nil
}

func (r renamed) Settle(ctx context.Context) {
	if settler, ok := r.System.(core.Settler); ok {
		settler.Settle(ctx)
	}
}
