package plan

import (
	"cmp"
	"strconv"

	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/internal/digest"
	"contextbench/internal/promptcache"
)

// starts are what an example's prompt may have in common with others, as hashes. They are 0 for a text too short to be cached.
type starts struct {
	opening    uint64 // the least that a provider caches
	hasHistory bool   // it has something to give a memory layer
	document   uint64 // the context and history of a question; 0 for a conversation
}

func (p *Plan) starts(source int, r *reading) (s starts) {
	first, _ := p.request(source, &r.Example, new(core.Profile)).Prompt() // only a conversion can fail
	openings := promptcache.Openings(first)
	if s.hasHistory = r.Step == 0 && len(Sessions(&r.Example)) > 0; len(openings) == 0 {
		return s
	}
	s.opening = xxh3.HashStringSeed(strconv.Itoa(r.repeat), openings[0])
	past, size := r.Messages[:r.Past()], len(r.Context)
	for _, m := range past {
		size += m.Size()
	}
	if size >= promptcache.LeastBytes && r.Step == 0 && len(r.Messages) <= len(past)+1 && !p.Loops(source) {
		s.document = xxh3.HashStringSeed(r.Context+digest.Messages(past), s.opening)
	}
	return s
}

// maxBatch is how many questions on one document go to a shard together. One more cold start in so many costs under 1%.
const maxBatch = 1000

// assignShards gives this run's shard its examples. A conversation, the questions on one history and those on one
// document each go to one shard, since they would otherwise be paid for in several.
func (p *Plan) assignShards() {
	type batch struct{ shard, size int }
	shard, batches := *cmp.Or(p.Shard, &core.Shard{Count: 1}), 0
	documents, histories, opened := map[uint64]*batch{}, map[digest.Sum]*batch{}, map[uint64]int{}
	var b *batch
	straddles := false
	for position := range p.Entries {
		e := &p.Entries[position]
		if p.Shard != nil && !p.continues(position) {
			if b = histories[e.History]; b == nil {
				if b = documents[e.document]; e.document == 0 || b == nil || b.size >= maxBatch {
					b = &batch{shard: batches % shard.Count}
					documents[e.document], batches = b, batches+1
				}
			}
			if b.size++; e.hasHistory && e.Group != "" && e.History != (digest.Sum{}) {
				histories[e.History] = b
			}
			earlier, ok := opened[e.opening]
			straddles, opened[e.opening] = straddles || ok && e.opening != 0 && earlier != b.shard, b.shard
		}
		if e.InShard = p.Shard == nil || b.shard == shard.Index; e.InShard {
			p.Size++
		}
	}
	if straddles && !p.Replay {
		p.Notes = append(p.Notes, "Prompts in different shards start alike, and each shard begins with a cold cache. That start is "+
			"paid for once in each shard, so a system that keeps it costs more than in a single run.")
	}
}
