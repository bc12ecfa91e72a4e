package replay

import (
	"math"
	"time"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/promptcache"
)

// A Conversation bills one system's way through one logged conversation.
//
// It has a cache of its own, so conversations can be replayed in any order and on any number of cores. What other
// conversations had cached comes from the log, as [core.Logged.Warm] and [core.Logged.Other]. The log cannot speak for a
// prompt that the system has changed, so first steps also pass through Shared.
type Conversation struct {
	// Shared is the cache of the first steps of all the system's conversations.
	Shared *promptcache.Cache

	own    promptcache.Cache
	last   *history.Prompt
	model  string
	log    *core.Logged
	cached bool // the provider has shown that it has a cache
	// summarised is set from a summary until the step that first sends it, for which no other call can have cached it.
	summarised bool
}

// Step returns the input usage of a step at which the system was sent logged, and forwarded p.
func (c *Conversation) Step(model string, p, logged *history.Prompt, log *core.Logged) core.Usage {
	call := Call(model, p, log)
	if call.Warm = c.warm(call.Warm, p, logged, log); c.summarised {
		call.Warm, c.summarised = min(call.Warm, SizeTo(log, p, p.Last.Instructions())), false
	}
	split := c.own.Use(call)
	if c.last == nil {
		if call.Lost = 0; log.Warm > 0 {
			call.KeptSince = time.Unix(0, 0)
		}
		if shared := c.Shared.Use(call); shared.Read > unchangedSize(log, p, logged) || log.Scale == 0 { // or else the log has the answer
			split = shared
		}
	}
	u := usage(call, split, log)
	c.last, c.model, c.log, c.cached = p, model, log, c.cached || u.CacheReadTokens+u.CacheWriteTokens > 0
	return u
}

// warm returns how much of p other conversations had left in the cache, given the tokens for the logged prompt.
func (c *Conversation) warm(tokens int, p, logged *history.Prompt, log *core.Logged) int {
	if tokens == 0 {
		return 0
	}
	sameFront := func(other *history.Prompt) bool {
		return p.SchemaSum == other.SchemaSum && p.Last.Instructions().Key == other.Last.Instructions().Key
	}
	if steady := c.last != nil && sameFront(c.last) || c.last == nil && log.Rebuilt && sameFront(logged); !steady {
		unchanged := unchangedSize(log, p, logged)
		if c.last == nil { // no system sees the turns from before the log began, any more than the hidden instructions
			unchanged = max(unchanged, log.Hidden+log.Missing)
		}
		return min(tokens, unchanged)
	}
	// The system treats the instructions alike each time, so it would have had the same share of its own prompt warm.
	front, loggedFront := SizeTo(log, p, p.Last.Instructions()), SizeTo(log, logged, logged.Last.Instructions())
	if tokens <= loggedFront {
		return tokens * front / loggedFront
	}
	return front + (tokens-loggedFront)*(Size(log, p)-front)/max(Size(log, logged)-loggedFront, 1)
}

// unchangedSize is the size of the start that p shares with the logged prompt.
func unchangedSize(log *core.Logged, p, logged *history.Prompt) int {
	if p.SchemaSum != logged.SchemaSum {
		return log.Hidden
	}
	if end := history.Common(p.Last, logged.Last); end != p.Last {
		return SizeTo(log, p, end)
	}
	return math.MaxInt
}

// Summary returns the input usage of a call that asks for a summary of p, which is the conversation so far. Where the log
// shows that the history was cached, as a subagent's is if it has its parent's, this call reads it.
func (c *Conversation) Summary(model string, p, logged *history.Prompt, log *core.Logged) core.Usage {
	plain := *log
	plain.Warm, plain.Unmarked, c.summarised = c.warm(log.Warm, p, logged, log), 0, true
	return Bill(&c.own, model, p, &plain)
}

// DefaultCompaction stands in where the logs show no compaction by the same agent.
var DefaultCompaction = Compaction{Remaining: 20_000, Summary: 4_000}

// A Compaction has the sizes of a typical compaction, in the provider's tokens.
type Compaction struct {
	// Remaining is the history afterwards, summary included, and Summary is what the model writes.
	Remaining, Summary int
}

// Compacted returns the call in which the agent itself summarised the system's last prompt. It is not ok if there is no
// such prompt. The agent is taken to have asked at once, while the prompt was still cached.
func (c *Conversation) Compacted(summaryTokens int) (model string, p *history.Prompt, u core.Usage, ok bool) {
	if c.last == nil {
		return "", nil, u, false
	}
	log := *c.log
	if log.Unmarked = 0; c.cached {
		log.Lost = 0
	} else {
		log.Lost = 1
	}
	u = Bill(&c.own, c.model, c.last, &log)
	u.CompletionTokens = summaryTokens
	return c.model, c.last, u, true
}
