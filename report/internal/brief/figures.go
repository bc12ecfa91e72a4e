package brief

import (
	"slices"
	"strings"

	"contextbench/internal/words"

	"contextbench/core"
)

// A style says how a standard figure is printed.
type style struct {
	format Format
	// estimated names the count of rows that make the figure an estimate.
	estimated string
}

// standard returns the style of a figure that the standard metrics make, or of one end of its interval.
func standard(name string) (s style, ok bool) {
	switch strings.TrimSuffix(strings.TrimSuffix(name, "_low"), "_high") {
	case "mean_score", "pass_rate", "answer_retention", "cache_hit_rate":
		return style{format: Share}, true
	case "cost_saving":
		return style{Share, "cost_estimated"}, true
	case "mean_steps":
		return style{format: func(steps float64) string { return words.Fixed(steps, 1) }}, true
	case "compression_ratio", "token_saving":
		return style{Share, "compression_estimated"}, true
	case "mean_output_tokens":
		return style{Whole, "compression_estimated"}, true
	case "cost_of_pass", breakEven:
		return style{Whole, "cost_estimated"}, true
	case "cost_usd", "usd_per_pass", "billed_usd", "monthly_saving_usd", "ingest_usd", "question_usd":
		return style{Dollars, "cost_estimated"}, true
	case "judge_usd", "logged_usd", "cached_question_usd":
		return style{format: Dollars}, true
	case "frontier_share":
		return style{format: shareOfAll}, true
	case "latency_mean", "latency_median", "latency_p95", "latency_p99", "ttft_median", "ttft_p95", "ingest_seconds":
		return style{format: Seconds}, true
	case "n", "scored", "num_passing", "retention_n", "pareto_rank", "mean_input_tokens", "judge_tokens",
		"compression_n", "errors", "overflows", "truncated", "unscored", "score_errors", "histories", "adds", "empty_adds",
		"compression_estimated", "cost_estimated", "peak_tokens", "max_steps", "filtered", "refused", "unoffered_tool":
		return style{format: Whole}, true
	}
	if strings.HasPrefix(name, datasetPrefix) || strings.HasPrefix(name, categoryPrefix) {
		return style{format: Share}, true
	}
	return style{format: general}, false
}

const datasetPrefix, categoryPrefix = "dataset:", "category:"

func shareOfAll(share float64) string { return words.Fixed(share, 2) }

// FormatOf returns the format of the named figure.
func FormatOf(name string) Format {
	s, _ := standard(name)
	return s.format
}

// Figure prints one of a system's figures, after a ~ if it is an estimate.
func Figure(figures core.Figures, name string) string {
	s, _ := standard(name)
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
	return tilde(isEstimate(figures, name+"_low")) + FormatOf(name).between(figures.Get(name+"_low"), figures.Get(name+"_high"))
}

func (f Format) between(low, high float64) string {
	if from, to := f.Of(low), f.Of(high); Known(low) || Known(high) {
		return from + " to " + to
	}
	return "n/a"
}

// where returns the figures among names for which test holds of some system.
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
