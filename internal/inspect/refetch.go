package inspect

import (
	"slices"
	"sort"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/ledger"
	"contextbench/internal/replay"
	"contextbench/internal/taken"
)

// A refetcher estimates what an agent would pay to fetch again the tool results that a system removed and that it then
// needed. Each costs one more call to the model, and then stays in the prompt until a compaction or the end.
type refetcher struct {
	fetched []fetch    // in order
	usage   core.Usage // the sum of the thread so far, which shows how its provider caches
}

// A fetch is a result that was fetched again.
type fetch struct {
	sum    uint64 // the hash of the result
	tokens int    // of this and all earlier fetches, with their calls
	turns  int    // the model's turns in the logged prompt that it follows
}

// branch returns a copy of r that can go on beside it.
func (r refetcher) branch() refetcher { return refetcher{slices.Clip(r.fetched), r.usage} }

// before counts the fetches before the first for which later is true.
func (r *refetcher) before(later func(fetch) bool) int {
	return sort.Search(len(r.fetched), func(i int) bool { return later(r.fetched[i]) })
}

// tokens is the size of the first n fetches.
func (r *refetcher) tokens(n int) int {
	if n == 0 {
		return 0
	}
	return r.fetched[n-1].tokens
}

// step returns the charges that the refetching adds to one replayed step, at which some values were lost.
func (r *refetcher) step(x *ledger.Exchange, lost []taken.Value) (charges []core.Charge) {
	if compacts(x) {
		r.fetched = nil
	} else if n := r.before(func(f fetch) bool { return f.turns > x.Sent.Last.Turns }); n < len(r.fetched) {
		r.fetched = r.fetched[:n:n] // the thread has branched off before the others
	}
	main := x.Main.Entry
	r.usage.Add(main.Usage)
	add := func(u core.Usage) {
		receipt := core.Receipt{Tier: main.Receipt.Tier, Region: main.Receipt.Region, Time: main.Receipt.Time}
		charges = append(charges, core.Charges(main.Model, u, receipt)...)
	}
	size := func(n *history.Node) int {
		return x.Log.Scaled(n.Tokens-n.Parent.Tokens) + n.Attached - n.Parent.Attached
	}

	// The step's own call pays for what was fetched before as it pays for its history, and for the new results as new text.
	old := r.tokens(r.before(func(f fetch) bool { return main.Miss != nil && f.offsetIn(x) >= main.Usage.CacheReadTokens }))
	all := r.tokens(len(r.fetched))
	for _, value := range lost {
		if slices.ContainsFunc(r.fetched, func(f fetch) bool { return f.sum == value.Source.PartSum }) {
			continue
		}
		call := r.billed(main.Usage.PromptTokens+all, 0)
		if value.Source.Call != nil {
			call.CompletionTokens = size(value.Source.Call)
		}
		add(call)
		all += call.CompletionTokens + size(value.Source)
		r.fetched = append(r.fetched, fetch{value.Source.PartSum, all, x.Sent.Last.Turns})
	}
	if all > 0 {
		add(r.billed(old, all-old))
	}
	return charges
}

// offsetIn returns how many tokens come before f in the prompt that a system forwarded. Turns are counted from the end,
// since the system may have dropped old ones.
func (f fetch) offsetIn(x *ledger.Exchange) int {
	p := x.Main.Prompt
	turns := p.Last.Turns - (x.Sent.Last.Turns - f.turns)
	return replay.SizeTo(x.Log, p, p.Last.First(func(n *history.Node) bool { return n.Turns > turns }))
}

// billed returns the usage of some tokens that the provider has seen before and some that it has not.
func (r *refetcher) billed(old, fresh int) core.Usage {
	u := core.Usage{PromptTokens: old + fresh}
	if r.usage.CacheReadTokens+r.usage.CacheWriteTokens > 0 {
		u.CacheReadTokens = old
	}
	if r.usage.CacheWriteTokens > 0 {
		u.CacheWriteTokens = fresh
	}
	if 2*r.usage.LongCacheWriteTokens > r.usage.CacheWriteTokens {
		u.LongCacheWriteTokens = fresh
	}
	return u
}
