package brief

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/words"
)

// A Split is one way to divide a system's dollars.
type Split struct {
	// Title is as in "By model", and Text lists the items in a sentence.
	Title, Text string
	// Items has the largest first. A last one sums up the rest, if there are many.
	Items []Item
}

// An Item is a part of a system's cost_usd.
type Item struct {
	Label      string
	USD, Share float64
}

// How many items a split names. Content has the most kinds, and says the most about what to change.
const maxItems, maxContentItems = 4, 6

// TokenTypes words the keys of [core.Spend.ByTokenType].
var TokenTypes = map[string]string{"cache_read": "cache reads", "cache_write": "cache writes", "input": "uncached input", "output": "output"}

var contentKinds = map[string]string{
	core.ContentInstructions: "instructions and tool schemas", core.ContentUser: "user messages",
	core.ContentAssistant: "earlier replies", core.ContentToolCall: "tool calls",
	core.ContentUnlogged: "text that is not in the logs", core.ContentOutput: "output",
}

var missCauses = map[core.MissCause]string{
	core.MissExpired: "cache expired", core.MissModelChanged: "model changed", core.MissCompacted: "history compacted",
	core.MissHistoryChanged: "history changed", core.MissMarksDropped: "cache marks dropped", core.MissUnexplained: "cause unknown",
}

// MissCause words the cause of a cache miss, as in "cache expired".
func MissCause(cause core.MissCause) string { return cmp.Or(missCauses[cause], string(cause)) }

func contentLabel(kind string) string {
	if tool, ok := strings.CutPrefix(kind, core.ContentToolResult); ok {
		return cmp.Or(tool, "tool") + " results"
	}
	return cmp.Or(contentKinds[kind], kind)
}

// Splits divides a system's dollars by token type, content, model and project, and its cache misses by cause. It leaves
// out a split by model or project that has only one item.
func Splits(r *core.Result, system string) (splits []Split) {
	spend, total := r.Spend[system], r.Summary[system].Get("cost_usd")
	add := func(title string, least int, items []Item) {
		if len(items) < least {
			return
		}
		var parts []string
		for _, item := range items {
			parts = append(parts, fmt.Sprintf("%s %s (%s)", item.Label, words.Roughly(item.USD), words.Percent(item.Share)))
		}
		splits = append(splits, Split{title, strings.Join(parts, ", ") + ".", items})
	}
	asIs := func(name string) string { return Clip(name, 60) }
	add("By token type", 1, largest(spend.ByTokenType, maxItems, total, func(name string) string { return cmp.Or(TokenTypes[name], name) }))
	add("By content", 1, largest(spend.ByContent, maxContentItems, total, contentLabel))
	add("By model", 2, largest(spend.ByModel, maxItems, total, asIs))
	add("By project", 2, largest(spend.ByProject, maxItems, total, asIs))
	add("Lost to cache misses", 1, largest(spend.CacheMisses, maxItems, total, func(cause core.MissCause) string {
		return MissCause(cause) + " " + times(spend.MissCounts[cause])
	}))
	return splits
}

func largest[K ~string](dollars map[K]float64, named int, total float64, label func(K) string) (items []Item) {
	names := slices.SortedFunc(maps.Keys(dollars), func(a, b K) int { return cmp.Or(cmp.Compare(dollars[b], dollars[a]), cmp.Compare(a, b)) })
	names = slices.DeleteFunc(names, func(name K) bool { return dollars[name] <= 0 })
	for i, name := range names {
		if i <= named {
			items = append(items, Item{Label: label(name)})
		} else {
			items[named].Label = Count(len(names)-named, "other")
		}
		last := &items[len(items)-1]
		last.USD += dollars[name]
		last.Share = last.USD / total
	}
	return items
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return Count(n, "time")
}

// explainDollars says where a system saves and where it pays more than the baseline, as in "It saves $3.11 on cache
// reads, and pays $4.54 to rewrite the cache 16 times." It is empty if that is not known.
func (r *run) explainDollars(s *system) string {
	base := r.baseline()
	ours, known := r.Spend[s.Name]
	if !known || s.comparison == nil || s.comparison.CostSaving == nil || s.rows != base.rows {
		return ""
	}
	theirs, known := r.Spend[base.Name]
	if !known {
		return ""
	}
	extra := func(tokenType string) float64 { return ours.ByTokenType[tokenType] - theirs.ByTokenType[tokenType] }
	var saves, pays []string
	noticeable := base.figures["cost_usd"] / 2000
	add := func(usd float64, what string) {
		if usd < -noticeable {
			saves = append(saves, Dollars(-usd)+" on "+what)
		} else if usd > noticeable {
			pays = append(pays, Dollars(usd)+" more for "+what)
		}
	}
	add(extra("cache_read"), TokenTypes["cache_read"])
	misses, rewriting := missCount(ours)-missCount(theirs), extra("cache_write")+extra("input")
	if misses > 0 && rewriting > noticeable && ours.Summaries <= theirs.Summaries {
		purpose := " to rewrite the cache "
		if extra("input") > extra("cache_write") {
			purpose = " for missing the cache "
		}
		pays, misses = append(pays, Dollars(rewriting)+purpose+times(misses)), 0
	} else {
		add(extra("cache_write"), TokenTypes["cache_write"])
		add(extra("input"), TokenTypes["input"])
	}
	add(extra("output"), TokenTypes["output"])

	var clauses []string
	if len(saves) > 0 {
		clauses = append(clauses, "saves "+words.List(saves))
	}
	if len(pays) > 0 {
		clauses = append(clauses, "pays "+words.List(pays))
	}
	if len(clauses) == 0 {
		return ""
	}
	text := "It " + strings.Join(clauses, ", and ") + "."
	switch {
	case ours.Summaries > theirs.Summaries:
		text += fmt.Sprintf(" Its cost includes %s for compacting %s.", Dollars(ours.SummaryUSD), times(ours.Summaries))
	case misses > 0:
		text += " It misses the cache " + Count(misses, "more time") + "."
	case misses < 0:
		text += " It avoids " + Whole(math.Abs(float64(misses))) + " of the baseline's cache misses."
	}
	if refetch := s.figures["refetch_usd"]; refetch > 0 {
		text += " Fetching again what it removed would cost about " + Dollars(refetch) + "."
	}
	if late := s.figures["late_compaction_usd"]; late > noticeable {
		text += " The agent would compact later than it did in the logs, which would add about " + Dollars(late) + " that is not in these figures."
	}
	return text
}

func missCount(spend core.Spend) (n int) {
	for _, count := range spend.MissCounts {
		n += count
	}
	return n
}
