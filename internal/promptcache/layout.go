package promptcache

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// A block is one position of a prompt: the tool schemas, or a part.
type block struct {
	start, sum uint64 // hashes of the prompt up to its text, and up to its end
	text       string
	tokens     int // our count of the prompt up to its end
	mark       prompt.Mark
	position   int  // for looking back: a run of calls, or of results, has one
	endsTurn   bool // a user's message, a run of results or the opening instructions end here
	opening    bool // it is part of those instructions
}

// layOut lists the blocks of a prompt in the order in which the model reads them.
func layOut(call Call) []block {
	model, p, scheme := call.Model, call.Prompt, call.Rules.Scheme
	encoding, _ := tokens.ForModel(model)
	front, later := []string{"parallel_tool_calls", "text", "reasoning.effort"}, []string(nil)
	if scheme == AtMarks {
		front, later = []string{"speed"}, []string{"tool_choice", "thinking", "output_config.effort"}
	}
	schemas := p.Schemas()
	last := block{start: settings(p, xxh3.HashString(model), front...), text: schemas, mark: p.ToolMark(), opening: true}
	last.sum, last.tokens = xxh3.HashStringSeed(schemas, last.start), encoding.CountOnce(schemas)
	blocks := append(make([]block, 0, 2*len(p.Messages)+1), last)
	kind, markable := prompt.Text, 0
	for i, m := range p.Messages {
		if last.opening && !m.Instructs() {
			blocks[len(blocks)-1].endsTurn = true
			last.sum, last.opening = settings(p, last.sum, later...), false
			if scheme == AtMarks && !call.Fitted && hasImage(p) {
				last.sum = xxh3.HashStringSeed("image", last.sum)
			}
		}
		last.sum = xxh3.HashStringSeed(m.Role, last.sum)
		last.tokens += prompt.Framing + encoding.Count(m.Role)
		for _, part := range m.Parts {
			if part.Kind() != kind || kind != prompt.Call && kind != prompt.Result {
				last.position++
			}
			kind, last.text, last.mark = part.Kind(), part.Text(), part.Mark()
			last.start, last.sum = last.sum, xxh3.HashStringSeed("part", last.sum^part.Sum())
			last.tokens += encoding.Count(part.Name()) + encoding.CountOnce(part.Text())
			if blocks = append(blocks, last); part.Markable() {
				markable = len(blocks) - 1
			}
		}
		if m.Role == "user" || m.Role == "tool" && (i == len(p.Messages)-1 || p.Messages[i+1].Role != "tool") {
			blocks[len(blocks)-1].endsTurn = true
		}
	}
	blocks[markable].mark = max(blocks[markable].mark, p.AutoMark())
	return blocks
}

// hasImage says whether p has one anywhere. Anthropic keeps the turns of such prompts apart from those of others.
func hasImage(p prompt.Prompt) bool {
	for blob := range p.Blobs() {
		if blob.Type == "image" {
			return true
		}
	}
	return false
}

// settings adds to sum those of the named parameters that p has.
func settings(p prompt.Prompt, sum uint64, names ...string) uint64 {
	for i, value := range gjson.GetManyBytes(p.Params, names...) {
		if value.Exists() {
			sum = xxh3.HashStringSeed(names[i]+value.Get("@ugly").Raw, sum)
		}
	}
	return sum
}

// Prefixes are compared every coarse bytes within a part, and more finely near the end of a long one, where a question
// follows its context.
const coarse, fine, ending = 256, 32, 512

// cuts yields the places within b at which prefixes are compared, with the hash of the prompt up to each.
func (b block) cuts() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		sum := b.start
		for from := 0; from < len(b.text); from += coarse {
			step := coarse
			if len(b.text) > 2*ending && from+coarse > len(b.text)-ending {
				step = fine
			}
			base := sum
			for to := from + step; to <= min(from+coarse, len(b.text)); to += step {
				// With a seed, xxh3 would take twice as long at this size.
				if sum = bits.RotateLeft64(base, 23)*0x9e3779b97f4a7c15 + xxh3.HashString(b.text[from:to]); !yield(to, sum) {
					return
				}
			}
		}
	}
}

// breakpoints returns the blocks at which a prompt writes entries, and those at which it looks for one.
func breakpoints(blocks []block, scheme Scheme, p prompt.Prompt) (writes, reads []int) {
	for i, b := range blocks {
		if b.mark != prompt.Unmarked {
			writes = append(writes, i)
		}
	}
	if scheme == AtMarks {
		for _, at := range writes {
			for i := at; i >= 0 && blocks[i].position > blocks[at].position-lookBack; i-- {
				reads = append(reads, i)
			}
		}
		return writes, reads
	}
	reads = slices.Clone(writes)
	if gjson.GetBytes(p.Params, "prompt_cache_options.mode").Str == "explicit" {
		return writes, reads
	}
	ends := 0
	for i, b := range slices.Backward(blocks) {
		if !b.endsTurn {
			continue
		}
		if ends == 0 {
			writes = append(writes, i)
		}
		if ends++; ends <= 1+lookBack || b.opening {
			reads = append(reads, i)
		}
	}
	slices.Sort(writes)
	return writes, reads
}

// LeastBytes is about the shortest text that any provider caches.
const LeastBytes = 2048

// Openings returns hashes of ever longer starts of a prompt, from [LeastBytes] on. Two prompts that share one may read
// each other's cache.
func Openings(p prompt.Prompt) (sums []uint64) {
	var sum uint64
	length, next := 0, LeastBytes
	add := func(text string) {
		for ; length+len(text) > next; next += next / 4 {
			sum, text, length = xxh3.HashStringSeed(text[:next-length], sum), text[next-length:], next
			sums = append(sums, sum)
		}
		if sum, length = xxh3.HashStringSeed(text, sum), length+len(text); length >= LeastBytes {
			sums = append(sums, sum)
		}
	}
	add(p.Schemas())
	for _, part := range p.Parts() {
		add(part.Text())
	}
	return sums
}
