package plan

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"contextbench/core"
	"contextbench/internal/digest"
	"contextbench/internal/redact"
)

// number refuses repeated ids, and numbers repeated prompts so that each gets a reply of its own. It also finds the
// histories that several examples share.
func (p *Plan) number() error {
	type asked struct {
		prompt digest.Sum
		step   int
	}
	ids, prompts := make(map[[2]string]bool, len(p.Entries)), make(map[asked]int, len(p.Entries))
	histories := map[digest.Sum]int{}
	for i := range p.Entries {
		if e := &p.Entries[i]; e.shared {
			histories[e.History]++
		}
	}
	for i := range p.Entries {
		e := &p.Entries[i]
		e.shared = histories[e.History] > 1
		if ids[[2]string{e.Dataset, e.ID}] {
			return core.BadInput("the dataset %s has the id %w twice; was it given twice?", e.Dataset, redact.Errorf("%q", e.ID))
		}
		ids[[2]string{e.Dataset, e.ID}] = true
		e.Duplicate = prompts[asked{e.Prompt, e.Step}]
		prompts[asked{e.Prompt, e.Step}]++
	}
	return nil
}

// shuffle orders the entries at random, keeping each group together and in its order.
func (p *Plan) shuffle() {
	type ranked struct {
		rank [sha256.Size]byte
		Entry
	}
	all := make([]ranked, len(p.Entries))
	for i, e := range p.Entries {
		unit := fmt.Appendf(nil, "%d %q", *cmp.Or(p.Seed, new(int64)), e.Group)
		if e.Group == "" {
			unit = fmt.Appendf(unit, " %q %q", e.Dataset, e.ID)
		}
		all[i] = ranked{sha256.Sum256(unit), e}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return bytes.Compare(a.rank[:], b.rank[:]) })
	for i := range all {
		p.Entries[i] = all[i].Entry
	}
	size := 0
	for position := range p.Entries {
		size++
		if p.Config.LargestGroup = max(p.Config.LargestGroup, size); p.EndsGroup(position) {
			size = 0
		}
	}
}

// EndsGroup says whether the entry at position is the last of its group, in a shuffled plan.
func (p *Plan) EndsGroup(position int) bool {
	e, next := p.Entries[position], position+1
	return e.Group == "" || next == len(p.Entries) || p.Entries[next].Group != e.Group
}

// continues says whether the entry at position is a later step of the conversation before it.
func (p *Plan) continues(position int) bool {
	if position == 0 || position == len(p.Entries) {
		return false
	}
	e, last := &p.Entries[position], &p.Entries[position-1]
	return e.Source == last.Source && place{e.Group, e.Step}.follows(place{last.Group, last.Step})
}
