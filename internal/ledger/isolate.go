package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/promptcache"
	"contextbench/internal/replay"
	"contextbench/prompt"
)

// isolate works out what a call would have been billed had its system been the provider's only caller, from a cold cache.
// Other systems and earlier runs warm the provider's cache, so without this a proxy that does nothing would look cheaper.
//
//  1. The call passes through a simulated cache that only this system has filled. Package promptcache states that model,
//     and observed.go chooses its rules from what the server has reported.
//  2. The reported read counts as far as that cache explains it. So a real miss stays a miss.
//  3. The tokens that it does not explain are billed as the write, or the plain input, that they would have been.
//
// [Ledger.Equalize] later removes what difference is left between systems that sent the same prompts.
func (a *Account) isolate(e *Entry, p *history.Prompt) {
	billed, stated := e.firstPass(), promptcache.For(e.Model, p)
	server := a.ledger.observed.learn(e.Model, p, billed, stated.MinTokens, e.Receipt.Writes, a.profile.Kind.SelfReported())
	rules, rounding := server.rules(stated, p)
	call := promptcache.Call{Model: e.Model, Prompt: p, Rules: rules, Time: e.Receipt.Time, Tokens: billed.PromptTokens, Output: billed.CompletionTokens}
	if rules.Scheme != promptcache.AnyPrefix {
		call.Cached = billed.CacheReadTokens + billed.CacheWriteTokens
	}
	split := a.cache.Use(call)
	if billed.CacheReadTokens == billed.PromptTokens && rounding.Granule < leastBlock {
		split.Read = split.Whole // a cache of tokens always leaves the last one to be computed, so this one keeps whole messages
	}
	e.key = promptKey{split.Key, split.Shared, billed.PromptTokens}
	if p.Chained || a.explains(split, billed.CacheReadTokens) { // no other system has the id of a history that the provider holds
		return
	}
	// Some gateways leave the field for writes out where it is 0, but Claude reads only what it has billed as written.
	claude := p.API == prompt.Chat && len(p.Marks) > 0 && !server.skippedWrite && strings.Contains(cmp.Or(e.Receipt.Model, e.Model), "claude")
	e.Alone = withRead(billed, rounding.Round(split.Read), split, server.billsWrites() || claude)
}

// explains reports whether the system's own earlier calls account for a reported read. A read that is only a little
// longer than ours is put down to our count, unless another system of the run has sent more of that prompt.
func (a *Account) explains(own promptcache.Split, read int) bool {
	if read <= own.Read || read > own.Read+own.Doubt {
		return read <= own.Read
	}
	a.ledger.mu.Lock()
	caches := slices.Collect(maps.Values(a.ledger.caches))
	a.ledger.mu.Unlock()
	return !slices.ContainsFunc(caches, func(c *promptcache.Cache) bool { return c != a.cache && c.Extends(own) })
}

// withRead returns a usage with another read. The difference is written, if the server bills writes.
func withRead(u core.Usage, read int, split promptcache.Split, billsWrites bool) core.Usage {
	if read != u.CacheReadTokens && billsWrites {
		u.CacheWriteTokens, u.LongCacheWriteTokens = max(u.CacheWriteTokens+u.CacheReadTokens-read, 0), 0
		if split.LongWrite > 0 {
			u.LongCacheWriteTokens = min(max(split.Read+split.LongWrite-read, 0), u.CacheWriteTokens)
		}
	}
	u.CacheReadTokens = read
	return u
}

// isolateOffline needs no inference, since the offline model's cache is the simulated one.
func (a *Account) isolateOffline(e *Entry, p *history.Prompt) {
	call := replay.Call(e.Model, p, nil)
	call.Tokens = e.Alone.PromptTokens
	split := a.cache.Use(call)
	e.Alone.CacheReadTokens, e.Alone.CacheWriteTokens, e.Alone.LongCacheWriteTokens = split.Read, split.Write, split.LongWrite
}
