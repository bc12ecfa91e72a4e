package runs

import (
	"cmp"
	"slices"

	"contextbench/core"
	"contextbench/internal/inspect"
)

// inferMisses marks the cache misses of a run of format version 2, which saved only the usage of each call. That version
// has no logged times either, so a cache that expired has no known cause.
func inferMisses(r *core.Result) {
	least := leastCached(r.Rows)
	if least == 0 {
		return // the provider has shown no cache
	}
	var before *core.Charge
	for i := range r.Rows {
		row, added := &r.Rows[i], 0
		if last := &r.Rows[max(i-1, 0)]; row.Step > last.Step && row.Group == last.Group && row.System == last.System {
			added = max(row.InputTokens-last.InputTokens, 0)
		} else {
			before = nil
		}
		for _, call := range mainCalls(row) {
			if before != nil && before.UsageAlone().PromptTokens >= least {
				if missed := inspect.MissedTokens(call.UsageAlone(), before.UsageAlone().PromptTokens, added); missed > 0 {
					call.Miss = &core.Miss{Cause: missCause(row, before, call), Tokens: missed}
				}
			}
			before = call
		}
	}
}

// leastCached returns the smallest prompt that the provider is known to cache, or 0 if it never cached one.
func leastCached(rows []core.Row) (least int) {
	for i := range rows {
		for _, c := range rows[i].Metadata.Charges {
			if cached := c.CacheReadTokens + c.CacheWriteTokens; cached > 0 {
				least = min(cmp.Or(least, cached), cached)
			}
		}
	}
	return least
}

// mainCalls returns, for each request of a row, the call that took the conversation to the model. That is its first call
// of at least half the size of its largest. Smaller ones are a system's own, and later ones read what the first wrote.
func mainCalls(row *core.Row) (calls []*core.Charge) {
	charges, largest := row.Metadata.Charges, map[int]int{}
	for _, c := range charges {
		if !c.Ingest {
			largest[c.Request] = max(largest[c.Request], c.PromptTokens)
		}
	}
	for i, c := range charges {
		if size := largest[c.Request]; !c.Ingest && size > 0 && 2*c.PromptTokens >= size {
			calls, largest[c.Request] = append(calls, &charges[i]), 0
		}
	}
	return calls
}

func missCause(row *core.Row, before, call *core.Charge) core.MissCause {
	switch {
	case call.Model != before.Model:
		return core.MissModelChanged
	case slices.Contains(row.Findings, core.FoundMarksDropped):
		return core.MissMarksDropped
	case slices.Contains(row.Findings, core.FoundHistoryRewritten):
		return core.MissHistoryChanged
	}
	return core.MissUnexplained
}
