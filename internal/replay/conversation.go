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
// conversations had cached comes from the log, as [core.Logged.Warm]. The log cannot speak for a prompt that the system
// has changed, so first steps also pass through Shared.
type Conversation struct {
	// Shared is the cache of the first steps of all the system's conversations.
	Shared *promptcache.Cache

	own   promptcache.Cache
	last  *history.Prompt
	model string
	log   *core.Logged
}

// Step returns the input usage of a step at which the system was sent logged, and forwarded p.
func (c *Conversation) Step(model string, p, logged *history.Prompt, log *core.Logged) core.Usage {
	call, unchanged := Call(model, p, log), unchangedSize(log, p, logged)
	call.Warm = min(log.Warm, unchanged)
	if instructions := p.Last.Instructions(); c.last != nil && p.SchemaSum == c.last.SchemaSum && instructions.Key == c.last.Last.Instructions().Key {
		// The system changes the instructions in the same way each time, so other conversations keep those warm too.
		size := SizeTo(log, p, instructions)
		call.Warm = max(call.Warm, min(size, log.Warm+size-SizeTo(log, logged, logged.Last.Instructions())))
	}
	split := c.own.Use(call)
	if c.last == nil {
		if call.Lost = 0; log.Warm > 0 {
			call.KeptSince = time.Unix(0, 0)
		}
		if shared := c.Shared.Use(call); shared.Read > unchanged || log.Scale == 0 { // or else the log has the answer
			split = shared
		}
	}
	c.last, c.model, c.log = p, model, log
	return usage(call, split, log)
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

// Summary returns the input usage of a call that asks for a summary of p, which is the conversation so far.
func (c *Conversation) Summary(model string, p *history.Prompt, log *core.Logged) core.Usage {
	return Bill(&c.own, model, p, log)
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
	if log.Lost < 1 || log.Warm > 0 { // or else the conversation has no cache
		log.Lost = 0
	}
	u = Bill(&c.own, c.model, c.last, &log)
	u.CompletionTokens = summaryTokens
	return c.model, c.last, u, true
}
