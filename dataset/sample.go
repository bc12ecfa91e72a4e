package dataset

import (
	"cmp"
	"container/heap"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"contextbench/core"
	"contextbench/internal/spool"
)

// sample reads examples once, and returns the first o.Limit of them in the order of a seeded hash of their ids. So a
// smaller sample is the start of a larger one, and the order stays the same when examples are added to the source.
// Only the examples that are in the sample so far are written to the spool. The caller fills in Name and Source.
func sample(examples iter.Seq2[core.Example, error], o Options) (core.Dataset, error) {
	store, err := spool.New[core.Example]()
	if err != nil {
		return core.Dataset{}, err
	}
	chosen, size, err := draw(examples, o, store)
	if err != nil {
		store.Close()
		return core.Dataset{}, err
	}
	return core.Dataset{Close: store.Close, Size: func() int { return size }, Examples: func(yield func(core.Example, error) bool) {
		for _, r := range chosen {
			example, err := store.Get(r.ref)
			if example.Passages != nil {
				example.Context = core.JoinPassages(example.Passages)
			}
			if !yield(example, err) || err != nil {
				return
			}
		}
	}}, nil
}

func draw(examples iter.Seq2[core.Example, error], o Options, store *spool.Spool[core.Example]) (chosen rankHeap, position int, _ error) {
	for example, err := range examples {
		if err != nil {
			return nil, 0, err
		}
		if position++; example.ID == "" {
			example.ID = strconv.Itoa(position)
		}
		hash := sha256.Sum256(fmt.Appendf(nil, "%d %q %q", o.seed(), example.Dataset, example.ID))
		drawn := rank{hash: binary.BigEndian.Uint64(hash[:]), position: position}
		if o.Limit > 0 && len(chosen) == o.Limit {
			if drawn.compare(chosen[0]) > 0 {
				continue
			}
			heap.Pop(&chosen)
		}
		if example.Passages != nil {
			example.Context = "" // so that the text is stored once
		}
		if drawn.ref, err = store.Add(example); err != nil {
			return nil, 0, err
		}
		heap.Push(&chosen, drawn)
	}
	slices.SortFunc(chosen, rank.compare)
	return chosen, position, nil
}

// A rank is an example's place in the shuffled order.
type rank struct {
	hash     uint64
	position int
	ref      spool.Ref
}

func (r rank) compare(other rank) int {
	return cmp.Or(cmp.Compare(r.hash, other.hash), cmp.Compare(r.position, other.position))
}

// rankHeap is a heap with the last rank on top.
type rankHeap []rank

func (h rankHeap) Len() int           { return len(h) }
func (h rankHeap) Less(i, j int) bool { return h[i].compare(h[j]) > 0 }
func (h rankHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *rankHeap) Push(x any)        { *h = append(*h, x.(rank)) }

func (h *rankHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
