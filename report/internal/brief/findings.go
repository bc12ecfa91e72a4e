package brief

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/words"
	"contextbench/metric"
)

// findings gives a line to each thing that was found. Systems share a line if it is the same for them.
func (r *run) findings() []string {
	var grouped groupedLines
	for _, s := range r.systems {
		for _, line := range slices.Concat(r.outcomes(s), r.otherModel(s), r.unchanged(s), r.behaviour(s)) {
			grouped.add(s.Name, line)
		}
	}
	lines := grouped.lines(len(r.systems))
	if base := r.baseline(); r.replay && base != nil && !base.otherModelThanLog && math.Abs(base.costUSD-base.loggedUSD) > base.loggedUSD/10 {
		lines = append(lines, "The replayed baseline differs from the bill in your logs by "+words.PercentChange(base.costUSD/base.loggedUSD-1)+
			", so treat these dollars as rough.")
	}
	return append(lines, r.Notes...)
}

// of prints "3 of 50 examples".
func (t *rowCounts) of(n int) string {
	noun := "example"
	if t.steps == t.rows {
		noun = "step"
	}
	return Whole(float64(n)) + " of " + Count(t.rows, noun)
}

// outcomes are the reasons why examples have no ordinary score.
func (r *run) outcomes(s *system) (lines []string) {
	add := func(n int, format string, args ...any) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf(format, append([]any{s.of(n)}, args...)...))
		}
	}
	zero := "Each of those scores 0."
	if r.replay {
		zero = "Those count as saving nothing."
	}
	if s == r.baseline() && len(r.systems) > 1 {
		zero += " Savings leave them out."
	}
	add(s.errors.total(), "The request failed on %s. %s %s", zero, s.errors.commonest())
	add(s.overflows, "The prompt was too long for the model on %s. %s", zero)
	add(s.outOfSteps, "The agent ran out of steps on %s (--max-steps %d). Each of those scores 0, and its cost includes all its steps.",
		r.Config.StepLimit(r.tasks))
	add(s.outOfTime, "The agent ran out of time on %s. Each of those scores 0, and its cost includes all its steps.")
	add(s.truncated, "The reply was cut off on %s, by its length or by the provider, and was scored as it was. See --max-tokens.")
	add(s.scoreErrors.total(), "Scoring failed on %s. %s", s.scoreErrors.commonest())
	if !r.replay {
		add(s.unscored.total(), "There is no score on %s, so the score figures leave those out. %s", s.unscored.commonest())
	}
	for _, change := range slices.Sorted(maps.Keys(s.adapted)) {
		add(s.adapted[change], "We changed the request on %s so that the endpoint would accept it: %s", sentenceEnd(Clip(change, maxMessage)))
	}
	return lines
}

// otherModel points out a comparison that is also one of models, as merged runs and config files allow.
func (r *run) otherModel(s *system) []string {
	base := r.baseline()
	if s.comparison == nil || len(base.models) == 0 || r.changesOnlyThePrice(s) || s.Model == base.Model && !s.Kind.SelfReported() {
		return nil // the meter reports a system that swaps the model itself
	}
	for model := range s.models {
		if !strings.Contains(base.models.names(), model) {
			return []string{fmt.Sprintf("Used %s, and %s used %s. So the comparison is also one of models.",
				s.models.names(), base.Name, base.models.names())}
		}
	}
	return nil
}

// unchanged points out a system that is there to compress and did not. A system that is the baseline only because it
// comes first is still under test.
func (r *run) unchanged(s *system) []string {
	underTest := s.Kind == core.KindProxy || s.Kind == core.KindMetered || s.Kind == core.KindCommand
	if !underTest || s.Name == r.Config.Baseline || s.NamedBaseline() {
		return nil
	}
	if s.roundTokens > 0 {
		share := func(tokens int) float64 { return float64(tokens) / float64(s.input) }
		return []string{fmt.Sprintf("Its first calls removed %s of the prompt tokens, and %s added back %s. Its figures include both.",
			words.Percent(1-share(s.output-s.roundTokens)), Count(s.rounds, "retrieval round"), words.Percent(share(s.roundTokens)))}
	}
	rows := r.BySystem()[s.Name]
	if at := stoppedAt(rows); at > 0 {
		return []string{fmt.Sprintf("Stopped changing prompts after the first %s, and forwarded the other %s unchanged. "+
			"Its saving therefore depends on the order of the examples. Some proxies switch compression off after one short prompt.",
			s.of(at), Whole(float64(s.rows-at)))}
	}
	n, ratio := s.found[core.FoundUnchanged].rows, s.figures.Get("compression_ratio")
	removedOther := s.found[core.FoundImagesRemoved].rows+s.found[core.FoundThinkingRemoved].rows+s.found[core.FoundToolsDropped].rows > 0
	var line string
	switch {
	case removedOther && ratio < metric.Negligible:
		return []string{"Did not shorten the text of the prompts."}
	case n > 0 && !(ratio < metric.Negligible):
		return []string{"Forwarded the prompt unchanged on " + s.of(n) + "."}
	case n > 0:
		line = "Forwarded the prompt unchanged on " + s.of(n) + "."
	case !(ratio < metric.Negligible):
		return nil
	case s.found[core.FoundExtraCalls].rows > 0:
		return []string{"Sent the model no fewer tokens, once its extra calls are counted."}
	case isEstimate(s.figures, "compression_ratio"):
		line = "Removed nothing, as far as an estimate can tell."
	case ratio > 0:
		line = "Removed almost nothing."
	default:
		line = "Removed nothing."
	}
	if len(rows) > 1 && 4*rows[0].InputTokens < int(s.figures["mean_input_tokens"]) {
		line += " The first prompt was short, and some proxies switch compression off after one short prompt."
	}
	if r.Config.ContextAs != core.AsTool && s.steps == 0 && !r.loop {
		line += " Some proxies compress only tool results: try --context-as tool."
	}
	return []string{line}
}

// stoppedAt returns how many rows came before a system stopped changing prompts for good, or 0 if it never did. The
// unchanged rows at the end must be too many for chance, and must include a prompt as large as one that it changed.
func stoppedAt(rows []core.Row) int {
	var end, changed int
	smallest := math.MaxInt
	for i := range rows {
		if row := &rows[i]; row.OutputTokens != nil && !slices.Contains(row.Findings, core.FoundUnchanged) {
			end, changed, smallest = i+1, changed+1, min(smallest, row.InputTokens)
		}
	}
	chance := 1.0 // that all the changed rows would come before end, in a random order
	for i := range changed {
		chance *= float64(end-i) / float64(len(rows)-i)
	}
	large := func(row core.Row) bool {
		return slices.Contains(row.Findings, core.FoundUnchanged) && row.InputTokens >= smallest-smallest/10
	}
	if chance > 0.1 || len(rows)-end < 3 || !slices.ContainsFunc(rows[end:], large) {
		return 0
	}
	return end
}

// findingTexts words each finding that needs only its count, the most serious first. One is left out if the run has the
// caveat that says the same.
var findingTexts = []struct {
	core.Finding
	caveat core.CaveatCode
	format string
}{
	{core.FoundResultParted, core.CaveatRefused, "Separated a tool result from its call on %s. Providers refuse such a request."},
	{core.FoundSignedChanged, core.CaveatRefused, "Changed the history before a signed thinking block on %s. Providers refuse such a request."},
	{core.FoundMarksDropped, "", "Dropped cache marks on %s, so the provider caches less or nothing."},
	{core.FoundHistoryRewritten, "", "Rewrote earlier turns on %s. The prompt cache misses from the first changed turn on."},
	{core.FoundMarksAdded, "", "Added cache marks on %s."},
	{core.FoundThinkingRemoved, "", "Removed thinking on %s."},
	{core.FoundImagesRemoved, "", "Removed images on %s."},
	{core.FoundExtraCalls, "", "Made extra calls to the model on %s. Its tokens and cost include them."},
	{core.FoundRolesChanged, "", "Changed the roles of messages on %s."},
	{core.FoundToolsAdded, "", "Added tools on %s."},
	{core.FoundToolsDropped, "", "Dropped tools on %s."},
	{core.FoundFiltered, "", "The provider filtered the reply on %s. It was scored as it was."},
	{core.FoundRefused, "", "The model refused on %s. The refusal was scored as its reply."},
	{core.FoundKeyHidden, "", "The reply contained one of your API keys on %s. It was scored with *** in place of the key."},
	{core.FoundUnofferedTool, "", "The model called a tool that it was not offered on %s."},
}

// reducerEffects are the findings that follow from what a built-in reducer is there to do.
var reducerEffects = []core.Finding{core.FoundHistoryRewritten, core.FoundThinkingRemoved, core.FoundImagesRemoved}

// behaviour is what the system was seen to do besides compressing.
func (r *run) behaviour(s *system) (lines []string) {
	add := func(finding core.Finding, format string, args ...any) {
		seen := s.found[finding]
		if seen.rows == 0 {
			return
		}
		where := s.of(seen.rows)
		if seen.step > 0 {
			where += fmt.Sprintf(" (first at step %d)", seen.step)
		}
		lines = append(lines, fmt.Sprintf(format, append([]any{where}, args...)...))
	}
	if n := s.uncounted.total(); n > 0 {
		lines = append(lines, fmt.Sprintf("Some of its calls could not be counted on %s. %s", s.of(n), s.uncounted.commonest()))
	}
	dollars := r.explainDollars(s)
	explained := s.Kind == core.KindReducer && dollars != "" // its sentence says what it does to prompts, and at what price
	for _, text := range findingTexts {
		inCaveat := slices.ContainsFunc(r.caveats, func(c core.Caveat) bool { return c.System == s.Name && c.Code == text.caveat })
		if !inCaveat && (!explained || !slices.Contains(reducerEffects, text.Finding)) {
			add(text.Finding, text.format)
		}
	}
	add(core.FoundModelSwapped, "Called another model than we asked for on %s: %s.", s.swapped.names())
	add(core.FoundMisreported, "Reported other usage than we measured on %s: %s tokens instead of %s. The figures use what we measured.",
		Whole(float64(s.claimed)), Whole(float64(s.measured)))
	if !s.Offline() {
		add(core.FoundSharedCache, "Read what another system or run had cached on %s, so its latency may be lower than it would be alone.")
	}
	if n := s.unknownSize.total(); n > 0 && present(s.figures, "compression_ratio") {
		lines = append(lines, fmt.Sprintf("Its compression is unknown on %s. %s", s.of(n), s.unknownSize.commonest()))
	}
	if c := s.comparison; c != nil && Value(c.TokenSaving) >= metric.Negligible && Value(c.CostSaving) <= -metric.Negligible && dollars == "" {
		cause := "It may break the provider's prompt cache, or lead to longer replies."
		if r.replay {
			cause = "It probably breaks the provider's prompt cache."
		}
		lines = append(lines, "Sends fewer prompt tokens, but costs more. "+cause)
	}
	return lines
}
