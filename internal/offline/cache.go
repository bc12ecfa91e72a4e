package offline

import (
	"hash/maphash"
	"slices"
	"sync"

	cb "contextbench"
)

const (
	minCached   = 1024    // tokens: providers cache no shorter prefix
	blockSize   = 256     // bytes: how finely prefixes are compared
	cacheBlocks = 1 << 18 // at least the last 64 MiB of prompts are remembered, in about 10 MB
)

// A prefixCache simulates a provider's prompt cache. It holds a hash of each prefix that it has seen lately.
type prefixCache struct {
	seed  maphash.Seed
	limit int

	mu            sync.Mutex
	recent, older map[uint64]struct{} // when recent is full it becomes older
}

func newPrefixCache(limit int) *prefixCache {
	return &prefixCache{seed: maphash.MakeSeed(), limit: limit, recent: map[uint64]struct{}{}}
}

// read returns the tokens at the start of the prompt that the named cache has seen before, and adds the prompt to it.
func (c *prefixCache) read(name string, req request) int {
	prefixes := c.prefixes(name, req)
	seen := c.add(prefixes)
	if seen == 0 {
		return 0
	}
	longest := prefixes[seen-1]
	messages := slices.Clone(req.Messages[:longest.message+1])
	last := &messages[longest.message]
	*last = last.WithText(last.Text()[:longest.size])
	// The tokens that open the reply follow the prompt, so they are in no prefix.
	cached := cb.CountPrompt(req.Model, messages, req.Tools) - cb.CountPrompt(req.Model, nil, nil)
	if cached < minCached {
		return 0
	}
	return cached
}

// A prefix is a prompt as far as the first size bytes of one message's text.
type prefix struct {
	hash          uint64
	message, size int
}

func (c *prefixCache) prefixes(name string, req request) (prefixes []prefix) {
	var hash maphash.Hash
	hash.SetSeed(c.seed)
	write := func(fields ...string) {
		for _, field := range fields {
			maphash.WriteComparable(&hash, field)
		}
	}
	write(name, req.Model, string(req.Tools))
	for i, m := range req.Messages {
		write(m.Role)
		text := m.Text()
		for _, call := range m.ToolCalls() {
			write(call.ID, call.Function.Name, call.Function.Arguments)
		}
		for start := 0; start == 0 || start < len(text); start += blockSize {
			end := min(start+blockSize, len(text))
			write(text[start:end])
			prefixes = append(prefixes, prefix{hash.Sum64(), i, end})
		}
	}
	return prefixes
}

// add remembers the prefixes, and returns how many of the first ones were there already.
func (c *prefixCache) add(prefixes []prefix) (seen int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, p := range prefixes {
		_, recent := c.recent[p.hash]
		_, older := c.older[p.hash]
		if seen == i && (recent || older) {
			seen++
		}
		if len(c.recent) >= c.limit {
			c.recent, c.older = map[uint64]struct{}{}, c.recent
		}
		c.recent[p.hash] = struct{}{}
	}
	return seen
}
