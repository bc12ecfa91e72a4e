package runner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"contextbench/core"

	"contextbench/internal/promptcache"
	"contextbench/prompt"
)

// own is what the provider's cache would have done with a call had the system been alone. A provider has one cache for
// all its callers, so systems warm it for each other, and so does an earlier run.
type own struct {
	// reported is the read as billed, and alone the usage with the read that counts.
	reported int
	alone    core.Usage
	// twin is equal for calls that sent the same prompt after the same history.
	twin twin
	// aside is set if the offline model took the call for no part of its logged step, and billed none of the hidden tokens.
	aside bool
}

// explain sets a call against the system's own earlier ones, and adds it to them.
func (p payer) explain(call core.Call, model string) own {
	usage, sent := *call.Usage, call.Prompt()
	if passes := call.Receipt.Passes; len(passes) > 0 {
		usage = passes[0].Usage
	}
	rules, offline, marked := promptcache.For(model, sent), p.profile.Offline(), sent.HasMarks()
	habits := p.engine.habits.learn(habitKey{model, marked, p.profile.Kind.SelfReported()}, sent, usage, call.Receipt.Writes, rules)
	writes := habits.writes()
	use := promptcache.Call{
		Model: model, Prompt: sent, Rules: rules, Time: call.Receipt.Time,
		Tokens: usage.PromptTokens, Output: usage.CompletionTokens,
	}
	aside := false
	switch {
	case offline && p.logged != nil:
		use.Time = cmp.Or(p.logged.Time, use.Time)
		if aside = usage.PromptTokens != p.logged.Size(sent.Count(model)); !aside {
			use.Hidden, use.Warm, use.Lost, use.Fitted = p.logged.Hidden, p.logged.Warm, p.logged.Lost, p.logged.Scale != 0
		}
	case offline:
	case !writes, rules.Scheme == promptcache.AnyPrefix, rules.Scheme == promptcache.AtMarks && !marked,
		rules.Scheme == promptcache.AtTurns && habits.blocks():
		// Whatever its protocol and its model's name, this server caches as it sees fit.
		use.Rules, rules = promptcache.Rules{}, habits.rounding()
	default:
		use.Rules.MinTokens, rules.MinTokens = 0, min(rules.MinTokens, habits.least) // the provider's own count shows what it cached
	}
	if use.Rules.Scheme != promptcache.AnyPrefix {
		use.Cached = usage.CacheReadTokens + usage.CacheWriteTokens
	}
	split := p.cache.Use(use)

	reported := usage.CacheReadTokens
	if !offline && reported == usage.PromptTokens && rules.Granule < leastBlock {
		split.Read = split.Whole // a cache of tokens always leaves the last to be computed, so this one keeps whole messages
	}
	o, read := own{reported, usage, twin{sum: split.Sum, shared: split.Shared, tokens: usage.PromptTokens}, aside}, reported
	switch {
	case sent.Chained(): // the history is the provider's, and no other system has its id
	case reported > split.Read+split.Doubt, reported > split.Read && !offline && p.othersHad(split):
		read = rules.Round(split.Read)
	case offline && reported < split.Read-split.Doubt-rules.Granule: // its cache does not outlast a run, as a provider's does
		read = min(split.Read, cmp.Or(use.Cached, usage.PromptTokens))
	}
	// Some gateways leave the field for writes out where it is 0, but Claude reads only what it has billed as written.
	claude := sent.API == prompt.Chat && marked && !habits.spared &&
		strings.Contains(cmp.Or(call.Receipt.Model, model), "claude")
	if o.alone.CacheReadTokens = read; read != reported && (writes || claude) {
		o.alone.CacheWriteTokens, o.alone.LongCacheWriteTokens = max(usage.CacheWriteTokens+reported-read, 0), 0
		if split.LongWrite > 0 {
			o.alone.LongCacheWriteTokens = min(max(split.Read+split.LongWrite-read, 0), o.alone.CacheWriteTokens)
		}
	}
	return o
}

// othersHad says whether another caller of the run has sent more of a prompt. A read that is only a little longer than we can
// explain may then be theirs, and no error of our count.
func (p payer) othersHad(split promptcache.Split) bool {
	p.engine.mu.Lock()
	caches := slices.Collect(maps.Values(p.engine.caches))
	p.engine.mu.Unlock()
	return slices.ContainsFunc(caches, func(c *promptcache.Cache) bool { return c != p.cache && c.Extends(split) })
}
