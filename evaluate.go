package contextbench

import (
	"context"
	"encoding/json"

	"contextbench/core"
	"contextbench/internal/runner"
	"contextbench/prompt"
)

// Evaluate puts every example to every system, scores the replies and summarizes them.
//
// It first reads all the examples and checks the run against them, so an error that is [ErrBadInput] and comes without
// a result has cost no request. A failed request is a row and not an error. If the run cannot go on, Evaluate returns
// the error together with a result of all that was finished.
func Evaluate(ctx context.Context, run Run) (*Result, error) { return runner.Evaluate(ctx, run) }

// DryRun checks run as [Evaluate] does, and counts what it would send without sending anything.
func DryRun(ctx context.Context, run Run) ([]Estimate, error) { return runner.DryRun(ctx, run) }

// NewDataset makes a dataset of examples held in memory.
func NewDataset(name string, examples ...Example) Dataset { return core.NewDataset(name, examples...) }

// SystemFunc makes a System from a function. A store knows it only by name, so give a changed function a new one.
func SystemFunc(name string, process func(context.Context, Request) (Reply, error)) System {
	return core.SystemFunc(name, process)
}

// ScoreFunc makes an Evaluator that gives every answer one score.
func ScoreFunc(field string, score func(Example, Answer) float64) Evaluator {
	return core.ScoreFunc(field, score)
}

// OnDemand makes evaluator run only on the examples whose main score it gives.
func OnDemand(evaluator Evaluator) Evaluator { return core.OnDemand(evaluator) }

// Consult asks a model within the workers, budget and store of the run that ctx belongs to. See [core.Consult].
func Consult(ctx context.Context, system System, request Request, accept func(Reply) error) (Reply, error) {
	return core.Consult(ctx, system, request, accept)
}

// ProfileOf returns the identity of s, which is only its name unless it is [Profiled].
func ProfileOf(s System) Profile { return core.ProfileOf(s) }

// NewCall returns a call that sends p.
func NewCall(p prompt.Prompt) Call { return core.NewCall(p) }

// ReplyOf returns the reply that a model's turn in a history was.
func ReplyOf(turn ...Message) Reply { return core.ReplyOf(turn...) }

// CountPrompt counts the tokens of messages and tool schemas, as [prompt.Prompt.Count] does.
func CountPrompt(model string, messages []Message, tools json.RawMessage) int {
	return core.CountPrompt(model, messages, tools)
}

// ListPrices returns a new copy of the built-in list prices.
func ListPrices() *Prices { return core.ListPrices() }

// BadInput is like [fmt.Errorf], and its error matches [ErrBadInput].
func BadInput(format string, args ...any) error { return core.BadInput(format, args...) }

// Fatal is like [fmt.Errorf], and its error matches [ErrFatal].
func Fatal(format string, args ...any) error { return core.Fatal(format, args...) }
