package metric

import (
	"cmp"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"

	"contextbench/core"
)

const (
	resamples = 1000
	// maxPools bounds the work of one resample. Pools of many independent groups are independent too.
	maxPools = 500
)

// pools are the units that a resample draws. Each holds one or more whole groups, or examples that have no group.
type pools struct {
	count int
	of    map[key]int // by example
	// partial says that some contender has scored examples that are in no pool.
	partial bool
}

// once draws each pool once, which gives the sample itself.
func (p pools) once() []float64 { return slices.Repeat([]float64{1}, p.count) }

func (p pools) lookUp(rows []*core.Row) []int {
	poolOf := make([]int, len(rows))
	for i, row := range rows {
		poolOf[i] = p.of[exampleOf(row)]
	}
	return poolOf
}

// poolShared finds the scored examples that all contenders have, and puts them into pools by a hash of their names, so that
// the order of the examples does not matter.
func poolShared(contenders []contender) pools {
	seenBy := map[key]int{}
	for _, c := range contenders {
		for _, row := range c.shared {
			seenBy[exampleOf(row)]++
		}
	}
	for i := range contenders {
		c := &contenders[i]
		c.shared = where(c.shared, func(row *core.Row) bool { return seenBy[exampleOf(row)] == len(contenders) })
		c.noReplies = !slices.ContainsFunc(c.shared, replied)
	}
	if len(contenders) == 0 {
		return pools{}
	}
	groups := map[uint64][]key{}
	for _, row := range contenders[0].shared {
		hash := groupHash(row)
		groups[hash] = append(groups[hash], exampleOf(row))
	}
	hashes := slices.Sorted(maps.Keys(groups))
	shared := len(contenders[0].shared)
	p := pools{count: min(len(hashes), maxPools), of: make(map[key]int, shared), partial: shared < len(seenBy)}
	for i, hash := range hashes {
		for _, example := range groups[hash] {
			p.of[example] = i % p.count
		}
	}
	return p
}

func groupHash(row *core.Row) uint64 {
	id := row.Dataset + "\x00" + row.ExampleID
	if row.Group != "" {
		id = "\x01" + row.Group
	}
	hash := fnv.New64a()
	hash.Write([]byte(id))
	return rand.NewPCG(hash.Sum64(), hash.Sum64()).Uint64() // FNV alone keeps similar names in order
}

// An axis gives a system's figure for a resample that drew each pool so many times.
type axis func(times []float64) float64

// axis returns the named figure of c, and whether it can be resampled.
func (c *contender) axis(figure string, s scorer, p pools) (value axis, varies bool) {
	figure = keyOf(c.figures, figure)
	reported, isReported := c.figures[figure]
	shared := newAxis(figure, s, c.shared, p)
	if shared != nil && isReported && figure != "latency_median" {
		// A metric with a Field or Threshold of its own makes another figure under the same key.
		covered, whole := c.scored, pools{count: 1}
		if figure == "usd_per_pass" {
			covered = c.priced
		}
		if order(reported, newAxis(figure, s, covered, whole)(whole.once())) != 0 {
			shared = nil
		}
	}
	if shared != nil {
		return shared, true
	}
	if !isReported || p.partial {
		reported = unknown
	}
	return func([]float64) float64 { return reported }, false
}

// newAxis returns nil for a figure that it cannot work out from rows.
func newAxis(figure string, s scorer, rows []*core.Row, p pools) axis {
	poolOf := p.lookUp(rows)
	total := func(value func(*core.Row) float64) axis {
		sums := make([]float64, p.count)
		for i, row := range rows {
			sums[poolOf[i]] += value(row)
		}
		return func(times []float64) (total float64) {
			for pool, sum := range sums {
				total += times[pool] * sum
			}
			return total
		}
	}
	mean := func(value func(*core.Row) float64) axis {
		values, n := total(value), total(func(*core.Row) float64 { return 1 })
		return func(times []float64) float64 { return values(times) / n(times) }
	}
	cost := func(c currency) axis {
		if !c.known(rows) {
			return func([]float64) float64 { return unknown }
		}
		bill, passing := total(c.of), total(s.pass)
		return func(times []float64) float64 { return perPass(bill(times), passing(times)) }
	}
	switch figure {
	case "mean_score":
		return mean(s.score)
	case "pass_rate":
		return mean(s.pass)
	case "cost_of_pass":
		return cost(tokens)
	case "usd_per_pass":
		return cost(dollars)
	case "latency_median":
		return medianLatency(where(rows, timed), total(func(row *core.Row) float64 { return oneIf(timed(row)) }), p)
	}
	return nil
}

// medianLatency sorts rows once. For each resample, it reads them until it has passed half of the n that were drawn.
func medianLatency(rows []*core.Row, n axis, p pools) axis {
	rows = slices.SortedFunc(slices.Values(rows), func(a, b *core.Row) int { return cmp.Compare(*a.Latency, *b.Latency) })
	poolOf := p.lookUp(rows)
	return func(times []float64) float64 {
		half, seen, lower := n(times)/2, 0.0, -1
		for i, pool := range poolOf {
			if seen += times[pool]; seen < half {
				continue
			}
			if lower < 0 {
				lower = i
			}
			if seen > half {
				return (*rows[lower].Latency + *rows[i].Latency) / 2
			}
		}
		return unknown
	}
}

// frontierShares returns the share of seeded resamples in which each contender has rank 1.
func frontierShares(contenders []contender, p pools) []float64 {
	random := rand.New(rand.NewPCG(1, 2))
	shares, times := make([]float64, len(contenders)), make([]float64, p.count)
	for range resamples {
		clear(times)
		for range p.count {
			times[random.IntN(p.count)]++
		}
		points := place(contenders, times)
		for i, point := range points {
			shares[i] += oneIf(point.known() && point.rank(points) == 1)
		}
	}
	for i := range shares {
		shares[i] /= resamples
	}
	return shares
}
