package brief

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	cb "contextbench"
)

// negligible is a saving that a few tokens of framing can account for.
const negligible = 0.005

// findings gives a line to each thing found. Systems of which the same is true share the line.
func (r *run) findings() (lines []string) {
	systems := map[string][]string{}
	for _, s := range r.systems {
		for _, line := range slices.Concat(s.troubles(), r.littleToLose(s), r.otherModel(s), r.unchanged(s), s.behaviour()) {
			if systems[line] == nil {
				lines = append(lines, line)
			}
			systems[line] = append(systems[line], s.Name)
		}
	}
	for i, line := range lines {
		subject := list(systems[line])
		if n := len(systems[line]); n > 2 && n == len(r.systems) {
			subject = "Every system"
		}
		lines[i] = subject + ": " + line
	}
	return append(lines, r.Notes...)
}

// of prints "3 of 50 examples".
func (t *tally) of(n int) string { return Whole(float64(n)) + " of " + Count(t.rows, "example") }

// troubles are the reasons why an example has no ordinary score.
func (t *tally) troubles() (lines []string) {
	if n := t.errors.total(); n > 0 {
		lines = append(lines, fmt.Sprintf(
			"the request failed on %s, which counts as a score of 0. %s", t.of(n), t.errors.commonest()))
	}
	if t.overflows > 0 {
		lines = append(lines, fmt.Sprintf("the prompt did not fit the model on %s, which counts as a score of 0.", t.of(t.overflows)))
	}
	if t.truncated > 0 {
		lines = append(lines, fmt.Sprintf(
			"the reply was cut off by length on %s, and scored as it stood; see --max-tokens.", t.of(t.truncated)))
	}
	if n := t.scoreErrors.total(); n > 0 {
		lines = append(lines, fmt.Sprintf("scoring failed on %s. %s", t.of(n), t.scoreErrors.commonest()))
	}
	if n := t.unscored.total(); n > 0 {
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
	const floor = 0.05
	score := s.figures.Get("mean_score")
	if len(r.Comparisons) == 0 || r.Comparisons[0].Baseline != s.Name || !(score < floor) || s.errors.total() == s.rows {
		return nil
	}
	return []string{"scores only " + fixed(score, 3) + ", so there is little to lose, and keeping that score shows little. " +
		"Read its replies, and check the model and the score field."}
}

// otherModel tells of a comparison that is also one of models, as merged runs and config files allow.
func (r *run) otherModel(s *system) []string {
	for _, base := range r.systems {
		if s.comparison != nil && base.Name == s.comparison.Baseline && s.Model != base.Model && s.Model != "" && base.Model != "" {
			return []string{fmt.Sprintf("asked for %s, and %s for %s, so the comparison is also one of models.", s.Model, base.Name, base.Model)}
		}
	}
	return nil
}

// unchanged tells of a system that is there to compress and did not. A first system that is the baseline only for want
// of another is still under test.
func (r *run) unchanged(s *system) []string {
	underTest := s.Kind == cb.KindProxy || s.Kind == cb.KindMetered || s.Kind == cb.KindCommand
	if !underTest || s.Name == r.Config.Baseline || s.NamedBaseline() {
		return nil
	}
	var line string
	switch n, ratio := s.found[cb.FoundUnchanged], s.figures.Get("compression_ratio"); {
	case n > 0 && ratio < negligible:
		line = fmt.Sprintf("removed nothing, and forwarded the prompt unchanged on %s.", s.of(n))
		if ratio > 0 {
			line = strings.Replace(line, "nothing", "next to nothing", 1)
		}
	case n > 0:
		line = fmt.Sprintf("forwarded the prompt unchanged on %s.", s.of(n))
	case math.IsNaN(ratio) || ratio >= negligible:
		return nil
	case isEstimate(s.figures, "compression_ratio"):
		line = "removed nothing, as far as an estimate can tell."
	case ratio > 0:
		line = "removed nothing, or next to nothing."
	default:
		line = "removed nothing."
	}
	if r.Config.ContextAs != cb.AsTool {
		line += " Some proxies compress only tool results: try --context-as tool."
	}
	return []string{line}
}

// behaviour is what the system was seen to do besides compressing.
func (s *system) behaviour() (lines []string) {
	tell := func(finding cb.Finding, format string, args ...any) {
		if n := s.found[finding]; n > 0 {
			lines = append(lines, fmt.Sprintf(format, append([]any{s.of(n)}, args...)...))
		}
	}
	tell(cb.FoundNoCall, "answered %s with no upstream call: it has a response cache, or is not pointed at the meter. "+
		"These do not count as a saving.")
	tell(cb.FoundExtraCalls, "made extra upstream calls on %s. Its tokens and cost include them.")
	tell(cb.FoundRolesChanged, "changed the roles of messages on %s.")
	tell(cb.FoundToolsAdded, "added tools on %s.")
	tell(cb.FoundToolsDropped, "dropped tools on %s.")
	tell(cb.FoundModelSwapped, "swapped the model on %s, for %s.", Clip(list(slices.Sorted(maps.Keys(s.swapped))), maxMessage))
	tell(cb.FoundMisreported, "claimed usage unlike the measured on %s: %s tokens against %s. The figures use the measured.",
		Whole(float64(s.claimed)), Whole(float64(s.measured)))
	tell(cb.FoundSharedCache,
		"had cache reads that another system's identical prompt paid for on %s, so it looks cheaper than it is.")
	if n := s.uncounted.total(); n > 0 && present(s.figures, "compression_ratio") {
		lines = append(lines, fmt.Sprintf("compression is unknown on %s. %s", s.of(n), s.uncounted.commonest()))
	}
	if c := s.comparison; c != nil && Value(c.TokenSaving) >= negligible && Value(c.CostSaving) <= -negligible {
		lines = append(lines, fmt.Sprintf(
			"%s fewer prompt tokens than %s, but a %s larger bill. It may break the provider's prompt cache, or draw longer replies.",
			percent(*c.TokenSaving), c.Baseline, percent(-*c.CostSaving)))
	}
	return lines
}
