// Package history keeps a conversation as an immutable chain, so that each message is hashed and counted only once.
//
// Every step of a conversation repeats the whole history. A [Builder] finds where a step's messages stop being those of
// the step before, and adds a [Node] for each new part. A node holds the totals of everything up to it, so questions
// about a whole prompt need only its last node.
package history

import (
	"iter"
	"sort"

	"contextbench/prompt"
)

// A Node is one part of a message, together with all that comes before it.
type Node struct {
	Parent *Node // nil for Empty
	Part   *prompt.Part
	// PartSum is [prompt.Part.Sum].
	PartSum uint64
	Role    string
	// Message is the index of the part's message.
	Message int
	// Opening is set for the system and developer messages that the prompt starts with.
	Opening bool
	// Call is the tool call that a result answers, or nil.
	Call *Node
	Totals

	// These are the latest node of each kind, this one included, or nil.
	opening, marked, withBlobs, signed *Node
	// jump is an ancestor, chosen so that any other can be reached in a logarithmic number of moves.
	jump *Node
}

// Totals describe the history up to and including a node.
type Totals struct {
	// Depth counts the nodes.
	Depth int
	// Position counts them as a provider does when it looks back for a cache entry: a run of calls, or of results, is one.
	Position int
	// Key is equal for histories that a provider's cache cannot tell apart. KeyBefore leaves out the last part's text.
	Key, KeyBefore uint64
	// Said covers what the parts say, without roles and empty texts. Visible also leaves out reasoning.
	Said, Visible Digest
	// Tokens is our count of the text and its framing. Attached is the provider's tokens for images and files, where known,
	// and for the turns from before a log began, which count with the first turn that it has.
	Tokens, Attached int
	// ByContent splits Tokens and Attached by the kinds in [Builder.Kinds]. It is nil unless [Builder.Classify] is set.
	ByContent []int32
	// Bytes is the size of the text.
	Bytes int
	// Turns counts the model's turns.
	Turns int
	// These count the parts of a kind. Unpaired are results that follow no call, and calls that no result follows.
	Reasoning, Images, Unpaired int
	// BlobSum is equal for histories with the same things that we cannot count, in any order.
	BlobSum uint64
}

// A Digest is a hash of some number of parts.
type Digest struct {
	Sum   uint64
	Parts int
}

// Empty is the history with no messages, at which every chain starts.
var Empty = func() *Node {
	n := &Node{Part: new(prompt.Part), Opening: true, Message: -1}
	n.jump, n.opening = n, n
	return n
}()

// Backward yields n and its ancestors, without Empty.
func (n *Node) Backward() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for ; n != Empty && yield(n); n = n.Parent {
		}
	}
}

// After lists, in order, the nodes of n's chain that are deeper than depth.
func (n *Node) After(depth int) []*Node {
	nodes := make([]*Node, max(n.Depth-depth, 0))
	for i := len(nodes) - 1; i >= 0; i, n = i-1, n.Parent {
		nodes[i] = n
	}
	return nodes
}

// First returns the earliest node of n's chain for which reached is true, or n if there is none. Once reached is true
// of a node, it must be true of all later ones.
func (n *Node) First(reached func(*Node) bool) *Node {
	for n != Empty {
		switch {
		case reached(n.jump):
			n = n.jump
		case reached(n.Parent):
			n = n.Parent
		default:
			return n
		}
	}
	return n
}

// At returns the node of n's chain at a depth, or n if the chain is shorter.
func (n *Node) At(depth int) *Node { return n.First(func(a *Node) bool { return a.Depth >= depth }) }

// Instructions returns the last node of the opening instructions.
func (n *Node) Instructions() *Node { return n.opening }

// Signed returns the last reasoning that has a signature, or nil.
func (n *Node) Signed() *Node { return n.signed }

// Blobs counts each thing in the history that cannot be counted in tokens.
func (n *Node) Blobs() map[prompt.Blob]int {
	blobs := map[prompt.Blob]int{}
	for n = n.withBlobs; n != nil; n = n.Parent.withBlobs {
		for _, blob := range n.Part.Blobs() {
			blobs[blob]++
		}
	}
	return blobs
}

// HasBlobs reports whether Blobs has any.
func (n *Node) HasBlobs() bool { return n.withBlobs != nil }

// Common returns the last node of a that b has too, as a provider's cache sees them.
func Common(a, b *Node) *Node {
	return a.At(sharedLength(a, b, func(n *Node) Digest { return Digest{n.Key, n.Depth} }))
}

// SharedSaid counts the parts at the start that say the same in a and b.
func SharedSaid(a, b *Node) int { return sharedLength(a, b, func(n *Node) Digest { return n.Said }) }

// SharedVisible is like [SharedSaid], but leaves out reasoning.
func SharedVisible(a, b *Node) int {
	return sharedLength(a, b, func(n *Node) Digest { return n.Visible })
}

func sharedLength(a, b *Node, digest func(*Node) Digest) int {
	differs := func(parts int) bool {
		reached := func(n *Node) bool { return digest(n).Parts >= parts }
		return digest(a.First(reached)) != digest(b.First(reached))
	}
	most := min(digest(a).Parts, digest(b).Parts)
	if !differs(most) {
		return most
	}
	return sort.Search(most, differs) - 1
}
