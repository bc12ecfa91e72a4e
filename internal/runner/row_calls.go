package runner

import (
	"slices"

	"contextbench/core"

	"github.com/zeebo/xxh3"

	"contextbench/prompt"
)

// seen lists the calls known to have reached the model.
func (x *exchange) seen(kind core.Kind) []core.Call {
	if !kind.Transparent() || x.reply.Outcome == core.Failed {
		return x.reply.Forwarded
	}
	return []core.Call{x.reply.AsCall(x.sent)}
}

// mainCall returns the place of the call that the answer came from, or -1 if none had a prompt.
func mainCall(calls []core.Call) int {
	main := -1
	for i, call := range calls {
		if call.HasPrompt() && (main < 0 || !calls[main].Answered) {
			main = i
		}
	}
	return main
}

// A chain is how a system came to its answer: a first call with what it made of the prompt, and then any rounds that
// only add to that call, as those do in which a proxy gives back what it removed.
type chain struct {
	first, main core.Call
	rounds      []core.Call
}

// chainOf is not ok if no call had a prompt.
func chainOf(calls []core.Call) (c chain, ok bool) {
	main := mainCall(calls)
	if main < 0 {
		return c, false
	}
	c.first, c.main = calls[main], calls[main]
	for _, earlier := range slices.Backward(calls[:main]) {
		if before, after := sums(earlier.Prompt()), sums(c.first.Prompt()); earlier.HasPrompt() && !earlier.Refused &&
			len(before) < len(after) && shared(before, after) == len(before) {
			c.first, c.rounds = earlier, append(c.rounds, c.first)
		}
	}
	return c, true
}

// sums has a hash for the tool schemas of a prompt, and then one for each part.
func sums(p prompt.Prompt) []uint64 {
	all := append(make([]uint64, 0, 2*len(p.Messages)+1), xxh3.HashString(p.Schemas()))
	for _, part := range p.Parts() {
		if part.Kind() != prompt.Text || part.Text() != "" {
			all = append(all, part.Sum())
		}
	}
	return all
}

// shared is the length of the start that a and b have in common.
func shared(a, b []uint64) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// exceeds says whether a has a blob that b lacks, of the given type or, with "", of any.
func exceeds(a, b map[prompt.Blob]int, typ string) bool {
	for blob, n := range a {
		if n > b[blob] && (typ == "" || blob.Type == typ) {
			return true
		}
	}
	return false
}
