package bridge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"contextbench/core"
	"contextbench/metric"
	"contextbench/runs"
)

// ownScore is what Python scripts call the score of their own evaluator. Where there is none it means the main score.
const ownScore = "score"

// readsMainScore reports whether p is a metric of scores that leaves their choice to the run.
func (p part) readsMainScore() bool {
	return cmp.Or(p.Field, ownScore) == ownScore && slices.Contains([]string{"MeanScore", "PassRate", "CostOfPass", "PerDatasetBreakdown"}, p.Kind)
}

// analysis takes the run's main score and threshold from the metrics. The field of MeanScore is the main score. That of
// another metric stands in for it only where no metric would change its meaning by that.
func analysis(metrics, evaluators []part) (a core.Analysis) {
	allNamed := !slices.ContainsFunc(metrics, part.readsMainScore)
	for _, p := range metrics {
		if p.Field != "" && p.Field != ownScore && (p.Kind == "MeanScore" || allNamed && a.ScoreField == "") {
			a.ScoreField = p.Field
		}
		if p.Threshold != nil && *p.Threshold >= 0 && *p.Threshold <= 1 { // an own score may have any scale
			a.Threshold = cmp.Or(a.Threshold, p.Threshold)
		}
	}
	if slices.ContainsFunc(evaluators, part.isOwn) && slices.ContainsFunc(metrics, func(p part) bool { return p.Field == ownScore }) {
		a.ScoreField = ownScore // even if the evaluator never gives it: another score must not pass for it
	}
	return a
}

// metricNotes are notes on the metrics that do not use the score and threshold that a report names.
func metricNotes(metrics []part, a core.Analysis) (notes []string) {
	for _, p := range metrics {
		if p.Field != "" && p.Field != ownScore && p.Field != a.ScoreField {
			notes = append(notes, fmt.Sprintf("%s uses the score %s.", p.Kind, p.Field))
		}
		if p.Threshold != nil && *p.Threshold != a.PassMark() {
			notes = append(notes, fmt.Sprintf("%s passes an example at %g.", p.Kind, *p.Threshold))
		}
	}
	return notes
}

// adoptOwnScore takes the main score from the user's evaluator, whose names are known only after it has run. It takes
// the one called score, or else the only one.
type adoptOwnScore struct{}

func (adoptOwnScore) Summarize(r *core.Result) {
	fields := map[string]float64{}
	for _, row := range r.Rows {
		maps.Copy(fields, row.Scores)
	}
	for field := range fields {
		if field == ownScore || len(fields) == 1 {
			_ = runs.Rescore(r, field) // if a dataset has only other scores, the main ones stay
		}
	}
}

// metrics always count failures and answer retention, which a script written for the Python tool cannot ask for.
func (l *link) metrics(parts []part) []core.Metric {
	if parts == nil {
		return metric.Standard()
	}
	metrics, ranks := []core.Metric{metric.Counts{}, metric.AnswerRetention{}}, []core.Metric{}
	for i, p := range parts {
		if p.Kind == "ParetoRank" {
			ranks = append(ranks, summaryRanks{p.Quality, p.Cost})
			continue
		}
		if p.Field == ownScore {
			p.Field = "" // it is the main score, one way or the other
		}
		metrics = append(metrics, map[string]core.Metric{
			"MeanScore": metric.MeanScore{Field: p.Field}, "PassRate": metric.PassRate{Field: p.Field, Threshold: p.Threshold},
			"CostOfPass":          metric.CostOfPass{Field: p.Field, Threshold: p.Threshold},
			"PerDatasetBreakdown": metric.PerDatasetBreakdown{Field: p.Field},
			"CompressionRatio":    metric.CompressionRatio{}, "Latency": metric.Latency{}, own: l.ownMetric(i),
		}[p.Kind])
	}
	return append(metrics, ranks...)
}

func (l *link) ownMetric(index int) core.MetricFunc {
	return func(rows []core.Row) core.Figures {
		var figures map[string]figure
		if len(rows) == 0 || l.call(context.Background(), "compute", index, map[string]any{"rows": rows}, &figures) != nil {
			return nil // Python raises its own exception
		}
		return toFigures(figures)
	}
}

// summaryRanks ranks on the figures that the other metrics made, whatever their fields and thresholds.
// Where they made none, it works them out.
type summaryRanks metric.Pareto

func (s summaryRanks) Summarize(r *core.Result) {
	ranks := metric.ParetoRanks(r.Summary, s.Quality, s.Cost)
	if len(ranks) == 0 {
		metric.Pareto(s).Summarize(r)
	}
	for system, rank := range ranks {
		r.Summary[system]["pareto_rank"] = float64(rank)
	}
}
