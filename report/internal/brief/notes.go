package brief

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/internal/words"
)

func (r *run) warnings() (lines []string) {
	if why := r.Config.Incomplete; why != "" {
		lines = append(lines, "This run is incomplete: "+sentenceEnd(why))
	}
	if shard := r.Config.Shard; shard != nil && shard.Count > 1 {
		lines = append(lines, fmt.Sprintf(
			"This is shard %d/%d, a part of a run. Give all %d to context-bench report for the whole.",
			shard.Index, shard.Count, shard.Count))
	}
	if note := r.OfflineNote(); note != "" {
		lines = append(lines, note)
	}
	if base := r.baseline(); base != nil && !base.Offline() && float64(base.promptTokens) < core.LeastReplayed*float64(base.loggedTokens) {
		lines = append(lines, fmt.Sprintf("Savings are overstated: %s was billed for only %s of the prompt tokens in your logs, "+
			"which probably lack the system prompt and tools. A replay with --upstream offline allows for those.",
			base.Name, words.Percent(float64(base.promptTokens)/float64(base.loggedTokens))))
	}
	if i := slices.IndexFunc(r.systems, (*system).answersAtLength); i >= 0 && r.OfflineNote() == "" {
		s := r.systems[i]
		lines = append(lines, fmt.Sprintf("Replies are far longer than their references, so f1 marks right answers down: %s has %s, "+
			"and %s by contains. Use --score-field contains, which report takes too, or a judge.",
			s.Name, words.Fixed(s.f1/float64(s.f1Rows), 2), words.Fixed(s.contains/float64(s.f1Rows), 2)))
	}
	if r.Config.AsBilled {
		lines = append(lines, "This run was saved in format 1, so its costs are what was billed: a system looks cheaper than it "+
			"would be alone where it read what another had cached.")
	}
	return lines
}

func (s *system) answersAtLength() bool {
	return 4*s.wordy > s.f1Rows && s.contains-s.f1 >= 0.2*float64(s.f1Rows)
}

// billCheck sets a replay against the bill in its logs.
func (r *run) billCheck() string {
	base := r.baseline()
	if !r.replay || base == nil || base.loggedUSD == 0 {
		return ""
	}
	if base.remodelled {
		return fmt.Sprintf("Your logs cost %s; the replayed baseline, which asks for another model, costs %s.",
			Dollars(base.loggedUSD), Dollars(base.costUSD))
	}
	return fmt.Sprintf("Checked against the bill: your logs cost %s; the replayed baseline costs %s.",
		Dollars(base.loggedUSD), Dollars(base.costUSD))
}

// models names those that answered, with their systems if these differ.
func (r *run) models() string {
	var order []string
	users, priceless := map[string][]string{}, messages{}
	for _, s := range r.systems {
		if maps.Copy(priceless, s.priceless); len(s.models) == 0 {
			continue
		}
		names := s.models.names()
		if users[names] == nil {
			order = append(order, names)
		}
		users[names] = append(users[names], s.Name)
	}
	if len(order) == 0 {
		return ""
	}
	if len(order) > 1 {
		for i, names := range order {
			order[i] += " for " + words.List(users[names])
		}
	}
	lead, end := "Answered by ", "."
	if len(priceless) > 0 {
		end += " No price is known for " + priceless.names() + "."
	}
	if r.OfflineNote() != "" {
		lead = "Counted as "
	}
	return lead + strings.Join(order, "; ") + end
}

// reuse says how many replies came from the store, and when they were stored.
func (r *run) reuse() string {
	var counts []string
	var times []time.Time
	total := 0
	for _, s := range r.systems {
		if total += s.reused; s.reused > 0 {
			counts = append(counts, Whole(float64(s.reused))+" of "+s.Name)
		}
		if !s.oldest.IsZero() {
			times = append(times, s.oldest, s.newest)
		}
	}
	if total == 0 {
		return ""
	}
	when := "an unknown time"
	if slices.SortFunc(times, time.Time.Compare); len(times) > 0 {
		const minute = "2006-01-02 15:04"
		span := []string{times[0].UTC().Format(minute), times[len(times)-1].UTC().Format(minute)}
		when = strings.Join(slices.Compact(span), " to ") + " UTC"
	}
	replies := Whole(float64(total)) + " stored replies were"
	if total == 1 {
		replies = "1 stored reply was"
	}
	if len(counts) < len(r.systems) {
		when += ": " + words.List(counts)
	}
	return replies + " reused, from " + when + "."
}

func (r *run) extent() string {
	repeats, again := max(r.Config.Repeats, 1), ""
	if repeats > 1 {
		again = fmt.Sprintf(", %d times each", repeats)
	}
	examples, conversations := map[Key]bool{}, map[string]bool{}
	steps := len(r.Rows) > 0
	for i := range r.Rows {
		row := &r.Rows[i]
		if steps = steps && row.Step > 0; row.Repeat == 0 && (steps || repeats > 1) {
			examples[KeyOf(row)], conversations[row.Group] = true, true
		}
	}
	switch all := Count(len(conversations), "conversation") + " with " + Count(len(examples), "step"); {
	case r.replay:
		return all + " replayed" + again
	case steps:
		return all + " evaluated" + again
	case repeats > 1:
		return Count(len(examples), "example") + " evaluated" + again
	}
	return Count(r.Config.NumExamples, "example") + " evaluated"
}
