package runner

import (
	"strconv"

	"contextbench/core"

	"github.com/zeebo/xxh3"

	"contextbench/internal/promptcache"
)

// starts are what an example's prompt may have in common with others, as hashes. They are 0 for a text too short to be cached.
type starts struct {
	opening  uint64 // the least that a provider caches
	document uint64 // the context and history of a question; 0 for a conversation
}

func (p *plan) starts(source int, r reading) (s starts) {
	first, _ := p.request(source, r.Example, core.Profile{}).Prompt() // only a conversion can fail
	openings := promptcache.Openings(first)
	if len(openings) == 0 {
		return s
	}
	s.opening = xxh3.HashStringSeed(strconv.Itoa(r.pass), openings[0])
	past, size := r.Messages[:past(&r.Example)], len(r.Context)
	for _, m := range past {
		size += m.Size()
	}
	if size >= promptcache.LeastBytes && r.Step == 0 && len(r.Messages) <= len(past)+1 && p.Datasets[source].Start == nil {
		s.document = xxh3.HashStringSeed(r.Context+fingerprint(past), s.opening)
	}
	return s
}

// mostDealt is how many questions on one document go to a shard together. One more cold start in so many costs under 1%.
const mostDealt = 1000

// deal gives this run's shard its examples. A conversation, a memory layer's history and the questions on one document
// each go to one shard, since they would otherwise be paid for in several.
func (p *plan) deal() {
	type hand struct{ shard, size int }
	shard, hands, turns := core.Shard{Count: 1}, map[uint64]*hand{}, 0
	if p.Shard != nil {
		shard = *p.Shard
	}
	var h *hand
	opened, remembers := map[uint64]int{}, p.remembers()
	for position := range p.entries {
		e := &p.entries[position]
		if !p.continues(position) && (!remembers || position == 0 || e.history != p.entries[position-1].history) {
			if h = hands[e.document]; e.document == 0 || h == nil || h.size >= mostDealt {
				h = &hand{shard: turns % shard.Count}
				hands[e.document], turns = h, turns+1
			}
			h.size++
		}
		if earlier, ok := opened[e.opening]; ok && e.opening != 0 && earlier != h.shard {
			p.straddles = true
		}
		if opened[e.opening], e.dealt = h.shard, h.shard == shard.Index; e.dealt {
			p.size++
		}
	}
}

const straddleNote = "Prompts in different shards start alike, and each shard begins with a cold cache. That start is " +
	"paid for once in each shard, so a system that keeps it costs more than in a single run."
