package brief

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/internal/lists"
	"contextbench/internal/words"
	"contextbench/metric"
)

func (r *run) warnings() (lines []string) {
	caveats := r.caveats
	if r.Against != nil {
		caveats = slices.Concat(r.Against.Caveats, caveats)
	}
	var grouped groupedLines
	unpriced := r.unpriced()
	for _, c := range caveats {
		text := metric.Describe(c)
		switch {
		case c.Code == core.CaveatUnpriced && unpriced != "":
			continue // that line says the same, and names the models
		case c.Code == core.CaveatIncomplete:
			text += " The cause: " + sentenceEnd(r.Config.Incomplete)
		case c.Code == core.CaveatOffline && !r.replay:
			text += " It follows fixed rules. Token counts are real, and dollars come from a simulated prompt cache."
		case c.Code == core.CaveatOffline && len(r.where(positive, "refetch_usd")) > 0:
			text += " Refetching is the estimated cost of getting back text that a system removed and the agent later used. " +
				"It assumes that whole tool results are fetched again, so it may be too high."
		}
		grouped.add(c.System, text)
	}
	lines = append(grouped.lines(len(r.systems)), nonEmpty(unpriced)...)
	if shard := r.Config.Shard; shard != nil && shard.Count > 1 {
		lines = append(lines, fmt.Sprintf("This is shard %d/%d, which is only a part of a run. To see the whole run, give all %d to context-bench report.",
			shard.Index, shard.Count, shard.Count))
	}
	if i := slices.IndexFunc(r.systems, (*system).answersAtLength); i >= 0 && !r.offline {
		s := r.systems[i]
		lines = append(lines, fmt.Sprintf("Replies are far longer than their reference answers, so f1 gives right answers a low score. "+
			"%s scores %s by f1, but %s of its replies contain the answer. Use a judge, or --score-field contains, which also works on a saved run.",
			s.Name, words.Score(s.f1/float64(s.f1Rows)), words.Percent(s.contains/float64(s.f1Rows))))
	}
	if r.Config.AsBilled {
		lines = append(lines, "This run was saved in format 1, so its costs are what was billed. "+
			"A system looks too cheap if it read what another system had cached.")
	}
	return lines
}

// groupedLines gives one line to a text that holds for several systems.
type groupedLines struct {
	order   []string
	systems map[string][]string
}

// add takes an empty system for a text about the whole run.
func (g *groupedLines) add(system, text string) {
	if g.systems == nil {
		g.systems = map[string][]string{}
	}
	if _, ok := g.systems[text]; !ok {
		g.order = append(g.order, text)
	}
	g.systems[text] = lists.Union(g.systems[text], nonEmpty(system))
}

func (g *groupedLines) lines(allSystems int) (lines []string) {
	for _, text := range g.order {
		subject := words.List(g.systems[text])
		if n := len(g.systems[text]); n > 2 && n == allSystems {
			subject = "Every system"
		}
		lines = append(lines, joined(": ", subject, text))
	}
	return lines
}

func (s *system) answersAtLength() bool {
	return 4*s.wordy > s.f1Rows && s.contains-s.f1 >= 0.2*float64(s.f1Rows)
}

// unpriced names the models that have no price, and says what the dollar figures leave out because of them.
func (r *run) unpriced() string {
	models := messages{}
	var unknown []string // the systems whose cost is unknown
	for _, s := range r.systems {
		if maps.Copy(models, s.unpricedModels); len(s.unpricedModels) > 0 && !known(s.figures, "cost_usd") {
			unknown = append(unknown, s.Name)
		}
	}
	base := r.baseline()
	if len(models) == 0 || base == nil || len(r.where(present, "cost_usd")) == 0 {
		return ""
	}
	var effects []string
	if n := int(base.figures["cost_left_out"]); n > 0 {
		noun := "example"
		if base.steps > 0 {
			noun = "conversation"
		} else if base.conversations < base.rows {
			noun = "group"
		}
		effects = append(effects, fmt.Sprintf("all dollar figures leave out %s of %s", Whole(float64(n)), Count(base.conversations, noun)))
	}
	if len(unknown) == len(r.systems) {
		effects = append(effects, "the cost is unknown")
	} else if len(unknown) > 0 {
		effects = append(effects, "the cost of "+words.List(unknown)+" is unknown")
	}
	price := "MODEL=IN,OUT"
	if r.replay { // most of an agent's tokens are cached
		price += ",READ,WRITE,HOUR"
	}
	return joined(", so ", "No price is known for "+models.names(), joined(", and ", effects...)) + ". Give one with --price " + price + " or --prices."
}

// billCheck compares a replay with the bill in its logs.
func (r *run) billCheck() string {
	base := r.baseline()
	switch {
	case !r.replay || base == nil || base.loggedUSD == 0:
		return ""
	case base.otherModelThanLog:
		return fmt.Sprintf("The calls in your logs cost %s. The replayed baseline asks for another model, and costs %s.",
			Dollars(base.loggedUSD), Dollars(base.costUSD+base.summaryUSD))
	}
	text := fmt.Sprintf("As a check: the calls in your logs cost %s, and replaying the same calls unchanged costs %s.",
		Dollars(base.loggedUSD), Dollars(base.costUSD))
	if base.summaryUSD > 0 {
		text += fmt.Sprintf(" The baseline also pays %s for the agent's own compactions, which are not among those calls.", Dollars(base.summaryUSD))
	}
	return text
}

// models names the models that answered, with their systems if these differ.
func (r *run) models() string {
	var grouped groupedLines
	for _, s := range r.systems {
		if len(s.models) > 0 {
			grouped.add(s.Name, s.models.names())
		}
	}
	parts := slices.Clone(grouped.order)
	for i, models := range parts {
		if len(parts) > 1 {
			parts[i] += " (" + words.List(grouped.systems[models]) + ")"
		}
	}
	switch {
	case len(parts) == 0:
		return ""
	case r.offline && len(r.where(known, "cost_usd")) == 0:
		return "Tokens are counted for " + strings.Join(parts, "; ") + "."
	case r.offline:
		return "Tokens and prices are for " + strings.Join(parts, "; ") + "."
	}
	return "The replies came from " + strings.Join(parts, "; ") + "."
}

// reuse says how many replies came from the store, and when they were stored.
func (r *run) reuse() string {
	var counts []string
	var times []time.Time
	total := 0
	for _, s := range r.systems {
		if total += s.reused; s.reused > 0 {
			counts = append(counts, Whole(float64(s.reused))+" for "+s.Name)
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
	var most rowCounts // of the system that got furthest
	for _, s := range r.systems {
		if s.rows > most.rows {
			most = s.rowCounts
		}
	}
	noun := "example"
	switch steps := Count(most.conversations, "conversation") + " with " + Count(most.firstAskings, "step"); {
	case r.replay:
		return steps + " replayed" + again
	case most.rows > 0 && most.steps == most.rows:
		return steps + " evaluated" + again
	case r.tasks:
		noun = "task"
	}
	if repeats > 1 {
		return Count(most.firstAskings, noun) + " evaluated" + again
	}
	return Count(r.Config.NumExamples, noun) + " evaluated"
}
