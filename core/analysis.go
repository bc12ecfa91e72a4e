package core

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Analysis decides how rows become figures. It can be changed for a saved run without any new request.
type Analysis struct {
	// ScoreField is the main score of every example. Left empty, each has its own.
	ScoreField string `json:"score_field,omitempty"`
	// Threshold is the least main score that passes. Nil means [DefaultThreshold].
	Threshold *float64 `json:"threshold,omitempty"`
	// Baseline names the system that others are compared with. See [Config.BaselineName] for the default.
	Baseline string `json:"baseline,omitempty"`
	// MaxDrop is a gate: the loss of score that is tolerated. It is also the margin of verdicts.
	MaxDrop *float64 `json:"max_drop,omitempty"`
	// MinCompression is a gate: the least compression_ratio that is accepted.
	MinCompression *float64 `json:"min_compression,omitempty"`
	// MinSaving is a gate: the least cost_saving_low that is accepted.
	MinSaving *float64 `json:"min_saving,omitempty"`
	// MonthlySpend is the dollars that the baseline costs in a month, or 0 if that is not given.
	MonthlySpend float64 `json:"monthly_spend,omitempty"`
	// ParetoCost names the figure on the cost axis. See [Result.CostAxis] for the default.
	ParetoCost string `json:"pareto_cost,omitempty"`
}

// Defaults of an Analysis.
const (
	DefaultThreshold = 0.7
	DefaultMargin    = 0.02
)

// LeastBaseline is the score below which a baseline cannot do the task, so that even a system that sent nothing would
// keep its score.
const LeastBaseline = 0.05

// LeastReplayed is the share of the logged prompt tokens that a baseline must be billed for. Below it, the prompts lack a
// part that no system could have shortened, so savings look larger than they are.
const LeastReplayed = 0.75

// Or returns a with each setting that it lacks taken from fallback.
func (a Analysis) Or(fallback Analysis) Analysis {
	return Analysis{
		ScoreField: cmp.Or(a.ScoreField, fallback.ScoreField), Threshold: cmp.Or(a.Threshold, fallback.Threshold),
		Baseline: cmp.Or(a.Baseline, fallback.Baseline), ParetoCost: cmp.Or(a.ParetoCost, fallback.ParetoCost),
		MaxDrop: cmp.Or(a.MaxDrop, fallback.MaxDrop), MinCompression: cmp.Or(a.MinCompression, fallback.MinCompression),
		MinSaving: cmp.Or(a.MinSaving, fallback.MinSaving), MonthlySpend: cmp.Or(a.MonthlySpend, fallback.MonthlySpend),
	}
}

// Gated reports whether any gate is set.
func (a Analysis) Gated() bool { return cmp.Or(a.MaxDrop, a.MinCompression, a.MinSaving) != nil }

// PassMark returns the threshold in force.
func (a Analysis) PassMark() float64 { return *cmp.Or(a.Threshold, new(DefaultThreshold)) }

// Margin returns the loss of score that a verdict of [WithinMargin] rules out.
func (a Analysis) Margin() float64 { return *cmp.Or(a.MaxDrop, new(DefaultMargin)) }

// CostAxis names the cost that Pareto ranks use: Analysis.ParetoCost, or else usd_per_pass if the run is
// [Result.MostlyPriced], or else cost_of_pass.
func (r *Result) CostAxis() string {
	switch {
	case r.Config.ParetoCost != "":
		return r.Config.ParetoCost
	case r.MostlyPriced():
		return "usd_per_pass"
	}
	return "cost_of_pass"
}

// MostlyPriced reports whether over half of the billed rows have a price, and not all of those are free.
func (r *Result) MostlyPriced() bool {
	var priced, unpriced int
	var usd float64
	for i := range r.Rows {
		switch row := &r.Rows[i]; {
		case row.Metadata.Total() == 0:
		case row.CostUSD == nil:
			unpriced++
		default:
			priced, usd = priced+1, usd+*row.CostUSD
		}
	}
	return priced > unpriced && usd > 0
}

// Check reports whether a can be applied to a run of the named systems. Its error is [ErrBadInput].
func (a Analysis) Check(systems []string) error {
	switch {
	case a.Baseline != "" && !slices.Contains(systems, a.Baseline):
		return BadInput("the baseline %q is not among the systems: %s", a.Baseline, strings.Join(systems, ", "))
	case !within(a.PassMark(), 0, 1):
		return BadInput("--threshold is a score from 0 to 1, not %v", a.PassMark())
	case !within(a.Margin(), 0, 1) || a.Margin() == 1:
		return BadInput("--max-drop is a loss of score from 0 to below 1, such as 0.02, not %v", a.Margin())
	case a.MaxDrop != nil && len(systems) < 2:
		return BadInput("--max-drop has nothing to compare: add --upstream for a baseline, or a second system")
	case a.MinSaving != nil && len(systems) < 2:
		return BadInput("--min-saving has nothing to compare: add --upstream for a baseline, or a second system")
	case a.MinSaving != nil && !within(*a.MinSaving, -math.MaxFloat64, 1):
		return BadInput("--min-saving is a share of at most 1, such as 0.2, not %v", *a.MinSaving)
	case !within(a.MonthlySpend, 0, math.MaxFloat64):
		return BadInput("--monthly-spend must be a number above 0")
	case a.MinCompression != nil && !within(*a.MinCompression, -math.MaxFloat64, 1):
		return BadInput("--min-compression is a share of at most 1, such as 0.3, not %v", *a.MinCompression)
	}
	return nil
}

// within is false for NaN.
func within(x, low, high float64) bool { return x >= low && x <= high }
