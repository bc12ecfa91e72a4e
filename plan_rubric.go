package contextbench

import "slices"

// usualMainScores is the order of preference for an example that names no main score.
var usualMainScores = []string{
	"pass_at_1", "ifeval_strict", "ast_match", "mc_accuracy", "f1",
	"rouge_l_f1", "math_equiv", "nli_accuracy", "agreement", "judge_score",
}

// A rubric says how one example is scored.
type rubric struct {
	main     string   // empty if there is nothing to score against
	scorers  []scorer // those that run
	fields   []string // the scores that they give
	possible []string // the scores that could be had
}

type scorer struct {
	Evaluator
	index    int // among the dataset's evaluators followed by the run's
	fields   []string
	onDemand bool
}

func (r *Run) rubric(source int, example Example) rubric {
	var fitting []scorer
	var rubric rubric
	for i, evaluator := range slices.Concat(r.Datasets[source].Evaluators, r.Evaluators) {
		s := scorer{Evaluator: evaluator, index: i, fields: evaluator.Fields(example)}
		if wrapped, ok := evaluator.(onDemand); ok {
			s.Evaluator, s.onDemand = wrapped.Evaluator, true
		}
		if len(s.fields) > 0 {
			fitting, rubric.possible = append(fitting, s), union(rubric.possible, s.fields)
		}
	}
	rubric.main = r.mainScore(example, rubric.possible)
	for _, s := range fitting {
		fields := union(rubric.fields, s.fields)
		adds := len(fields) > len(rubric.fields) || slices.Contains(s.fields, AnyScore)
		demanded := slices.Contains(s.fields, rubric.main) && !slices.Contains(rubric.fields, rubric.main)
		if demanded || adds && !s.onDemand {
			rubric.scorers, rubric.fields = append(rubric.scorers, s), fields
		}
	}
	return rubric
}

func (r *Run) mainScore(example Example, possible []string) string {
	wanted := example.MainScores
	switch {
	case r.ScoreField != "" && slices.Contains(possible, AnyScore):
		return r.ScoreField
	case r.ScoreField != "":
		wanted = []string{r.ScoreField}
	case len(wanted) == 0:
		wanted = slices.Concat(usualMainScores, possible)
	}
	for _, field := range wanted {
		if field != AnyScore && slices.Contains(possible, field) {
			return field
		}
	}
	return ""
}

// union appends to list the items that it lacks.
func union[T comparable](list, items []T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
