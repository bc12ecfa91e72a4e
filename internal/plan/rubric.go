package plan

import (
	"slices"

	"contextbench/core"
	"contextbench/internal/lists"
)

// usualMainScores is the order of preference for an example that names no main score. After them come the
// scores against the baseline, and then the judge's.
var usualMainScores = []string{
	"pass_at_1", "ifeval_strict", "ast_match", "mc_accuracy", "f1",
	"rouge_l_f1", "math_equiv", "nli_accuracy",
}

// A Rubric says how one example is scored.
type Rubric struct {
	Main     string   // empty if there is nothing to score against
	Scorers  []Scorer // those that run
	Fields   []string // the scores that they give
	possible []string // the scores that could be had
	Relative []string // those of them that are against the baseline
}

// A Scorer is an evaluator that fits an example.
type Scorer struct {
	core.Evaluator
	index    int      // among the dataset's evaluators followed by the run's
	Gives    []string // the names of its scores
	onDemand bool
}

func (p *Plan) rubric(source int, example *core.Example) Rubric {
	if p.Replays(example) {
		return Rubric{}
	}
	if p.Datasets[source].Driver != nil {
		return Rubric{Main: core.TaskScore, Fields: []string{core.TaskScore}, possible: []string{core.TaskScore}}
	}
	const usual = 12 // scores, so that the lists seldom grow
	fitting, rubric := make([]Scorer, 0, usual), Rubric{possible: make([]string, 0, usual)}
	var withheld []string // the scores that the dataset gives only on demand, whatever the run has
	for i, evaluator := range slices.Concat(p.Datasets[source].Evaluators, p.Evaluators) {
		s := Scorer{Evaluator: evaluator, index: i, Gives: evaluator.Fields(*example)}
		if wrapped, ok := evaluator.(core.OnDemandEvaluator); ok {
			s.Evaluator, s.onDemand = wrapped.Evaluator, true
		}
		if s.onDemand && i < len(p.Datasets[source].Evaluators) {
			withheld = lists.Union(withheld, s.Gives)
		}
		if _, ok := s.Evaluator.(core.Relative); ok {
			rubric.Relative = lists.Union(rubric.Relative, s.Gives)
		}
		if len(s.Gives) > 0 {
			fitting, rubric.possible = append(fitting, s), lists.Union(rubric.possible, s.Gives)
		}
	}
	rubric.Main = p.mainScore(example, rubric.possible, rubric.Relative)
	for _, s := range fitting {
		adds := !lists.Subset(s.Gives, rubric.Fields) && !lists.Subset(s.Gives, withheld) || slices.Contains(s.Gives, core.AnyScore)
		demanded := slices.Contains(s.Gives, rubric.Main) && !slices.Contains(rubric.Fields, rubric.Main)
		if demanded || adds && !s.onDemand {
			rubric.Scorers, rubric.Fields = append(rubric.Scorers, s), lists.Union(slices.Grow(rubric.Fields, len(s.Gives)), s.Gives)
		}
	}
	return rubric
}

func (p *Plan) mainScore(example *core.Example, possible, relative []string) string {
	wanted := example.MainScores
	switch {
	case p.ScoreField != "" && slices.Contains(possible, core.AnyScore):
		return p.ScoreField
	case p.ScoreField != "":
		wanted = []string{p.ScoreField}
	case len(wanted) == 0:
		wanted = slices.Concat(usualMainScores, relative, []string{"judge_score"}, possible)
	}
	for _, field := range wanted {
		if field != core.AnyScore && slices.Contains(possible, field) {
			return field
		}
	}
	return ""
}
