package contextbench

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"contextbench/internal/spool"
)

// A plan is a checked run with its order of asking. It holds no prompt.
type plan struct {
	Run
	config  Config
	entries []entry // in order of asking, over all shards
	// shuffled holds the examples of a run with a referee, which are not asked in the order that they are read.
	shuffled *spool.Spool[Example]
}

// An entry stands for one example.
type entry struct {
	source  int // index in Datasets
	dataset string
	id      string
	group   string
	digest  digest // of the prompt and references
	prompt  digest
	repeat  int // how many earlier examples have the same prompt
	ref     spool.Ref
}

func newPlan(ctx context.Context, run Run) (_ *plan, err error) {
	p := &plan{Run: run.withDefaults()}
	if err := p.check(); err != nil {
		return nil, err
	}
	p.config = Config{Version: Version, Settings: p.Settings, Analysis: p.Analysis, Sequential: p.Referee != nil}
	for _, system := range p.Systems {
		p.config.Systems = append(p.config.Systems, ProfileOf(system))
	}
	if p.Referee != nil {
		if p.shuffled, err = spool.New[Example](); err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	needs := newNeeds(&p.Run)
	for source := range p.Datasets {
		if err := p.survey(ctx, source, needs); err != nil {
			return nil, err
		}
	}
	if err := p.number(); err != nil {
		return nil, err
	}
	if !needs.comparable && (p.MaxDrop != nil || p.Referee != nil) {
		return nil, BadInput("--max-drop and --stop-early have nothing to compare, as the baseline will have no score: " +
			"give the examples answers, or for logged traffic add --noise-floor")
	}
	if p.config.Scoring, err = needs.prepare(ctx); err != nil {
		return nil, err
	}
	if p.config.Prices, err = p.priceSources(slices.Concat(p.config.Systems, needs.consulted())); err != nil {
		return nil, err
	}
	if p.Referee != nil {
		p.shuffle()
	}
	return p, nil
}

func (p *plan) close() {
	if p.shuffled != nil {
		p.shuffled.Close()
	}
}

// read streams the sample of one dataset, with ids and dataset names filled in.
func (p *plan) read(source int) iter.Seq2[Example, error] {
	dataset := p.Datasets[source]
	return func(yield func(Example, error) bool) {
		n := 0
		for example, err := range dataset.Examples {
			// Stopping one late lets a dataset with the same limit run to its end, and check the rest of its file.
			if n++; err == nil && p.MaxExamples > 0 && n > p.MaxExamples {
				return
			}
			example.ID = cmp.Or(example.ID, strconv.Itoa(n))
			example.Dataset = cmp.Or(example.Dataset, dataset.Name)
			if !yield(example, err) || err != nil {
				return
			}
		}
	}
}

// survey reads one dataset through, and adds its entries.
func (p *plan) survey(ctx context.Context, source int, needs *needs) error {
	dataset := p.Datasets[source]
	first, content, hasher := len(p.entries), sha256.New(), newHasher()
	coverage := needs.of(source)
	for example, err := range p.read(source) {
		select {
		case <-p.Drain:
			return ErrInterrupted
		default:
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		e := entry{source: source, dataset: example.Dataset, id: example.ID, group: example.Group}
		if e.prompt, e.digest, err = hasher.example(example); err != nil {
			return BadInput("%s, example %s: %w", dataset.Name, example.ID, err)
		}
		if p.shuffled != nil {
			if e.ref, err = p.shuffled.Add(example); err != nil {
				return err
			}
		}
		p.entries = append(p.entries, e)
		content.Write(e.digest[:])
		coverage.add(example)
	}
	if len(p.entries) == first {
		return BadInput("the dataset %s has no examples", dataset.Name)
	}
	info := DatasetInfo{dataset.Name, dataset.Source, len(p.entries) - first, digest(content.Sum(nil)).String()}
	p.config.Datasets = append(p.config.Datasets, info)
	return coverage.check()
}

// number refuses repeated ids, and numbers repeated prompts so that each gets a reply of its own.
func (p *plan) number() error {
	ids, prompts := make(map[[2]string]bool, len(p.entries)), make(map[digest]int, len(p.entries))
	for i := range p.entries {
		e := &p.entries[i]
		if ids[[2]string{e.dataset, e.id}] {
			return BadInput("the dataset %s has the id %q twice; was it given twice?", e.dataset, e.id)
		}
		ids[[2]string{e.dataset, e.id}] = true
		e.repeat = prompts[e.prompt]
		prompts[e.prompt]++
	}
	return nil
}

// shuffle orders the entries at random, keeping each group together.
func (p *plan) shuffle() {
	type ranked struct {
		rank [sha256.Size]byte
		entry
	}
	all := make([]ranked, len(p.entries))
	for i, e := range p.entries {
		unit := fmt.Appendf(nil, "%d %q", *cmp.Or(p.Seed, new(int64)), e.group)
		if e.group == "" {
			unit = fmt.Appendf(unit, " %q %q", e.dataset, e.id)
		}
		all[i] = ranked{sha256.Sum256(unit), e}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return bytes.Compare(a.rank[:], b.rank[:]) })
	for i := range all {
		p.entries[i] = all[i].entry
	}
	size := 0
	for position := range p.entries {
		size++
		if p.config.LargestGroup = max(p.config.LargestGroup, size); p.endsGroup(position) {
			size = 0
		}
	}
}

// endsGroup says whether the entry at position is the last of its group, in a shuffled plan.
func (p *plan) endsGroup(position int) bool {
	e, next := p.entries[position], position+1
	return e.group == "" || next == len(p.entries) || p.entries[next].group != e.group
}

func (p *plan) inShard(position int) bool {
	return p.Shard == nil || position%p.Shard.Count == p.Shard.Index
}

// size counts the examples that this run asks.
func (p *plan) size() int {
	if p.Shard == nil {
		return len(p.entries)
	}
	return (len(p.entries) + p.Shard.Count - 1 - p.Shard.Index) / p.Shard.Count
}

// trials reads the examples again, in order of asking.
func (p *plan) trials(yield func(*trial, error) bool) {
	position := 0
	for example, err := range p.examples {
		if err == nil && (position == len(p.entries) || p.entries[position].id != example.ID) {
			break
		}
		if err != nil {
			yield(nil, err)
			return
		}
		if p.inShard(position) && !yield(p.newTrial(position, example), nil) {
			return
		}
		position++
	}
	if position < len(p.entries) {
		name := p.Datasets[p.entries[position].source].Name
		yield(nil, Fatal("the dataset %s gave other examples when it was read again; did it change during the run?", name))
	}
}

func (p *plan) examples(yield func(Example, error) bool) {
	if p.shuffled != nil {
		for _, e := range p.entries {
			if !yield(p.shuffled.Get(e.ref)) {
				return
			}
		}
		return
	}
	for source := range p.Datasets {
		for example, err := range p.read(source) {
			if !yield(example, err) {
				return
			}
		}
	}
}
