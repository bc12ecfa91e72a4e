package metric

import (
	"cmp"
	"fmt"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
	"contextbench/prompt"
)

// Evidence is a run's rows, as gates and the recommendation question them. A doubt is a clause, or "" if there is none.
type evidence struct {
	config  *core.Config
	systems map[string][]*core.Row
	kinds   map[string]core.Kind
}

func newEvidence(config *core.Config, systems map[string][]*core.Row) evidence {
	e := evidence{config, systems, map[string]core.Kind{}}
	for _, system := range config.Systems {
		e.kinds[system.Name] = system.Kind
	}
	return e
}

func uncounted(row *core.Row) bool { return len(row.Metadata.Uncounted) > 0 }

// unseen reports whether a row lacks calls that the meter should have counted.
func unseen(row *core.Row) bool { return uncounted(row) || found(core.FoundNoCall)(row) }

// doubt says why none of a system's figures can be relied on.
func (e evidence) doubt(system string) string {
	rows := e.systems[system]
	for _, kind := range []struct {
		holds  func(*core.Row) bool
		format string
	}{
		{found(core.FoundNoCall), "%s went round the meter on %s, with no upstream call"},
		{uncounted, "%s caused calls that were not counted on %s"},
		{found(core.FoundPromptCut), "the server cut the prompt of %s on %s"},
	} {
		if n := count(rows, kind.holds); n > 0 {
			return fmt.Sprintf(kind.format, system, words.Count(int(n), "example"))
		}
	}
	if system == e.config.BaselineName() && len(e.systems) > 1 {
		return tooLow(system, rows)
	}
	return ""
}

// tooLow is the doubt about a baseline that cannot do the task. One that only failed leaves nothing to compare.
func tooLow(baseline string, rows []*core.Row) string {
	var main scorer
	scored := main.scored(rows)
	if score := mean(scored, main.score); score < core.LeastBaseline && !allFailed(scored) {
		if n := count(scored, overflowed); 2*n > float64(len(scored)) {
			return fmt.Sprintf("the prompt of %s did not fit the model on %s, so it scores only %.3f; choose among the others with --baseline",
				baseline, words.Count(int(n), "example"), score)
		}
		return fmt.Sprintf("%s scores only %.3f, which any system would keep", baseline, score)
	}
	return ""
}

// costDoubt says why a cost saving cannot be relied on.
func (e evidence) costDoubt(c core.Comparison) string {
	rows := e.systems[c.System]
	both := slices.Concat(rows, e.systems[c.Baseline])
	switch {
	case slices.ContainsFunc(both, func(row *core.Row) bool { return billed(row) && row.CostUSD == nil }):
		return "its cost_saving is unknown for want of a price; give one with --price or --prices"
	case c.CostSaving == nil:
		return "its cost_saving is unknown"
	case slices.ContainsFunc(rows, func(row *core.Row) bool { return replied(row) && row.Claims(e.kinds[c.System]) }):
		return "its saving is only what it reports; measure it with --launch or --meter"
	case slices.ContainsFunc(both, estimated):
		return "its cost_saving is only an estimate, since some usage was not reported or seen"
	case e.kinds[c.System].Remembers() && e.rereadsHistories(c):
		return "its cost_saving is against a baseline that did not read the shared history from cache; go by break_even_questions"
	case e.lacksLogged(c.Baseline):
		return "its cost_saving is overstated, since the logs lack a part of each prompt; measure it with --upstream offline"
	case e.config.AsBilled && slices.ContainsFunc(both, func(row *core.Row) bool { return row.Metadata.CacheReadTokens > 0 }):
		return "its cost_saving counts cache reads that other systems may have paid for; run it again"
	}
	return ""
}

// rereadsHistories reports whether a memory layer's baseline paid for most histories in full at every question, where
// the provider caches only at marks or at the ends of turns. An application would lay its prompts out better.
func (e evidence) rereadsHistories(c core.Comparison) bool {
	rows := e.systems[c.Baseline]
	marked := slices.ContainsFunc(e.config.Systems, func(p core.Profile) bool { return p.Name == c.Baseline && p.API == prompt.Messages })
	if !marked && !slices.ContainsFunc(rows, func(row *core.Row) bool { return row.Metadata.CacheWriteTokens > 0 }) {
		return false
	}
	again := 1 - count(e.systems[c.System], bearsIngest)/float64(len(rows))
	history := func(row *core.Row) float64 { return float64(*cmp.Or(row.Metadata.HistoryTokens, new(0))) }
	read := func(row *core.Row) float64 { return min(history(row), float64(row.Metadata.OwnCacheReadTokens)) }
	return sum(rows, read) < again*sum(rows, history)/2
}

// lacksLogged reports whether a model billed the system for far less of the prompts than the logs were billed for.
func (e evidence) lacksLogged(system string) bool {
	if slices.ContainsFunc(e.config.Systems, func(p core.Profile) bool { return p.Name == system && p.Offline() }) {
		return false
	}
	rows := where(e.systems[system], func(row *core.Row) bool { return len(row.Metadata.Logged) > 0 && replied(row) && billed(row) })
	logged := sum(rows, func(row *core.Row) float64 { return float64(row.Metadata.Logged[0].PromptTokens) })
	return sum(rows, promptTokens) < core.LeastReplayed*logged
}
