package runner

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"contextbench/core"

	"contextbench/prompt"
)

// number refuses repeated ids, and numbers repeated prompts so that each gets a reply of its own.
func (p *plan) number() error {
	type asked struct {
		prompt digest
		step   int
	}
	ids, prompts := make(map[[2]string]bool, len(p.entries)), make(map[asked]int, len(p.entries))
	for i := range p.entries {
		e := &p.entries[i]
		if ids[[2]string{e.dataset, e.id}] {
			return core.BadInput("the dataset %s has the id %q twice; was it given twice?", e.dataset, e.id)
		}
		ids[[2]string{e.dataset, e.id}] = true
		e.repeat = prompts[asked{e.prompt, e.step}]
		prompts[asked{e.prompt, e.step}]++
	}
	return nil
}

// shuffle orders the entries at random, keeping each group together and in its order.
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

// gather moves the examples of each history up to the first of them, so that a memory layer holds few at a time.
func (p *plan) gather() {
	first := map[digest]int{}
	for i, e := range slices.Backward(p.entries) {
		first[e.history] = i
	}
	slices.SortStableFunc(p.entries, func(a, b entry) int { return cmp.Compare(first[a.history], first[b.history]) })
	for i := 1; i < len(p.entries); i++ {
		if a, b := &p.entries[i-1], &p.entries[i]; a.history == b.history {
			a.shared, b.shared = true, true
		}
	}
}

// endsGroup says whether the entry at position is the last of its group, in a shuffled plan.
func (p *plan) endsGroup(position int) bool {
	e, next := p.entries[position], position+1
	return e.group == "" || next == len(p.entries) || p.entries[next].group != e.group
}

// continues says whether the entry at position is a later step of the conversation before it.
func (p *plan) continues(position int) bool {
	if position == 0 || position == len(p.entries) {
		return false
	}
	e, last := &p.entries[position], &p.entries[position-1]
	return e.source == last.source && e.follows(last.place)
}

// conversations reads the examples again, and yields those of this run in order of asking.
func (p *plan) conversations(yield func([]*trial, error) bool) {
	var steps []*trial
	position, sequence := 0, 0
	for example, err := range p.examples {
		if err == nil && (position == len(p.entries) || p.entries[position].name != example.ID) {
			break
		}
		if err != nil {
			yield(nil, err)
			return
		}
		if p.entries[position].dealt {
			steps = append(steps, p.newTrial(position, sequence, example))
			sequence++
		}
		if position++; len(steps) > 0 && !p.continues(position) {
			if !yield(steps, nil) {
				return
			}
			steps = nil
		}
	}
	if position < len(p.entries) {
		name := p.Datasets[p.entries[position].source].Name
		yield(nil, core.Fatal("the dataset %s gave other examples when it was read again; did it change during the run?", name))
	}
}

// maxHeld bounds the text that a plan holds.
const maxHeld = 16 << 20

func (p *plan) hold(e core.Example) {
	if p.heldBytes > maxHeld {
		return
	}
	p.heldBytes += 512 + len(e.Context) + len(e.Question) + len(e.Tools) + len(e.Detail)
	for _, m := range e.Messages {
		p.heldBytes += 2 * m.Size()
	}
	if p.held = append(p.held, e); p.heldBytes > maxHeld {
		p.held = nil
	}
}

func (p *plan) examples(yield func(core.Example, error) bool) {
	if p.held != nil {
		// Counts are remembered, and one after another they take far less time than between requests.
		for i, example := range p.held {
			request := p.request(p.entries[i].source, example, p.config.Systems[0])
			prompt.Prompt{Messages: request.Messages()}.Count(request.Model)
		}
		for i, example := range p.held {
			if p.held[i] = (core.Example{}); !yield(example, nil) {
				break
			}
		}
		return
	}
	if p.shuffled != nil {
		for _, e := range p.entries {
			if !yield(p.shuffled.Get(e.ref)) {
				return
			}
		}
		return
	}
	for source := range p.Datasets {
		for r, err := range p.read(source) {
			if !yield(r.Example, err) {
				return
			}
		}
	}
}
