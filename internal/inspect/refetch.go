package inspect

import (
	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/ledger"
	"contextbench/internal/taken"
)

// A refetcher estimates what an agent would pay to fetch again the tool results that a system removed and that it then
// needed. Each costs one more call to the model, and then stays in the prompt until a compaction or the end.
type refetcher struct {
	fetched map[uint64]bool // by the hash of the result
	tokens  int             // of those, with the calls that fetched them
	usage   core.Usage      // the sum of the conversation so far, which shows how its provider caches
}

// step returns the charges that the refetching adds to one replayed step, at which some values were lost.
func (r *refetcher) step(x *ledger.Exchange, lost []taken.Value) (charges []core.Charge) {
	if compacts(x) {
		r.fetched, r.tokens = nil, 0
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
	old, fresh := r.tokens, 0
	for _, value := range lost {
		if r.fetched[value.Source.PartSum] {
			continue
		}
		if r.fetched == nil {
			r.fetched = map[uint64]bool{}
		}
		r.fetched[value.Source.PartSum] = true
		call := r.billed(main.Usage.PromptTokens+r.tokens, 0)
		if value.Source.Call != nil {
			call.CompletionTokens = size(value.Source.Call)
		}
		add(call)
		added := call.CompletionTokens + size(value.Source)
		r.tokens, fresh = r.tokens+added, fresh+added
	}
	if main.Miss != nil {
		old, fresh = 0, old+fresh
	}
	if old+fresh > 0 {
		add(r.billed(old, fresh))
	}
	return charges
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
