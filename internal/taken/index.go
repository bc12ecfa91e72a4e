package taken

import (
	"slices"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/prompt"
)

// An Index says which texts of one conversation hold a value. It knows the actions beforehand, and so reads each text once
// and keeps only what some action may ask for. It is not safe for concurrent use.
type Index struct {
	candidates map[*core.Reply][]candidate
	// filter has one bit for each hash in holders. Most words have no bit set, and so need no look-up in the map.
	filter  []uint64
	holders map[uint64]*holders
	ids     map[textKey]int32
	buffer  []uint64 // for [View.Lost]
}

// holders are the ids of the texts that have a word or a pair of words, in rising order.
type holders struct{ given, turns []int32 }

type textKey struct {
	sum    uint64
	source source
}

// A source says who wrote a text.
type source bool

const (
	given source = true  // the user or the application
	turn  source = false // the model or a tool
)

// NewIndex returns an index for a conversation's actions.
func NewIndex(actions []*core.Reply) *Index {
	x, count := &Index{candidates: map[*core.Reply][]candidate{}, ids: map[textKey]int32{}}, 0
	var s splitter
	for _, action := range actions {
		x.candidates[action] = s.candidatesOf(action)
		count += len(x.candidates[action])
	}
	x.holders = make(map[uint64]*holders, count)
	for _, candidates := range x.candidates {
		for _, c := range candidates {
			for _, hash := range c.hashes {
				x.holders[hash] = nil
			}
		}
	}
	size := 1
	for size < len(x.holders)/2 {
		size *= 2
	}
	x.filter = make([]uint64, size)
	for hash := range x.holders {
		word, bit := x.place(hash)
		*word |= bit
	}
	return x
}

func (x *Index) place(hash uint64) (word *uint64, bit uint64) {
	hash *= 0x9e3779b97f4a7c15
	return &x.filter[hash>>32&uint64(len(x.filter)-1)], 1 << (hash >> 58)
}

func (x *Index) textOf(n *history.Node) int32 {
	return x.text(textKey{n.PartSum, n.Part.Kind() != prompt.Result && n.Role != "assistant"}, n.Part.Text())
}

// text returns the id of a text, and reads the text if it is new.
func (x *Index) text(key textKey, text string) int32 {
	id, known := x.ids[key]
	if known {
		return id
	}
	id = int32(len(x.ids))
	x.ids[key] = id
	note := func(hash uint64) {
		h, wanted := x.holders[hash]
		if !wanted {
			return
		}
		if h == nil {
			h = new(holders)
			x.holders[hash] = h
		}
		if list := h.from(key.source); len(*list) == 0 || (*list)[len(*list)-1] != id {
			*list = append(*list, id)
		}
	}
	var last uint64
	for hash, rest, ok := nextWord(text); ok; hash, rest, ok = nextWord(rest) {
		if word, bit := x.place(hash); *word&bit != 0 {
			note(hash)
		}
		if word, bit := x.place(pair(last, hash)); *word&bit != 0 {
			note(pair(last, hash))
		}
		last = hash
	}
	return id
}

func (h *holders) from(s source) *[]int32 {
	if s == given {
		return &h.given
	}
	return &h.turns
}

// find returns the first text from a source, or the last, that has all the hashes and is shown. It returns -1 for none.
func (x *Index) find(hashes []uint64, from source, last bool, shown func(int32) bool) int32 {
	lists := make([][]int32, 0, 16)
	var rarest []int32
	for _, hash := range hashes {
		h := x.holders[hash]
		if h == nil || len(*h.from(from)) == 0 {
			return -1
		}
		if lists = append(lists, *h.from(from)); rarest == nil || len(*h.from(from)) < len(rarest) {
			rarest = *h.from(from)
		}
	}
	for i := range rarest {
		if last {
			i = len(rarest) - 1 - i
		}
		lacks := func(list []int32) bool { _, has := slices.BinarySearch(list, rarest[i]); return !has }
		if shown(rarest[i]) && !slices.ContainsFunc(lists, lacks) {
			return rarest[i]
		}
	}
	return -1
}
