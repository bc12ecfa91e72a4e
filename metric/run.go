package metric

import (
	"cmp"
	"maps"
	"slices"

	"contextbench/core"
)

// A run is a result whose rows are prepared for the metrics.
type run struct {
	*core.Result
	baseline string
	replay   bool
	// rows has each system's rows in the order of the run, so that sums round alike however the rows are stored. A row
	// that failed has a [standIn] for its bill.
	rows map[string][]*core.Row
	// unpriced has the conversations that every dollar figure leaves out.
	unpriced conversations
	// compactions is from [loggedCompactions], in a replay.
	compactions map[key]*core.Compaction
}

func newRun(result *core.Result) *run {
	r := &run{Result: result, baseline: result.Config.BaselineName(), replay: result.Replayed(), rows: map[string][]*core.Row{}}
	for system, rows := range result.BySystem() {
		r.rows[system] = inOrder(rows)
	}
	r.unpriced = leftOut(r.rows[r.baseline])
	if r.replay {
		r.compactions = loggedCompactions(result.Examples)
	}
	r.chargeFailures()
	return r
}

// summarize adds to each system's summary what figures makes of its rows.
func (r *run) summarize(figures func(rows []*core.Row) core.Figures) {
	for system, rows := range r.rows {
		maps.Copy(r.Summary[system], figures(rows))
	}
}

func (r *run) profile(system string) core.Profile {
	if i := slices.IndexFunc(r.Config.Systems, func(p core.Profile) bool { return p.Name == system }); i >= 0 {
		return r.Config.Systems[i]
	}
	return core.Profile{Name: system}
}

func inOrder(rows []core.Row) []*core.Row {
	ordered := make([]*core.Row, len(rows))
	for i := range rows {
		ordered[i] = &rows[i]
	}
	slices.SortFunc(ordered, func(a, b *core.Row) int {
		if a.Position != b.Position {
			return cmp.Compare(a.Position, b.Position)
		}
		return cmp.Or(cmp.Compare(a.Dataset, b.Dataset), cmp.Compare(a.ExampleID, b.ExampleID))
	})
	return ordered
}

// A key identifies an example, whose id is unique only within its dataset. With no dataset, it identifies a group.
type key struct{ dataset, id string }

func exampleOf(row *core.Row) key { return key{row.Dataset, row.ExampleID} }

// conversationOf identifies the row's group, or its example if it has no group.
func conversationOf(row *core.Row) key {
	if row.Group != "" {
		return key{id: row.Group}
	}
	return exampleOf(row)
}

// pairs holds a system's rows and, at the same index, another's rows for the same examples.
type pairs struct{ ours, theirs []*core.Row }

// pair matches two lists of rows by example. It leaves out the examples on which theirs failed.
func pair(ours, theirs []*core.Row) pairs {
	p := pairs{make([]*core.Row, 0, len(ours)), make([]*core.Row, 0, len(ours))}
	var index map[key]*core.Row // built only if the lists are not in step
	for i, row := range ours {
		var other *core.Row
		if i < len(theirs) && exampleOf(theirs[i]) == exampleOf(row) {
			other = theirs[i]
		} else {
			if index == nil {
				index = make(map[key]*core.Row, len(theirs))
				for _, row := range theirs {
					index[exampleOf(row)] = row
				}
			}
			other = index[exampleOf(row)]
		}
		if other != nil && !failed(other) {
			p.ours, p.theirs = append(p.ours, row), append(p.theirs, other)
		}
	}
	return p
}

// filter returns the pairs that keep accepts.
func (p pairs) filter(keep func(ours, theirs *core.Row) bool) pairs {
	kept := pairs{make([]*core.Row, 0, len(p.ours)), make([]*core.Row, 0, len(p.ours))}
	for i, row := range p.ours {
		if keep(row, p.theirs[i]) {
			kept.ours, kept.theirs = append(kept.ours, row), append(kept.theirs, p.theirs[i])
		}
	}
	return kept
}

func bothReplied(ours, theirs *core.Row) bool { return replied(ours) && replied(theirs) }
