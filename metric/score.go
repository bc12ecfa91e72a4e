package metric

import (
	"cmp"
	"slices"

	"contextbench/core"
)

// A scorer reads one score from rows, and judges it by a pass mark.
type scorer struct {
	field string
	mark  float64
}

func newScorer(r *run, field string, threshold *float64) scorer {
	return scorer{field, *cmp.Or(threshold, new(r.Config.PassMark()))}
}

func (s scorer) has(row *core.Row) bool {
	_, ok := row.Score(s.field)
	return ok
}

func (s scorer) score(row *core.Row) float64 {
	score, _ := row.Score(s.field)
	return score
}

// pass is 1 for a row that passes, and else 0.
func (s scorer) pass(row *core.Row) float64 {
	return oneIf(!failed(row) && s.score(row) >= s.mark-tolerance)
}

// scored returns the rows that belong in score figures. If a system replied and no reply could be scored, it returns
// none, because the zeros of the failed requests alone would look like the system's score.
func (s scorer) scored(rows []*core.Row) []*core.Row {
	scored := where(rows, s.has)
	if !slices.ContainsFunc(scored, replied) && slices.ContainsFunc(rows, replied) {
		return nil
	}
	return scored
}

// Counts adds n, the number of rows, and how many of them are scored, unscored, errors, overflows, truncated, max_steps,
// time_limit, filtered, refused, unoffered_tool and score_errors.
type Counts struct{}

// Summarize implements [core.Metric].
func (m Counts) Summarize(r *core.Result) { m.add(newRun(r)) }

func (Counts) add(r *run) {
	r.summarize(func(rows []*core.Row) core.Figures {
		var main scorer
		return core.Figures{
			"n":              float64(len(rows)),
			"scored":         float64(len(main.scored(rows))),
			"unscored":       count(rows, func(row *core.Row) bool { return !failed(row) && !main.has(row) }),
			"errors":         count(rows, failed),
			"overflows":      count(rows, overflowed),
			"truncated":      count(rows, func(row *core.Row) bool { return row.Outcome == core.Truncated }),
			"max_steps":      count(rows, func(row *core.Row) bool { return row.Outcome == core.OutOfSteps }),
			"time_limit":     count(rows, func(row *core.Row) bool { return row.Outcome == core.OutOfTime }),
			"filtered":       count(rows, found(core.FoundFiltered)),
			"refused":        count(rows, found(core.FoundRefused)),
			"unoffered_tool": count(rows, found(core.FoundUnofferedTool)),
			"score_errors":   count(rows, func(row *core.Row) bool { return row.ScoreError != "" }),
		}
	})
}

// MeanScore adds mean_score and its interval. A failed request counts as 0, and an unscored row is left out.
type MeanScore struct{ Field string }

// Summarize implements [core.Metric].
func (m MeanScore) Summarize(r *core.Result) { m.add(newRun(r)) }

func (m MeanScore) add(r *run) {
	s := scorer{field: m.Field}
	r.summarize(func(rows []*core.Row) core.Figures {
		scores := sampleOf(s.scored(rows), &r.Config, s.score)
		low, high := scores.Interval()
		return core.Figures{"mean_score": scores.Mean(), "mean_score_low": low, "mean_score_high": high}
	})
}

// PassRate adds pass_rate, the share of scored rows that reach the threshold, with its interval and num_passing.
type PassRate struct {
	Field     string
	Threshold *float64
}

// Summarize implements [core.Metric].
func (m PassRate) Summarize(r *core.Result) { m.add(newRun(r)) }

func (m PassRate) add(r *run) {
	s := newScorer(r, m.Field, m.Threshold)
	r.summarize(func(rows []*core.Row) core.Figures {
		rows = s.scored(rows)
		passes := sampleOf(rows, &r.Config, s.pass)
		low, high := passes.Interval()
		return core.Figures{
			"pass_rate": passes.Mean(), "pass_rate_low": low, "pass_rate_high": high, "num_passing": s.passing(rows),
		}
	})
}

// passing counts the passes among scored rows. With no such rows it is unknown.
func (s scorer) passing(scored []*core.Row) float64 {
	if len(scored) == 0 {
		return unknown
	}
	return sum(scored, s.pass)
}

// PerDatasetBreakdown adds dataset:NAME, the mean score on each dataset.
type PerDatasetBreakdown struct{ Field string }

// Summarize implements [core.Metric].
func (m PerDatasetBreakdown) Summarize(r *core.Result) { m.add(newRun(r)) }

func (m PerDatasetBreakdown) add(r *run) {
	scorer{field: m.Field}.breakDown(r, "dataset:", func(row *core.Row) string { return row.Dataset })
}

// PerCategoryBreakdown adds category:NAME, the mean score on each type of question, for datasets that have types.
type PerCategoryBreakdown struct{ Field string }

// Summarize implements [core.Metric].
func (m PerCategoryBreakdown) Summarize(r *core.Result) { m.add(newRun(r)) }

func (m PerCategoryBreakdown) add(r *run) {
	scorer{field: m.Field}.breakDown(r, "category:", func(row *core.Row) string { return row.Category })
}

// breakDown adds the mean score of each part that rows name.
func (s scorer) breakDown(r *run, prefix string, partOf func(*core.Row) string) {
	parts := map[string]bool{}
	for i := range r.Rows {
		if part := partOf(&r.Rows[i]); part != "" {
			parts[part] = true
		}
	}
	if len(parts) == 0 {
		return
	}
	r.summarize(func(rows []*core.Row) core.Figures {
		byPart, figures := map[string][]*core.Row{}, core.Figures{}
		for _, row := range rows {
			byPart[partOf(row)] = append(byPart[partOf(row)], row)
		}
		for part := range parts {
			figures[prefix+part] = sampleOf(s.scored(byPart[part]), &r.Config, s.score).Mean()
		}
		return figures
	})
}

func addDatasetsIfSeveral(r *run) {
	for i := range r.Rows {
		if r.Rows[i].Dataset != r.Rows[0].Dataset {
			PerDatasetBreakdown{}.add(r)
			return
		}
	}
}
