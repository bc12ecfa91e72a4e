package spec

import (
	"slices"

	"contextbench/core"
)

// isChosenBaseline reports whether the user named one as the baseline. The baseline that we add does not count.
func (s *Spec) isChosenBaseline(one System) bool {
	return one.Name == s.Baseline || one.Kind != direct && one.isBaseline()
}

// suppliesContexts reports whether lineup can run on questions that have no context. Its systems must be the user's own
// code, apart from the baseline.
func (s *Spec) suppliesContexts(lineup []System) bool {
	return has(lineup, program, Own) && !slices.ContainsFunc(lineup, func(one System) bool {
		return one.Kind != program && one.Kind != Own && one.Kind != direct && !s.isChosenBaseline(one)
	})
}

// forQuestions returns the line-up for a run that has a file of questions with no context. The model alone would be the
// cheapest system there and would say nothing about retrieval, so it is left out unless the user asks for it.
func (s *Spec) forQuestions(run *Run, lineup []System) ([]System, error) {
	added := slices.IndexFunc(lineup, func(one System) bool { return one.Kind == direct && !s.isChosenBaseline(one) })
	if len(run.questionFiles) == 0 || added < 0 {
		return lineup, nil
	}
	if len(run.questionFiles) < len(run.Datasets) {
		return nil, core.BadInput("%s has only questions, so it has no baseline, and the other datasets have one. Run it on its own, "+
			"or add --baseline baseline to ask the model its questions with no context", run.questionFiles[0])
	}
	lineup = slices.Delete(lineup, added, added+1)
	if s.Evaluators == nil && s.Baseline == "" {
		for i, e := range run.Evaluators {
			run.Evaluators[i] = withoutBaseline(e)
		}
	}
	return lineup, s.checkLineup(lineup)
}
