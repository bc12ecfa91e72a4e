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
	"contextbench/internal/words"
)

// logSummary says what a log holds, and how much of it is taken.
func logSummary(log *transcript.Log, chosen []*transcript.Conversation) string {
	size := func(conversations []*transcript.Conversation) string {
		return words.Count(len(conversations), "conversation") + " with " + words.Count(stepsOf(conversations), "step")
	}
	summary := "found " + size(log.Conversations) + " in " + logFiles(log)
	if len(log.Skipped) > 0 {
		summary += "; " + words.Count(len(log.Skipped), "call") + " cannot be replayed"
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
		kinds = append(kinds, words.Count(log.Files[format], format+" file"))
	}
	var passed []string
	if log.Others > 0 {
		passed = append(passed, words.Count(log.Others, "other file"))
	}
	if log.Older > 0 {
		passed = append(passed, words.Count(log.Older, "older file"))
	}
	if passed != nil {
		kinds = append(kinds, "and skipped "+strings.Join(passed, " and "))
	}
	return strings.Join(kinds, ", ")
}

// unreadableNotes names the first few files and folders that could not be read.
func unreadableNotes(log *transcript.Log) (notes []string) {
	const most = 10
	for _, err := range log.Unreadable[:min(len(log.Unreadable), most)] {
		notes = append(notes, "Not read: "+err.Error()+".")
	}
	if more := len(log.Unreadable) - most; more > 0 {
		notes = append(notes, words.Count(more, "more file")+" could not be read.")
	}
	return notes
}

// statedNotes returns notes with the totals that the agent itself logged, where ours are missing or too low.
func statedNotes(log *transcript.Log, streamed bool) (notes []string) {
	for _, model := range slices.Sorted(maps.Keys(log.Stated)) {
		if (core.Charge{Model: model, Usage: core.Usage{PromptTokens: 1}}).Billed(core.ListPrices()) == nil {
			notes = append(notes, fmt.Sprintf("%s has no list price. Claude Code's own estimate for it, over all the logs that were read, is %s.",
				model, words.Dollars(log.Stated[model])))
		} else if streamed {
			notes = append(notes, fmt.Sprintf("Claude Code's own total for %s, over all the logs that were read, is %s.", model, words.Dollars(log.Stated[model])))
		}
	}
	return notes
}

// logNotes returns notes on what a replay of these conversations leaves out, and on what it has to assume. A skipped
// call or a damaged line belongs to no conversation, so in a sample the notes say that those are counted over all the logs.
func logNotes(log *transcript.Log, chosen []*transcript.Conversation, since time.Time, isSample bool) (notes []string) {
	scope := ""
	if isSample {
		scope = " That is for all the logs, and not only for the " + words.Count(len(chosen), "conversation") + " in this run."
	}
	skipped := map[string][]transcript.Skip{}
	for _, skip := range log.Skipped {
		if !skip.Receipt.Time.Before(since) {
			skipped[skip.Why] = append(skipped[skip.Why], skip)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(skipped)) {
		notes = append(notes, fmt.Sprintf("The figures leave out %s. We found %d of those (%s).%s", why, len(skipped[why]), costOf(skipped[why]), scope))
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
			notes = append(notes, fmt.Sprintf(format, words.Count(n, noun)))
		}
	}
	note(count(chosen, func(c *transcript.Conversation) bool { return c.Toolless }), "conversation",
		"The logs of %s have no tool schemas, so we rebuilt those from the calls. A missing system prompt was replaced by "+
			"one line. A real model may therefore act differently from your agent.")
	note(count(chosen, (*transcript.Conversation).Partial), "conversation",
		"The logs of %s begin in the middle. Only compact can remove the turns that they lack, so other systems look too expensive there.")
	note(count(log.Conversations, func(c *transcript.Conversation) bool { return c.End().Before(since) && c.End().IsZero() }), "conversation",
		"--since left out %s with no times.")
	streamed := count(chosen, func(c *transcript.Conversation) bool { return c.Streamed })
	note(streamed, "conversation", "The logs of %s are Claude Code's stream-json output, which lacks the user's prompts and the final "+
		"counts of output tokens, so the costs are too low. The logs in ~/.claude/projects have both.")
	notes = append(notes, statedNotes(log, streamed > 0)...)
	note(log.Damaged, "damaged line", "We skipped %s."+scope)
	notes = append(notes, unreadableNotes(log)...)
	if len(log.Unsent) > 0 {
		notes = append(notes, fmt.Sprintf("These fields were not sent, because they look like your own and not like parts of a request: %.200s. To send a whole body, "+
			`write it as {"path": …, "body": …}.`, strings.Join(slices.Sorted(maps.Keys(log.Unsent)), ", ")))
	}
	return notes
}

// costOf prices calls as their log does, or else at list prices.
func costOf(calls []transcript.Skip) string {
	table, total, unknown := core.ListPrices(), 0.0, 0
	for _, call := range calls {
		r := call.Receipt
		charges := core.Charges(r.Model, *cmp.Or(call.Usage, new(core.Usage)), r)
		if usd := core.BilledUSD(charges, table); usd != nil && (r.USD != nil || call.Usage != nil) {
			total += *usd
		} else {
			unknown++
		}
	}
	cost := "about " + words.Dollars(total)
	switch unknown {
	case 0:
		return cost
	case len(calls):
		return "cost unknown"
	}
	return fmt.Sprintf("%s, not counting %d whose cost is unknown", cost, unknown)
}
