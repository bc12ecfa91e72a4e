package metric

import (
	"cmp"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// CompressionRatio adds compression_ratio, the share of prompt tokens removed, with its interval, mean_input_tokens
// and mean_output_tokens. They use the compression_n rows whose output is known, of which compression_estimated
// were counted with a tokenizer other than the model's.
type CompressionRatio struct{}

// Summarize implements [core.Metric].
func (m CompressionRatio) Summarize(r *core.Result) { m.add(newRun(r)) }

func (CompressionRatio) add(r *run) {
	r.summarize(func(all []*core.Row) core.Figures {
		rows := where(all, counted)
		kept := stats.Sample{Max: 1, Units: units(rows, func(i int) stats.Unit {
			return stats.Unit{Sum: outputTokens(rows[i]), Size: inputTokens(rows[i])}
		})}
		least, most := kept.Interval()
		n := float64(len(rows))
		figures := core.Figures{
			"compression_ratio": 1 - kept.Mean(), "compression_ratio_low": 1 - most, "compression_ratio_high": 1 - least,
			"mean_input_tokens": sum(rows, inputTokens) / n, "mean_output_tokens": sum(rows, outputTokens) / n,
			"compression_n":         n,
			"compression_estimated": count(rows, func(row *core.Row) bool { return row.TokenSource == core.SourceEstimated }),
		}
		if n == 0 {
			figures["mean_input_tokens"] = sum(all, inputTokens) / float64(len(all))
		}
		return figures
	})
	for _, system := range r.Config.Systems {
		if figures := r.Summary[system.Name]; system.Kind == core.KindDirect && figures["compression_ratio"] == 0 {
			figures["compression_ratio_low"], figures["compression_ratio_high"] = 0, 0 // no other sample could differ
		}
	}
}

// counted reports whether both sides of a row's compression are known.
func counted(row *core.Row) bool { return row.OutputTokens != nil && row.InputTokens > 0 }

func inputTokens(row *core.Row) float64  { return float64(row.InputTokens) }
func outputTokens(row *core.Row) float64 { return float64(*row.OutputTokens) }

// AnswerRetention adds answer_retention: of the retention_n rows whose reference occurs in the original context and
// whose forwarded prompt was seen, the share where it still occurs.
type AnswerRetention struct{}

// Summarize implements [core.Metric].
func (m AnswerRetention) Summarize(r *core.Result) { m.add(newRun(r)) }

func (AnswerRetention) add(r *run) {
	r.summarize(func(rows []*core.Row) core.Figures {
		n := count(rows, func(row *core.Row) bool { return row.Retained != nil })
		retained := count(rows, func(row *core.Row) bool { return row.Retained != nil && *row.Retained })
		return core.Figures{"answer_retention": retained / n, "retention_n": n}
	})
}

func promptTokens(row *core.Row) float64 { return float64(row.Metadata.PromptTokens) }

// Steps adds mean_steps, the model's turns for each example that did not fail, and peak_tokens, the largest prompt.
// For the tasks of an outside agent it adds mean_task_seconds, the agent's wall time.
type Steps struct{}

// Summarize implements [core.Metric].
func (m Steps) Summarize(r *core.Result) { m.add(newRun(r)) }

func (Steps) add(r *run) {
	r.summarize(func(rows []*core.Row) core.Figures {
		peak := 0.0
		for _, row := range rows {
			peak = max(peak, float64(row.Metadata.PeakTokens))
		}
		steps := mean(where(rows, replied), func(row *core.Row) float64 { return float64(row.Metadata.Requests) })
		figures := core.Figures{"mean_steps": steps, "peak_tokens": cmp.Or(peak, unknown)}
		if tasks := where(rows, func(row *core.Row) bool { return row.Task != nil }); len(tasks) > 0 {
			figures["mean_task_seconds"] = mean(tasks, func(row *core.Row) float64 { return row.Task.Seconds })
		}
		return figures
	})
}
