package runner

import (
	"cmp"
	"sync"

	"contextbench/core"

	"contextbench/internal/promptcache"
	"contextbench/prompt"
)

// habits are what a run's usage shows of one model's cache. They outweigh its name and its protocol, since any server
// may stand behind those.
type habits struct {
	// lists is set if the usage has had a field for writes, and wrote if one was billed. Spared is set if a prompt that
	// would have been written was not.
	lists, wrote, spared bool
	// least is the shortest prefix that was seen to be cached, and plain the longest prompt that was not.
	least, plain int
	// reads has the bits of every read, and cached those of every read with its write.
	reads, cached int
}

// writes says whether what the cache takes in is billed as written.
func (h habits) writes() bool { return h.wrote || h.lists && !h.spared }

// Servers that cache by the block use a power of two between these: vLLM the first, and OpenAI the second.
const leastBlock, mostBlock = 16, 128

// blocks says whether the cache ends at round numbers, and so not where turns do.
func (h habits) blocks() bool { return max(h.reads&-h.reads, h.cached&-h.cached) >= mostBlock/2 }

// rounding returns the form of the reads of a server that caches any prefix. Only those with OpenAI's blocks have a minimum.
func (h habits) rounding() promptcache.Rules {
	switch block := h.reads & -h.reads; {
	case block == 0 || block >= mostBlock:
		return promptcache.Rules{Granule: mostBlock, MinTokens: min(h.least, promptcache.UsualMinTokens)}
	case block >= leastBlock:
		return promptcache.Rules{Granule: block}
	}
	return promptcache.Rules{Granule: 1}
}

// A habitBook has the habits of each model, apart for prompts with cache marks.
type habitBook struct {
	mu    sync.Mutex
	pages map[habitKey]habits
}

type habitKey struct {
	model string
	// unseen is for the proxies that we cannot see behind. Their usage may be their own doing, so it teaches no others.
	marked, unseen bool
}

// learn adds the usage of a call, which lists writes or not, and returns all that is known.
func (b *habitBook) learn(key habitKey, sent prompt.Prompt, usage core.Usage, lists bool, rules promptcache.Rules) habits {
	if !key.unseen {
		b.learn(habitKey{key.model, key.marked, true}, sent, usage, lists, rules)
	}
	read, written := usage.CacheReadTokens, usage.CacheWriteTokens
	b.mu.Lock()
	defer b.mu.Unlock()
	h := b.pages[key]
	h.lists = h.lists || lists && (key.marked || sent.API != prompt.Messages) // there it comes even with no mark to write at
	h.wrote, h.reads, h.cached = h.wrote || written > 0, h.reads|read, h.cached|(read+written)
	if cached := cmp.Or(read, written); cached > 0 {
		h.least = min(cached, cmp.Or(h.least, cached))
	}
	if rest := usage.PromptTokens - read; written == 0 && (!key.marked || endsMarked(sent)) {
		if read == 0 {
			h.plain = max(h.plain, rest)
		}
		h.spared = h.spared || h.plain >= min(rules.MinTokens, cmp.Or(h.least, rules.MinTokens)) || read > 0 && rest >= 2*mostBlock
	}
	if b.pages == nil {
		b.pages = map[habitKey]habits{}
	}
	b.pages[key] = h
	return h
}
