package metric

import (
	"cmp"
	"math"
	"slices"

	"contextbench/core"
)

// chargeFailures replaces each row that failed by its [standIn], so that failing improves no cost figure and no rank.
// An overflow counts as failing only where the baseline's prompt did fit.
func (r *run) chargeFailures() {
	baseline, systems := r.baseline, r.rows
	var answered map[key]*core.Row // the baseline's reply to each example, or else the first system's that has one
	for _, rows := range systems {
		if count(rows, replied) == float64(len(rows)) || !slices.ContainsFunc(rows, billed) {
			continue
		}
		if answered == nil {
			answered = map[key]*core.Row{}
			for _, system := range slices.Concat([]core.Profile{{Name: baseline}}, r.Config.Systems) {
				for _, row := range where(systems[system.Name], replied) {
					answered[exampleOf(row)] = cmp.Or(answered[exampleOf(row)], row)
				}
			}
		}
		s := standIn{own: where(rows, replied), others: systems, rates: map[string]bill{}}
		for i, row := range rows {
			other := answered[exampleOf(row)]
			if failed(row) || !replied(row) && other != nil && other.System == baseline {
				rows[i] = s.charge(row, other)
			}
		}
	}
}

// A bill is prompt tokens, completion tokens and dollars.
type bill [3]float64

func billOf(rows ...*core.Row) bill {
	completion := func(row *core.Row) float64 { return float64(row.Metadata.CompletionTokens) }
	return bill{sum(rows, promptTokens), sum(rows, completion), sum(rows, dollars.of)}
}

// A standIn gives a failed request a bill. That is what another system paid for the example, scaled up if this system
// costs more on the other examples. If no system replied, it is the mean bill of this system's replies.
type standIn struct {
	own    []*core.Row // those with a reply
	others map[string][]*core.Row
	rates  map[string]bill // this system's bill over another's, and under "" its mean
}

func (s standIn) rate(other string) bill {
	rate, ok := s.rates[other]
	if ok {
		return rate
	}
	n := float64(len(s.own))
	ours, theirs := billOf(s.own...), bill{n, n, n}
	if other != "" {
		both := pair(s.own, s.others[other]).filter(bothReplied)
		ours, theirs = billOf(both.ours...), billOf(both.theirs...)
	}
	for i := range rate {
		if rate[i] = oneIf(other != ""); theirs[i] > 0 && ours[i]/theirs[i] > rate[i] {
			rate[i] = ours[i] / theirs[i]
		}
	}
	s.rates[other] = rate
	return rate
}

// charge returns a copy of row with its stand-in. BilledUSD and TotalTokens stay as they were billed.
func (s standIn) charge(row, other *core.Row) *core.Row {
	least := s.rate("")
	if other != nil {
		rate, paid := s.rate(other.System), billOf(other)
		for i := range least {
			if !math.IsNaN(paid[i]) {
				least[i] = rate[i] * paid[i]
			}
		}
	}
	charged := *row
	usage := &charged.Metadata.Usage
	usage.PromptTokens = max(usage.PromptTokens, int(math.Ceil(least[0])))
	usage.CompletionTokens = max(usage.CompletionTokens, int(math.Ceil(least[1])))
	charged.CostUSD = pointer(max(dollars.of(row), least[2]))
	if other != nil && row.Costs == (core.TokenCosts{}) {
		charged.Costs = other.Costs // only the proportions matter
	}
	return &charged
}
