package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/inflight"
	"contextbench/prompt"
)

// withDefaults returns r with what was left unset filled in.
func withDefaults(r core.Run) core.Run {
	r.ContextAs = cmp.Or(r.ContextAs, core.AsSystem)
	r.Workers = cmp.Or(r.Workers, 1)
	r.Threshold = new(r.PassMark())
	if r.Prices == nil {
		r.Prices = core.ListPrices()
	}
	if r.Progress == nil {
		r.Progress = func(core.Progress) {}
	}
	if r.Notify == nil {
		r.Notify = func(string) {}
	}
	return r
}

// checkRun finds the mistakes that show without reading an example.
func checkRun(r core.Run) error {
	var names []string
	for _, system := range r.Systems {
		name := system.Name()
		if strings.TrimSpace(name) == "" {
			return core.BadInput("a system's name cannot be empty")
		}
		if slices.Contains(names, name) {
			return core.BadInput("two systems are named %q; give each its own name", name)
		}
		names = append(names, name)
	}
	for _, name := range r.Refresh {
		if !slices.Contains(names, name) {
			return core.BadInput("cannot refresh %q: the systems are %s", name, strings.Join(names, ", "))
		}
	}
	switch {
	case len(names) == 0 || len(r.Datasets) == 0:
		return core.BadInput("a run needs a system and a dataset")
	case r.Referee != nil && len(names) < 2:
		return core.BadInput("--stop-early needs a baseline and a system to compare with it")
	case r.Referee != nil && r.Shard != nil:
		return core.BadInput("--stop-early tests the examples in one sequence, so it cannot be used with --shard")
	}
	return cmp.Or(checkSettings(r.Settings), r.Check(names))
}

func checkSettings(s core.Settings) error {
	switch {
	case !slices.Contains([]core.Placement{core.AsSystem, core.AsUser, core.AsTool}, s.ContextAs):
		return core.BadInput("--context-as must be system, user or tool, not %q", s.ContextAs)
	case s.Workers < core.AutoWorkers:
		return core.BadInput("--max-workers must be at least 1, or auto")
	case s.Repeats < 0 || s.MaxSteps < 0:
		return core.BadInput("--repeats and --max-steps must be at least 1")
	case s.MaxExamples < 0:
		return core.BadInput("--max-examples must be at least 1")
	case !within(s.RPM, 0, math.MaxFloat64) || !within(s.BudgetUSD, 0, math.MaxFloat64):
		return core.BadInput("--rpm and --budget must be numbers above 0")
	case s.Shard != nil && (s.Shard.Index < 0 || s.Shard.Index >= s.Shard.Count):
		return core.BadInput("--shard %d/%d does not exist: K counts from 0 and stays below N", s.Shard.Index, s.Shard.Count)
	}
	return nil
}

// within is false for NaN.
func within(x, low, high float64) bool { return x >= low && x <= high }

// checkRequests finds out that each system can take all of the example, and notes the models and protocols.
func (p *Plan) checkRequests(source int, example *core.Example) error {
	for i := range p.Config.Systems {
		profile := &p.Config.Systems[i]
		if profile.Kind.Remembers() && (example.Replay || example.Step > 0 || example.Envelope != nil || p.Datasets[source].Driver != nil) {
			return fmt.Errorf("%s is a memory layer, which takes histories with questions, and not an agent's requests", profile.Name)
		}
		if err := p.checkSystem(p.Systems[i], example); err != nil {
			return err
		}
		if p.Datasets[source].Driver != nil && profile.Fallback { // the agent chooses the model
			continue
		}
		request := p.request(source, example, profile)
		if !slices.ContainsFunc(p.models, func(known core.Profile) bool { return known.Model == request.Model }) {
			p.models = append(p.models, core.Profile{Name: profile.Name, Model: request.Model, Fallback: AssumesModel(profile, &request)})
		}
		if known := p.Protocols[profile.Name]; !slices.ContainsFunc(known, func(r core.Request) bool { return r.API == request.API }) {
			p.Protocols[profile.Name] = append(known, inflight.WithoutText(request))
		}
		if request.Envelope == nil && request.API != prompt.Chat && len(example.Messages)+len(example.Tools) > 0 {
			if _, err := request.Call(); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkReplay refuses a replay in which some system would ask a real model.
func (p *Plan) checkReplay() error {
	for _, system := range p.Config.Systems {
		if p.Replay && system.Settings["url"] != "" && !system.Offline() {
			return core.BadInput("%s cannot be part of a replay. It is not behind the meter, so it would send your logs to its own "+
				"upstream, and not to the offline model. If it is a proxy, start it with --launch, or add --meter 127.0.0.1:9900 and "+
				"make that address both its OpenAI URL and its Anthropic URL. Otherwise, run all systems with a real model", system.Name)
		}
	}
	return nil
}

func (p *Plan) checkComparable(needs *needs) error {
	if !needs.comparable && (p.MaxDrop != nil || p.Referee != nil) {
		return core.BadInput("--max-drop and --stop-early have nothing to compare, because the baseline will have no score: " +
			"give the examples answers, or for logged traffic name a real model and, if the log has no replies, add --noise-floor")
	}
	return nil
}

// checkPrices gives a price that names no model to our default, if that is asked for, or else to the run's one model.
// It refuses a budget where a model has no price.
func (p *Plan) checkPrices(judges []core.Profile) error {
	var asked []string
	for _, profile := range p.models {
		if profile.Fallback {
			asked = []string{profile.Model}
			break
		} else if profile.Model != "" {
			asked = append(asked, profile.Model)
		}
	}
	if err := p.Prices.Name(asked...); err != nil {
		return core.BadInput("%w", err)
	}
	for _, profile := range slices.Concat(p.models, judges) {
		if p.BudgetUSD > 0 && p.Prices.Source(profile.Model) == "" {
			return core.BadInput("--budget needs a price for the model %q of %s: give it with --price or --prices",
				profile.Model, profile.Name)
		}
	}
	return nil
}
