package runner

import (
	"cmp"
	"slices"
	"sync"
)

// A twin stands for a prompt with its cache marks, and for what its system had sent of it before.
type twin struct {
	sum, shared uint64
	tokens      int
}

// A likeness is what a system's usage has shown, where we cannot see what it forwards. An equal count of tokens is not enough
// to make its calls twins: it may have dropped the cache marks, or put the time into the prompt.
type likeness struct {
	// keptUp is set if it has read as much as any twin, and differs if it and a twin were billed for different kinds of
	// write, or only one of them for any.
	keptUp, differs bool
}

// A matcher finds the twins of a run.
type matcher struct {
	mu     sync.Mutex
	unseen map[string]likeness // by system
}

type systemCall struct {
	*billedCall
	system string
}

// match bills the systems that sent the same prompt after the same history as the one that read least. That went first
// and met the cache as each would have alone; the others may have read what it had just written. A call whose prompt
// we could not see never decides for one that we saw.
func (m *matcher) match(t *trial) {
	twins := map[twin][]systemCall{}
	for _, d := range t.dialogues {
		for _, x := range d.exchanges {
			for i := range x.billed {
				if call := &x.billed[i]; call.twin != (twin{}) {
					twins[call.twin] = append(twins[call.twin], systemCall{call, d.profile.Name})
				}
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, calls := range twins {
		m.learn(calls)
	}
	for _, calls := range twins {
		calls = slices.DeleteFunc(calls, func(c systemCall) bool { return c.unseen && m.unseen[c.system] != likeness{keptUp: true} })
		if len(calls) < 2 {
			continue
		}
		surest := calls
		if seen := slices.DeleteFunc(slices.Clone(calls), func(c systemCall) bool { return c.unseen }); len(seen) > 0 {
			surest = seen
		}
		first := slices.MinFunc(surest, func(a, b systemCall) int {
			return cmp.Or(a.reported-b.reported, b.alone.CacheReadTokens-a.alone.CacheReadTokens)
		}).alone
		for _, call := range calls {
			first.CompletionTokens = call.alone.CompletionTokens
			call.alone = first
		}
	}
}

func (m *matcher) learn(twins []systemCall) {
	wrote := func(c systemCall) bool { return c.usage.CacheWriteTokens > 0 }
	uncached := func(c systemCall) bool { return c.reported == 0 && !wrote(c) }
	unlike := func(c, seen systemCall) bool {
		return wrote(c) && seen.alone.CacheWriteTokens > 0 && (c.usage.LongCacheWriteTokens > 0) != (seen.alone.LongCacheWriteTokens > 0)
	}
	for _, call := range twins {
		if !call.unseen || len(twins) < 2 {
			continue
		}
		l, keptUp := m.unseen[call.system], call.reported > 0
		for _, other := range twins {
			keptUp = keptUp && call.reported >= other.reported
			l.differs = l.differs || !other.unseen && (wrote(call) && uncached(other) || uncached(call) && wrote(other) || unlike(call, other))
		}
		if l.keptUp = l.keptUp || keptUp; m.unseen == nil {
			m.unseen = map[string]likeness{}
		}
		m.unseen[call.system] = l
	}
}
