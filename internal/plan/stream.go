package plan

import (
	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/prompt"
)

// An Item is one example of this shard, ready to be asked.
type Item struct {
	*Entry
	Example core.Example
	Rubric  Rubric
	// Position counts the examples of all shards, and Sequence those of this one.
	Position, Sequence int
}

// Conversations reads the examples again, and yields those of this run in order of asking. The steps of a logged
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

// heldExamples keeps the examples of a small run, which saves reading them twice.
type heldExamples struct {
	all     []core.Example
	bytes   int
	tooMany bool
}

// These bound the text that is held. Steps take far longer to read again than questions.
const maxHeldQuestions, maxHeldSteps = 16 << 20, 64 << 20

// add keeps an example. A conversation is in memory whole while it is asked, so its later steps are always kept.
func (h *heldExamples) add(e *core.Example, continues bool) {
	limit, shared := maxHeldQuestions, 0
	if e.Step > 0 {
		limit = maxHeldSteps
	}
	if h.tooMany = h.tooMany || !continues && h.bytes > limit; h.tooMany {
		h.all = nil
		return
	}
	if continues {
		shared = history.SharedMessages(h.all[len(h.all)-1].Messages, e.Messages)
	} else {
		h.bytes += len(e.Tools)
	}
	h.bytes += 512 + len(e.Context) + len(e.Question) + len(e.Detail)
	for _, m := range e.Messages[shared:] {
		h.bytes += 2 * m.Size()
	}
	h.all = append(h.all, *e)
}

func (p *Plan) examples(yield func(core.Example, error) bool) {
	switch held := p.held.all; {
	case held != nil:
		// Counts are remembered, and one after another they take far less time than between requests.
		for i := range held {
			if held[i].Step == 0 {
				request := p.request(p.Entries[i].Source, &held[i], &p.Config.Systems[0])
				prompt.Prompt{Messages: request.Messages()}.Count(request.Model)
			}
		}
		for i, example := range held {
			if held[i] = (core.Example{}); !yield(example, nil) {
				return
			}
		}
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
