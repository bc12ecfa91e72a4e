package brief

import (
	"fmt"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
	"contextbench/metric"
)

// A Decision is what the reader should know first. It is zero for a run that has no comparison and no gate.
type Decision struct {
	Kind DecisionKind
	// Title is one short sentence, such as "Recommendation: use bm25:0.5."
	Title string
	// Reason follows the title. Details are the failed gates, or the changes since an earlier run, one for each item.
	Reason  string
	Details []string
	// System is the one that is recommended, worth trying, or worse than it was. It is empty if no system stands out.
	System string
	// Figures are System's change in cost, its change in score, and how sure those are. If no system stands out and no gate
	// failed, they are the baseline's own figures. Subject says what they are about.
	Figures []Headline
	Subject string
}

// A DecisionKind says what sort of news a [Decision] is.
type DecisionKind string

// The kinds of decision.
const (
	Failed    DecisionKind = "failed"    // a gate failed, or a score fell since the earlier run
	Unchanged DecisionKind = "unchanged" // every score is within the margin of the earlier run
	Passed    DecisionKind = "passed"    // the gates passed, and there is nothing to recommend
	Use       DecisionKind = "use"       // System is recommended
	Try       DecisionKind = "try"       // System may be better than the baseline, but that is not shown
	Keep      DecisionKind = "keep"      // no system is better than the baseline
	Unknown   DecisionKind = "unknown"   // the run supports no recommendation, or no claim about the earlier run
)

// A Headline is a figure to show in large type, with a short note below it.
type Headline struct{ Label, Value, Note string }

// decision puts a failed gate first, then the change since an earlier run, and then the recommendation. If that is not
// first, it is returned as advice. After a comparison with an earlier run, only a system that can be used is advised: any
// other advice speaks of --max-drop, which is then the limit on the change between the runs.
func (r *run) decision() (d Decision, advice string) {
	failures, recommended := metric.Gates(r.Result), r.recommendation()
	passed := ""
	if len(failures) == 0 && (r.Config.Gated() || r.Against != nil && r.Against.Gated) {
		passed = "All gates passed."
	}
	switch {
	case r.Against != nil:
		d = r.sinceEarlier()
		if d.Reason = passed; len(failures) > 0 {
			d.Kind, d.Title, d.Details = Failed, "A gate failed. "+d.Title, append(d.Details, failures...)
		}
		if recommended.Kind == Use && d.Kind != Failed {
			advice = recommended.Title + " " + recommended.Reason
		}
		return d, advice
	case len(failures) > 0:
		d = Decision{Kind: Failed, Title: "A gate failed.", Details: failures}
		if len(r.Comparisons) == 1 {
			d.System = r.Comparisons[0].System
		}
		return d, joined(" ", recommended.Title, recommended.Reason)
	case recommended.Title == "" && passed != "":
		return Decision{Kind: Passed, Title: passed}, ""
	}
	recommended.Reason = joined(" ", recommended.Reason, passed)
	return recommended, ""
}

func (r *run) recommendation() Decision {
	advice, baseline := r.Recommendation, r.Config.BaselineName()
	var d Decision
	switch {
	case len(r.Comparisons) == 0:
		return d
	case advice == nil || r.blocked(baseline, core.ClaimCost, core.ClaimQuality):
		return Decision{Kind: Unknown, Title: "There is no recommendation.", Reason: "This run cannot show which system is better."}
	case advice.System != baseline:
		d = Decision{Kind: Use, System: advice.System, Title: "Recommendation: use " + advice.System + "."}
	case advice.Try != "" && r.blocked(baseline, core.ClaimQuality):
		d = Decision{Kind: Try, System: advice.Try, Title: "Recommendation: try " + advice.Try + "."}
	case advice.Try != "":
		d = Decision{Kind: Try, System: advice.Try, Title: "Recommendation: keep " + baseline + " for now."}
	default:
		d = Decision{Kind: Keep, Title: "Recommendation: keep " + baseline + "."}
		if len(r.Comparisons) == 1 {
			d.System = r.Comparisons[0].System
		}
	}
	if d.Reason = advice.Reason; d.Kind != Keep {
		d.Reason = joined(" ", d.Reason, r.howToApply(r.system(d.System)))
	}
	return d
}

// sinceEarlier says which scores have fallen since the earlier run.
func (r *run) sinceEarlier() Decision {
	earlier := "the earlier run"
	if r.Against.Earlier != "" {
		earlier += " (" + r.Against.Earlier + ")"
	}
	d := Decision{Kind: Unchanged, Title: fmt.Sprintf("No score has fallen by more than %g since %s.", r.Against.Margin, earlier)}
	undecided := func(c core.Change) bool { return c.Verdict == core.Inconclusive }
	if len(r.Against.Caveats) > 0 || slices.ContainsFunc(r.Against.Changes, undecided) {
		d = Decision{Kind: Unknown, Title: "The runs cannot show whether every score has held since " + earlier + "."}
	}
	var worst *core.Change
	var fallen []string
	for i, c := range r.Against.Changes {
		onOneDataset := slices.ContainsFunc(r.Against.Caveats, func(caveat core.Caveat) bool {
			return caveat.System == c.System && caveat.Code == core.CaveatDatasetLoss
		})
		if c.Delta == nil || c.Verdict != core.Worse && c.Verdict != core.AllFailed && !onOneDataset {
			continue
		}
		fallen = append(fallen, c.System)
		d.Details = append(d.Details, fmt.Sprintf("%s: The score went from %s to %s.", c.System,
			Format(words.Score).Of(c.Before.Get("mean_score")), Format(words.Score).Of(c.After.Get("mean_score"))))
		if worst == nil || *c.Delta < *worst.Delta {
			worst = &r.Against.Changes[i]
		}
	}
	if worst != nil {
		d.Kind, d.Title = Failed, "The score of "+words.List(fallen)+" has fallen since "+earlier+"."
		d.System = worst.System
	}
	return d
}

// headlines returns the figures of a decision, and what they are about.
func (r *run) headlines(d Decision) (figures []Headline, subject string) {
	if r.Against != nil && d.System != "" {
		i := slices.IndexFunc(r.Against.Changes, func(c core.Change) bool { return c.System == d.System })
		c := &r.Against.Changes[i].Comparison
		return []Headline{costHeadline(c), scoreHeadline(c), sureHeadline(c)}, d.System + ", compared with the earlier run"
	}
	baseline := r.Config.BaselineName()
	if c := ComparisonOf(r.Result, d.System); c != nil {
		return r.comparisonHeadlines(c, d.Kind == Use), d.System + ", compared with " + baseline
	}
	if d.Kind == Failed {
		return nil, ""
	}
	own := r.Summary[baseline]
	for _, name := range []string{"mean_score", "cost_usd", "pass_rate", "cache_hit_rate", "cost_of_pass", "compression_ratio"} {
		if !known(own, name) || len(figures) == 3 {
			continue
		}
		h := Headline{Label: Heading(name), Value: Figure(own, name)}
		if known(own, name+"_low") {
			h.Note = intervalLabel + Interval(own, name)
		}
		figures = append(figures, h)
	}
	return figures, "Figures for " + baseline
}

func (r *run) comparisonHeadlines(c *core.Comparison, recommended bool) []Headline {
	score, sure := scoreHeadline(c), sureHeadline(c)
	_, low, high := c.Saving()
	switch {
	case r.replay:
		score.Note, sure.Value, sure.Note = "A replay cannot measure it.", "An estimate", r.extent()
	case r.offline && r.blocked(c.System, core.ClaimQuality):
		sure.Value, sure.Note = "Not sure", "No real model answered."
	case r.blocked(c.System, core.ClaimQuality) || r.blocked(c.System, core.ClaimCost):
		sure.Value, sure.Note = "Not sure", "See the warnings."
	case recommended, c.Verdict == core.Worse, c.Verdict != core.Inconclusive && Value(high) < metric.Negligible:
	case c.Needed > 0:
		sure.Value, sure.Note = "Not sure yet", "About "+Count(c.Needed, "example")+" in total would decide it."
	case c.N == 0 || low == nil:
		sure.Value, sure.Note = "Not sure", "There is too little to compare."
	default:
		sure.Value, sure.Note = "Not sure yet", "It needs more examples."
	}
	return []Headline{costHeadline(c), score, sure}
}

func costHeadline(c *core.Comparison) Headline {
	saving, low, high := c.Saving()
	h := Headline{"Change in cost", costChange.Of(Value(saving)), intervalNote(costChange, high, low)}
	if c.NetSaving != nil && *c.NetSaving != Value(c.CostSaving) {
		h.Label += ", with refetching"
	}
	return h
}

func scoreHeadline(c *core.Comparison) Headline {
	h := Headline{"Change in score", scoreChange.Of(Value(c.Delta)), intervalNote(scoreChange, c.Low, c.High)}
	if c.Delta == nil {
		h.Value, h.Note = "Unknown", "The run has no scores to compare."
	}
	return h
}

func sureHeadline(c *core.Comparison) Headline {
	return Headline{"How sure", "Sure", "at 95% confidence, on " + Count(c.N, "example")}
}

const intervalLabel = "95% interval: "

func intervalNote(format Format, low, high *float64) string {
	if low == nil || high == nil {
		return ""
	}
	return intervalLabel + format.between(*low, *high)
}
