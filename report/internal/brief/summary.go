package brief

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
)

// savingInterval is the column that holds the interval of the saving before it.
const savingInterval = "95% interval"

// mainColumns names the columns of the main table.
func (r *run) mainColumns() []string {
	switch {
	case r.replay:
		names := append(r.where(present, "cost_usd"), r.where(known, "cost_saving")...)
		if len(r.where(positive, "refetch_usd")) > 0 {
			names = append(names, r.where(known, "refetch_usd", "net_saving")...)
		}
		if slices.Contains(names, "cost_saving") {
			names = append(names, savingInterval)
		}
		return append(names, r.where(known, "compression_ratio")...)
	case r.loop:
		cost := append(r.where(known, "usd_per_pass"), "cost_of_pass")[0]
		return slices.Concat(r.where(present, "mean_score", cost), r.where(known, "cost_saving"),
			r.where(present, "mean_steps", "mean_task_seconds", "peak_tokens", "cache_hit_rate", "pareto_rank"))
	}
	return slices.Concat(r.where(present, "mean_score", "pass_rate", "compression_ratio", "cost_of_pass"),
		r.where(known, "usd_per_pass"), r.where(present, "latency_median", "pareto_rank"))
}

// notInMain returns the names that the main table does not have.
func (r *run) notInMain(names []string) []string {
	main := r.mainColumns()
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(main, name) })
}

func (r *run) summary() Table {
	names := r.mainColumns()
	t := r.table("Summary", names, func(figures core.Figures, name string) string {
		switch {
		case (name == savingInterval || strings.HasSuffix(name, "_saving")) && !present(figures, "cost_saving"):
			return "" // the baseline
		case name == savingInterval:
			return Interval(figures, names[slices.Index(names, name)-1])
		}
		return Figure(figures, name)
	})
	if len(names) == 0 {
		for _, s := range r.systems {
			t.Rows = append(t.Rows, []string{s.Name})
		}
	}
	t.Keys = slices.Clone(t.Header)
	var legend []string
	for i, name := range names {
		if meaning, ok := keyedColumns[name]; ok {
			if t.Keys[i+1] = name; meaning != "" {
				legend = append(legend, name+" is "+meaning+".")
			}
		}
	}
	t.Legend = strings.Join(legend, " ")
	t.Notes = nonEmpty(r.changesNote(), r.scoreNote(names), r.billCheck(), r.models(), r.reuse())
	if slices.Contains(names, "pareto_rank") {
		t.Notes = append(t.Notes, "A system has rank 1 if no other system scores at least as much with a lower "+r.costAxisInWords()+".")
	}
	if len(r.where(isEstimate, "compression_ratio")) > 0 {
		cure := " To make it exact, add --upstream URL or a system named baseline."
		if r.offline {
			cure = ""
		} else if r.any((*system).NamedBaseline) {
			cure = " The baseline gave no count for that model. The meter makes it exact."
		}
		t.Notes = append(t.Notes, "A token figure marked ~ is an estimate, counted with another model's tokenizer."+cure)
	}
	if len(r.where(isEstimate, "cost_of_pass", "cost_usd")) > 0 {
		t.Notes = append(t.Notes,
			"A cost marked ~ is an estimate, because we did not get all of the usage. To make it exact, use --meter or --launch.")
	}
	return t
}

// keyedColumns are headed by the figure's name in the terminal. Those that need it have their meaning here.
var keyedColumns = map[string]string{
	"mean_score": "", "pass_rate": "", "pareto_rank": "",
	"compression_ratio": "the share of prompt tokens that were removed",
	"cost_of_pass":      "the tokens billed for each example that passes",
}

func (r *run) costAxisInWords() string {
	if axis := CostAxis(r.Result); axis != "cost_of_pass" {
		return strings.ToLower(Heading(axis))
	}
	return "number of tokens per pass"
}

func (r *run) changesNote() string {
	if len(r.Comparisons) == 0 {
		return ""
	}
	return "Each change is relative to " + r.Comparisons[0].Baseline + ", and a range in brackets is a 95% interval."
}

// scoreMeanings explain the common scores.
var scoreMeanings = map[string]string{
	"f1":           "how many words the reply shares with the reference answer",
	"contains":     "whether the reply contains the reference answer",
	"exact_match":  "whether the reply equals the reference answer",
	"recall":       "how many words of the reference answer are in the reply",
	"mc_accuracy":  "whether the reply picks the right choice",
	"pass_at_1":    "whether the code passes its tests",
	"judge_score":  "how a judge model rates the reply",
	core.TaskScore: "whether the task was done",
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
	names := slices.Sorted(maps.Keys(all))
	note := fmt.Sprintf("Each example is scored by its own measure: %s.", strings.Join(names, " or "))
	if meaning := scoreMeanings[names[0]]; len(names) == 1 && meaning != "" {
		note = fmt.Sprintf("The score measures %s (%s).", meaning, names[0])
	} else if len(names) == 1 {
		note = fmt.Sprintf("Examples are scored by the measure %q.", names[0])
	}
	if slices.Contains(columns, "pass_rate") {
		note += fmt.Sprintf(" An example passes if it scores at least %g.", r.Config.PassMark())
	}
	return note
}
