package history

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// A Builder turns the calls of one conversation into prompts that share their nodes. The zero value is ready. It is not
// safe for concurrent use, but the prompts that it returns are.
type Builder struct {
	// Log is that of the step whose prompt is built next. It gives [Totals.Attached], and may be nil.
	Log *core.Logged
	// Classify asks for [Totals.ByContent]. Set it before the first call.
	Classify bool
	// Kinds names the kinds of content seen so far, such as [core.ContentUser].
	Kinds []string

	encoding *tokens.Encoding
	settings *Settings
	messages []prompt.Message // of the last call
	ends     []*Node          // the last node of each of those
	byID     map[string]*Node // the latest call or result with each id, which may be on an abandoned branch
}

// Build returns the prompt of a call to a model. The call's messages must never be changed afterwards.
func (b *Builder) Build(model string, call *core.Call) *Prompt {
	if encoding, _ := tokens.ForModel(model); encoding != b.encoding {
		b.encoding, b.settings, b.messages = encoding, nil, nil
	}
	if s := b.settings; s == nil || !bytes.Equal(s.tools, call.Tools) || !bytes.Equal(s.Params, call.Params) {
		p := prompt.Prompt{Tools: call.Tools, Params: call.Params}
		s = &Settings{
			Params: p.Params, Schemas: p.Schemas(), Chained: p.Chained(), tools: p.Tools, toolMark: p.ToolMark(), autoMark: p.AutoMark(),
		}
		b.settings, s.SchemaSum, s.SchemaTokens = s, xxh3.HashString(s.Schemas), b.encoding.CountOnce(s.Schemas)
	}
	b.ends = b.ends[:SharedMessages(b.messages, call.Messages)]
	last := Empty
	if len(b.ends) > 0 {
		last = b.ends[len(b.ends)-1]
	}
	for i := len(b.ends); i < len(call.Messages); i++ {
		m := call.Messages[i]
		if len(m.Parts) == 0 { // it still has its framing
			m.Parts = make([]prompt.Part, 1)
		}
		for j := range m.Parts {
			last = b.add(last, i, m, &m.Parts[j])
		}
		b.ends = append(b.ends, last)
	}
	b.messages = call.Messages
	p := &Prompt{API: cmp.Or(call.API, prompt.Chat), Settings: b.settings, Last: last}
	p.Flat = prompt.Prompt{API: p.API, Messages: call.Messages, Tools: call.Tools, Params: call.Params}
	p.setMarks(call.Mark)
	return p
}

// InstructionCount counts the system and developer messages at the start.
func InstructionCount(messages []prompt.Message) (n int) {
	for n < len(messages) && messages[n].Instructs() {
		n++
	}
	return n
}

// SharedMessages counts the messages at the start that a and b have in common. It takes no time where one list extends
// the other in the same array, and little where their messages share memory.
func SharedMessages(a, b []prompt.Message) int {
	most := min(len(a), len(b))
	if most == 0 || &a[0] == &b[0] {
		return most
	}
	for i := range most {
		x, y := a[i].Parts, b[i].Parts
		if len(x) != len(y) || a[i].Role != b[i].Role || len(a[i].Extra) != len(b[i].Extra) {
			return i
		}
		sameMemory := len(x) > 0 && &x[0] == &y[0]
		if !sameMemory && (!slices.EqualFunc(x, y, prompt.Part.Same) || !maps.EqualFunc(a[i].Extra, b[i].Extra, slices.Equal)) {
			return i
		}
	}
	return most
}

func (b *Builder) add(parent *Node, index int, m prompt.Message, part *prompt.Part) *Node {
	n := new(*parent)
	n.Parent, n.Part, n.PartSum, n.Role, n.Message, n.Call = parent, part, part.Sum(), m.Role, index, nil
	if n.jump = parent; parent.Depth-parent.jump.Depth == parent.jump.Depth-parent.jump.jump.Depth {
		n.jump = parent.jump.jump
	}
	if n.Opening = parent.Opening && m.Instructs(); n.Opening {
		n.opening = n
	}
	if part.Mark() != prompt.Unmarked {
		n.marked = n
	}
	kind := part.Kind()
	if n.Depth++; kind != parent.Part.Kind() || kind != prompt.Call && kind != prompt.Result {
		n.Position++
	}
	if index != parent.Message {
		n.Key, n.Tokens = xxh3.HashStringSeed(m.Role, n.Key), n.Tokens+prompt.Framing+b.encoding.Count(m.Role)
		if m.Role == "assistant" && parent.Role != m.Role {
			n.Turns++
		}
	}
	n.KeyBefore, n.Key = n.Key, Mix(n.Key, n.PartSum)
	n.Tokens += b.encoding.Count(part.Name()) + b.encoding.CountOnce(part.Text())
	n.Bytes += len(part.Text())
	if kind != prompt.Text || part.Text() != "" {
		n.Said = Digest{Mix(n.Said.Sum, n.PartSum), n.Said.Parts + 1}
		if kind == prompt.Reasoning {
			n.Reasoning++
		} else {
			n.Visible = Digest{Mix(n.Visible.Sum, n.PartSum), n.Visible.Parts + 1}
		}
	}
	for _, blob := range part.Blobs() {
		if n.withBlobs, n.BlobSum = n, n.BlobSum+xxh3.HashStringSeed(blob.Type, blob.Sum); b.Log != nil {
			n.Attached += b.Log.Attachments[blob.Sum]
		}
		if blob.Type == "image" {
			n.Images++
		} else if kind == prompt.Reasoning {
			n.signed = n
		}
	}
	if kind == prompt.Call || kind == prompt.Result {
		b.pair(n)
	}
	if b.Classify {
		b.credit(n, contentOf(n), n.Tokens+n.Attached-parent.Tokens-parent.Attached)
	}
	if parent.Opening && !n.Opening && b.Log != nil && b.Log.Missing > 0 && !strings.HasPrefix(part.Text(), SummaryHeading) {
		if n.Attached += b.Log.Missing; b.Classify {
			b.credit(n, core.ContentUnlogged, b.Log.Missing)
		}
	}
	return n
}

// SummaryHeading opens a first turn that replaces the history before it, even the part that a log lacks.
const SummaryHeading = "This conversation was shortened. Here is a summary of what came before:\n\n"

// pair links a result to its call.
func (b *Builder) pair(n *Node) {
	if b.byID == nil {
		b.byID = map[string]*Node{}
	}
	inChain := func(earlier *Node) bool { return earlier != nil && n.Parent.At(earlier.Depth) == earlier }
	if earlier := b.byID[n.Part.ID()]; n.Part.Kind() == prompt.Result && earlier != nil {
		if earlier.Part.Kind() == prompt.Result && !inChain(earlier) {
			earlier = earlier.Call
		}
		if inChain(earlier) && earlier.Part.Kind() == prompt.Call {
			n.Call, n.Unpaired = earlier, n.Unpaired-2
		}
	}
	b.byID[n.Part.ID()], n.Unpaired = n, n.Unpaired+1
}

func contentOf(n *Node) string {
	switch kind := n.Part.Kind(); {
	case kind == prompt.Call:
		return core.ContentToolCall
	case kind == prompt.Result && n.Call != nil:
		return core.ContentToolResult + n.Call.Part.Name()
	case kind == prompt.Result:
		return core.ContentToolResult + "unknown"
	case n.Role == "system" || n.Role == "developer":
		return core.ContentInstructions
	case n.Role == "assistant":
		return core.ContentAssistant
	}
	return core.ContentUser
}

// credit adds tokens to a kind of content in n's own copy of [Totals.ByContent].
func (b *Builder) credit(n *Node, kind string, tokens int) {
	i := slices.Index(b.Kinds, kind)
	if i < 0 {
		i, b.Kinds = len(b.Kinds), append(b.Kinds, kind)
	}
	before := n.ByContent
	n.ByContent = make([]int32, max(i+1, len(before)))
	copy(n.ByContent, before)
	n.ByContent[i] += int32(tokens)
}

// Mix returns the hash of a list, given the hash of its start and that of its last item.
func Mix(start, item uint64) uint64 { return xxh3.HashStringSeed("part", start^item) }

// MixParts is [Mix] for each part of m in turn.
func MixParts(start uint64, m prompt.Message) uint64 {
	for i := range m.Parts {
		start = Mix(start, m.Parts[i].Sum())
	}
	return start
}
