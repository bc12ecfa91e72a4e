package ledger

import (
	"cmp"
	"slices"
	"sync"
)

// A promptKey is equal for calls that sent the same prompt, with the same cache marks, after the same history.
type promptKey struct {
	prompt, shared uint64
	tokens         int
}

// unseenProxies has, for each proxy that we cannot see behind, whether its usage shows that it forwards what it is sent. An
// equal count of tokens is not enough: it may have dropped the cache marks, or put the time into the prompt.
type unseenProxies struct {
	mu       sync.Mutex
	evidence map[string]evidence
}

type evidence struct {
	// readAsMuch is set if it has read as much as any system with the same key. WroteOtherwise is set if it and such a
	// system were billed for different kinds of write, or only one of them for any.
	readAsMuch, wroteOtherwise bool
}

type systemEntry struct {
	*Entry
	system string
}

func (e systemEntry) read() int { return e.firstPass().CacheReadTokens }

// Equalize bills the systems that sent the same prompt after the same history as the one that read least. That one went
// first, and met the cache as each would have alone; the others may have read what it had just written. A call whose prompt
// we could not see never decides for one that we saw. Call it once all the systems have ended the example.
func (l *Ledger) Equalize(position int, systems []string) {
	if len(systems) < 2 {
		return
	}
	var alike map[promptKey][]systemEntry
	l.mu.Lock()
	for _, system := range systems {
		for _, e := range l.entries[owner{system, position}] {
			if e.key != (promptKey{}) && e.Purpose == ForAnswer && !e.late {
				if alike == nil {
					alike = map[promptKey][]systemEntry{}
				}
				alike[e.key] = append(alike[e.key], systemEntry{e, system})
			}
		}
	}
	l.mu.Unlock()
	p := &l.proxies
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, entries := range alike {
		p.learn(entries)
	}
	for _, entries := range alike {
		entries = slices.DeleteFunc(entries, func(e systemEntry) bool { return e.unseen && p.evidence[e.system] != evidence{readAsMuch: true} })
		if len(entries) < 2 {
			continue
		}
		surest := entries
		if seen := slices.DeleteFunc(slices.Clone(entries), func(e systemEntry) bool { return e.unseen }); len(seen) > 0 {
			surest = seen
		}
		first := slices.MinFunc(surest, func(a, b systemEntry) int {
			return cmp.Or(a.read()-b.read(), b.Alone.CacheReadTokens-a.Alone.CacheReadTokens)
		}).Alone
		for _, e := range entries {
			first.CompletionTokens = e.Alone.CompletionTokens
			e.Alone = first
		}
	}
}

func (p *unseenProxies) learn(alike []systemEntry) {
	wrote := func(e systemEntry) bool { return e.Usage.CacheWriteTokens > 0 }
	uncached := func(e systemEntry) bool { return e.read() == 0 && !wrote(e) }
	otherLifetime := func(e, seen systemEntry) bool {
		return wrote(e) && seen.Alone.CacheWriteTokens > 0 && (e.Usage.LongCacheWriteTokens > 0) != (seen.Alone.LongCacheWriteTokens > 0)
	}
	for _, e := range alike {
		if !e.unseen || len(alike) < 2 {
			continue
		}
		known, most := p.evidence[e.system], e.read() > 0
		for _, other := range alike {
			most = most && e.read() >= other.read()
			differs := wrote(e) && uncached(other) || uncached(e) && wrote(other) || otherLifetime(e, other)
			known.wroteOtherwise = known.wroteOtherwise || !other.unseen && differs
		}
		if known.readAsMuch = known.readAsMuch || most; p.evidence == nil {
			p.evidence = map[string]evidence{}
		}
		p.evidence[e.system] = known
	}
}
