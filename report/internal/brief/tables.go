package brief

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contextbench/internal/words"

	"contextbench/core"
)

// maxDatasets bounds the breakdown, which a file with a dataset field of its own can make as long as the run.
const maxDatasets = 200

// table has a row for each system and a column for each of names. With no names it has no rows.
func (r *run) table(title string, names []string, cell func(core.Figures, string) string) Table {
	t := Table{Title: title, Header: append([]string{"System"}, names...)}
	if len(names) == 0 {
		return t
	}
	for _, s := range r.systems {
		row := []string{s.Name}
		for _, name := range names {
			row = append(row, cell(s.figures, name))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (r *run) counts() Table {
	names := r.where(positive, "errors", "overflows", "truncated", "max_steps", "unscored", "score_errors")
	names = slices.DeleteFunc(names, func(name string) bool { return r.replay && name == "unscored" })
	uneven := r.any(func(s *system) bool { return s.rows != r.systems[0].rows })
	if uneven {
		names = append([]string{"n"}, names...)
	}
	t := r.table("Counts", names, Figure)
	if uneven {
		for i, s := range r.systems {
			t.Rows[i][1] = Whole(float64(s.rows)) // whether or not a metric counted them
		}
		t.Notes = []string{"The systems ran different numbers of examples. Ranks and comparisons use those that they share."}
	}
	return t
}

func (r *run) comparisons() Table {
	if !slices.ContainsFunc(r.Comparisons, func(c core.Comparison) bool { return c.N > 0 }) {
		return Table{}
	}
	t := Table{
		Title:  "Against " + r.Comparisons[0].Baseline,
		Header: []string{"System", "n", "delta", "95% interval", "p_value", "wins", "losses", "verdict"},
	}
	for _, c := range r.Comparisons {
		t.Rows = append(t.Rows, []string{
			c.System, Whole(float64(c.N)), Format(signed).Of(Value(c.Delta)), Format(signed).between(Value(c.Low), Value(c.High)),
			Format(probability).Of(Value(c.PValue)), Whole(float64(c.Wins)), Whole(float64(c.Losses)), string(c.Verdict),
		})
	}
	if r.Config.Sequential {
		t.Notes = []string{"The run could stop early, so these are the intervals of the sequential test, which allow for that."}
	}
	return t
}

// against sets each system's score, saving and latency against those of an earlier run.
func (r *run) against() Table {
	if r.Against == nil {
		return Table{}
	}
	t := Table{
		Title:  "Against the earlier run",
		Header: []string{"System", "n", "delta", "95% interval", "verdict", "cost_saving", "latency_median"},
		Notes:  []string{fmt.Sprintf("delta is the change in score, on the examples that both runs have. The margin is %g.", r.Against.Margin)},
	}
	for _, c := range r.Against.Changes {
		both := func(name string) string {
			if !known(c.Before, name) && !known(c.After, name) {
				return "n/a"
			}
			return Figure(c.Before, name) + " → " + Figure(c.After, name)
		}
		t.Rows = append(t.Rows, []string{
			c.System, Figure(c.After, "n"), Format(signed).Of(Value(c.Delta)), Format(signed).between(Value(c.Low), Value(c.High)),
			string(c.Verdict), both("cost_saving"), both("latency_median"),
		})
		if c.Doubt != "" {
			t.Notes = append(t.Notes, "No gate passes, as "+c.Doubt+".")
		}
	}
	if len(r.Against.Unpaired) > 0 {
		t.Notes = append(t.Notes, "Not in both runs on any example: "+words.List(r.Against.Unpaired)+".")
	}
	return t
}

func (r *run) intervals() Table {
	bounded := func(figures core.Figures, name string) bool { return known(figures, name+"_low") }
	names := slices.DeleteFunc(r.where(bounded, r.headline()...), func(name string) bool {
		return r.replay || name == "cost_saving" || name == "cost_of_pass" && r.CostAxis() == "usd_per_pass"
	})
	t := r.table("95% intervals", append(names, r.where(known, "frontier_share")...), func(f core.Figures, name string) string {
		if name == "frontier_share" {
			return Figure(f, name)
		}
		return Interval(f, name)
	})
	if slices.Contains(t.Header, "frontier_share") {
		t.Notes = append(t.Notes, "frontier_share is the share of resamples in which the system has pareto_rank 1.")
	}
	return t
}

func (r *run) cost() Table {
	names := r.where(known, "mean_input_tokens", "mean_output_tokens", "answer_retention")
	names = append(names, r.where(positive, "cache_hit_rate")...)
	names = append(names, r.where(present, "cost_usd")...)
	shared := r.any(func(s *system) bool { return Figure(s.figures, "billed_usd") != Figure(s.figures, "cost_usd") }) && !r.replay
	if shared {
		names = append(names, r.where(known, "billed_usd")...)
	}
	if len(r.where(positive, "judge_tokens")) > 0 {
		names = append(names, r.where(present, "judge_tokens", "judge_usd")...)
	}
	t := r.table("Tokens and dollars", r.further(names), Figure)
	if slices.Contains(names, "billed_usd") {
		t.Notes = append(t.Notes, "cost_usd is what a system would have paid alone, on a cold cache, had no request failed.")
	}
	if r.Config.Prices != "" && len(r.where(known, "cost_usd", "judge_usd")) > 0 {
		t.Notes = append(t.Notes, "Prices: "+sentenceEnd(r.Config.Prices))
	}
	if r.any(func(s *system) bool { return present(s.figures, "cost_usd") && s.unpriced }) {
		t.Notes = append(t.Notes, "Dollars are n/a for a model with no known price. Give one with --price or --prices.")
	}
	return t
}

func (r *run) streaming() Table {
	return r.table("Time to first token", r.where(known, "ttft_median", "ttft_p95"), Figure)
}

func (r *run) datasets() Table {
	t := r.breakdown("Dataset", datasetPrefix)
	t.Title, t.Header = "By dataset", slices.Insert(t.Header, 1, "score")
	for i, row := range t.Rows {
		t.Rows[i] = slices.Insert(row, 1, cmp.Or(strings.Join(slices.Sorted(maps.Keys(r.fields[row[0]])), ", "), "n/a"))
	}
	return t
}

func (r *run) categories() Table {
	t := r.breakdown("Type", categoryPrefix)
	t.Title = "By question type"
	return t
}

// breakdown has a row for each figure whose name has the prefix, and a column for each system.
func (r *run) breakdown(heading, prefix string) Table {
	names := r.figureNames(func(name string) bool { return strings.HasPrefix(name, prefix) })
	t := Table{Header: []string{heading}}
	for _, s := range r.systems {
		t.Header = append(t.Header, s.Name)
	}
	if len(names) > maxDatasets {
		t.Notes = []string{fmt.Sprintf("These are the first %d of %s. The JSON report has all.",
			maxDatasets, Count(len(names), strings.ToLower(heading)))}
		names = names[:maxDatasets]
	}
	for _, name := range names {
		row := []string{strings.TrimPrefix(name, prefix)}
		for _, s := range r.systems {
			row = append(row, Figure(s.figures, name))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// other shows the figures of a user's own metrics.
func (r *run) other() Table {
	return r.table("Other figures", r.figureNames(func(name string) bool {
		_, ok := standard(name)
		return !ok
	}), Figure)
}

// figureNames returns the names in the summary that keep accepts, sorted.
func (r *run) figureNames(keep func(string) bool) []string {
	names := map[string]bool{}
	for _, s := range r.systems {
		for name := range s.figures {
			if keep(name) {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}
