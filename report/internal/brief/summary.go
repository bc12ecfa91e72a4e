package brief

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
)

// savingInterval heads the column of cost_saving's interval.
const savingInterval = "95% interval"

// headline names the columns of the main table.
func (r *run) headline() []string {
	switch {
	case r.replay:
		names := append(r.where(present, "cost_usd"), r.where(known, "cost_saving")...)
		if slices.Contains(names, "cost_saving") {
			names = append(names, savingInterval)
		}
		return append(names, r.where(known, "cache_hit_rate", "compression_ratio", "answer_retention")...)
	case r.loop:
		cost := append(r.where(known, "usd_per_pass"), "cost_of_pass")[0]
		return slices.Concat(r.where(present, "mean_score", cost), r.where(known, "cost_saving"),
			r.where(present, "mean_steps", "peak_tokens", "cache_hit_rate", "pareto_rank"))
	}
	return slices.Concat(r.where(present, "mean_score", "pass_rate", "compression_ratio", "cost_of_pass"),
		r.where(known, "usd_per_pass"), r.where(present, "latency_median", "pareto_rank"))
}

// further leaves out of names those that the main table has.
func (r *run) further(names []string) []string {
	headline := r.headline()
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(headline, name) })
}

func (r *run) summary() Table {
	names := r.headline()
	t := r.table("Summary", names, func(figures core.Figures, name string) string {
		switch {
		case (name == savingInterval || name == "cost_saving") && !present(figures, "cost_saving"):
			return "" // the baseline
		case name == savingInterval:
			return Interval(figures, "cost_saving")
		}
		return Figure(figures, name)
	})
	if len(names) == 0 {
		for _, s := range r.systems {
			t.Rows = append(t.Rows, []string{s.Name})
		}
	}
	t.Notes = slices.DeleteFunc([]string{r.billCheck(), r.scoreNote(names), r.models(), r.reuse()}, func(note string) bool { return note == "" })
	if axis := CostAxis(r.Result); slices.Contains(names, "pareto_rank") {
		t.Notes = append(t.Notes, "pareto_rank sets mean_score against "+axis+".")
	}
	if len(r.where(isEstimate, "compression_ratio")) > 0 {
		cure := ". To make it exact, add --upstream URL or a system named baseline."
		if r.OfflineNote() != "" {
			cure = "."
		} else if r.any((*system).NamedBaseline) {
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
