// Package excerpt chooses the requests whose full text a result keeps. A run may have millions, so it keeps a few dozen:
// those where a system lost score, broke the cache or removed what was needed.
package excerpt

import (
	"cmp"
	"slices"
	"sync"

	"contextbench/core"
)

// Bounds on the full texts that a result keeps.
const (
	maxRequests = 40
	maxBytes    = 6 << 20 // over all of them
)

// A reason is why a request's text is worth keeping.
type reason int

const (
	lostScore     reason = iota // a system scored less than the baseline
	brokeCache                  // a system's cache first broke
	removedAnswer               // a system removed what was needed
	noReason                    // it gets what room the others leave
)

// A queue is the candidates that compete for one share of the places.
type queue struct {
	dataset, system string
	reason          reason
}

// A candidate is one reason to keep one request.
type candidate struct {
	queue
	conversation int // the position of its first example
	weight       float64
	*request
}

// compare puts the more telling of a queue first.
func (a *candidate) compare(b *candidate) int {
	return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.position, b.position), cmp.Compare(a.index, b.index))
}

// A Chooser keeps the most telling requests of a run. Datasets take turns, as do the systems within a dataset, the reasons
// within a system and the conversations within a reason. The zero value is ready, and it is safe for concurrent use.
type Chooser struct {
	mu   sync.Mutex
	kept []*candidate // best first
	// cutoff has the best of each queue that led its conversation and still found no place. No worse one can.
	cutoff map[queue]*candidate
}

// offer takes the candidates of one conversation.
func (c *Chooser) offer(candidates []*candidate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	candidates = slices.DeleteFunc(candidates, func(e *candidate) bool { return c.cutoff[e.queue] != nil && e.compare(c.cutoff[e.queue]) > 0 })
	if len(candidates) == 0 {
		return
	}
	ranked, places, led := rank(append(c.kept, candidates...)), map[*request]bool{}, map[line]bool{}
	c.kept = nil
	for _, e := range ranked {
		if len(places) < maxRequests && !places[e.request] {
			// A later place may hold less, which bounds the memory until Attach chooses.
			if places[e.request] = true; e.bytes > maxBytes/len(places) {
				e.versions = nil
			}
		}
		if places[e.request] {
			c.kept = append(c.kept, e)
		} else if cutoff := c.cutoff[e.queue]; !led[e.line()] && (cutoff == nil || e.compare(cutoff) < 0) {
			if c.cutoff == nil {
				c.cutoff = map[queue]*candidate{}
			}
			c.cutoff[e.queue] = &candidate{weight: e.weight, request: &request{position: e.position, index: e.index}}
		}
		led[e.line()] = true
	}
}

// A line is the candidates of one conversation in one queue.
type line struct {
	queue
	conversation int
}

func (a *candidate) line() line { return line{a.queue, a.conversation} }

func rank(all []*candidate) []*candidate {
	spare := func(e *candidate) reason { return e.reason / noReason }
	slices.SortFunc(all, (*candidate).compare)
	takeTurns(all, (*candidate).line, (*candidate).compare)
	takeTurns(all, func(e *candidate) queue { return e.queue }, func(a, b *candidate) int { return cmp.Compare(a.reason, b.reason) })
	takeTurns(all, func(e *candidate) queue { return queue{e.dataset, e.system, spare(e)} },
		func(a, b *candidate) int { return cmp.Compare(a.system, b.system) })
	takeTurns(all, func(e *candidate) queue { return queue{e.dataset, "", spare(e)} },
		func(a, b *candidate) int { return cmp.Compare(a.dataset, b.dataset) })
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(spare(a), spare(b)) })
	return all
}

// takeTurns puts first the first candidate of each owner, then the second of each, and so on.
func takeTurns[Owner comparable](all []*candidate, owner func(*candidate) Owner, within func(a, b *candidate) int) {
	taken, turns := map[Owner]int{}, make(map[*candidate]int, len(all))
	for _, e := range all {
		turns[e] = taken[owner(e)]
		taken[owner(e)]++
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Or(turns[a]-turns[b], within(a, b)) })
}

// Attach gives the texts that fit to their examples, which are ordered by position.
func (c *Chooser) Attach(examples []core.ExampleInfo) {
	room, done := maxBytes, map[*request]bool{}
	for _, kept := range c.kept {
		i, found := slices.BinarySearchFunc(examples, kept.position, func(e core.ExampleInfo, at int) int { return cmp.Compare(e.Position, at) })
		if !found || done[kept.request] {
			continue
		}
		done[kept.request] = true
		var transcripts []core.Transcript
		bytes := kept.bytes
		if bytes <= room {
			transcripts, bytes = kept.transcripts()
		}
		if transcripts == nil || bytes > room {
			examples[i].TooLong = true
			continue
		}
		room -= bytes
		for _, t := range transcripts {
			detach(t.Sent)
			for _, turns := range t.Forwarded {
				detach(turns)
			}
			examples[i].AddTranscript(t)
		}
	}
}
