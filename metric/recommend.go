package metric

import (
	"cmp"
	"fmt"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
)

const (
	// negligible is a saving that a few tokens of framing can account for.
	negligible = 0.005
	// mostKept is the answer retention that makes a system worth trying before dearer ones that keep more.
	mostKept = 0.9
)

// An adviser picks among the systems that seem to cost less than the baseline.
type adviser struct {
	*core.Result
	evidence
	baseline string
	// sound has those whose evidence a gate would take, and doubted the rest. Both have the cheapest first.
	sound, doubted []contest
}

func recommend(r *core.Result, e evidence, contests []contest) *core.Recommendation {
	a := adviser{Result: r, evidence: e, baseline: r.Config.BaselineName()}
	keep := &core.Recommendation{System: a.baseline}
	if r.Config.Incomplete != "" {
		keep.Reason = "The run is incomplete, so it shows nothing yet."
		return keep
	}
	if doubt := e.doubt(a.baseline); doubt != "" {
		keep.Reason = "Nothing is shown, as " + doubt + "."
		return keep
	}
	if allFailed(e.systems[a.baseline]) {
		keep.Reason = "Nothing is shown, as every request of " + a.baseline + " failed."
		return keep
	}
	slices.SortStableFunc(contests, func(a, b contest) int { return cmp.Compare(b.seeming(), a.seeming()) })
	for _, c := range contests {
		switch {
		case c.seeming() <= negligible, c.Verdict == core.AllFailed, c.N > 0 && *c.High < -r.Config.Margin():
		case a.objection(c) != "":
			a.doubted = append(a.doubted, c)
		default:
			a.sound = append(a.sound, c)
		}
	}
	if !slices.ContainsFunc(contests, func(c contest) bool { return c.N > 0 }) {
		keep.Reason, keep.Try = a.unscored()
		return keep
	}
	return a.scored()
}

// seeming is the saving in dollars, or else in tokens, or else 0.
func (c contest) seeming() float64 { return *cmp.Or(c.CostSaving, c.TokenSaving, new(0.0)) }

func (a adviser) objection(c contest) string {
	// The offline model takes what a provider would not.
	refused := func(row *core.Row) bool {
		return found(core.FoundResultParted)(row) || found(core.FoundSignedChanged)(row)
	}
	if a.OfflineNote() != "" && slices.ContainsFunc(a.systems[c.System], refused) {
		return "providers refuse some of its requests"
	}
	return cmp.Or(a.doubt(c.System), a.costDoubt(c.Comparison))
}

// scored recommends the cheapest system whose intervals are clear even when they allow for its being picked from many.
func (a adviser) scored() *core.Recommendation {
	margin := a.Config.Margin()
	claim := fmt.Sprintf("shown both to keep the score of %s, within %g, and to cost less", a.baseline, margin)
	advice, saved := &core.Recommendation{System: a.baseline, Reason: "No system is " + claim + "."}, 0.0
	var next string
	for _, c := range a.sound {
		c.gains.Rivals, c.costs.Rivals = len(a.sound), len(a.sound)
		low, _ := c.gains.Interval()
		least, _ := c.costs.SavingInterval()
		if low > -margin && least > negligible {
			advice.System, saved = c.System, *c.CostSaving
			advice.Reason = "It is the cheapest system that is " + claim + ": " + a.saves(c) + "."
			break
		}
		if next == "" && c.N > 0 && *c.Delta > -margin {
			advice.Try, next = c.System, a.unsettled(c)
		}
	}
	advice.Reason += cmp.Or(next, a.setAside(saved))
	return advice
}

// saves words a saving as in "it saves 48% (45% to 51%)".
func (a adviser) saves(c contest) string {
	text := "it saves " + words.Percent(*c.CostSaving)
	if c.CostSavingLow != nil {
		text += fmt.Sprintf(" (%s to %s)", words.Percent(*c.CostSavingLow), words.Percent(*c.CostSavingHigh))
	}
	if spend := a.Config.MonthlySpend; spend > 0 {
		text += ", or " + words.Roughly(spend**c.CostSaving) + " a month"
	}
	if base := a.systems[a.baseline]; slices.ContainsFunc(base, overflowed) {
		examples := func(of func(*core.Row) bool) string {
			return words.Count(int(count(base, func(row *core.Row) bool { return row.Repeat == 0 && of(row) })), "example")
		}
		text += fmt.Sprintf(", on the %s that %s answered. It also pays for the %s that did not fit %[2]s",
			examples(replied), a.baseline, examples(overflowed))
	}
	return text
}

// unsettled says what it would take to settle a promising system.
func (a adviser) unsettled(c contest) string {
	text := fmt.Sprintf(" %s is promising, at %s less, but unsettled", c.System, words.Percent(*c.CostSaving))
	if len(a.sound) > 2 {
		text += fmt.Sprintf(" as one of %d candidates", len(a.sound))
	}
	growth := max(c.gains.Growth(-a.Config.Margin(), -1), c.costs.SavingGrowth(negligible))
	examples, outcome := needed(&a.Config, c.N, growth), ": about %s would settle it"
	switch most := available(&a.Config); {
	case examples == 0 && most*max(a.Config.Repeats, 1) > len(a.systems[c.System]): // fewer than are likely to be needed can be enough
		examples, outcome = most, ": it may take more than the %s that the data has, but try them all"
	case examples == 0 && most > 0:
		return text + fmt.Sprintf(", and the %s that the data has are too few: add data, or allow a larger --max-drop.",
			words.Count(most, "example"))
	case examples == 0:
		return text + ", and it cannot be said how many examples would settle it."
	}
	usd := 0.0
	for _, system := range []string{a.baseline, c.System} {
		rows := a.systems[system]
		judged := sum(rows, func(row *core.Row) float64 { return *cmp.Or(row.Metadata.JudgeUSD, new(0.0)) })
		usd += (sum(rows, dollars.of) + judged) / float64(len(rows)) * float64(examples*max(a.Config.Repeats, 1))
	}
	return text + fmt.Sprintf(outcome+", for about %s with the baseline.",
		words.Count(examples, "example"), words.Roughly(usd))
}

// setAside tells of the cheapest system that seems to save more than saved, on evidence that a gate would refuse.
func (a adviser) setAside(saved float64) string {
	for _, c := range a.doubted {
		if c.seeming() > saved && (c.N == 0 || *c.Delta > -a.Config.Margin()) {
			return fmt.Sprintf(" %s may cost less, but %s.", c.System, a.objection(c))
		}
	}
	return ""
}

// unscored names what to try with a model: the cheapest system that kept most of what was needed, or else the one that
// kept most.
func (a adviser) unscored() (reason, try string) {
	kept := func(c contest) float64 { return a.Summary[c.System].Get("answer_retention") }
	candidates := slices.DeleteFunc(a.sound, func(c contest) bool { return slices.ContainsFunc(a.systems[c.System], failed) })
	if len(candidates) == 0 {
		return "There are no scores, and no system is seen to cost less." + a.setAside(0), ""
	}
	at := slices.IndexFunc(candidates, func(c contest) bool { return !(kept(c) < mostKept) })
	best := slices.MaxFunc(candidates, func(x, y contest) int { return cmp.Compare(kept(x), kept(y)) })
	if at >= 0 {
		best = candidates[at]
	}
	with := "a model"
	if a.OfflineNote() == "" {
		with = "a model and examples that can be scored"
	}
	reason = fmt.Sprintf("With no scores, no system is shown to be safe. Try %s with %s: %s", best.System, with, a.saves(best))
	if share := kept(best); share >= 0 {
		reason += ", with an answer retention of " + words.Percent(share)
	}
	return reason + ".", best.System
}
