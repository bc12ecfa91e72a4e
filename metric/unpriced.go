package metric

import (
	"slices"

	"contextbench/core"
)

// conversations is a set of groups, and of examples that have no group.
type conversations map[key]bool

func (c conversations) has(row *core.Row) bool { return len(c) > 0 && c[conversationOf(row)] }

// without returns the rows that belong to none of the conversations.
func (c conversations) without(rows []*core.Row) []*core.Row {
	if len(c) == 0 {
		return rows
	}
	return where(rows, func(row *core.Row) bool { return !c.has(row) })
}

func unpriced(row *core.Row) bool { return row.CostUSD == nil && billed(row) }

// unpricedIn returns the conversations that have a call with no price. A conversation is priced as a whole or not at
// all, because each step pays for cache writes that later steps profit from.
func unpricedIn(lists ...[]*core.Row) conversations {
	found := conversations{}
	for _, rows := range lists {
		for _, row := range where(rows, unpriced) {
			found[conversationOf(row)] = true
		}
	}
	return found
}

// leftOut returns the conversations that the baseline has no price for. They are left out for every system, so that all
// totals cover the same work. If that would leave nothing, it returns none, and the baseline's dollars are unknown.
func leftOut(baseline []*core.Row) conversations {
	if found := unpricedIn(baseline); slices.ContainsFunc(found.without(baseline), billed) {
		return found
	}
	return nil
}

// LeftOut returns a function that reports whether the dollar figures of r leave a row out, because the baseline called
// a model with no known price in the same conversation.
func LeftOut(r *core.Result) func(*core.Row) bool {
	return leftOut(inOrder(r.BySystem()[r.Config.BaselineName()])).has
}
