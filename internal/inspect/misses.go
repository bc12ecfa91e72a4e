package inspect

import (
	"slices"
	"time"

	"contextbench/core"
	"contextbench/internal/ledger"
	"contextbench/internal/promptcache"
	"contextbench/internal/replay"
)

// A read may fall short by so many tokens, or by one part in so many, before that is a miss: caches count in blocks.
const slackTokens, slackParts = 256, 20

// MissedTokens returns how many tokens a call paid for again, or 0 if it was no miss. The call before it left cached tokens
// in the cache, and the conversation has since grown by added tokens.
func MissedTokens(usage core.Usage, cached, added int) int {
	missed := min(cached, usage.PromptTokens-added) - usage.CacheReadTokens
	if missed <= max(slackTokens, min(cached, usage.PromptTokens)/slackParts) {
		return 0
	}
	return missed
}

// A missFinder marks the calls of one system that paid again for their history.
type missFinder struct {
	// These are set once the provider has shown that it has a cache, and that it bills what it writes there.
	reads, writes bool
}

func (m *missFinder) mark(s step) {
	if s.first == nil || s.first.Entry == nil {
		return
	}
	entry, before := s.first.Entry, s.previous.entry
	usage, dropped := entry.Alone, marksDropped(s.Sent, s.first.Prompt)
	m.reads, m.writes = m.reads || usage.CacheReadTokens > 0, m.writes || usage.CacheWriteTokens > 0
	if before == nil || !m.reads && !m.writes && !dropped {
		return
	}
	rules := promptcache.For(before.Model, s.previous.forwarded)
	cached := rules.Round(before.Alone.PromptTokens)
	if m.writes && !dropped {
		cached = before.Alone.CacheReadTokens + before.Alone.CacheWriteTokens
	}
	growth := replay.Size(s.Log, s.Sent) - s.previous.size
	missed := MissedTokens(usage, cached, max(growth, 0))
	if missed == 0 {
		return
	}
	cause := core.MissUnexplained
	switch pause := timeOf(s.Exchange, entry).Sub(s.previous.time); {
	case compacts(s.Exchange):
		cause = core.MissCompacted
	case entry.Model != before.Model:
		cause = core.MissModelChanged
	case dropped:
		cause = core.MissMarksDropped
	case !s.previous.time.IsZero() && pause > rules.LifetimeOf(s.previous.forwarded):
		cause = core.MissExpired
	case !s.first.Prompt.Extends(s.previous.forwarded) || growth < 0: // an agent may drop old text without logging that
		cause = core.MissHistoryChanged
	}
	entry.Miss = &core.Miss{Cause: cause, Tokens: missed}
}

// timeOf returns when a call was made, which in a replay is the logged time.
func timeOf(x *ledger.Exchange, entry *ledger.Entry) time.Time {
	switch {
	case x.Replayed:
		return x.Log.Time
	case entry == nil:
		return time.Time{}
	}
	return entry.Receipt.Time
}

// compacts reports whether the agent or the system has just replaced the history with a summary.
func compacts(x *ledger.Exchange) bool {
	return x.Log != nil && x.Log.Compaction != nil || slices.ContainsFunc(x.Calls, func(c ledger.Call) bool { return c.Summary })
}
