package metric

import (
	"slices"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// Latency adds latency_mean, latency_median, latency_p95 and latency_p99 in seconds and, where replies were streamed,
// ttft_median and ttft_p95. Failures and overflows are left out: a quick refusal is not a quick answer.
type Latency struct{}

// Summarize implements [core.Metric].
func (m Latency) Summarize(r *core.Result) { m.add(newRun(r)) }

func (Latency) add(r *run) {
	r.summarize(func(rows []*core.Row) core.Figures {
		var latencies, firstTokens []float64
		var total float64
		for _, row := range where(rows, timed) {
			latencies = append(latencies, *row.Latency)
			total += *row.Latency
			if row.FirstToken != nil {
				firstTokens = append(firstTokens, *row.FirstToken)
			}
		}
		slices.Sort(latencies)
		slices.Sort(firstTokens)
		figures := core.Figures{
			"latency_mean":   total / float64(len(latencies)),
			"latency_median": stats.Quantile(latencies, 0.5),
			"latency_p95":    stats.Quantile(latencies, 0.95),
			"latency_p99":    stats.Quantile(latencies, 0.99),
		}
		if len(firstTokens) > 0 {
			figures["ttft_median"], figures["ttft_p95"] = stats.Quantile(firstTokens, 0.5), stats.Quantile(firstTokens, 0.95)
		}
		return figures
	})
}

func timed(row *core.Row) bool { return row.Latency != nil && replied(row) }
