package promptcache

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/internal/history"
)

// A layout names the prefixes of a prompt. Each ends at a node, and [history.Empty] stands for the tool schemas.
type layout struct {
	*history.Prompt
	// These hash what else a prefix depends on: before the tools, in the instructions, and in the conversation.
	start, instructions, conversation uint64
}

func newLayout(call *Call) layout {
	first, later := []string{"parallel_tool_calls", "text", "reasoning.effort"}, []string(nil)
	if call.Rules.Scheme == AtMarks {
		first, later = []string{"speed"}, []string{"tool_choice", "thinking", "output_config.effort"}
	}
	l := layout{Prompt: call.Prompt}
	l.start = l.withParams(xxh3.HashString(call.Model), first...)
	l.instructions = history.Mix(l.start, l.SchemaSum)
	l.conversation = l.withParams(l.instructions, later...)
	if call.Rules.Scheme == AtMarks && l.Last.Images > 0 && !call.IgnoreImages {
		l.conversation = xxh3.HashStringSeed("image", l.conversation) // Anthropic caches prompts with images apart
	}
	return l
}

// withParams adds to sum those of the named parameters that the prompt has.
func (l layout) withParams(sum uint64, names ...string) uint64 {
	for _, name := range names {
		if value := gjson.GetBytes(l.Params, name); value.Exists() {
			sum = xxh3.HashStringSeed(name+value.Get("@ugly").Raw, sum)
		}
	}
	return sum
}

func (l layout) seed(n *history.Node) uint64 {
	if n.Opening {
		return l.instructions
	}
	return l.conversation
}

// key names the prefix that ends with n.
func (l layout) key(n *history.Node) uint64 { return history.Mix(l.seed(n), n.Key) }

// common returns the end of the longest prefix of l that other has too, or nil if even their tools differ.
func (l layout) common(other layout) *history.Node {
	if other.Prompt == nil || l.instructions != other.instructions {
		return nil
	}
	n := history.Common(l.Last, other.Last)
	if l.conversation != other.conversation {
		return n.Instructions()
	}
	return n
}

// Prefixes are compared every coarse bytes within a part, and more finely near the end of a long one, where a question
// follows its context.
const coarse, fine, ending = 256, 32, 512

func (l layout) text(n *history.Node) string {
	if n == history.Empty {
		return l.Schemas
	}
	return n.Part.Text()
}

// cuts yields the offsets within the text of n at which prefixes are compared, each with the key of its prefix.
func (l layout) cuts(n *history.Node) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		text, sum := l.text(n), l.start
		if n != history.Empty {
			sum = history.Mix(l.seed(n), n.KeyBefore)
		}
		for from := 0; from < len(text); from += coarse {
			step := coarse
			if len(text) > 2*ending && from+coarse > len(text)-ending {
				step = fine
			}
			base := sum
			for to := from + step; to <= min(from+coarse, len(text)); to += step {
				// With a seed, xxh3 would take twice as long at this size.
				if sum = bits.RotateLeft64(base, 23)*0x9e3779b97f4a7c15 + xxh3.HashString(text[from:to]); !yield(to, sum) {
					return
				}
			}
		}
	}
}

// breakpoints returns where a prompt with marks writes entries, in order, and where it looks for one, longest first.
// The second list is built in buffer.
func (l layout) breakpoints(scheme Scheme, marks []history.Mark, buffer []*history.Node) (writes []history.Mark, reads []*history.Node) {
	writes, reads = slices.Clip(marks), buffer[:0]
	for _, mark := range marks {
		reads = append(reads, mark.Node)
		for n := mark.Node.Parent; scheme == AtMarks && n != nil && n.Position > mark.Node.Position-lookBack; n = n.Parent {
			reads = append(reads, n)
		}
	}
	if scheme == AtTurns && gjson.GetBytes(l.Params, "prompt_cache_options.mode").Str != "explicit" {
		ends := l.turnEnds()
		if reads = append(reads, ends...); len(ends) > 0 {
			writes = append(writes, history.Mark{Node: ends[0]})
			slices.SortStableFunc(writes, func(a, b history.Mark) int { return a.Node.Depth - b.Node.Depth })
		}
	}
	slices.SortFunc(reads, func(a, b *history.Node) int { return b.Depth - a.Depth })
	return writes, reads
}

// turnEnds lists the latest ends of a user's message or of a run of results, and then the end of the instructions.
func (l layout) turnEnds() (ends []*history.Node) {
	var next *history.Node
	for n := l.Last; !n.Opening && len(ends) <= lookBack; n, next = n.Parent, n {
		if last := next == nil; n.Role == "user" && (last || next.Message != n.Message) || n.Role == "tool" && (last || next.Role != "tool") {
			ends = append(ends, n)
		}
	}
	if !l.Last.Opening {
		ends = append(ends, l.Last.Instructions())
	}
	return ends
}
