package metric

import (
	"cmp"
	"math"
	"slices"

	"contextbench/core"
)

// Pareto adds pareto_rank, for two or more systems, and frontier_share, the share of paired resamples in which a
// system has rank 1. Quality defaults to mean_score, and Cost to [core.Result.CostAxis]. A system with calls
// that were not counted has no rank.
//
// The figures mean_score (or score), pass_rate, cost_of_pass, usd_per_pass and latency (the median) are worked out on
// the scored examples that the systems share. Any other figure is read from the summary, so its metric must come
// first. It cannot be resampled, and gives ranks only where the systems have the same examples.
type Pareto struct{ Quality, Cost string }

// ParetoRanks gives each system 1 plus the number of systems that dominate it: that have at least its quality and at
// most its cost, and differ in one. Ties share a rank. A system with either figure unknown is left out.
func ParetoRanks(summary map[string]core.Figures, quality, cost string) map[string]int {
	var systems []string
	var points []point
	for system, figures := range summary {
		systems = append(systems, system)
		points = append(points, point{figures.Get(keyOf(figures, quality)), figures.Get(keyOf(figures, cost))})
	}
	ranks := map[string]int{}
	for i, p := range points {
		if p.known() {
			ranks[systems[i]] = p.rank(points)
		}
	}
	return ranks
}

var aliases = map[string]string{"score": "mean_score", "latency": "latency_median"}

func keyOf(figures core.Figures, figure string) string {
	if _, ok := figures[figure]; ok {
		return figure
	}
	return cmp.Or(aliases[figure], figure)
}

type point struct{ quality, cost float64 }

func (p point) known() bool { return !math.IsNaN(p.quality) && !math.IsNaN(p.cost) }

func (p point) rank(all []point) int {
	rank := 1
	for _, other := range all {
		quality, cost := order(other.quality, p.quality), order(other.cost, p.cost)
		if other.known() && quality >= 0 && cost <= 0 && quality != cost {
			rank++
		}
	}
	return rank
}

// order is like [cmp.Compare], but numbers that differ only by rounding are equal.
func order(a, b float64) int {
	if math.Abs(a-b) < tolerance*min(math.Abs(a), math.Abs(b)) {
		return 0
	}
	return cmp.Compare(a, b)
}

// Summarize implements [core.Metric].
func (m Pareto) Summarize(r *core.Result) { m.add(newRun(r)) }

func (m Pareto) add(r *run) {
	if len(r.Config.Systems) < 2 {
		return
	}
	s, cost := newScorer(r, "", nil), cmp.Or(m.Cost, r.CostAxis())
	var contenders []contender
	for _, system := range r.Config.Systems {
		figures := r.Summary[system.Name]
		figures["pareto_rank"], figures["frontier_share"] = unknown, unknown
		scored := s.scored(r.rows[system.Name])
		c := contender{figures: figures, scored: scored, priced: r.inDollars(scored), shared: scored}
		if cost == "usd_per_pass" {
			c.shared = c.priced
		}
		if len(c.shared) > 0 && !slices.ContainsFunc(scored, missesCalls) {
			contenders = append(contenders, c)
		}
	}
	pools := poolShared(contenders)
	if pools.count == 0 {
		return
	}
	resample := true
	for i := range contenders {
		c := &contenders[i]
		var qualityVaries, costVaries bool
		c.quality, qualityVaries = c.axis(cmp.Or(m.Quality, "mean_score"), s, pools)
		c.cost, costVaries = c.axis(cost, s, pools)
		resample = resample && qualityVaries && costVaries
	}
	points := place(contenders, pools.once())
	var shares []float64
	if resample && pools.count > 1 {
		shares = frontierShares(contenders, pools)
	}
	for i, c := range contenders {
		if rank := points[i].rank(points); points[i].known() && (rank > 1 || !c.noReplies) {
			c.figures["pareto_rank"] = float64(rank)
			if shares != nil {
				c.figures["frontier_share"] = shares[i]
			}
		}
	}
}

// A contender is a system with scores, which can therefore be ranked.
type contender struct {
	figures core.Figures
	// priced is the part of scored that its dollars cover, and shared is the part that it is ranked on.
	scored, priced, shared []*core.Row
	noReplies              bool // every shared request failed or overflowed
	quality, cost          axis
}

// place returns the contenders' points. One with no replies is behind all that answered, however badly.
func place(contenders []contender, times []float64) []point {
	points := make([]point, len(contenders))
	for i, c := range contenders {
		points[i] = point{c.quality(times), c.cost(times)}
		if c.noReplies && points[i].known() {
			points[i] = point{math.Inf(-1), math.Inf(1)}
		}
	}
	return points
}
