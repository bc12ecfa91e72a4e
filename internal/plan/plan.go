// Package plan reads and checks all the examples of a run before its first request. It then orders them, gives a shard
// its part, and yields them again one conversation at a time.
package plan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"contextbench/core"
	"contextbench/internal/digest"
	"contextbench/internal/redact"
	"contextbench/internal/spool"
)

// A Plan is a checked run with the order of its examples. It holds the prompts of a small run only.
type Plan struct {
	core.Run
	// Config has a profile for each of Systems.
	Config core.Config
	// Size counts the examples of this shard.
	Size int
	// Notes are what a reader of the figures needs to know of the plan.
	Notes []string
	// Entries are in the order in which they are asked, over all shards.
	Entries []Entry
	// Protocols has, for each system by name, a request in each protocol of the data. They hold none of the data's text.
	Protocols map[string][]core.Request

	// answered says of each dataset whether its log has any reply.
	answered map[int]bool
	// models are those that requests will ask for, each with a system that does.
	models []core.Profile
	// effective names the systems that change some example, as far as they can tell.
	effective map[string]bool
	logs      logSurvey
	tools     toolSurvey
	// shuffled holds the examples of a run with a referee, which are not asked in the order that they are read.
	shuffled *spool.Spool[core.Example]
	held     heldExamples
}

// An Entry stands for one example.
type Entry struct {
	Source  int // index in Datasets
	Dataset string
	ID      string // of its rows
	Group   string
	Step    int
	// Repeat is how often the example has been asked before, and Duplicate how many earlier examples have the same prompt.
	Repeat, Duplicate int
	// These hash the prompt with the references, the prompt alone, and what a memory layer is given beforehand.
	Digest, Prompt, History digest.Sum
	// InShard is set if this run asks the example.
	InShard bool

	name   string // the example's own id
	shared bool   // other examples have the same history of messages
	starts        // in a sharded run
	ref    spool.Ref
}

// New checks a run. Its error is [core.ErrBadInput] for a mistake in the settings or the data. Call Close when done.
func New(ctx context.Context, run core.Run) (_ *Plan, err error) {
	p := &Plan{Run: withDefaults(run), Protocols: map[string][]core.Request{}, answered: map[int]bool{}, effective: map[string]bool{}}
	if err := checkRun(p.Run); err != nil {
		return nil, err
	}
	p.Config = core.Config{Version: core.Version, Analysis: p.Analysis, Sequential: p.Referee != nil}
	for _, system := range p.Systems {
		p.Config.Systems = append(p.Config.Systems, core.ProfileOf(system))
	}
	p.Replay = p.Replay || slices.ContainsFunc(p.Config.Systems, core.Profile.Offline)
	if p.Referee != nil {
		if p.shuffled, err = spool.New[core.Example](); err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	needs := newNeeds(p)
	for source := range p.Datasets {
		if err := p.survey(ctx, source, needs); err != nil {
			return nil, err
		}
	}
	p.Entries = slices.Clone(p.Entries) // without the spare capacity
	p.Replay = p.Replay && slices.ContainsFunc(p.Entries, func(e Entry) bool { return e.Step > 0 })
	p.Config.Settings = p.Settings
	p.dropIneffective()
	if err := cmp.Or(p.number(), p.checkReplay(), p.checkTools(), p.checkComparable(needs)); err != nil {
		return nil, err
	}
	if p.Config.Scoring, err = needs.prepare(ctx); err != nil {
		return nil, err
	}
	if err := p.checkPrices(needs.consulted()); err != nil {
		return nil, err
	}
	if p.Referee != nil {
		p.shuffle()
	}
	p.assignShards()
	p.describeLogs()
	return p, nil
}

// Close deletes the plan's temporary files.
func (p *Plan) Close() {
	if p.held.contexts.Close(); p.shuffled != nil {
		p.shuffled.Close()
	}
}

// survey reads one dataset through, and adds its entries.
func (p *Plan) survey(ctx context.Context, source int, needs *needs) error {
	dataset := p.Datasets[source]
	first, content, hasher := len(p.Entries), sha256.New(), hasher{replay: p.Replay}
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
		e := Entry{Source: source, Dataset: r.Dataset, ID: r.id, name: r.ID, Group: r.Group, Step: r.Step, Repeat: r.repeat}
		if e.Prompt, e.Digest, err = hasher.hash(&r); err == nil {
			err = p.checkRequests(source, &r.Example)
		}
		if isQuestion := r.Step == 0 && !r.Replay && r.Envelope == nil; err == nil && isQuestion && (r.Group != "" || p.HasMemory()) {
			e.History, err = historyOf(&r)
			e.shared = slices.ContainsFunc(r.Messages[:r.Past()], func(m core.Message) bool { return !m.Instructs() })
		}
		if err != nil {
			return core.BadInput("%s, example %w", dataset.Name, redact.Errorf("%s: %w", r.ID, err))
		}
		if p.Shard != nil {
			e.starts = p.starts(source, &r)
		}
		p.Entries, p.answered[source] = append(p.Entries, e), p.answered[source] || p.LoggedReply(&r.Example) != nil
		if p.shuffled == nil {
			p.held.add(r.Example, p.continues(len(p.Entries)-1))
		} else if p.Entries[len(p.Entries)-1].ref, err = p.shuffled.Add(r.Example); err != nil {
			return err
		}
		content.Write(e.Digest[:])
		p.logs.add(&r.Example)
		p.surveyTools(source, &r.Example)
		if coverage.add(&r.Example); r.whole == nil || r.Step == 1 {
			taken++
		}
	}
	if len(p.Entries) == first {
		return core.BadInput("the dataset %s has no examples", dataset.Name)
	}
	size := 0
	if dataset.Size != nil {
		size = dataset.Size() * (len(p.Entries) - first) / taken
	}
	p.Config.Datasets = append(p.Config.Datasets, core.DatasetInfo{
		Name: dataset.Name, Source: dataset.Source, Examples: len(p.Entries) - first, Size: size,
		Digest: digest.Sum(content.Sum(nil)).String(), Sensitive: dataset.Sensitive,
		Loop: p.Loops(source), Tasks: dataset.Driver != nil,
	})
	return coverage.check()
}

// checkSystem asks a system whether it can work on an example.
func (p *Plan) checkSystem(system core.System, example *core.Example) (err error) {
	if checker, ok := system.(core.Checker); ok {
		err = checker.Check(*example)
	}
	if errors.Is(err, core.ErrNoEffect) {
		return nil
	}
	p.effective[system.Name()] = true
	return err
}

// dropIneffective leaves out the optional systems that would change nothing.
func (p *Plan) dropIneffective() {
	idle := func(name string) bool { return slices.Contains(p.Optional, name) && !p.effective[name] }
	p.Systems = slices.DeleteFunc(slices.Clone(p.Systems), func(s core.System) bool { return idle(s.Name()) })
	p.Config.Systems = slices.DeleteFunc(p.Config.Systems, func(s core.Profile) bool { return idle(s.Name) })
}

// HasMemory reports whether some system is a memory layer.
func (p *Plan) HasMemory() bool {
	return slices.ContainsFunc(p.Config.Systems, func(s core.Profile) bool { return s.Kind.Remembers() })
}

// Loops reports whether each system makes its own number of requests for the examples of a dataset.
func (p *Plan) Loops(source int) bool {
	return p.Datasets[source].Start != nil || p.Datasets[source].Driver != nil
}

// Baseline returns the index of the system that others are compared with.
func (p *Plan) Baseline() int {
	name := p.Config.BaselineName()
	return slices.IndexFunc(p.Config.Systems, func(s core.Profile) bool { return s.Name == name })
}

// Replays reports whether the example is a step that is answered from its log, which leaves nothing to score.
func (p *Plan) Replays(example *core.Example) bool { return p.Replay && example.Step > 0 }

// LoggedReply returns the reply that the example's are held against, if its log has one. The offline model is no match
// for it, and has only its own replies to agree with.
func (p *Plan) LoggedReply(example *core.Example) *core.Reply {
	if example.Logged == nil || p.Replays(example) || slices.ContainsFunc(p.Config.Systems, core.Profile.Offline) {
		return nil
	}
	return example.Logged.Reply
}

// LacksLoggedReply reports whether the example has no logged reply, although others in its dataset have.
func (p *Plan) LacksLoggedReply(item *Item) bool {
	return p.answered[item.Source] && p.LoggedReply(&item.Example) == nil
}
