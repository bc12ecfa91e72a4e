package diff

import "slices"

// none is the id of a unit that equals no other, and the source of one that is not paired.
const none = -1

const (
	// maxDepth bounds how often a unit is looked at.
	maxDepth = 4
	// maxTable bounds the cells of a gap that is aligned exactly.
	maxTable = 1 << 15
)

// A pairing matches the units of b, words or phrases, with equal units of a.
type pairing struct {
	a, b   []int32
	source []int32 // for each of b, its partner in a
	taken  []bool  // for each of a
	table  []uint16
}

func newPairing(a, b []int32) *pairing {
	return &pairing{a: a, b: b, source: slices.Repeat([]int32{none}, len(b)), taken: make([]bool, len(a))}
}

func (p *pairing) join(i, j int) { p.source[j], p.taken[i] = int32(i), true }

func (p *pairing) joinable(i, j int) bool {
	return p.a[i] == p.b[j] && p.a[i] != none && !p.taken[i] && p.source[j] == none
}

// complete pairs what it can of the units that are still free.
func (p *pairing) complete() {
	a, b := span{0, len(p.a)}, span{0, len(p.b)}
	p.anchor(a, b)
	p.fillGaps(a, b, 1)
}

// align pairs what it can within two free runs.
func (p *pairing) align(a, b span, depth int) {
	for a.len() > 0 && b.len() > 0 && p.joinable(a.start, b.start) {
		p.join(a.start, b.start)
		a.start, b.start = a.start+1, b.start+1
	}
	for a.len() > 0 && b.len() > 0 && p.joinable(a.end-1, b.end-1) {
		p.join(a.end-1, b.end-1)
		a.end, b.end = a.end-1, b.end-1
	}
	switch {
	case a.len() == 0 || b.len() == 0:
	case a.len() <= maxTable/b.len():
		p.longestCommon(a, b)
	case depth < maxDepth && p.anchor(a, b):
		p.fillGaps(a, b, depth+1)
	default:
		p.greedy(a, b)
	}
}

// anchor pairs the units that occur once in a and once in b, and reports whether there were any.
func (p *pairing) anchor(a, b span) (found bool) {
	type sighting struct{ i, inA, inB int }
	seen := map[int32]sighting{}
	for j := b.start; j < b.end; j++ {
		if p.source[j] == none {
			seen[p.b[j]] = sighting{inB: seen[p.b[j]].inB + 1}
		}
	}
	for i := a.start; i < a.end; i++ {
		if s, ok := seen[p.a[i]]; ok && !p.taken[i] {
			seen[p.a[i]] = sighting{i, s.inA + 1, s.inB}
		}
	}
	for j := b.start; j < b.end; j++ {
		if s := seen[p.b[j]]; s.inA == 1 && s.inB == 1 && p.joinable(s.i, j) {
			p.join(s.i, j)
			found = true
		}
	}
	return found
}

// fillGaps aligns each unpaired run of b with the unpaired run of a after its left neighbour's partner. What is then
// left at the run's end belongs to a passage that moved, and is aligned with what precedes its right neighbour's.
func (p *pairing) fillGaps(a, b span, depth int) {
	for j := b.start; j < b.end; j++ {
		gap := span{j, j}
		for gap.end < b.end && p.source[gap.end] == none {
			gap.end++
		}
		if j = gap.end; gap.len() == 0 {
			continue
		}
		after, before := span{a.start, a.start}, span{a.end, a.end}
		if gap.start > b.start {
			after.start = int(p.source[gap.start-1]) + 1
		}
		if gap.end < b.end {
			before.end = int(p.source[gap.end])
		}
		for after.end = after.start; after.end < a.end && !p.taken[after.end]; {
			after.end++
		}
		if after.end == before.end {
			p.align(after, gap, depth)
			continue
		}
		for gap.len() > 0 && before.end > a.start && p.joinable(before.end-1, gap.end-1) {
			before.end, gap.end = before.end-1, gap.end-1
			p.join(before.end, gap.end)
			if before.end < after.end && before.end >= after.start {
				after.end = before.end
			}
		}
		p.align(after, gap, depth)
		rest := span{gap.end, gap.end}
		for rest.start > gap.start && p.source[rest.start-1] == none {
			rest.start--
		}
		for before.start = before.end; before.start > a.start && !p.taken[before.start-1]; {
			before.start--
		}
		p.align(before, rest, depth)
	}
}

// longestCommon pairs a longest common subsequence.
func (p *pairing) longestCommon(a, b span) {
	width := b.len() + 1
	p.table = append(p.table[:0], make([]uint16, (a.len()+1)*width)...)
	at := func(i, j int) int { return (i-a.start)*width + j - b.start }
	for i := a.end - 1; i >= a.start; i-- {
		for j := b.end - 1; j >= b.start; j-- {
			cell := at(i, j)
			p.table[cell] = max(p.table[cell+width], p.table[cell+1])
			if p.joinable(i, j) {
				p.table[cell] = p.table[cell+width+1] + 1
			}
		}
	}
	for i, j := a.start, b.start; i < a.end && j < b.end; {
		switch cell := at(i, j); {
		case p.joinable(i, j):
			p.join(i, j)
			i, j = i+1, j+1
		case p.table[cell+width] > p.table[cell+1]:
			i++
		default:
			j++
		}
	}
}

// greedy pairs each unit of b with its next occurrence in a, unless that skips more of a than b leaves to spare.
// It finds all of a b that was made by dropping units.
func (p *pairing) greedy(a, b span) {
	const slack = 8 // for units that were added
	places := map[int32][]int{}
	for i := a.start; i < a.end; i++ {
		places[p.a[i]] = append(places[p.a[i]], i)
	}
	for j := b.start; j < b.end; j++ {
		ahead := places[p.b[j]]
		next, _ := slices.BinarySearch(ahead, a.start)
		if next < len(ahead) && ahead[next]-a.start <= max(a.len()-(b.end-j), slack) && p.joinable(ahead[next], j) {
			p.join(ahead[next], j)
			a.start = ahead[next] + 1
		}
	}
}
