package history

import (
	"bytes"
	"slices"

	"contextbench/prompt"
)

// A Prompt is a history with all else that a model reads. Its cache marks are kept beside the chain, since they move
// at every step.
type Prompt struct {
	API prompt.API
	*Settings
	// Flat is the same prompt as a list of messages, without a mark that is kept beside them.
	Flat prompt.Prompt
	Last *Node
	// Marks are in order. One on the tool schemas is at [Empty].
	Marks []Mark
}

// A Mark is a cache mark at the end of a node.
type Mark struct {
	Node *Node
	Mark prompt.Mark
}

// Settings are the parts of a prompt that seldom change within a conversation.
type Settings struct {
	Params []byte
	// Schemas is [prompt.Prompt.Schemas], with its hash and its count.
	Schemas      string
	SchemaSum    uint64
	SchemaTokens int
	// Chained is [prompt.Prompt.Chained].
	Chained bool

	tools              []byte
	toolMark, autoMark prompt.Mark
}

// Count is [prompt.Prompt.Count].
func (p *Prompt) Count() int { return p.TokensTo(p.Last) + prompt.Framing }

// TokensTo counts the prompt up to the end of one of its nodes.
func (p *Prompt) TokensTo(n *Node) int { return p.SchemaTokens + n.Tokens }

// Extends reports whether p says all that earlier does, and only adds to its end.
func (p *Prompt) Extends(earlier *Prompt) bool {
	return p.SchemaSum == earlier.SchemaSum && SharedSaid(p.Last, earlier.Last) == earlier.Last.Said.Parts
}

// SaysTheSame reports whether p and other differ only in spelling, roles and marks.
func (p *Prompt) SaysTheSame(other *Prompt) bool {
	return p.SchemaSum == other.SchemaSum && p.Last.Said == other.Last.Said
}

// SameTools reports whether p and other spell their tool schemas alike.
func (p *Prompt) SameTools(other *Prompt) bool { return bytes.Equal(p.tools, other.tools) }

// MessageMarks counts the marks outside the tool schemas.
func (p *Prompt) MessageMarks() int {
	if len(p.Marks) > 0 && p.Marks[0].Node == Empty {
		return len(p.Marks) - 1
	}
	return len(p.Marks)
}

// EndsMarked reports whether the last message has a mark, so that the other marks hardly matter.
func (p *Prompt) EndsMarked() bool {
	return p.autoMark != prompt.Unmarked || len(p.Marks) > 0 && p.Marks[len(p.Marks)-1].Node.Message == p.Last.Message
}

// setMarks lists the marks that the messages have, or those that [prompt.Prompt.Marked] would leave for mark.
func (p *Prompt) setMarks(mark prompt.Mark) {
	add := func(n *Node, mark prompt.Mark) {
		if last := len(p.Marks) - 1; last >= 0 && p.Marks[last].Node == n {
			p.Marks[last].Mark = max(p.Marks[last].Mark, mark)
		} else if mark != prompt.Unmarked {
			p.Marks = append(p.Marks, Mark{n, mark})
		}
	}
	addOwn := func(upTo *Node) {
		start := len(p.Marks)
		for n := upTo.marked; n != nil; n = n.Parent.marked {
			p.Marks = append(p.Marks, Mark{n, n.Part.Mark()})
		}
		slices.Reverse(p.Marks[start:])
	}
	add(Empty, p.toolMark)
	if mark == prompt.Unmarked || p.autoMark != prompt.Unmarked {
		addOwn(p.Last)
		add(lastMarkable(p.Last), p.autoMark)
		return
	}
	system := p.Last.opening
	for system.Message > 0 {
		system = system.Parent
	}
	if system.marked != nil {
		addOwn(system)
	} else if end := lastMarkable(system); end != Empty {
		add(end, mark)
	}
	if end := lastMarkable(p.Last); end.Depth > system.Depth {
		add(end, mark)
	}
}

func lastMarkable(n *Node) *Node {
	for n != Empty && !n.Part.Markable() {
		n = n.Parent
	}
	return n
}

// AddsBlobs reports whether p has something that we cannot count and that other lacks, of the given type or, with "", of any.
func AddsBlobs(p, other *Prompt, typ string) bool {
	if p.Last.BlobSum == other.Last.BlobSum || blobsAmong(p.Last, other.Last) {
		return false
	}
	had := other.Last.Blobs()
	for blob, n := range p.Last.Blobs() {
		if n > had[blob] && (typ == "" || blob.Type == typ) {
			return true
		}
	}
	return false
}

// blobsAmong reports whether each part of a that has blobs can be matched, in order, to one of b with the same blobs. It
// searches from the end, because systems remove what is old, and so seldom visits more of b than a has.
func blobsAmong(a, b *Node) bool {
	for a, b = a.withBlobs, b.withBlobs; a != nil && b != nil; b = b.Parent.withBlobs {
		if a.BlobSum == b.BlobSum {
			return true
		}
		if slices.Equal(a.Part.Blobs(), b.Part.Blobs()) {
			a = a.Parent.withBlobs
		}
	}
	return a == nil
}
