package plan

import (
	"cmp"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/spool"
)

// heldExamples keeps the examples of a run that is not too large, which saves reading and parsing them twice.
type heldExamples struct {
	all []*core.Example
	// contexts has the contexts that are plain text, by the index of their example. It moves to a file as it grows.
	contexts       spool.Texts
	bytes, spooled int
	tooMany        bool
}

// These bound the memory that examples take apart from their contexts, and the size of those.
const maxHeld, maxSpooled = 64 << 20, 1 << 30

// add keeps an example. A conversation is in memory whole while it is asked, so its later steps are always kept.
func (h *heldExamples) add(e core.Example, continues bool) {
	if h.tooMany = h.tooMany || !continues && (h.bytes > maxHeld || h.spooled > maxSpooled); h.tooMany {
		h.all = nil
		return
	}
	shared := 0
	if continues {
		shared = history.SharedMessages(h.all[len(h.all)-1].Messages, e.Messages)
	} else {
		h.bytes += len(e.Tools)
	}
	if e.Context != "" && e.Passages == nil {
		h.tooMany = h.contexts.Add(uint64(len(h.all)), e.Context) != nil // then the dataset is read again
		h.spooled, e.Context = h.spooled+len(e.Context), ""
	}
	h.bytes += 1024 + 2*len(e.Context) + len(e.Question) + len(e.Detail)
	for _, m := range e.Messages[shared:] {
		h.bytes += 2 * m.Size()
	}
	h.all = append(h.all, &e)
}

// take yields the examples, and lets go of each.
func (h *heldExamples) take(yield func(core.Example, error) bool) {
	for i, example := range h.all {
		context, err := h.contexts.Get(uint64(i))
		if h.all[i], example.Context = nil, cmp.Or(context, example.Context); !yield(*example, err) {
			return
		}
	}
}
