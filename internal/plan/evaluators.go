package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/lists"
)

// needs gathers, before a run, the evaluators that its examples call for.
type needs struct {
	run        *Plan
	evaluators []core.Evaluator
	seen       map[[2]int]bool // by dataset, or -1 for the run's own, and index
	comparable bool            // the baseline can have a main score on some example
}

func newNeeds(run *Plan) *needs { return &needs{run: run, seen: map[[2]int]bool{}} }

// prepare readies the evaluators, and returns their settings.
func (n *needs) prepare(ctx context.Context) (map[string]string, error) {
	settings := map[string]string{}
	for _, evaluator := range n.evaluators {
		if e, ok := evaluator.(core.Preparer); ok {
			if err := e.Prepare(ctx); err != nil {
				return nil, err
			}
		}
		if e, ok := evaluator.(core.Configured); ok {
			maps.Copy(settings, e.Settings())
		}
	}
	return settings, nil
}

// consulted lists the models that the evaluators ask.
func (n *needs) consulted() (profiles []core.Profile) {
	for _, evaluator := range n.evaluators {
		if e, ok := evaluator.(core.Consulter); ok {
			profiles = append(profiles, core.ProfileOf(e.Consults()))
		}
	}
	return profiles
}

// coverage counts the examples of one dataset that can be scored.
type coverage struct {
	*needs
	source           int
	total, unscored  int
	unasked          int      // examples with an answer and no question
	possible, missed []string // missed are first choices of main score that no evaluator gives
}

func (n *needs) of(source int) *coverage { return &coverage{needs: n, source: source} }

func (c *coverage) add(example *core.Example) {
	if c.run.Replays(example) {
		return
	}
	rubric := c.run.rubric(c.source, example)
	c.total++
	if rubric.Main == "" {
		c.unscored++
	}
	if len(example.Answers) > 0 && example.Question == "" && len(example.Messages) == 0 {
		c.unasked++
	}
	if len(example.MainScores) > 0 && c.run.ScoreField == "" && rubric.Main != example.MainScores[0] {
		c.missed = lists.Union(c.missed, example.MainScores[:1])
	}
	c.comparable = c.comparable || rubric.Main != "" &&
		(!slices.Contains(rubric.Relative, rubric.Main) || c.run.NoiseFloor || c.run.LoggedReply(example) != nil)
	c.possible = lists.Union(c.possible, rubric.possible)
	own := len(c.run.Datasets[c.source].Evaluators)
	for _, s := range rubric.Scorers {
		key := [2]int{c.source, s.index}
		if s.index >= own {
			key = [2]int{-1, s.index - own}
		}
		if !c.seen[key] {
			c.seen[key], c.evaluators = true, append(c.evaluators, s.Evaluator)
		}
	}
}

// check refuses a score field that the dataset cannot give, and warns of examples that will have no score.
func (c *coverage) check() error {
	name, field := c.run.Datasets[c.source].Name, c.run.ScoreField
	if c.total == 0 {
		return nil
	}
	if field != "" && c.unscored == c.total {
		valid := "it has nothing to score against"
		if len(c.possible) > 0 {
			valid = "its valid fields are " + strings.Join(c.possible, ", ")
		}
		return core.BadInput("%s cannot give the score %q%s: %s", name, field, requirement(field), valid)
	}
	if c.unasked == c.total {
		c.run.Notify(name + " has answers but no questions, so each context is sent as the question. " +
			"If a file calls them something else, say so with --field question=NAME")
	}
	why := "they have no answer. If a file calls it something else, say so with --field answer=NAME"
	if len(c.missed) > 0 {
		why = "no " + c.missed[0] + requirement(c.missed[0])
	}
	switch {
	case c.unscored > 0 && !slices.Contains(c.possible, core.AnyScore):
		c.run.Notify(fmt.Sprintf("%s: %d of %d examples will have no score: %s", name, c.unscored, c.total, why))
	case len(c.missed) > 0:
		c.run.Notify(fmt.Sprintf("%s falls back to string scores: %s", name, why))
	}
	return nil
}

func requirement(field string) string {
	if field == "judge_score" {
		return " without a judge (--judge-url)"
	}
	return ""
}
