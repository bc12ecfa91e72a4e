package brief

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"contextbench/internal/words"

	"contextbench/core"
)

// negligible is a saving that a few tokens of framing can account for.
const negligible = 0.005

// findings gives a line to each thing found. Systems of which the same is true share the line.
func (r *run) findings() (lines []string) {
	systems := map[string][]string{}
	for _, s := range r.systems {
		for _, line := range slices.Concat(r.troubles(s), r.littleToLose(s), r.otherModel(s), r.unchanged(s), s.behaviour()) {
			if systems[line] == nil {
				lines = append(lines, line)
			}
			systems[line] = append(systems[line], s.Name)
		}
	}
	for i, line := range lines {
		subject := words.List(systems[line])
		if n := len(systems[line]); n > 2 && n == len(r.systems) {
			subject = "Every system"
		}
		lines[i] = subject + ": " + line
	}
	if base := r.baseline(); r.replay && base != nil && !base.remodelled &&
		math.Abs(base.costUSD-base.loggedUSD) > base.loggedUSD/10 {
		lines = append(lines, "The replayed baseline is "+words.Percent(math.Abs(base.costUSD/base.loggedUSD-1))+
			" away from the bill in your logs, so take these dollars as rough.")
	}
	for _, note := range r.Notes {
		if !strings.HasPrefix(note, "The offline ") { // which is a warning
			lines = append(lines, note)
		}
	}
	return lines
}

// of prints "3 of 50 examples".
func (t *tally) of(n int) string {
	noun := "example"
	if t.steps == t.rows {
		noun = "step"
	}
	return Whole(float64(n)) + " of " + Count(t.rows, noun)
}

// troubles are the reasons why an example has no ordinary score.
func (r *run) troubles(t *system) (lines []string) {
	zero := ", which counts as a score of 0."
	if r.replay {
		zero = ", which saves nothing."
	}
	if t == r.baseline() && len(r.systems) > 1 {
		zero += " Savings leave these out."
	}
	if n := t.errors.total(); n > 0 {
		lines = append(lines, "the request failed on "+t.of(n)+zero+" "+t.errors.commonest())
	}
	if t.overflows > 0 {
		lines = append(lines, "the prompt did not fit the model on "+t.of(t.overflows)+zero)
	}
	if t.outOfSteps > 0 {
		lines = append(lines, fmt.Sprintf("reached --max-steps %d on %s, which counts as a score of 0. Its cost includes all those steps.",
			cmp.Or(r.Config.MaxSteps, core.DefaultMaxSteps), t.of(t.outOfSteps)))
	}
	if t.truncated > 0 {
		lines = append(lines, fmt.Sprintf(
			"the reply was cut off, by length or by the provider, on %s, and scored as it stood; see --max-tokens.", t.of(t.truncated)))
	}
	if n := t.scoreErrors.total(); n > 0 {
		lines = append(lines, fmt.Sprintf("scoring failed on %s. %s", t.of(n), t.scoreErrors.commonest()))
	}
	if n := t.unscored.total(); n > 0 && !r.replay {
		lines = append(lines, fmt.Sprintf(
			"no score on %s, which the score figures leave out. %s", t.of(n), t.unscored.commonest()))
	}
	for _, change := range slices.Sorted(maps.Keys(t.adapted)) {
		lines = append(lines, fmt.Sprintf("the request was adapted to suit the endpoint on %s: %s",
			t.of(t.adapted[change]), sentenceEnd(Clip(change, maxMessage))))
	}
	return lines
}

// littleToLose tells of a baseline that cannot do the task. Even a system that sent nothing would then keep its score.
func (r *run) littleToLose(s *system) []string {
	score := s.figures.Get("mean_score")
	if len(r.Comparisons) == 0 || r.Comparisons[0].Baseline != s.Name || !(score < core.LeastBaseline) || s.errors.total() == s.rows {
		return nil
	}
	return []string{"scores only " + words.Fixed(score, 3) + ", so there is little to lose, and no gate passes. " +
		"Read its replies, and check the model and the score field."}
}

// otherModel tells of a comparison that is also one of models, as merged runs and config files allow.
func (r *run) otherModel(s *system) []string {
	const both = "so the comparison is also one of models."
	base := r.baseline()
	switch {
	case s.comparison == nil || base == nil:
	case s.Model != base.Model && s.Model != "" && base.Model != "":
		return []string{fmt.Sprintf("asked for %s, and %s for %s, %s", s.Model, base.Name, base.Model, both)}
	case s.Kind.SelfReported() && len(base.models) > 0: // the meter tells of the others
		for _, model := range slices.Sorted(maps.Keys(s.models)) {
			if !strings.Contains(base.models.names(), model) {
				return []string{fmt.Sprintf("was answered by %s, and %s by %s, %s", s.models.names(), base.Name, base.models.names(), both)}
			}
		}
	}
	return nil
}

// unchanged tells of a system that is there to compress and did not. A first system that is the baseline only for want
// of another is still under test.
func (r *run) unchanged(s *system) []string {
	underTest := s.Kind == core.KindProxy || s.Kind == core.KindMetered || s.Kind == core.KindCommand
	if !underTest || s.Name == r.Config.Baseline || s.NamedBaseline() {
		return nil
	}
	if s.roundTokens > 0 {
		share := func(tokens int) float64 { return float64(tokens) / float64(s.input) }
		return []string{fmt.Sprintf("removed %s of the prompt tokens in its first calls, and %s added back %s. Its figures include both.",
			words.Percent(1-share(s.output-s.roundTokens)), Count(s.rounds, "retrieval round"), words.Percent(share(s.roundTokens)))}
	}
	var line string
	switch n, ratio := s.found[core.FoundUnchanged].rows, s.figures.Get("compression_ratio"); {
	case n > 0 && ratio < negligible:
		line = fmt.Sprintf("removed nothing, and forwarded the prompt unchanged on %s.", s.of(n))
		if ratio > 0 {
			line = strings.Replace(line, "nothing", "next to nothing", 1)
		}
	case n > 0:
		line = fmt.Sprintf("forwarded the prompt unchanged on %s.", s.of(n))
	case math.IsNaN(ratio) || ratio >= negligible:
		return nil
	case s.found[core.FoundExtraCalls].rows > 0:
		return []string{"sent the model no fewer tokens, once its extra calls are counted."}
	case isEstimate(s.figures, "compression_ratio"):
		line = "removed nothing, as far as an estimate can tell."
	case ratio > 0:
		line = "removed nothing, or next to nothing."
	default:
		line = "removed nothing."
	}
	if r.Config.ContextAs != core.AsTool && s.steps == 0 && !r.loop {
		line += " Some proxies compress only tool results: try --context-as tool."
	}
	return []string{line}
}

// sightings word each finding that needs only its count, the gravest first.
var sightings = []struct {
	core.Finding
	format string
}{
	{core.FoundPromptCut, "was billed for far fewer tokens than it sent on %s: the server cut the prompt. Raise its context " +
		"length, such as Ollama's num_ctx. No gate passes."},
	{core.FoundNoCall, "answered %s with no upstream call: it is not pointed at the meter, or has a response cache. " +
		"These do not count as a saving, so it has no rank and no gate passes."},
	{core.FoundResultParted, "parted a tool result from its call on %s. Providers refuse such a request."},
	{core.FoundSignedChanged, "changed the history before a signed thinking block on %s. Providers refuse such a request."},
	{core.FoundMarksDropped, "dropped cache marks on %s, so the provider caches less or nothing."},
	{core.FoundHistoryRewritten, "rewrote earlier turns on %s, which breaks the prompt cache from there on."},
	{core.FoundMarksAdded, "added cache marks on %s."},
	{core.FoundThinkingRemoved, "removed thinking on %s."},
	{core.FoundImagesRemoved, "removed images on %s."},
	{core.FoundExtraCalls, "made extra upstream calls on %s. Its tokens and cost include them."},
	{core.FoundRolesChanged, "changed the roles of messages on %s."},
	{core.FoundToolsAdded, "added tools on %s."},
	{core.FoundToolsDropped, "dropped tools on %s."},
	{core.FoundFiltered, "the reply was filtered by the provider on %s, and scored as it stood."},
	{core.FoundRefused, "the model refused on %s, which was scored as its reply."},
	{core.FoundKeyHidden, "the reply held one of your API keys on %s. It was scored with *** in the key's place."},
	{core.FoundUnofferedTool, "the model called a tool that was never offered on %s."},
}

// behaviour is what the system was seen to do besides compressing.
func (s *system) behaviour() (lines []string) {
	tell := func(finding core.Finding, format string, args ...any) {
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
	if n := s.unbilled.total(); n > 0 {
		lines = append(lines, fmt.Sprintf("caused calls that were not counted on %s, so its cost is too low, it has no rank "+
			"and no gate passes. %s", s.of(n), s.unbilled.commonest()))
	}
	for _, sighting := range sightings {
		tell(sighting.Finding, sighting.format)
	}
	tell(core.FoundModelSwapped, "swapped the model on %s, for %s.", s.swapped.names())
	tell(core.FoundMisreported, "claimed usage unlike the measured on %s: %s tokens against %s. The figures use the measured.",
		Whole(float64(s.claimed)), Whole(float64(s.measured)))
	if !s.Offline() {
		tell(core.FoundSharedCache, "read what another system or run had cached on %s, so its latency may be lower than it would be alone.")
	}
	if n := s.uncounted.total(); n > 0 && present(s.figures, "compression_ratio") {
		lines = append(lines, fmt.Sprintf("compression is unknown on %s. %s", s.of(n), s.uncounted.commonest()))
	}
	if c := s.comparison; c != nil && Value(c.TokenSaving) >= negligible && Value(c.CostSaving) <= -negligible {
		lines = append(lines, "fewer prompt tokens, but a larger bill. It may break the provider's prompt cache, or draw longer replies.")
	}
	return lines
}
