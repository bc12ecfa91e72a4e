package brief

import (
	"fmt"
	"math"
	"slices"
	"strings"

	cb "contextbench"
)

// A Sentence says what a system saved and what that did to its score. Text follows the system's name and a colon.
type Sentence struct {
	System, Text string
}

func (r *run) sentences() (sentences []Sentence) {
	for _, s := range r.systems {
		var saving, score string
		switch {
		case s.rows == 0 && len(s.figures) > 0 && !known(s.figures, "mean_score"):
			score = "no example was finished"
		case s.rows > 0 && s.errors.total() == s.rows:
			score = "every request failed"
		case s.comparison != nil:
			saving, score = r.savings(s), r.verdict(s)
		default:
			saving, score = removed(s), r.ownScore(s)
		}
		if parts := slices.DeleteFunc([]string{saving, score}, func(part string) bool { return part == "" }); len(parts) > 0 {
			sentences = append(sentences, Sentence{s.Name, strings.Join(parts, "; ") + "."})
		}
	}
	return sentences
}

// savings sets a system's bill against the baseline's.
func (r *run) savings(s *system) string {
	c, baseline := s.comparison, r.Summary[s.comparison.Baseline]
	if c.TokenSaving == nil {
		return removed(s)
	}
	either := func(count string) string { return tilde(positive(s.figures, count) || positive(baseline, count)) }
	than, as := "", ""
	if math.Abs(baseline.Get("compression_ratio")) >= negligible { // or the saving would pass for the system's own ratio
		than, as = " than "+c.Baseline, " as "+c.Baseline
	}
	text := relative(*c.TokenSaving, either("compression_estimated"),
		"fewer prompt tokens"+than, "more prompt tokens"+than, "the same prompt tokens"+as)
	about := either("cost_estimated")
	switch {
	case c.CostSaving == nil:
		return text
	case !s.unpriced && r.any(func(b *system) bool { return b.Name == c.Baseline && b.paid && !b.unpriced }):
		return text + ", " + relative(*c.CostSaving, about, "cheaper", "more expensive", "the same cost")
	}
	return text + ", " + relative(*c.CostSaving, about, "cheaper in tokens", "more expensive in tokens", "the same cost")
}

// removed is what can be said of a system's prompts without a baseline.
func removed(s *system) string {
	ratio := s.figures.Get("compression_ratio")
	if !Known(ratio) || math.Abs(ratio) < negligible {
		return ""
	}
	return relative(ratio, tilde(isEstimate(s.figures, "compression_ratio")), "fewer prompt tokens", "more prompt tokens", "")
}

func relative(saving float64, about, less, more, same string) string {
	switch {
	case math.Abs(saving) < 0.0005:
		return same
	case saving < 0:
		return about + percent(-saving) + " " + more
	}
	return about + percent(saving) + " " + less
}

func (r *run) verdict(s *system) string {
	c := s.comparison
	if c.Delta == nil {
		if own := r.ownScore(s); own != "" {
			return own + ", but " + c.Baseline + " has no score on those examples"
		}
		return "no score to compare"
	}
	text := "score " + change(*c.Delta)
	if c.Low != nil && c.High != nil {
		text += " (" + Format(change).between(*c.Low, *c.High) + ")"
	}
	switch {
	case c.Verdict == cb.WithinMargin:
		return fmt.Sprintf("%s, within the margin of %g", text, r.Config.Margin())
	case c.Verdict == cb.Inconclusive && c.Needed > 0:
		return text + ", inconclusive: about " + Count(c.Needed, "example") + " would settle it"
	case c.Verdict == cb.Inconclusive:
		return text + ", inconclusive"
	}
	return text + ", " + string(c.Verdict) + " than " + c.Baseline
}

// ownScore is empty if the system has no score.
func (r *run) ownScore(s *system) string {
	if !known(s.figures, "mean_score") {
		return ""
	}
	short := Format(func(value float64) string { return fixed(value, 3) })
	text := "score " + short(s.figures["mean_score"])
	if known(s.figures, "mean_score_low") {
		text += " (" + short.between(s.figures.Get("mean_score_low"), s.figures.Get("mean_score_high")) + ")"
	}
	if len(r.Comparisons) > 0 && r.Comparisons[0].Baseline == s.Name {
		text += ", which the others are compared with"
	}
	return text
}

// conclusion says how many systems are shown to keep the baseline's score, and which of those saves most.
func (r *run) conclusion() string {
	if !slices.ContainsFunc(r.Comparisons, func(c cb.Comparison) bool { return c.N > 0 }) {
		return ""
	}
	var safe []string
	best, saving := "", negligible
	for _, c := range r.Comparisons {
		if c.Verdict == cb.Better || c.Verdict == cb.WithinMargin {
			safe = append(safe, c.System)
			if Value(c.CostSaving) > saving {
				best, saving = c.System, *c.CostSaving
			}
		}
	}
	claim := fmt.Sprintf("shown to keep the score of %s, within a margin of %g.", r.Comparisons[0].Baseline, r.Config.Margin())
	switch {
	case len(safe) == 0 && slices.ContainsFunc(r.Comparisons, func(c cb.Comparison) bool { return c.Needed > 0 }):
		return "No system is yet " + claim + " More examples are needed."
	case len(safe) == 0:
		return "No system is " + claim
	case len(safe) == 1:
		return safe[0] + " is " + claim
	case best == "":
		return list(safe) + " are " + claim
	}
	return fmt.Sprintf("%d systems are %s Of those, %s saves most.", len(safe), claim, best)
}
