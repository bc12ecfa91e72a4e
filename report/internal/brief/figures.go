package brief

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/words"
)

// A style says how a standard figure is shown.
type style struct {
	heading string
	format  Format
	// estimated names the count of rows that make the figure an estimate.
	estimated string
}

const (
	costEstimated, tokensEstimated = "cost_estimated", "compression_estimated"
	datasetPrefix, categoryPrefix  = "dataset:", "category:"
)

// styles has every figure that the standard metrics make. One with no heading is in no table.
var styles = map[string]style{
	"mean_score":       {"Score", Share, ""},
	"pass_rate":        {"Passed", words.Percent, ""},
	"pareto_rank":      {"Rank", Whole, ""},
	"frontier_share":   {"Chance of rank 1", words.Percent, ""},
	"answer_retention": {"Needed text kept", words.Percent, ""},

	"compression_ratio":  {"Prompt removed", words.Percent, tokensEstimated},
	"token_saving":       {"Change in prompt tokens", costChange, tokensEstimated},
	"mean_input_tokens":  {"Mean prompt before", Whole, ""},
	"mean_output_tokens": {"Mean prompt after", Whole, tokensEstimated},
	"peak_tokens":        {"Largest prompt", Whole, ""},
	"cache_hit_rate":     {"Read from cache", words.Percent, ""},
	"mean_steps":         {"Mean steps", func(steps float64) string { return words.Fixed(steps, 1) }, ""},

	"cost_usd":            {"Cost", Dollars, costEstimated},
	"cost_saving":         {"Change in cost", costChange, costEstimated},
	"refetch_usd":         {"Refetching", Dollars, ""},
	"late_compaction_usd": {"", Dollars, ""},
	"net_saving":          {"Net change", costChange, costEstimated},
	"cost_of_pass":        {"Tokens per pass", Whole, costEstimated},
	"usd_per_pass":        {"Cost per pass", Dollars, costEstimated},
	"billed_usd":          {"Billed", Dollars, costEstimated},
	"logged_usd":          {"", Dollars, ""},
	"monthly_saving_usd":  {"", Dollars, costEstimated},
	"judge_tokens":        {"Judge's tokens", Whole, ""},
	"judge_usd":           {"Judge's cost", Dollars, ""},

	"latency_mean":      {"", Seconds, ""},
	"latency_median":    {"Median latency", Seconds, ""},
	"latency_p95":       {"", Seconds, ""},
	"latency_p99":       {"", Seconds, ""},
	"ttft_median":       {"Median", Seconds, ""},
	"ttft_p95":          {"95th percentile", Seconds, ""},
	"mean_task_seconds": {"Mean time", Seconds, ""},

	"histories":           {"Histories", Whole, ""},
	"adds":                {"Adds", Whole, ""},
	"empty_adds":          {"Empty adds", Whole, ""},
	"ingest_seconds":      {"Ingest time", Seconds, ""},
	"ingest_usd":          {"Ingest cost", Dollars, costEstimated},
	"question_usd":        {"Cost per question", Dollars, costEstimated},
	"cached_question_usd": {"", Dollars, ""},
	breakEven:             {"Questions to break even", Whole, costEstimated},

	"n":            {"Examples", Whole, ""},
	"errors":       {"Failed", Whole, ""},
	"overflows":    {"Prompt too long", Whole, ""},
	"truncated":    {"Reply cut off", Whole, ""},
	"max_steps":    {"Out of steps", Whole, ""},
	"time_limit":   {"Out of time", Whole, ""},
	"unscored":     {"No score", Whole, ""},
	"score_errors": {"Scoring failed", Whole, ""},

	"scored": count, "num_passing": count, "retention_n": count, "compression_n": count, tokensEstimated: count,
	costEstimated: count, "cost_left_out": count, "filtered": count, "refused": count, "unoffered_tool": count,
}

var count = style{format: Whole}

// standard returns the style of a figure, or of one end of its interval. It is not ok for a figure of the user's own.
func standard(name string) (s style, ok bool) {
	if s, ok := styles[strings.TrimSuffix(strings.TrimSuffix(name, "_low"), "_high")]; ok {
		return s, true
	}
	if strings.HasPrefix(name, datasetPrefix) || strings.HasPrefix(name, categoryPrefix) {
		return style{format: Share}, true
	}
	return style{format: general}, false
}

// Heading returns a figure's name in plain words, such as "Cost per pass" for usd_per_pass.
func Heading(name string) string { return cmp.Or(styles[name].heading, name) }

// Figure prints one of a system's figures, after a ~ if it is an estimate. A saving is printed as a change in cost.
func Figure(figures core.Figures, name string) string {
	s, _ := standard(name)
	if strings.HasSuffix(name, "_pass") && math.IsInf(figures[name], 1) {
		return "none passed"
	}
	return tilde(isEstimate(figures, name)) + s.format.Of(figures.Get(name))
}

func isEstimate(figures core.Figures, name string) bool {
	s, _ := standard(name)
	return s.estimated != "" && figures[s.estimated] > 0 && Known(figures.Get(name))
}

func tilde(estimate bool) string {
	if estimate {
		return "~"
	}
	return ""
}

// Interval prints the interval of one of a system's figures.
func Interval(figures core.Figures, name string) string {
	s, _ := standard(name)
	low, high := figures.Get(name+"_low"), figures.Get(name+"_high")
	if strings.HasSuffix(name, "_saving") { // the largest saving is the lowest change
		low, high = high, low
	}
	return tilde(isEstimate(figures, name+"_low")) + s.format.between(low, high)
}

func (f Format) between(low, high float64) string {
	switch from, to := f.Of(low), f.Of(high); {
	case !Known(low) && !Known(high):
		return "n/a"
	case math.IsInf(high, 1):
		return from + " or more"
	case from == to:
		return from
	default:
		return from + " to " + to
	}
}

// where returns the figures among names for which test holds for some system.
func (r *run) where(test func(core.Figures, string) bool, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !r.any(func(s *system) bool { return test(s.figures, name) })
	})
}

func present(figures core.Figures, name string) bool {
	_, ok := figures[name]
	return ok
}

func known(figures core.Figures, name string) bool { return Known(figures.Get(name)) }

func positive(figures core.Figures, name string) bool { return figures[name] > 0 }
