// Package memo caches values that were recently computed from a text. Each step of a conversation repeats the whole
// history, which should be parsed and counted only once.
package memo

import (
	"sync"

	"github.com/zeebo/xxh3"
)

// A Cache maps texts to values without keeping the texts. It is safe for concurrent use.
type Cache[V any] struct {
	// Limit is the total weight of the recent values. When it is reached, they become the older values, and the previous
	// older values are dropped.
	Limit int

	mu            sync.Mutex
	recent, older map[xxh3.Uint128]item[V]
	weight        int
}

type item[V any] struct {
	value  V
	weight int
}

// Get returns compute(text), from the cache if possible. The value adds weight to the total that Limit bounds.
func (c *Cache[V]) Get(text string, weight int, compute func(string) V) V {
	return c.Weighed(text, func(text string) (V, int) { return compute(text), weight })
}

// Weighed is like Get, for a value whose weight is known only after it has been computed.
func (c *Cache[V]) Weighed(text string, compute func(string) (V, int)) V {
	key := xxh3.HashString128(text)
	c.mu.Lock()
	it, fresh := c.recent[key]
	found := fresh
	if !found {
		it, found = c.older[key]
	}
	c.mu.Unlock()
	if fresh {
		return it.value
	}
	if !found {
		it.value, it.weight = compute(text)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.weight += it.weight; c.recent == nil || c.weight > c.Limit {
		c.recent, c.older, c.weight = map[xxh3.Uint128]item[V]{}, c.recent, it.weight
	}
	c.recent[key] = it
	return it.value
}
