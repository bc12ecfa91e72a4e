package brief

import (
	"fmt"
	"math"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
	"contextbench/metric"
)

// A Sentence says what a system is, what it saved, and what that did to its score. Text follows the name and a colon.
type Sentence struct {
	System, Text string
	Badge        Badge
}

// A Badge is a word or two about a system. Its Class is a [core.Verdict] or a [DecisionKind], and may be empty.
type Badge struct{ Class, Text string }

func (r *run) sentences() (sentences []Sentence) {
	for _, s := range r.systems {
		var text string
		switch {
		case s.rows == 0 && len(s.figures) > 0 && !known(s.figures, "mean_score"):
			text = "No example was finished."
		case s.rows > 0 && s.errors.total() == s.rows:
			text = "Every request failed."
		case s.comparison != nil:
			text = joined(" ", r.changes(s), r.verdict(s), r.failures(s), r.explainDollars(s), r.howToApply(s))
		default:
			text = joined(" ", tokensRemoved(s), sentence(ownScore(s)), r.failures(s))
		}
		if text = joined(" ", r.describe(s), text, layerSentences(s)); text != "" {
			sentences = append(sentences, Sentence{s.Name, text, r.badge(s)})
		}
	}
	return sentences
}

// badge gives the verdict on a system's score, or in a run without scores on its cost. It claims nothing good if a caveat
// blocks that.
func (r *run) badge(s *system) Badge {
	c := s.comparison
	if c == nil {
		return Badge{}
	}
	saving, low, high := c.Saving()
	switch word := verdictWord(c, r.caveats); {
	case word != unproven && (c.Verdict == core.AllFailed || c.Delta != nil):
		return Badge{string(c.Verdict), word}
	case Scored(r.Result) || saving == nil:
		return Badge{}
	case Value(high) < 0 && *saving <= -metric.Negligible:
		return Badge{string(core.Worse), "costs more"}
	case r.blocked(s.Name, core.ClaimCost):
		return Badge{}
	case math.Abs(*saving) < metric.Negligible:
		return Badge{"", "about the same"}
	case Value(low) > 0:
		return Badge{string(core.Better), "cheaper"}
	}
	return Badge{string(core.Inconclusive), verdicts[core.Inconclusive]}
}

// Scored reports whether the score of any system can be compared with the baseline's.
func Scored(r *core.Result) bool {
	return slices.ContainsFunc(r.Comparisons, func(c core.Comparison) bool { return c.Delta != nil })
}

// changes says how a system differs from the baseline in cost, prompt tokens and score.
func (r *run) changes(s *system) string {
	c, baseline := s.comparison, r.Summary[s.comparison.Baseline]
	estimate := func(count string) string { return tilde(positive(s.figures, count) || positive(baseline, count)) }
	var changes []string
	var monthly string
	if saving, low, high := c.Saving(); saving != nil {
		cost := "the cost"
		if positive(s.figures, "refetch_usd") {
			cost += ", with refetching included,"
		}
		changes = append(changes, cost+" by "+estimate(costEstimated)+words.CostChange(saving, low, high))
	}
	if c.TokenSaving != nil {
		changes = append(changes, "the prompt tokens by "+estimate(tokensEstimated)+words.PercentChange(-*c.TokenSaving))
	}
	if c.Delta != nil {
		changes = append(changes, "the score by "+words.WithInterval(words.ScoreChange, *c.Delta, c.Low, c.High))
	}
	if len(changes) == 0 {
		return ""
	}
	if f := s.figures; known(f, "monthly_saving_usd") {
		monthly = " Your monthly bill would change by " + words.WithInterval(words.DollarChange, -f["monthly_saving_usd"],
			new(-f["monthly_saving_usd_high"]), new(-f["monthly_saving_usd_low"])) + "."
	}
	return "It changes " + words.List(changes) + "." + monthly
}

// tokensRemoved is what can be said about a system's prompts without a baseline.
func tokensRemoved(s *system) string {
	ratio := s.figures.Get("compression_ratio")
	if !Known(ratio) || math.Abs(ratio) < metric.Negligible {
		return ""
	}
	return "It changes the prompt tokens by " + tilde(isEstimate(s.figures, "compression_ratio")) + words.PercentChange(-ratio) + "."
}

// verdict says what the change in score means. It claims nothing good if a caveat blocks that.
func (r *run) verdict(s *system) string {
	c := s.comparison
	switch {
	case r.replay:
		return ""
	case c.Delta == nil && known(s.figures, "mean_score"):
		return fmt.Sprintf("%s, but %s has no score on those examples.", capitalized(ownScore(s)), c.Baseline)
	case c.Delta == nil:
		return "There is no score to compare."
	case c.Verdict == core.Worse:
		return "It scores lower than " + c.Baseline + "."
	case r.blocked(s.Name, core.ClaimQuality):
		return ""
	case c.Verdict == core.Better:
		return "It scores higher than " + c.Baseline + "."
	case c.Verdict == core.WithinMargin:
		return fmt.Sprintf("Any loss of score is smaller than the allowed %g.", r.Config.Margin())
	case c.Needed > 0:
		return "There are too few examples to tell whether it keeps the score. About " + Whole(float64(c.Needed)) + " in total would decide it."
	}
	return "There are too few examples to tell whether it keeps the score."
}

// failures says how many requests failed, since those may be the whole reason for a lower score.
func (r *run) failures(s *system) string {
	switch n := s.errors.total(); {
	case n == 0:
		return ""
	case !known(s.figures, "mean_score"):
		return "The request failed on " + s.of(n) + "."
	default:
		return "The request failed on " + s.of(n) + ", and each failure scores 0."
	}
}

// ownScore is empty if the system has no score.
func ownScore(s *system) string {
	f := s.figures
	switch {
	case !known(f, "mean_score"):
		return ""
	case !known(f, "mean_score_low"):
		return "its mean score is " + words.Score(f["mean_score"])
	}
	return "its mean score is " + words.WithInterval(words.Score, f["mean_score"], new(f["mean_score_low"]), new(f["mean_score_high"]))
}
