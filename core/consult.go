package core

import (
	"context"

	"contextbench/internal/carry"
	"contextbench/internal/reasoning"
)

// Consult asks a model within the workers, budget and store of the run that ctx belongs to. An evaluator's call is added
// to the judge's bill for the row being scored, a system's call to that system's cost, and an episode's call to the run's
// expenses. The reply comes without its reasoning blocks. If accept refuses it, accept's error is returned; a nil accept
// takes any.
//
// Outside a run, Consult only asks. But while one of your own systems is working on a request, a ctx that belongs to no
// run is [ErrFatal], because the call might be missing from that system's bill.
func Consult(ctx context.Context, system System, request Request, accept func(Reply) error) (reply Reply, err error) {
	check := func(reply Reply) error {
		if reply.Text = reasoning.Strip(reply.Text); accept == nil {
			return nil
		}
		return accept(reply)
	}
	if s := carry.From[ConsultFunc](ctx); s != nil {
		reply, err = s(ctx, system, request, check)
	} else if carry.Requests.Load() > 0 {
		err = Fatal("a call to Consult cannot be billed, because its context belongs to no run: " +
			"pass on the context that your function was given, and not context.Background()")
	} else if reply, err = system.Process(ctx, request); err == nil {
		err = check(reply)
	}
	reply.Text = reasoning.Strip(reply.Text)
	return reply, err
}

// A ConsultFunc is how a run carries out [Consult].
type ConsultFunc func(ctx context.Context, system System, request Request, accept func(Reply) error) (Reply, error)
