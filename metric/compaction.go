package metric

import (
	"cmp"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
)

// lateCompactionUSD estimates what a replay leaves out of a system's cost by keeping the agent's compactions at their
// logged steps. An agent compacts when its prompt is full. With a system that shortens prompts it compacts later, and
// until then it pays for a history that the log has dropped. A system that compacts by itself has its own limit, and gets 0.
func (r *run) lateCompactionUSD(system string) (usd float64) {
	compactsItself := func(row *core.Row) bool { return summaryUSD(row) > 0 && r.compactions[exampleOf(row)] == nil }
	if len(r.compactions) == 0 || slices.ContainsFunc(r.rows[system], compactsItself) {
		return 0
	}
	var (
		extra         int     // the tokens by which the agent's prompt differs from the replayed one
		limit, after  int     // the size at which it compacts, and the size that it is left with
		compactionUSD float64 // what a compaction costs
		readRate      float64
	)
	p := pair(r.unpriced.without(r.rows[system]), r.rows[r.baseline]).filter(bothReplied)
	for i, row := range p.ours {
		logged := r.compactions[exampleOf(row)]
		if i == 0 || row.Group != p.ours[i-1].Group || logged != nil && logged.Manual {
			extra, readRate = 0, 0
			continue
		}
		if read := row.Metadata.OwnCacheReadTokens; read > 0 {
			readRate = row.Costs.CacheRead / float64(read)
		}
		before, size, rate := promptSize(p.ours[i-1]), promptSize(row), historyRate(row, readRate)
		if logged != nil && size < before { // take back the logged compaction
			extra, limit, after = extra+before-size, promptSize(p.theirs[i-1]), size
			if compactionUSD = row.Costs.CacheWrite + row.Costs.Input + summaryUSD(row); logged.IsStep {
				compactionUSD += dollars.of(p.ours[i-1])
			}
			usd -= compactionUSD
			compactionUSD += float64(max(limit-before, 0)) * rate // the later one summarises a full prompt
		}
		if extra != 0 && size+extra >= limit {
			extra, usd = after-size, usd+compactionUSD
		}
		usd += float64(max(extra, -size)) * rate
	}
	return usd
}

// loggedCompactions has the agent's own compactions in a replay, each under the first example after it.
func loggedCompactions(examples []core.ExampleInfo) map[key]*core.Compaction {
	compactions := map[key]*core.Compaction{}
	for i := range examples {
		if e := &examples[i]; e.Compaction != nil {
			compactions[key{e.Dataset, e.ID}] = e.Compaction
		}
	}
	return compactions
}

func summaryUSD(row *core.Row) (usd float64) {
	for i := range row.Metadata.Charges {
		if c := &row.Metadata.Charges[i]; c.Summary {
			usd += price(c.CostUSD, 0)
		}
	}
	return usd
}

// promptSize is the size of the prompt that a step was answered from, with the results that were fetched again.
func promptSize(row *core.Row) (tokens int) {
	for i := range row.Metadata.Charges {
		if c := &row.Metadata.Charges[i]; !c.Summary {
			tokens = max(tokens, c.PromptTokens)
		}
	}
	if refetch := row.Metadata.Refetch; len(refetch) > 0 {
		tokens += refetch[len(refetch)-1].PromptTokens
	}
	return tokens
}

// historyRate is what a step would pay for each further token of its history. ReadRate is the price of a token that is
// read from the cache, or 0 if there is no cache. A miss that a compaction caused does not count.
func historyRate(row *core.Row, readRate float64) float64 {
	read, missed := row.Metadata.OwnCacheReadTokens, 0
	for i := range row.Metadata.Charges {
		if miss := row.Metadata.Charges[i].Miss; miss != nil && miss.Cause != core.MissCompacted {
			missed += miss.Tokens
		}
	}
	fresh := (row.Costs.CacheWrite + row.Costs.Input) / float64(max(row.Metadata.PromptTokens-read, 1))
	readRate = cmp.Or(readRate, fresh)
	return readRate + (fresh-readRate)*float64(missed)/float64(max(read+missed, 1))
}

// checkLateCompaction looks for a saving that would lose over a quarter, or would miss MinSaving, if the agent compacted later.
func (r *run) checkLateCompaction(l *caveatList) {
	late := r.lateCompactionUSD(l.system) / sum(r.unpriced.without(r.rows[r.baseline]), dollars.of)
	if !(late > Negligible) {
		return
	}
	c := &comparison{pairs: pair(r.rows[l.system], r.rows[r.baseline])}
	c.addSavings(true)
	share, low, _ := c.Saving()
	least := r.Config.MinSaving
	if share != nil && *share > Negligible && (late > *share/4 || least != nil && low != nil && *low >= *least && *low-late < *least) {
		l.add(core.CaveatLateCompaction, onCost, "The saving is overstated. The agent compacts when its prompt is full, so with this system it "+
			"would compact later than it did in the logs. We estimate that the cost would then change by %s, and not by %s.",
			words.PercentChange(late-*share), words.PercentChange(-*share))
	}
}
