// Package replay answers a logged step from its log, and bills a prompt as the provider would have.
//
// A log shows one prompt and its bill. A system may send another prompt in its place, so the bill is worked out again: from
// our count of that prompt, what [core.Logged] says that the log lacks, and a simulated cache.
package replay

import (
	"cmp"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/promptcache"
)

// Reply returns what the model said at a logged step. Its usage has only the output tokens, since the rest depends on the prompt.
func Reply(model string, log *core.Logged) core.Reply {
	reply := *cmp.Or(log.Reply, new(core.Reply))
	if reply.Text == "" && len(reply.ToolCalls)+len(reply.Messages) == 0 {
		reply.Text = "Done."
	}
	usage := core.Usage{}
	if reply.Usage != nil {
		usage.CompletionTokens = reply.Usage.CompletionTokens
	} else {
		usage.CompletionTokens = reply.Count(model)
	}
	reply.Usage, reply.Receipt = &usage, reply.Receipt.Terms()
	reply.Receipt.Time = cmp.Or(reply.Receipt.Time, log.Time)
	return reply
}

// Size returns the provider's count of a prompt that is sent at a logged step. With a nil log it is our own count.
func Size(log *core.Logged, p *history.Prompt) int {
	if log == nil {
		return p.Count()
	}
	return log.Size(p.Count()) - log.Added + Added(log, p.Last) + p.Last.Attached
}

// SizeTo is [Size] for the prefix that ends with one of the prompt's nodes.
func SizeTo(log *core.Logged, p *history.Prompt, end *history.Node) int {
	if log == nil {
		return p.TokensTo(end)
	}
	return log.Hidden + Added(log, end) + log.Scaled(p.TokensTo(end)) + end.Attached
}

// Added returns the part of [core.Logged.Added] that belongs to the turns up to end.
func Added(log *core.Logged, end *history.Node) int {
	return promptcache.Spread(log.Added, log.Turns, end)
}

// Call describes to a cache a prompt that is sent at a logged step. A nil log adds nothing to the provider's rules.
func Call(model string, p *history.Prompt, log *core.Logged) promptcache.Call {
	call := promptcache.Call{Model: model, Prompt: p, Rules: promptcache.For(model, p), Tokens: Size(log, p)}
	if log != nil {
		call.Time, call.Hidden, call.Added = log.Time, log.Hidden, Added(log, p.Last)
		call.Evidence = promptcache.Evidence{Warm: log.Warm, Lost: log.Lost, KeptSince: log.KeptSince}
		if log.Other.Within(call.Rules.LifetimeOf(p), log.Time) {
			call.Warm = max(call.Warm, log.Other.Shared)
		}
	}
	if log != nil && log.Scale != 0 { // its usage shows how reads were rounded, and what an image did
		call.Rules.Granule, call.IgnoreImages = 1, true
	}
	return call
}

// Bill passes a prompt through a cache, and returns the usage of its input.
func Bill(cache *promptcache.Cache, model string, p *history.Prompt, log *core.Logged) core.Usage {
	call := Call(model, p, log)
	return usage(call, cache.Use(call), log)
}

func usage(call promptcache.Call, split promptcache.Split, log *core.Logged) core.Usage {
	switch {
	case log == nil:
	case log.Unwritten:
		split.Write, split.LongWrite = 0, 0
	case split.Write > 0 || call.Rules.Scheme == promptcache.AnyPrefix:
		short := split.Write - split.LongWrite
		if split.Write = min(max(split.Write-log.Unmarked, 0), call.Tokens-split.Read); split.LongWrite > 0 {
			split.LongWrite = max(split.Write-short, 0)
		}
	}
	return core.Usage{PromptTokens: call.Tokens, CacheReadTokens: split.Read, CacheWriteTokens: split.Write, LongCacheWriteTokens: split.LongWrite}
}
