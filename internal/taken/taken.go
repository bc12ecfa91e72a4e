// Package taken finds the values that an agent's action took from earlier tool results, such as paths, numbers and the
// text of an edit, and tells whether a prompt still has them.
package taken

import (
	"slices"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/prompt"
)

// A Value is a text that an action took from a tool result.
type Value struct {
	Text string
	// Source is the first result that has it.
	Source *history.Node
	hashes []uint64
}

// A View follows the prompts of one conversation, as they were logged or as one system forwards them.
type View struct {
	index   *Index
	last    *history.Node
	schemas int32
	texts   []presence // by the id of a text
}

type presence struct {
	times int
	first *history.Node
}

// NewView returns a view of no prompt yet.
func (x *Index) NewView() *View { return &View{index: x, last: history.Empty, schemas: -1} }

// Move makes p the prompt that v shows. It takes time only for the parts that differ from the last.
func (v *View) Move(p *history.Prompt) {
	depth := history.Common(v.last, p.Last).Depth
	for n := v.last; n.Depth > depth; n = n.Parent {
		v.count(v.index.textOf(n), -1, nil)
	}
	for _, n := range p.Last.After(depth) {
		v.count(v.index.textOf(n), 1, n)
	}
	if v.schemas >= 0 {
		v.count(v.schemas, -1, nil)
	}
	v.last, v.schemas = p.Last, v.index.text(textKey{p.SchemaSum, given}, p.Schemas)
	v.count(v.schemas, 1, nil)
}

func (v *View) count(id int32, change int, n *history.Node) {
	for int(id) >= len(v.texts) {
		v.texts = append(v.texts, presence{})
	}
	if t := &v.texts[id]; t.times+change == 0 {
		*t = presence{}
	} else if t.times += change; t.first == nil {
		t.first = n
	}
}

func (v *View) shows(id int32) bool { return int(id) < len(v.texts) && v.texts[id].times > 0 }

// Taken lists the values that an action took from the prompt's tool results: those that the user never said, and that a
// result had before the model did. The action must be one of those that the index was made for.
func (v *View) Taken(action *core.Reply) (values []Value) {
	candidates, listed := v.index.candidates[action], map[string]bool{}
	for i := 0; i < len(candidates); i++ {
		c := &candidates[i]
		if v.index.find(c.hashes, given, false, v.shows) >= 0 {
			i += c.pieces
		} else if id := v.index.find(c.hashes, turn, false, v.shows); id >= 0 {
			if i += c.pieces; v.texts[id].first.Part.Kind() == prompt.Result && !listed[c.text] {
				values, listed[c.text] = append(values, Value{c.text, v.texts[id].first, c.hashes}), true
			}
		}
	}
	return values
}

// Lost lists the values that the prompt no longer has anywhere.
func (v *View) Lost(values []Value) (lost []Value) {
	pairs, buffer := map[*history.Node][]uint64{}, v.index.buffer[:0]
	for _, value := range values {
		if v.shows(v.index.textOf(value.Source)) ||
			v.index.find(value.hashes, turn, true, v.shows) >= 0 || v.index.find(value.hashes, given, true, v.shows) >= 0 {
			continue
		}
		// The index says only that the source has each pair of the value's words. They must also stand together.
		if len(value.hashes) > 1 && pairs[value.Source] == nil {
			start := len(buffer)
			buffer = appendHashes(buffer, value.Source.Part.Text())
			pairs[value.Source], v.index.buffer = buffer[start:], buffer
		}
		if len(value.hashes) == 1 || containsRun(pairs[value.Source], value.hashes) {
			lost = append(lost, value)
		}
	}
	return lost
}

func containsRun(list, run []uint64) bool {
	for i := range len(list) - len(run) + 1 {
		if list[i] == run[0] && slices.Equal(list[i:i+len(run)], run) {
			return true
		}
	}
	return false
}
