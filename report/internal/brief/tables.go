package brief

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	cb "contextbench"
)

// maxDatasets bounds the breakdown, which a file with a dataset field of its own can make as long as the run.
const maxDatasets = 200

// table has a row for each system and a column for each of names. With no names it has no rows.
func (r *run) table(title string, names []string, cell func(cb.Figures, string) string) Table {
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

func (r *run) summary() Table {
	names := r.where(present, "mean_score", "pass_rate", "compression_ratio", "cost_of_pass", "latency_median", "pareto_rank")
	t := r.table("Summary", names, Figure)
	if len(names) == 0 {
		for _, s := range r.systems {
			t.Rows = append(t.Rows, []string{s.Name})
		}
	}
	if note := r.scoreNote(names); note != "" {
		t.Notes = append(t.Notes, note)
	}
	if axis := CostAxis(r.Result); axis != "cost_of_pass" && slices.Contains(names, "pareto_rank") {
		t.Notes = append(t.Notes, "pareto_rank sets mean_score against "+axis+".")
	}
	if len(r.where(isEstimate, "compression_ratio")) > 0 {
		cure := ". To make it exact, add --upstream URL or a system named baseline."
		if r.any((*system).NamedBaseline) {
			cure = " where the baseline gave no count for that model. The meter makes it exact."
		}
		t.Notes = append(t.Notes, "A ratio marked ~ is estimated with another tokenizer"+cure)
	}
	if len(r.where(isEstimate, "cost_of_pass", "cost_usd")) > 0 {
		t.Notes = append(t.Notes,
			"A cost marked ~ is estimated: some usage was not reported or seen. Meter the calls (--meter, --launch) to make it exact.")
	}
	return t
}

// scoreNote says which score the columns are made of.
func (r *run) scoreNote(columns []string) string {
	all := map[string]bool{}
	for _, fields := range r.fields {
		maps.Copy(all, fields)
	}
	if len(all) == 0 || !slices.Contains(columns, "mean_score") && !slices.Contains(columns, "pass_rate") {
		return ""
	}
	score := strings.Join(slices.Sorted(maps.Keys(all)), " or ")
	if len(all) > 1 {
		score = "each example's own: " + score
	}
	note := "The score is " + score + "."
	if slices.Contains(columns, "pass_rate") {
		note += fmt.Sprintf(" An example passes at %g.", r.Config.PassMark())
	}
	if slices.Contains(columns, "cost_of_pass") {
		note += " cost_of_pass is billed tokens for each pass."
	}
	return note
}

func (r *run) counts() Table {
	names := r.where(positive, "errors", "overflows", "truncated", "unscored", "score_errors")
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
	if !slices.ContainsFunc(r.Comparisons, func(c cb.Comparison) bool { return c.N > 0 }) {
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

func (r *run) intervals() Table {
	bounded := func(figures cb.Figures, name string) bool { return known(figures, name+"_low") }
	names := r.where(bounded, "mean_score", "pass_rate", "compression_ratio", "cost_of_pass")
	t := r.table("95% intervals", append(names, r.where(known, "frontier_share")...), func(f cb.Figures, name string) string {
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
	names = append(names, r.where(present, "cost_usd", "usd_per_pass")...)
	if len(r.where(positive, "judge_tokens")) > 0 {
		names = append(names, r.where(present, "judge_tokens", "judge_usd")...)
	}
	t := r.table("Tokens and dollars", names, Figure)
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
	names := r.figureNames(func(name string) bool { return strings.HasPrefix(name, datasetPrefix) })
	t := Table{Title: "By dataset", Header: []string{"Dataset", "score"}}
	for _, s := range r.systems {
		t.Header = append(t.Header, s.Name)
	}
	if len(names) > maxDatasets {
		t.Notes = []string{fmt.Sprintf("These are the first %d of %s. The JSON report has all.",
			maxDatasets, Count(len(names), "dataset"))}
		names = names[:maxDatasets]
	}
	for _, name := range names {
		dataset := strings.TrimPrefix(name, datasetPrefix)
		row := []string{dataset, cmp.Or(strings.Join(slices.Sorted(maps.Keys(r.fields[dataset])), ", "), "n/a")}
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
