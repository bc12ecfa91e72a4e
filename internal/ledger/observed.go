package ledger

import (
	"cmp"
	"sync"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/promptcache"
	"contextbench/prompt"
)

// This file infers a server's cache rules from the usage that it reports. That outweighs the model's name and the
// protocol, since any server may stand behind those.

// A server is what the usage so far shows of one model's cache.
type server struct {
	// listsWrites is set if the usage has had a field for writes, and wrote if one was billed. SkippedWrite is set if a
	// prompt that should have been written was not.
	listsWrites, wrote, skippedWrite bool
	// shortestCached is the shortest prefix that was seen to be cached, and longestUncached the longest prompt that was not.
	shortestCached, longestUncached int
	// readBits is the bitwise OR of every read, and cachedBits that of every read with its write. The lowest bit of each
	// is the size of the blocks that the server caches in.
	readBits, cachedBits int
}

// Servers that cache by the block use a power of two between these: vLLM the first, and OpenAI the second.
const leastBlock, mostBlock = 16, 128

// billsWrites reports whether what the cache takes in is billed as written.
func (s server) billsWrites() bool { return s.wrote || s.listsWrites && !s.skippedWrite }

// rules returns the rules by which to simulate a prompt, and those by which the server rounds a read. Stated are the
// provider's own.
func (s server) rules(stated promptcache.Rules, p *history.Prompt) (simulated, rounding promptcache.Rules) {
	inBlocks := max(s.readBits&-s.readBits, s.cachedBits&-s.cachedBits) >= mostBlock/2
	if s.billsWrites() && (stated.Scheme == promptcache.AtMarks && len(p.Marks) > 0 || stated.Scheme == promptcache.AtTurns && !inBlocks) {
		simulated, rounding = stated, stated
		simulated.MinTokens, rounding.MinTokens = 0, min(stated.MinTokens, s.shortestCached) // its own count shows what it cached
		return simulated, rounding
	}
	// It does not behave as its provider does, so any earlier prefix may explain a read. Only OpenAI's blocks have a minimum.
	switch block := s.readBits & -s.readBits; {
	case block == 0 || block >= mostBlock:
		rounding = promptcache.Rules{Granule: mostBlock, MinTokens: min(s.shortestCached, promptcache.UsualMinTokens)}
	case block >= leastBlock:
		rounding.Granule = block
	default:
		rounding.Granule = 1
	}
	return promptcache.Rules{}, rounding
}

// add takes in the usage of one call.
func (s *server) add(p *history.Prompt, usage core.Usage, listsWrites bool, statedMinimum int) {
	read, written, marked := usage.CacheReadTokens, usage.CacheWriteTokens, len(p.Marks) > 0
	s.listsWrites = s.listsWrites || listsWrites && (marked || p.API != prompt.Messages) // Messages has the field even with no mark
	s.wrote, s.readBits, s.cachedBits = s.wrote || written > 0, s.readBits|read, s.cachedBits|(read+written)
	if cached := cmp.Or(read, written); cached > 0 {
		s.shortestCached = min(cached, cmp.Or(s.shortestCached, cached))
	}
	if rest := usage.PromptTokens - read; written == 0 && (!marked || p.EndsMarked()) {
		if read == 0 {
			s.longestUncached = max(s.longestUncached, rest)
		}
		cacheable := min(statedMinimum, cmp.Or(s.shortestCached, statedMinimum))
		s.skippedWrite = s.skippedWrite || s.longestUncached >= cacheable || read > 0 && rest >= 2*mostBlock
	}
}

// observedCacheRules has what is known of each model's server.
type observedCacheRules struct {
	mu      sync.Mutex
	servers map[serverKey]server
}

type serverKey struct {
	model  string
	marked bool // prompts with cache marks are kept apart
	// unseen is for the proxies that we cannot see behind. Their usage may be their own doing, so it teaches no others.
	unseen bool
}

// learn adds the usage of a call, and returns all that is known of its server.
func (o *observedCacheRules) learn(model string, p *history.Prompt, usage core.Usage, statedMinimum int, listsWrites, unseen bool) server {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.servers == nil {
		o.servers = map[serverKey]server{}
	}
	addTo := func(unseen bool) server {
		key := serverKey{model, len(p.Marks) > 0, unseen}
		s := o.servers[key]
		s.add(p, usage, listsWrites, statedMinimum)
		o.servers[key] = s
		return s
	}
	if s := addTo(true); unseen {
		return s
	}
	return addTo(false) // a call that we saw teaches both
}
