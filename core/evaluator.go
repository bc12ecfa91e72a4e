package core

import "context"

// An Evaluator scores answers. Its methods are called from several goroutines at once.
// It may also be a [Preparer], [Configured], a [Consulter] or [Relative].
type Evaluator interface {
	// Fields names the scores that Score gives for example, and is empty if the evaluator does not fit it.
	// It is cheap: every example is asked about before the run.
	Fields(example Example) []string
	// Score scores one answer. An error leaves the answer without these scores and counts as a failure of the run,
	// which goes on unless the error is [ErrFatal].
	Score(ctx context.Context, example Example, answer Answer) (Score, error)
}

// A Preparer is an evaluator that checks that it can work. Prepare is called once before the first request, if any
// example needs the evaluator, and an error refuses the run.
type Preparer interface {
	Prepare(ctx context.Context) error
}

// A Configured evaluator says how it scores, for the result's [Config]. Its settings hold no secret.
type Configured interface {
	Settings() map[string]string
}

// A Consulter is an evaluator that asks a model through [Consult].
type Consulter interface {
	Consults() System
}

// A Relative evaluator scores an answer against [Answer.Baseline] and not against a reference. The baseline itself then
// has a score only where there is a logged reply, or with [Settings.NoiseFloor].
type Relative interface {
	ScoresAgainstBaseline()
}

// AnyScore among an evaluator's fields says that it cannot name them beforehand. Such an evaluator decides for itself
// what it can score, so it is also shown [Unanswered] replies.
const AnyScore = "*"

// An Answer is a system's last reply to an example, with reasoning blocks taken out of its text.
type Answer struct {
	Reply
	// Earlier holds the system's replies to the example's earlier turns.
	Earlier []string
	// FollowUps is all that passed between the question and the reply: in a closed loop, every call and result.
	FollowUps []Message
	// Baseline is the logged reply, or else the baseline's reply to the same example, or nil. For the baseline's own
	// answer the latter is the second reply that [Settings.NoiseFloor] asks for.
	Baseline *Reply
}

// A Score is an evaluator's verdict on one answer.
type Score struct {
	// Values maps each field to its score, from 0 to 1.
	Values map[string]float64
	// Extracted is what the evaluator took the answer to be, so that a user can see why it failed.
	Extracted string
	// Unscored says why Values is empty, where the answer cannot be scored and nothing went wrong.
	Unscored string
}

// ScoreFunc makes an Evaluator that gives every answer one score.
func ScoreFunc(field string, score func(Example, Answer) float64) Evaluator {
	return scoreFunc{field, score}
}

type scoreFunc struct {
	field string
	score func(Example, Answer) float64
}

func (s scoreFunc) Fields(Example) []string { return []string{s.field} }

func (s scoreFunc) Score(_ context.Context, example Example, answer Answer) (Score, error) {
	return Score{Values: map[string]float64{s.field: s.score(example, answer)}}, nil
}

// OnDemand makes evaluator run only on the examples whose main score it gives.
func OnDemand(evaluator Evaluator) Evaluator { return OnDemandEvaluator{evaluator} }

// An OnDemandEvaluator is what [OnDemand] returns.
type OnDemandEvaluator struct{ Evaluator }
