package evaluator

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"contextbench/core"
	"contextbench/evaluator/internal/judge"
)

// Judge gives judge_score: another model's rating of the reply from 1 to 5, as (rating − 1) / 4. It fits every example.
// The extracted text is the judge's verdict. A verdict without a readable rating is an error, and is not stored.
type Judge struct {
	Model core.System
}

// Fields implements [core.Evaluator].
func (Judge) Fields(core.Example) []string { return []string{"judge_score"} }

// Prepare refuses a Judge without a model.
func (j Judge) Prepare(context.Context) error {
	if j.Model == nil {
		return core.BadInput("judge_score needs a model to ask: give --judge-url")
	}
	return nil
}

// Consults returns the judge's model.
func (j Judge) Consults() core.System { return j.Model }

// Settings names the judge's model.
func (j Judge) Settings() map[string]string {
	if j.Model == nil {
		return nil
	}
	profile := core.ProfileOf(j.Model)
	settings := map[string]string{"judge_model": cmp.Or(profile.Model, profile.Name)}
	for name, value := range profile.Settings {
		settings["judge_"+name] = value
	}
	return settings
}

// Score implements [core.Evaluator].
func (j Judge) Score(ctx context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	if err := j.Prepare(ctx); err != nil {
		return core.Score{}, err
	}
	responses := strings.Join(answer.Earlier, "\n") + "\n" + answer.Text
	var rating float64
	verdict, err := core.Consult(ctx, j.Model, judge.Request(example, answer), func(verdict core.Reply) (err error) {
		rating, err = judge.Rating(verdict, responses)
		return err
	})
	if err != nil {
		return core.Score{}, fmt.Errorf("judge: %w", err)
	}
	return core.Score{Values: map[string]float64{"judge_score": (rating - 1) / 4}, Extracted: verdict.Text}, nil
}
