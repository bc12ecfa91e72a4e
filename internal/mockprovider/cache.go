package mockprovider

import (
	"sync"
	"time"
)

// A cache holds the prefixes that can be read, by their hash.
type cache struct {
	mu      sync.Mutex
	entries map[uint64]entry
}

type entry struct {
	used     time.Time // the start of the last call that wrote or read it
	lifetime time.Duration
}

func (e entry) live(now time.Time) bool { return now.Sub(e.used) < e.lifetime }

// A write makes an entry for the prefix of a length.
type write struct {
	length   int
	lifetime time.Duration
}

// longest returns the greatest of the lengths at which text has a live entry, or 0.
func (c *cache) longest(text tokenized, lengths []int, now time.Time) (read int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, length := range lengths {
		if length > read && c.entries[text.prefixes[length]].live(now) {
			read = length
		}
	}
	return read
}

// store renews the entry that was read, and makes the writes.
func (c *cache) store(text tokenized, read int, writes []write, start time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[uint64]entry{}
	}
	for _, w := range append(writes, write{length: read}) {
		key := text.prefixes[w.length]
		if old := c.entries[key]; old.live(start) {
			w.lifetime = max(w.lifetime, old.lifetime)
		}
		c.entries[key] = entry{start, w.lifetime}
	}
}

func (c *cache) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.entries)
}
