package brief

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"contextbench/internal/words"

	"contextbench/core"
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
			if saving, score = removed(s), r.ownScore(s); saving != "" && s.claims {
				saving = reported(saving)
			}
		}
		if text := joined("; ", saving, score); text != "" {
			sentences = append(sentences, Sentence{s.Name, text + "." + ofLayer(s)})
		}
	}
	return sentences
}

// savings sets a system's bill against the baseline's.
func (r *run) savings(s *system) string {
	c, baseline := s.comparison, r.Summary[s.comparison.Baseline]
	either := func(count string) string { return tilde(positive(s.figures, count) || positive(baseline, count)) }
	than, as := "", ""
	if math.Abs(baseline.Get("compression_ratio")) >= negligible { // or the saving would pass for the system's own ratio
		than, as = " than "+c.Baseline, " as "+c.Baseline
	}
	text := removed(s)
	if c.TokenSaving != nil {
		text = relative(*c.TokenSaving, either("compression_estimated"),
			"fewer prompt tokens"+than, "more prompt tokens"+than, "the same prompt tokens"+as)
	}
	if c.CostSaving != nil {
		text = joined(", ", text, relative(*c.CostSaving, either("cost_estimated"), "cheaper", "more expensive", "the same cost")+
			r.costInterval(c))
	}
	switch {
	case text == "":
	case s.found[core.FoundNoCall].rows > 0 || len(s.unbilled) > 0:
		return text + ", but not all of its calls were counted"
	case s.claims:
		return reported(text)
	}
	return text
}

func reported(saving string) string {
	return "reports " + saving + ", which --launch or --meter would measure"
}

// costInterval follows a saving, and is in dollars a month where those are known.
func (r *run) costInterval(c *core.Comparison) string {
	if math.Abs(*c.CostSaving) < unnoticed {
		return ""
	}
	low, high := Value(c.CostSavingLow), Value(c.CostSavingHigh)
	if *c.CostSaving < 0 {
		low, high = -high, -low
	}
	bounds := func(format Format, scale float64) string {
		if !Known(low) {
			return ""
		}
		return " (" + format.between(scale*low, scale*high) + ")"
	}
	if spend := r.Config.MonthlySpend; spend > 0 {
		return ", or " + words.Roughly(spend*math.Abs(*c.CostSaving)) + " a month" + bounds(words.Roughly, spend)
	}
	return bounds(words.Percent, 1)
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// removed is what can be said of a system's prompts without a baseline.
func removed(s *system) string {
	ratio := s.figures.Get("compression_ratio")
	if !Known(ratio) || math.Abs(ratio) < negligible {
		return ""
	}
	return relative(ratio, tilde(isEstimate(s.figures, "compression_ratio")), "fewer prompt tokens", "more prompt tokens", "")
}

// unnoticed is a saving that rounds to none.
const unnoticed = 0.0005

func relative(saving float64, about, less, more, same string) string {
	switch {
	case math.Abs(saving) < unnoticed:
		return same
	case saving < 0:
		return about + words.Percent(-saving) + " " + more
	}
	return about + words.Percent(saving) + " " + less
}

func (r *run) verdict(s *system) string {
	c := s.comparison
	if r.replay {
		return ""
	}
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
	case c.Verdict == core.Inconclusive && r.cut(s):
		return text + ", inconclusive: the server cut prompts"
	case c.Verdict == core.WithinMargin:
		return fmt.Sprintf("%s, within the margin of %g", text, r.Config.Margin())
	case c.Verdict == core.Inconclusive && c.Needed > 0:
		return text + ", inconclusive: about " + Count(c.Needed, "example") + " would settle it"
	case c.Verdict == core.Inconclusive:
		return text + ", inconclusive"
	}
	return text + ", " + string(c.Verdict) + " than " + c.Baseline
}

// cut reports whether the server cut prompts of s or of the baseline.
func (r *run) cut(s *system) bool {
	return r.any(func(other *system) bool {
		return (other == s || other.Name == s.comparison.Baseline) && other.found[core.FoundPromptCut].rows > 0
	})
}

// ownScore is empty if the system has no score.
func (r *run) ownScore(s *system) string {
	if !known(s.figures, "mean_score") {
		return ""
	}
	short := Format(func(value float64) string { return words.Fixed(value, 3) })
	text := "score " + short(s.figures["mean_score"])
	if known(s.figures, "mean_score_low") {
		text += " (" + short.between(s.figures.Get("mean_score_low"), s.figures.Get("mean_score_high")) + ")"
	}
	if len(r.Comparisons) > 0 && r.Comparisons[0].Baseline == s.Name {
		text += ", which the others are compared with"
	}
	return text
}
