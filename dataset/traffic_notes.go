package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/dataset/internal/transcript"
)

// logSummary says what a log holds, and how much of it is taken.
func logSummary(log *transcript.Log, chosen []*transcript.Conversation) string {
	size := func(conversations []*transcript.Conversation) string {
		return counted(len(conversations), "conversation") + " of " + counted(stepsOf(conversations), "step")
	}
	summary := "found " + size(log.Conversations) + " in " + logFiles(log)
	if len(log.Skipped) > 0 {
		summary += "; " + counted(len(log.Skipped), "call") + " cannot be replayed"
	}
	if len(chosen) < len(log.Conversations) {
		summary += "; taking " + size(chosen)
	}
	return summary
}

func stepsOf(conversations []*transcript.Conversation) (n int) {
	for _, c := range conversations {
		n += c.Len()
	}
	return n
}

func logFiles(log *transcript.Log) string {
	var kinds []string
	for _, format := range slices.Sorted(maps.Keys(log.Files)) {
		kinds = append(kinds, counted(log.Files[format], format+" file"))
	}
	if log.Others > 0 {
		return strings.Join(kinds, ", ") + ", passing over " + counted(log.Others, "other file")
	}
	return strings.Join(kinds, ", ")
}

// logNotes say what a replay of some of a log's conversations leaves out, and what it makes up.
func logNotes(log *transcript.Log, chosen []*transcript.Conversation, since time.Time) (notes []string) {
	skipped := map[string][]transcript.Skip{}
	for _, skip := range log.Skipped {
		if !skip.Receipt.Time.Before(since) {
			skipped[skip.Why] = append(skipped[skip.Why], skip)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(skipped)) {
		notes = append(notes, fmt.Sprintf("Not replayed, and in no figure: %s (%d, %s).", why, len(skipped[why]), costOf(skipped[why])))
	}
	count := func(conversations []*transcript.Conversation, is func(*transcript.Conversation) bool) (n int) {
		for _, c := range conversations {
			if is(c) {
				n++
			}
		}
		return n
	}
	note := func(n int, noun, format string) {
		if n > 0 {
			notes = append(notes, fmt.Sprintf(format, counted(n, noun)))
		}
	}
	note(count(chosen, func(c *transcript.Conversation) bool { return c.Toolless }), "conversation",
		"The logs of %s lack the tool schemas, which were derived from the calls, and may lack the system prompt, for which "+
			"one line stands in. A real model will act less like the agent for that.")
	note(count(log.Conversations, func(c *transcript.Conversation) bool { return c.End().Before(since) && c.End().IsZero() }), "conversation",
		"--since left out %s with no times.")
	note(log.Damaged, "damaged line", "Passed over: %s.")
	if len(log.Unsent) > 0 {
		notes = append(notes, fmt.Sprintf("These members were taken for columns of your own, and not sent: %.200s. To send a whole body, "+
			`write it as {"path": …, "body": …}.`, strings.Join(slices.Sorted(maps.Keys(log.Unsent)), ", ")))
	}
	return notes
}

// costOf prices calls as their log does, or else at list prices.
func costOf(calls []transcript.Skip) string {
	table, total, unknown := core.ListPrices(), 0.0, 0
	for _, call := range calls {
		r := call.Receipt
		charge := core.Charge{Model: r.Model, Tier: r.Tier, USD: r.USD, Time: r.Time, Usage: *cmp.Or(call.Usage, new(core.Usage))}
		if usd := charge.Billed(table); usd != nil && (r.USD != nil || call.Usage != nil) {
			total += *usd
		} else {
			unknown++
		}
	}
	cost := fmt.Sprintf("about $%.2f", total)
	if total > 0 && total < 0.1 {
		cost = fmt.Sprintf("about $%.4f", total)
	}
	switch unknown {
	case 0:
		return cost
	case len(calls):
		return "cost unknown"
	}
	return fmt.Sprintf("%s without the %d whose cost is unknown", cost, unknown)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
