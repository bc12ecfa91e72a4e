package metric

import (
	"cmp"
	"fmt"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
)

const (
	// Negligible is a saving so small that a few tokens of message framing can account for it.
	Negligible = 0.005
	// worthAGuess is the least saving that makes a system worth trying when its interval includes no saving.
	worthAGuess = 0.02
	// enoughRetention is the answer retention at which a system is worth trying before costlier ones that keep more.
	enoughRetention = 0.9
)

// seeCaveats stands in for the caveats, which every report prints right after the recommendation.
const seeCaveats = "The warnings say why."

// recommend returns nil if there is nothing to compare, or if the baseline only failed.
func (r *run) recommend(all []*comparison) *core.Recommendation {
	if len(all) == 0 || allFailed(r.rows[r.baseline]) {
		return nil
	}
	advice, general := &core.Recommendation{System: r.baseline}, about(r.Caveats, r.baseline)
	if blocking(general, onBoth...) != nil {
		advice.Reason = "This run cannot show which system is better. " + seeCaveats
		return advice
	}
	candidates, blocked := r.candidates(all)
	saved := 0.0
	scored := slices.ContainsFunc(all, func(c *comparison) bool { return c.N > 0 })
	if scored && blocking(general, core.ClaimQuality) == nil {
		if saved = r.chooseByScore(advice, candidates); advice.System == r.baseline {
			advice.Reason += r.describeBetter(all)
		}
	} else {
		r.chooseToTry(advice, candidates)
	}
	if advice.Try == "" && len(blocked) > 0 && blocked[0].saving > saved {
		advice.Reason += " " + blocked[0].System + " may cost less, but the run cannot support that choice. " + seeCaveats
	}
	return advice
}

// An option is a system that seems to cost less than the baseline.
type option struct {
	*comparison
	saving float64
}

func (o option) surelySaves() bool {
	_, low, _ := o.Saving()
	return low != nil && *low > 0
}

// candidates returns the options that no caveat rules out, and the others that seem to keep the score. Both lists have
// the cheapest first. Tokens stand in for dollars only where most of the run has no price, and never in a candidate.
func (r *run) candidates(all []*comparison) (candidates, blocked []option) {
	byTokens := !r.MostlyPriced()
	for _, c := range all {
		share, _, _ := c.Saving()
		own := slices.DeleteFunc(about(r.Caveats, c.System), func(c core.Caveat) bool { return c.System == "" })
		ruledOut := blocking(about(r.Caveats, c.System, r.baseline), core.ClaimCost) != nil || blocking(own, core.ClaimQuality) != nil
		if share == nil && byTokens && ruledOut {
			share = c.TokenSaving
		}
		if share == nil || *share <= Negligible || c.Verdict == core.AllFailed || c.N > 0 && *c.High < -r.Config.Margin() {
			continue
		}
		if o := (option{c, *share}); !ruledOut {
			candidates = append(candidates, o)
		} else if c.N == 0 || *c.Delta > -r.Config.Margin() {
			blocked = append(blocked, o)
		}
	}
	for _, options := range [][]option{candidates, blocked} {
		slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(b.saving, a.saving) })
	}
	return candidates, blocked
}

// chooseByScore recommends the cheapest candidate whose intervals are clear, even when they allow for its being the best
// of many. It returns the saving of the system that it recommends.
func (r *run) chooseByScore(advice *core.Recommendation, candidates []option) (saved float64) {
	margin := r.Config.Margin()
	claim := fmt.Sprintf("shown to cost less than %s and to lose less than %g of its score", r.baseline, margin)
	advice.Reason = "No system is " + claim + "."
	var next string
	for _, c := range candidates {
		c.gains.Rivals, c.costs.Rivals = len(candidates), len(candidates)
		low, _ := c.gains.Interval()
		least, _ := c.costs.SavingInterval()
		if low > -margin && least > Negligible {
			advice.System, saved = c.System, c.saving
			advice.Reason = "It is the cheapest system that is " + claim + ". It " + r.describeSaving(c)
			break
		}
		if next == "" && c.N > 0 && *c.Delta > -margin {
			advice.Try, next = c.System, r.describeUndecided(c, len(candidates))
		}
	}
	advice.Reason += next
	return saved
}

// describeBetter names the system that is shown to gain the most score, if there is one. Without that, the advice to keep
// the baseline would read as if the baseline were the best system. The p-value allows for the number of systems.
func (r *run) describeBetter(all []*comparison) string {
	better := slices.DeleteFunc(slices.Clone(all), func(c *comparison) bool {
		return c.Verdict != core.Better || c.PValue == nil || *c.PValue >= 0.05 || blocking(about(r.Caveats, c.System), onBoth...) != nil
	})
	if len(better) == 0 {
		return ""
	}
	best := slices.MaxFunc(better, func(a, b *comparison) int { return cmp.Compare(*a.Delta, *b.Delta) })
	text := fmt.Sprintf(" If the score matters more than the cost, choose %s. It changes the score by %s", best.System, words.ScoreChange(*best.Delta))
	if best.CostSaving != nil {
		text += " and the cost by " + words.PercentChange(-*best.CostSaving)
	}
	return text + "."
}

// chooseToTry names a candidate to test further, in a run that can show nothing about quality.
func (r *run) chooseToTry(advice *core.Recommendation, candidates []option) {
	candidates = slices.DeleteFunc(candidates, func(c option) bool {
		return c.N > 0 && *c.Delta <= -r.Config.Margin() || !c.surelySaves() && c.saving < worthAGuess
	})
	if len(candidates) == 0 {
		switch advice.Reason = "No system is shown to cost less than " + r.baseline; {
		case r.replay:
			advice.Reason += ", once refetching is included."
		case slices.ContainsFunc(r.rows[r.baseline], scorer{}.has):
			advice.Reason += " and to keep its score."
		default:
			advice.Reason += "."
		}
		return
	}
	best, next := candidates[0], "Test it with a real model before you rely on it."
	if !r.replay && best.N == 0 { // nothing puts a price on what was removed
		kept := func(c option) float64 { return min(r.Summary[c.System].Get("answer_retention"), enoughRetention) }
		best = slices.MaxFunc(candidates, func(a, b option) int { return cmp.Compare(kept(a), kept(b)) })
		next = "This run has no scores, so test it on examples that can be scored before you rely on it."
	}
	advice.Try, advice.Reason = best.System, best.System+" "+r.describeSaving(best)
	if !best.surelySaves() {
		advice.Reason += " There is too little data to be sure that it saves anything."
	}
	if !r.replay { // whose caveat says the same
		advice.Reason += " " + next
	}
}

// describeSaving ends a sentence, as in "changes the cost by −48% (−51% to −45%)."
func (r *run) describeSaving(c option) string {
	text := "changes the cost by " + words.CostChange(c.Saving())
	if monthly := pointer(r.Summary[c.System].Get("monthly_saving_usd")); monthly != nil {
		text += ", or " + words.DollarChange(-*monthly) + " a month"
	}
	if r.Summary[c.System]["refetch_usd"] > 0 {
		text += ", with refetching included"
	}
	if base := r.rows[r.baseline]; slices.ContainsFunc(base, overflowed) {
		examples := func(of func(*core.Row) bool) string {
			return words.Count(int(count(base, func(row *core.Row) bool { return row.Repeat == 0 && of(row) })), "example")
		}
		text += fmt.Sprintf(", on the %s that %s answered. It also pays for the %s that were too long for %[2]s",
			examples(replied), r.baseline, examples(overflowed))
	}
	return text + "."
}

// describeUndecided says how many examples would confirm a candidate. It sets the candidate's Needed to the same number,
// so that a report never gives two.
func (r *run) describeUndecided(c option, candidates int) string {
	text := fmt.Sprintf(" %s changes the cost by %s and may keep the score, but there are too few examples to be sure",
		c.System, words.PercentChange(-c.saving))
	if candidates > 2 {
		text += fmt.Sprintf(", since the best of %d systems can be lucky", candidates)
	}
	c.Needed = needed(&r.Config, c.N, max(c.gains.Growth(-r.Config.Margin(), -1), c.costs.SavingGrowth(Negligible)))
	examples, outcome := c.Needed, ". About %s in total would decide it"
	switch most := available(&r.Config); {
	case examples == 0 && most*max(r.Config.Repeats, 1) > len(r.rows[c.System]):
		examples, outcome = most, ". Run all %s of the data, although even those may be too few"
	case examples == 0 && most > 0:
		return text + fmt.Sprintf(". The data has only %s, so add data or allow a larger --max-drop.", words.Count(most, "example"))
	case examples == 0:
		return text + "."
	}
	usd := 0.0
	for _, system := range []string{r.baseline, c.System} {
		rows := r.unpriced.without(r.rows[system])
		judged := sum(rows, func(row *core.Row) float64 { return price(row.Metadata.JudgeUSD, 0) })
		usd += (sum(rows, dollars.of) + judged) / float64(len(rows)) * float64(examples*max(r.Config.Repeats, 1))
	}
	return text + fmt.Sprintf(outcome+". That would cost about %s, including %s.", words.Count(examples, "example"), words.Roughly(usd), r.baseline)
}
