package plan

import (
	"contextbench/core"
)

// An Item is one example of this shard, ready to be asked.
type Item struct {
	*Entry
	Example core.Example
	Rubric  Rubric
	// Position counts the examples of all shards, and Sequence those of this one.
	Position, Sequence int
}

// Conversations reads the examples again, and yields those of this run in the order in which they are asked. The steps of a logged
// conversation come together, and any other example comes alone.
func (p *Plan) Conversations(yield func([]*Item, error) bool) {
	var steps []*Item
	position, sequence := 0, 0
	for example, err := range p.examples {
		if err == nil && (position == len(p.Entries) || p.Entries[position].name != example.ID) {
			break
		}
		if err != nil {
			yield(nil, err)
			return
		}
		if e := &p.Entries[position]; e.InShard {
			item := &Item{Entry: e, Example: example, Position: position, Sequence: sequence}
			item.Rubric = p.rubric(e.Source, &item.Example)
			steps, sequence = append(steps, item), sequence+1
		}
		if position++; len(steps) > 0 && !p.continues(position) {
			if !yield(steps, nil) {
				return
			}
			steps = nil
		}
	}
	if position < len(p.Entries) {
		name := p.Datasets[p.Entries[position].Source].Name
		yield(nil, core.Fatal("the dataset %s gave other examples when it was read again; did it change during the run?", name))
	}
}

func (p *Plan) examples(yield func(core.Example, error) bool) {
	switch {
	case p.held.all != nil && !p.held.tooMany:
		p.held.take(yield)
	case p.shuffled != nil:
		for _, e := range p.Entries {
			if !yield(p.shuffled.Get(e.ref)) {
				return
			}
		}
	default:
		for source := range p.Datasets {
			for r, err := range p.read(source) {
				if !yield(r.Example, err) {
					return
				}
			}
		}
	}
}
