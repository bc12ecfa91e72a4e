package runner

import (
	"cmp"
	"slices"
	"sync"

	"contextbench/core"
)

// Bounds on the full texts that a result keeps.
const (
	maxExhibits     = 40
	maxExhibitBytes = 6 << 20 // over all exhibits
)

// A reason is why a request's text is worth keeping.
type reason int

const (
	forLoss    reason = iota // a system scored less than the baseline
	forBreak                 // a system's cache first broke
	forRemoval               // a system removed the answer
	forNothing               // it gets what room the others leave
)

// lastRequest stands for each system's last request of an example.
const lastRequest = -1

type queue struct {
	dataset string
	reason  reason
}

// An exhibit is a request whose text may be kept.
type exhibit struct {
	queue
	conversation      string // empty unless the example is a step
	weight            float64
	position, request int

	transcripts []core.Transcript // nil once they are too long for its place
	bytes       int
}

// compare puts the more telling of a queue first.
func (a *exhibit) compare(b *exhibit) int {
	return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.position, b.position), cmp.Compare(a.request, b.request))
}

// exhibits keeps the full texts of the most telling requests. Datasets take turns, as do the reasons within a dataset
// and the conversations within a reason. An offer never moves another exhibit forward, so what is kept does not
// depend on the order of offers.
type exhibits struct {
	mu   sync.Mutex
	kept []*exhibit // best first
	// bar has the best of each queue that led its conversation and still found no place. None worse can.
	bar map[queue]*exhibit
}

// offer calls transcripts only if e gets a place.
func (x *exhibits) offer(e exhibit, transcripts func() []core.Transcript) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if bar := x.bar[e.queue]; bar != nil && e.compare(bar) > 0 {
		return
	}
	ranked := rank(append(slices.Clone(x.kept), &e))
	if slices.Index(ranked, &e) < maxExhibits {
		e.transcripts = transcripts()
		e.bytes = weigh(e.transcripts)
	}
	if len(ranked) > maxExhibits {
		x.evict(ranked[maxExhibits], ranked[:maxExhibits])
	}
	x.kept = ranked[:min(len(ranked), maxExhibits)]
	for place, kept := range x.kept { // a later place may hold less, which bounds the memory until attach chooses
		if kept.bytes > min(maxExhibitBytes, 2*maxExhibitBytes/(place+1)) {
			kept.transcripts = nil
		}
	}
}

func (x *exhibits) evict(e *exhibit, kept []*exhibit) {
	e.transcripts = nil
	if slices.ContainsFunc(kept, func(other *exhibit) bool { return other.line() == e.line() }) {
		return
	}
	if x.bar == nil {
		x.bar = map[queue]*exhibit{}
	}
	if bar := x.bar[e.queue]; bar == nil || e.compare(bar) < 0 {
		x.bar[e.queue] = e
	}
}

// A line is the exhibits of one conversation in one queue.
type line struct {
	queue
	conversation string
	position     int
}

func (a *exhibit) line() line {
	if a.conversation != "" {
		return line{queue: a.queue, conversation: a.conversation}
	}
	return line{queue: a.queue, position: a.position}
}

func rank(all []*exhibit) []*exhibit {
	idle := func(e *exhibit) int { return int(e.reason / forNothing) }
	slices.SortFunc(all, (*exhibit).compare)
	takeTurns(all, (*exhibit).line, (*exhibit).compare)
	takeTurns(all, func(e *exhibit) queue { return e.queue }, func(a, b *exhibit) int { return cmp.Compare(a.reason, b.reason) })
	takeTurns(all, func(e *exhibit) queue { return queue{e.dataset, reason(idle(e))} },
		func(a, b *exhibit) int { return cmp.Compare(a.dataset, b.dataset) })
	slices.SortStableFunc(all, func(a, b *exhibit) int { return idle(a) - idle(b) })
	return all
}

// takeTurns puts first the first exhibit of each owner, then the second of each, and so on.
func takeTurns[Owner comparable](all []*exhibit, owner func(*exhibit) Owner, within func(a, b *exhibit) int) {
	taken, turns := map[Owner]int{}, make(map[*exhibit]int, len(all))
	for _, e := range all {
		turns[e] = taken[owner(e)]
		taken[owner(e)]++
	}
	slices.SortStableFunc(all, func(a, b *exhibit) int { return cmp.Or(turns[a]-turns[b], within(a, b)) })
}

func weigh(transcripts []core.Transcript) (bytes int) {
	for _, t := range transcripts {
		bytes += size(t.Sent)
		for _, turns := range t.Forwarded {
			bytes += size(turns)
		}
	}
	return bytes
}

// attach gives the texts that fit to their examples, which are ordered by position.
func (x *exhibits) attach(examples []core.ExampleInfo) {
	room := maxExhibitBytes
	for _, kept := range x.kept {
		i, found := slices.BinarySearchFunc(examples, kept.position, func(e core.ExampleInfo, at int) int { return cmp.Compare(e.Position, at) })
		if !found {
			continue
		}
		if kept.transcripts == nil || kept.bytes > room {
			examples[i].TooLong = true
			continue
		}
		room -= kept.bytes
		for _, t := range kept.transcripts {
			detach(t.Sent)
			for _, turns := range t.Forwarded {
				detach(turns)
			}
			examples[i].AddTranscript(t)
		}
	}
}
