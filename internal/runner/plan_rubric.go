package runner

import (
	"cmp"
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

// A rubric says how one example is scored.
type rubric struct {
	main     string   // empty if there is nothing to score against
	scorers  []scorer // those that run
	fields   []string // the scores that they give
	possible []string // the scores that could be had
	relative []string // those of them that are against the baseline
}

type scorer struct {
	core.Evaluator
	index    int // among the dataset's evaluators followed by the run's
	fields   []string
	onDemand bool
}

func (p *plan) rubric(source int, example core.Example) rubric {
	if p.replays(example) {
		return rubric{}
	}
	const usual = 12 // scores, so that the lists seldom grow
	fitting, rubric := make([]scorer, 0, usual), rubric{possible: make([]string, 0, usual)}
	var withheld []string // the scores that the dataset gives only on demand, whatever the run has
	for i, evaluator := range slices.Concat(p.Datasets[source].Evaluators, p.Evaluators) {
		s := scorer{Evaluator: evaluator, index: i, fields: evaluator.Fields(example)}
		if wrapped, ok := evaluator.(core.OnDemandEvaluator); ok {
			s.Evaluator, s.onDemand = wrapped.Evaluator, true
		}
		if s.onDemand && i < len(p.Datasets[source].Evaluators) {
			withheld = lists.Union(withheld, s.fields)
		}
		if _, ok := s.Evaluator.(core.Relative); ok {
			rubric.relative = lists.Union(rubric.relative, s.fields)
		}
		if len(s.fields) > 0 {
			fitting, rubric.possible = append(fitting, s), lists.Union(rubric.possible, s.fields)
		}
	}
	rubric.main = p.mainScore(example, rubric.possible, rubric.relative)
	for _, s := range fitting {
		adds := !lists.Subset(s.fields, rubric.fields) && !lists.Subset(s.fields, withheld) || slices.Contains(s.fields, core.AnyScore)
		demanded := slices.Contains(s.fields, rubric.main) && !slices.Contains(rubric.fields, rubric.main)
		if demanded || adds && !s.onDemand {
			rubric.scorers, rubric.fields = append(rubric.scorers, s), lists.Union(slices.Grow(rubric.fields, len(s.fields)), s.fields)
		}
	}
	return rubric
}

// replays says whether the example is a step that the offline model answers from the log, which leaves nothing to score.
func (p *plan) replays(example core.Example) bool {
	return example.Step > 0 && p.config.Systems[p.baseline()].Offline()
}

// past returns what the offline model is told of an example's log. It has a reply, if only an empty one, just where the
// example is replayed: elsewhere that is the reference.
func (p *plan) past(example core.Example) *core.Logged {
	if example.Logged == nil && !p.replays(example) {
		return nil
	}
	past := *cmp.Or(example.Logged, new(core.Logged))
	if past.Reply = cmp.Or(past.Reply, new(core.Reply)); !p.replays(example) {
		past.Reply = nil
	}
	return &past
}

func (p *plan) mainScore(example core.Example, possible, relative []string) string {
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
