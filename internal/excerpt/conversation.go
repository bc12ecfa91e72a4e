package excerpt

import (
	"maps"
	"slices"

	"contextbench/core"
	"contextbench/internal/inspect"
)

// A Conversation gathers the candidates of consecutive examples.
type Conversation struct {
	chooser *Chooser
	start   int
	best    map[queue][]*candidate // each in order
	// broke has the systems whose cache has broken: true once it did so where the baseline's held.
	broke map[string]bool
}

// Begin starts the conversation whose first example is at a position.
func (c *Chooser) Begin(position int) *Conversation {
	return &Conversation{chooser: c, start: position}
}

// lastRequest stands for each system's last request of an example.
const lastRequest = -1

// Add takes an example with a row for each of its runs that ended. Baseline is nil if that system has none.
func (c *Conversation) Add(e *inspect.Example, rows []*core.Row, baseline *core.Row) {
	if e.Gated || len(rows) == 0 {
		return
	}
	var requests []*request
	add := func(system string, why reason, weight float64, index int) {
		next := &candidate{queue{rows[0].Dataset, system, why}, c.start, weight, &request{position: rows[0].Position, index: index}}
		best := c.best[next.queue]
		at, _ := slices.BinarySearchFunc(best, next, (*candidate).compare)
		if at >= maxRequests {
			return
		}
		if i := slices.IndexFunc(requests, func(r *request) bool { return r.index == index }); i >= 0 {
			next.request = requests[i]
		} else if next.collect(e, rows); next.versions == nil {
			return
		}
		if requests = append(requests, next.request); c.best == nil {
			c.best = map[queue][]*candidate{}
		}
		c.best[next.queue] = slices.Insert(best[:min(len(best), maxRequests-1)], at, next)
	}
	for _, row := range rows {
		removed := 0.0
		if index, first := c.firstBreak(row, baseline); first {
			if row.Metadata.Requests == 1 {
				index = lastRequest
			}
			add(row.System, brokeCache, 0, index)
		}
		if row.Retained != nil && !*row.Retained {
			removed = 1
		}
		loss := 0.0
		if score, ok := row.Score(""); ok && baseline != nil && row.TokenSource == core.SourceMeasured {
			best, _ := baseline.Score("")
			loss = best - score
		}
		if loss > 0 {
			add(row.System, lostScore, loss+removed*1e-6, lastRequest) // of equal losses, first those with a cause to show
		} else if removed > 0 {
			add(row.System, removedAnswer, 0, lastRequest)
		}
	}
	if e.Last { // it holds the earlier steps
		add("", noReason, 1, lastRequest)
	} else {
		add("", noReason, 0, lastRequest)
	}
}

// firstBreak returns the request at which a system's cache broke for the first time, or for the first time while the
// baseline's held.
func (c *Conversation) firstBreak(row, baseline *core.Row) (request int, found bool) {
	for _, charge := range row.Metadata.Charges {
		if charge.Miss == nil {
			continue
		}
		same := func(other core.Charge) bool { return other.Miss != nil && other.Request == charge.Request }
		own := baseline == nil || !slices.ContainsFunc(baseline.Metadata.Charges, same)
		if ownBefore, before := c.broke[row.System]; !before || own && !ownBefore {
			if c.broke == nil {
				c.broke = map[string]bool{}
			}
			c.broke[row.System], request, found = own, charge.Request, true
		}
	}
	return request, found
}

// End offers the conversation's candidates to the run.
func (c *Conversation) End() {
	if len(c.best) > 0 {
		c.chooser.offer(slices.Concat(slices.Collect(maps.Values(c.best))...))
	}
}
