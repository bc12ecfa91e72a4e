package brief

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/words"
)

// maxDatasets bounds the breakdown, which a file with a dataset field of its own can make as long as the run.
const maxDatasets = 200

// table has a row for each system and a column for each of names. With no names it has no rows.
func (r *run) table(title string, names []string, cell func(core.Figures, string) string) Table {
	t := Table{Title: title, Header: []string{"System"}}
	for _, name := range names {
		t.Header = append(t.Header, Heading(name))
	}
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
	names := r.where(positive, "errors", "overflows", "truncated", "max_steps", "time_limit", "unscored", "score_errors")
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

var verdicts = map[core.Verdict]string{
	core.Better: "better", core.WithinMargin: "keeps the score", core.Worse: "worse", core.Inconclusive: "undecided", core.AllFailed: "failed",
}

const unproven = "unproven"

// verdictWord words the verdict of a comparison. One that a caveat blocks is unproven, unless the verdict is bad.
func verdictWord(c *core.Comparison, caveats []core.Caveat) string {
	if blocks(caveats, c.System, c.Baseline, core.ClaimQuality) && c.Verdict != core.Worse && c.Verdict != core.AllFailed {
		return unproven
	}
	return verdicts[c.Verdict]
}

func marginNote(margin float64) string {
	return fmt.Sprintf("A system keeps the score if the low end of its interval is above −%g. --max-drop sets that limit.", margin)
}

func (r *run) comparisons() Table {
	if !Scored(r.Result) {
		return Table{}
	}
	t := Table{
		Title:  "Scores compared with " + r.Comparisons[0].Baseline,
		Header: []string{"System", "Examples", "Change in score", "95% interval", "p-value", "Higher on", "Lower on", "Verdict"},
	}
	for _, c := range r.Comparisons {
		t.Rows = append(t.Rows, []string{
			c.System, Whole(float64(c.N)), scoreChange.Of(Value(c.Delta)), scoreChange.between(Value(c.Low), Value(c.High)),
			Format(probability).Of(Value(c.PValue)), Whole(float64(c.Wins)), Whole(float64(c.Losses)), verdictWord(&c, r.caveats),
		})
	}
	t.Notes = []string{marginNote(r.Config.Margin())}
	if r.Config.Sequential {
		t.Notes = append(t.Notes, "The run could stop early, so the intervals are wider than usual to allow for that.")
	}
	return t
}

// against compares each system's score, cost and latency with those of an earlier run.
func (r *run) against() Table {
	if r.Against == nil {
		return Table{}
	}
	t := Table{
		Title:  "Changes since the earlier run",
		Header: []string{"System", "Examples", "Score", "Change in score", "95% interval", "Verdict", "Change in cost", Heading("latency_median")},
		Notes:  []string{"This compares the examples that are the same in both runs.", marginNote(r.Against.Margin)},
	}
	for _, c := range r.Against.Changes {
		both := func(name string) string {
			if !known(c.Before, name) && !known(c.After, name) {
				return "n/a"
			}
			return Figure(c.Before, name) + " → " + Figure(c.After, name)
		}
		t.Rows = append(t.Rows, []string{
			c.System, Figure(c.After, "n"), both("mean_score"), scoreChange.Of(Value(c.Delta)), scoreChange.between(Value(c.Low), Value(c.High)),
			verdictWord(&c.Comparison, r.Against.Caveats), costChange.Of(Value(c.CostSaving)), both("latency_median"),
		})
		if c.Unpaired > 0 {
			t.Notes = append(t.Notes, fmt.Sprintf("%s: Left out %s that the runs do not have in common.", c.System, Count(c.Unpaired, "example")))
		}
	}
	if len(r.Against.Unpaired) > 0 {
		t.Notes = append(t.Notes, "The runs have no example in common for "+words.List(r.Against.Unpaired)+".")
	}
	return t
}

func (r *run) intervals() Table {
	bounded := func(figures core.Figures, name string) bool { return known(figures, name+"_low") }
	names := slices.DeleteFunc(r.where(bounded, r.mainColumns()...), func(name string) bool {
		return r.replay || name == "cost_saving" || name == "cost_of_pass" && r.CostAxis() == "usd_per_pass"
	})
	t := r.table("95% intervals", append(names, r.where(known, "frontier_share")...), func(f core.Figures, name string) string {
		if name == "frontier_share" {
			return Figure(f, name)
		}
		return Interval(f, name)
	})
	if len(r.where(known, "frontier_share")) > 0 {
		t.Notes = append(t.Notes, "The chance of rank 1 is how often a system has that rank when the examples are resampled.")
	}
	return t
}

func (r *run) cost() Table {
	names := r.where(known, "mean_input_tokens", "mean_output_tokens", "answer_retention")
	names = append(names, r.where(positive, "cache_hit_rate")...)
	names = append(names, r.where(present, "cost_usd")...)
	if r.any(func(s *system) bool { return Figure(s.figures, "billed_usd") != Figure(s.figures, "cost_usd") }) && !r.replay {
		names = append(names, r.where(known, "billed_usd")...)
	}
	if len(r.where(positive, "judge_tokens")) > 0 {
		names = append(names, r.where(present, "judge_tokens", "judge_usd")...)
	}
	t := r.table("Tokens and dollars", r.notInMain(names), Figure)
	if slices.Contains(names, "mean_output_tokens") {
		note := "The mean prompt is in tokens, before and after the system changed it."
		if r.any(func(s *system) bool { return s.figures["mean_steps"] > 1 }) {
			note += " The prompts of all the steps of a task are added together."
		}
		t.Notes = append(t.Notes, note)
	}
	if slices.Contains(names, "answer_retention") {
		kept := "examples where the answer was still in the prompt."
		if r.any(func(s *system) bool { return s.steps > 0 }) {
			kept = "steps where all that the agent used from earlier tool results was still in the prompt. Steps that used none do not count."
		}
		t.Notes = append(t.Notes, Heading("answer_retention")+" is the share of "+kept)
	}
	if slices.Contains(names, "billed_usd") {
		t.Notes = append(t.Notes, "The cost is what a system would have paid if it had run alone, with an empty cache and no failed request. "+
			"The billed amount is what this run paid for it.")
	}
	if r.Config.Prices != "" && len(r.where(known, "cost_usd", "judge_usd")) > 0 {
		t.Notes = append(t.Notes, "Prices: "+sentenceEnd(r.Config.Prices))
	}
	return t
}

func (r *run) streaming() Table {
	return r.table("Time to first token", r.where(known, "ttft_median", "ttft_p95"), Figure)
}

func (r *run) datasets() Table {
	t := r.breakdown("Dataset", datasetPrefix)
	t.Title, t.Header = "Score by dataset", slices.Insert(t.Header, 1, "Measure")
	for i, row := range t.Rows {
		t.Rows[i] = slices.Insert(row, 1, cmp.Or(strings.Join(slices.Sorted(maps.Keys(r.fields[row[0]])), ", "), "n/a"))
	}
	return t
}

func (r *run) categories() Table {
	t := r.breakdown("Type", categoryPrefix)
	t.Title = "Score by question type"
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
