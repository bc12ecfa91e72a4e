package runs

import (
	"maps"
	"slices"
	"strings"

	"contextbench/core"
)

// Rescore makes a stored score the main one of every row. A row without it becomes unscored. If a dataset has other
// scores but not this one, r is left as it was, and the [core.ErrBadInput] names those that it has.
func Rescore(r *core.Result, field string) error {
	stored := storedFields(r.Rows)
	if len(stored) == 0 {
		return core.BadInput("cannot score by %q: the run has no scores", field)
	}
	for _, dataset := range slices.Sorted(maps.Keys(stored)) {
		if !stored[dataset][field] {
			return core.BadInput("the run has no score %q for %s; use one of %s, or run again with --score-field",
				field, dataset, strings.Join(slices.Sorted(maps.Keys(stored[dataset])), ", "))
		}
	}
	for i := range r.Rows {
		row := &r.Rows[i]
		row.ScoreField = field
		if _, ok := row.Score(field); ok {
			row.Unscored = ""
		} else if row.Unscored == "" && row.Outcome != core.Failed {
			row.Unscored = "the run stored no " + field
		}
	}
	r.Config.ScoreField = field
	r.Summarize()
	return nil
}

// storedFields returns the names of the scores of each dataset that has any.
func storedFields(rows []core.Row) map[string]map[string]bool {
	stored := map[string]map[string]bool{}
	add := func(dataset, field string) {
		if stored[dataset] == nil {
			stored[dataset] = map[string]bool{}
		}
		stored[dataset][field] = true
	}
	for i := range rows {
		for field := range rows[i].Scores {
			add(rows[i].Dataset, field)
		}
		for _, field := range rows[i].Forfeited {
			if field != core.AnyScore {
				add(rows[i].Dataset, field)
			}
		}
	}
	return stored
}
