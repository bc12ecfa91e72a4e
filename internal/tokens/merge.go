package tokens

// merge counts the tokens of one piece by byte-pair encoding: starting from single bytes, it joins the two neighbours
// that make the token of lowest rank, the leftmost first, until no two make a token.
func (v *vocabulary) merge(piece string) int {
	n := len(piece)
	if v.rank(piece) != noRank {
		return 1
	}
	// A part is known by its first byte's index. A token is at most 128 bytes long, so its size fits in a byte.
	const short = 32
	sizes, pairs := make([]uint8, short), make(tournament, 2*short)
	if n > short {
		sizes, pairs = make([]uint8, n), make(tournament, 2*n)
	}
	pairs = pairs[:2*n]
	joinedRank := func(part int) uint32 {
		next := part + int(sizes[part])
		if next == n {
			return noRank
		}
		return v.rank(piece[part : next+int(sizes[next])])
	}
	for part := range n - 1 {
		sizes[part], pairs[n+part] = 1, entrant(part, v.pairRank(piece[part], piece[part+1]))
	}
	sizes[n-1], pairs[2*n-1] = 1, entrant(n-1, noRank)
	pairs.play()
	for parts := n; ; parts-- {
		part, rank := pairs.winner()
		if rank == noRank {
			return parts
		}
		next := part + int(sizes[part])
		sizes[part], sizes[next] = sizes[part]+sizes[next], 0
		pairs.set(next, noRank)
		pairs.set(part, joinedRank(part))
		for previous := part - 1; previous >= 0; previous-- {
			if sizes[previous] > 0 {
				pairs.set(previous, joinedRank(previous))
				break
			}
		}
	}
}

// A tournament is a tournament tree. It finds the pair of lowest rank without a scan, which would take quadratic time on
// a long run of one letter. The second half of the slice holds one leaf for each part. Every node i before that holds the
// smaller of nodes 2i and 2i+1.
type tournament []uint64

const partBits = 64 - rankBits

func entrant(part int, rank uint32) uint64 { return uint64(rank)<<partBits | uint64(part) }

func (t tournament) winner() (part int, rank uint32) {
	return int(t[1] & (1<<partBits - 1)), uint32(t[1] >> partBits)
}

func (t tournament) play() {
	for i := len(t)/2 - 1; i > 0; i-- {
		t[i] = min(t[2*i], t[2*i+1])
	}
}

func (t tournament) set(part int, rank uint32) {
	best := entrant(part, rank)
	for i := len(t)/2 + part; i > 0; i /= 2 {
		t[i] = best
		best = min(best, t[i^1])
	}
}
