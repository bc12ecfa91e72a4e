package contextbench

import (
	"cmp"

	"contextbench/internal/promptcache"
	"contextbench/prompt"
)

// own is the part of a call's cache read that the system would also have had alone. A provider has one cache for all its
// callers, so systems warm it for each other, and so does an earlier run.
type own struct {
	// reported is the read as billed, and read is the part of it that counts.
	reported, read int
	// writes says whether the rest would have been written to the cache, and long how much of it for an hour.
	writes bool
	long   int
	// twin is equal for calls that sent the same prompt after the same history.
	twin twin
	// aside is set if the offline model took the call for no part of its logged step, and billed none of the hidden tokens.
	aside bool
}

type twin struct {
	sum               uint64
	tokens, explained int
}

// explain sets a call against the system's own earlier ones, and adds it to them.
func (p payer) explain(call Call, model string) own {
	usage, sent := *call.Usage, call.Prompt()
	if passes := call.Receipt.Passes; len(passes) > 0 {
		usage = passes[0].Usage
	}
	rules, offline := promptcache.For(model, sent), p.profile.Offline()
	if call.Receipt.Writes || usage.CacheWriteTokens > 0 {
		p.writers.Store(model, true)
	}
	_, writes := p.writers.Load(model) // some gateways leave the field out where it is 0
	use := promptcache.Call{
		Model: model, Prompt: sent, Rules: rules, Time: call.Receipt.Time,
		Tokens: usage.PromptTokens, Output: usage.CompletionTokens,
	}
	aside := false
	switch {
	case offline && p.logged != nil:
		use.Time = cmp.Or(p.logged.Time, use.Time)
		if aside = usage.PromptTokens != p.logged.Size(sent.Count(model)); !aside {
			use.Hidden, use.Warm, use.Lost = p.logged.Hidden, p.logged.Warm, p.logged.Lost
		}
	case offline:
	case !writes || rules.Scheme == promptcache.AnyPrefix || rules.Scheme == promptcache.AtMarks && !sent.HasMarks():
		// Whatever its protocol and its model's name, this server caches as it sees fit.
		use.Rules = promptcache.Rules{}
	default:
		use.Rules.MinTokens = 0 // the provider's own count shows what it cached
	}
	if use.Rules.Scheme != promptcache.AnyPrefix {
		use.Cached = usage.CacheReadTokens + usage.CacheWriteTokens
	}
	split := p.cache.Use(use)

	o := own{reported: usage.CacheReadTokens, read: usage.CacheReadTokens, twin: twin{split.Sum, usage.PromptTokens, split.Read}}
	o.aside, o.writes = aside, writes && (sent.API != prompt.Messages || sent.HasMarks())
	if split.LongWrite > 0 {
		o.long = split.Read + split.LongWrite
	}
	switch {
	case sent.Chained(): // the history is the provider's, and no other system has its id
	case o.reported > split.Read+split.Doubt:
		o.read = asReported(split.Read, o.reported, rules)
	case offline && o.reported < split.Read-split.Doubt-rules.Granule: // its cache does not outlast a run, as a provider's does
		o.read = min(split.Read, cmp.Or(use.Cached, usage.PromptTokens))
	}
	return o
}

// asReported returns the read that a hit of n tokens would have been, going by the form of a read that was reported.
func asReported(n, reported int, rules promptcache.Rules) int {
	if rules.Scheme == promptcache.AnyPrefix && reported%rules.Granule != 0 {
		rules = promptcache.Rules{Granule: max(reported&-reported&64, 1)} // DeepSeek counts in 64s, and llama.cpp every token
	}
	return rules.Round(n)
}

// alone returns usage as it would have been with the read that counts.
func (o own) alone(usage Usage) Usage {
	if o.writes {
		usage.CacheWriteTokens = max(usage.CacheWriteTokens+usage.CacheReadTokens-o.read, 0)
		usage.LongCacheWriteTokens = min(max(o.long-o.read, 0), usage.CacheWriteTokens)
	}
	usage.CacheReadTokens = o.read
	return usage
}

// matchTwins gives the systems that sent the same prompt after the same history the least read that any of them had.
// The one that went first met the cache as each would have alone; the others may have read what it had just written.
func (t *trial) matchTwins() {
	least := map[twin]int{}
	each := func(visit func(call *billedCall)) {
		for _, d := range t.dialogues {
			for _, x := range d.exchanges {
				for i := range x.billed {
					if x.billed[i].twin != (twin{}) {
						visit(&x.billed[i])
					}
				}
			}
		}
	}
	each(func(call *billedCall) {
		if read, ok := least[call.twin]; !ok || call.read < read {
			least[call.twin] = call.read
		}
	})
	each(func(call *billedCall) { call.read = least[call.twin] })
}
