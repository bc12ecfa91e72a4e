package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"contextbench/core"

	"contextbench/internal/spool"
	"contextbench/prompt"
)

// A plan is a checked run with its order of asking. It holds the prompts of a small run only.
type plan struct {
	core.Run
	config  core.Config
	entries []entry // in order of asking, over all shards
	size    int     // the entries of this shard
	// straddles is set if prompts that could read each other's cache are in different shards.
	straddles bool
	// answered says of each dataset whether its log has any reply.
	answered map[int]bool
	// models are those that requests will ask for, each with a system that does.
	models []core.Profile
	// shuffled holds the examples of a run with a referee or a memory layer, which are not asked in the order that they are read.
	shuffled *spool.Spool[core.Example]
	// held has the examples of any other run, if they are small enough to keep rather than read again.
	held      []core.Example
	heldBytes int
}

// An entry stands for one example.
type entry struct {
	source  int // index in Datasets
	dataset string
	id      string // of its rows
	name    string // the example's own id
	place
	pass    int    // under Repeats, how often the example has been asked before
	digest  digest // of the prompt and references
	prompt  digest
	history digest // of what a memory layer is given beforehand, in a run that has one
	repeat  int    // how many earlier examples have the same prompt
	starts         // in a sharded run
	shared  bool   // other examples have that history
	dealt   bool   // to this shard
	ref     spool.Ref
}

func newPlan(ctx context.Context, run core.Run) (_ *plan, err error) {
	p := &plan{Run: withDefaults(run), answered: map[int]bool{}}
	if err := checkRun(p.Run); err != nil {
		return nil, err
	}
	p.config = core.Config{Version: core.Version, Settings: p.Settings, Analysis: p.Analysis, Sequential: p.Referee != nil}
	for _, system := range p.Systems {
		p.config.Systems = append(p.config.Systems, core.ProfileOf(system))
	}
	if p.Referee != nil || p.remembers() {
		if p.shuffled, err = spool.New[core.Example](); err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	needs := newNeeds(p)
	for source := range p.Datasets {
		if err := p.survey(ctx, source, needs); err != nil {
			return nil, err
		}
	}
	if err := p.number(); err != nil {
		return nil, err
	}
	if !needs.comparable && (p.MaxDrop != nil || p.Referee != nil) {
		return nil, core.BadInput("--max-drop and --stop-early have nothing to compare, as the baseline will have no score: " +
			"give the examples answers, or for logged traffic name a real model and, if the log has no replies, add --noise-floor")
	}
	if p.config.Scoring, err = needs.prepare(ctx); err != nil {
		return nil, err
	}
	if err := p.checkPrices(needs.consulted()); err != nil {
		return nil, err
	}
	if p.Referee != nil {
		p.shuffle()
	}
	if p.remembers() {
		p.gather()
	}
	p.deal()
	return p, nil
}

func (p *plan) close() {
	if p.shuffled != nil {
		p.shuffled.Close()
	}
}

// survey reads one dataset through, and adds its entries.
func (p *plan) survey(ctx context.Context, source int, needs *needs) error {
	dataset := p.Datasets[source]
	first, content, hasher := len(p.entries), sha256.New(), newHasher()
	coverage, taken := needs.of(source), 0
	for r, err := range p.read(source) {
		select {
		case <-p.Drain:
			return core.ErrInterrupted
		default:
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		e := entry{source: source, dataset: r.Dataset, id: r.id, name: r.ID, place: place{r.Group, r.Step}, pass: r.pass}
		if e.prompt, e.digest, err = hasher.reading(r); err == nil {
			err = p.checkRequests(source, r.Example)
		}
		if err == nil && p.remembers() {
			e.history, err = hasher.history(r)
		}
		if err != nil {
			return core.BadInput("%s, example %s: %w", dataset.Name, r.ID, err)
		}
		if p.Shard != nil {
			e.starts = p.starts(source, r)
		}
		if p.shuffled != nil {
			if e.ref, err = p.shuffled.Add(r.Example); err != nil {
				return err
			}
		} else {
			p.hold(r.Example)
		}
		p.entries, p.answered[source] = append(p.entries, e), p.answered[source] || p.logged(r.Example) != nil
		content.Write(e.digest[:])
		if coverage.add(r.Example); r.whole == nil || r.Step == 1 {
			taken++
		}
	}
	if len(p.entries) == first {
		return core.BadInput("the dataset %s has no examples", dataset.Name)
	}
	size := 0
	if dataset.Size != nil {
		size = dataset.Size() * (len(p.entries) - first) / taken
	}
	p.config.Datasets = append(p.config.Datasets, core.DatasetInfo{
		Size: size, Loop: dataset.Start != nil,
		Name: dataset.Name, Source: dataset.Source, Examples: len(p.entries) - first,
		Digest: digest(content.Sum(nil)).String(), Sensitive: dataset.Sensitive,
	})
	return coverage.check()
}

// checkRequests finds out that each system's protocol has a place for all of the example, and notes the models.
func (p *plan) checkRequests(source int, example core.Example) error {
	for _, profile := range p.config.Systems {
		if profile.Kind.Remembers() && (example.Replay || example.Step > 0 || example.Envelope != nil) {
			return fmt.Errorf("%s is a memory layer, which takes histories with questions, and not logged requests", profile.Name)
		}
		request := p.request(source, example, profile)
		if !slices.ContainsFunc(p.models, func(known core.Profile) bool { return known.Model == request.Model }) {
			p.models = append(p.models, core.Profile{Name: profile.Name, Model: request.Model, Fallback: assumes(profile, request)})
		}
		if request.Envelope == nil && request.API != prompt.Chat && len(example.Messages)+len(example.Tools) > 0 {
			if _, err := request.Prompt(); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkPrices gives a price that names no model to our default, if that is asked for, or else to the run's one model.
// It refuses a budget where a model has no price.
func (p *plan) checkPrices(judges []core.Profile) error {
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

func (p *plan) remembers() bool {
	return slices.ContainsFunc(p.config.Systems, func(s core.Profile) bool { return s.Kind.Remembers() })
}

// baseline returns the place of the system that others are compared with.
func (p *plan) baseline() int {
	name := p.config.BaselineName()
	return slices.IndexFunc(p.config.Systems, func(s core.Profile) bool { return s.Name == name })
}

// logged returns the reply that the example's are held against, if its log has one. The offline model is no match for
// it, and has only its own replies to agree with.
func (p *plan) logged(example core.Example) *core.Reply {
	if example.Logged == nil || p.config.Systems[p.baseline()].Offline() {
		return nil
	}
	return example.Logged.Reply
}
