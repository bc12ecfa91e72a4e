package runner

import (
	"context"
	"slices"

	"contextbench/core"
	"contextbench/internal/carry"
	"contextbench/internal/ledger"
	"contextbench/internal/pace"
	"contextbench/internal/plan"
	"contextbench/prompt"
)

// drive makes the requests of one example for one system, and calls replied after each reply.
func (r *runner) drive(ctx context.Context, run *systemRun, replied func()) {
	if driver := r.Datasets[run.item.Source].Driver; driver != nil {
		run.Err = r.driveAgent(ctx, run, driver, replied)
	} else {
		run.Err = r.driveRequests(ctx, run, replied)
	}
	run.Ended = run.Err == nil || !r.halts(ctx, run.Err)
	if run.Ended && run.sample == 0 {
		r.collector.progress(run.Profile.Name, run.Err != nil)
	}
}

// driveRequests asks a question, a logged step, or the requests of a closed loop.
func (r *runner) driveRequests(ctx context.Context, run *systemRun, replied func()) error {
	example, episodeCtx := &run.item.Example, ctx
	episode, limit := core.Episode(&turns{example.Turns}), 0
	if start := r.Datasets[run.item.Source].Start; start != nil {
		episodeCtx = carry.With(ctx, r.consulter(run, core.ForEpisode))
		started, err := start(episodeCtx, *example)
		if err != nil {
			return err
		}
		episode, limit = &thenTurns{started, turns{example.Turns}}, r.StepLimit(false)
	}
	ask := func(request core.Request) (*ledger.Exchange, error) {
		return r.ask(ctx, run.options(len(run.Exchanges)), request)
	}
	if m := r.memories[memoryKey{run.Profile.Name, run.item.History}]; m != nil && run.sample == 0 {
		defer r.leaveMemory(ctx, m)
		ask = func(request core.Request) (*ledger.Exchange, error) { return r.askMemory(ctx, m, run, request) }
	}
	return play(episodeCtx, example, r.Request(run.item, run.Profile), episode, limit, func(request core.Request) (*core.Reply, error) {
		defer replied()
		x, err := ask(request)
		run.Exchanges = append(run.Exchanges, x)
		if err == nil && limit > 0 && len(x.Reply.ToolCalls) > 0 && r.stopped.Err() != nil {
			err = pace.ErrStopped // the calls may have effects, and no request could carry their results
		}
		return &x.Reply, err
	})
}

// play passes ask each request of an example in turn: the earlier ones of a replay, request itself, and those that the
// episode leads to. If that has not ended after limit replies, the last becomes [core.OutOfSteps]. A limit of 0 is none.
func play(
	ctx context.Context, example *core.Example, request core.Request, episode core.Episode, limit int, ask func(core.Request) (*core.Reply, error),
) error {
	defer episode.Close()
	ends, asksMore := plan.Prefixes(example)
	for _, end := range ends {
		earlier := request
		earlier.History, earlier.Question = example.Messages[:end:end], ""
		if reply, err := ask(earlier); err != nil || reply.Outcome == core.Overflow {
			return err
		}
	}
	for step := 1; asksMore; step++ {
		reply, err := ask(request)
		if err != nil || reply.Outcome == core.Overflow || reply.Outcome == core.Unanswered {
			return err
		}
		var next []core.Message
		if step != limit || len(reply.ToolCalls) == 0 { // calls whose results nobody would read are not run
			if next, err = episode.Next(ctx, *reply); err != nil || len(next) == 0 {
				return err
			}
		}
		if step == limit {
			reply.Outcome = core.OutOfSteps
			break
		}
		request.FollowUps = slices.Concat(request.FollowUps, reply.Turn(), next)
	}
	return nil
}

// turns is the simplest episode: the user's next turns, whatever the model says.
type turns struct{ left []string }

func (t *turns) Next(_ context.Context, reply core.Reply) (next []core.Message, _ error) {
	if len(t.left) == 0 {
		return nil, nil
	}
	for _, call := range reply.ToolCalls { // providers refuse a call that has no result
		next = append(next, prompt.NewResult(call.ID, "The tool was not run."))
	}
	next, t.left = append(next, prompt.NewMessage("user", t.left[0])), t.left[1:]
	return next, nil
}

func (*turns) Close() error { return nil }

// thenTurns is a closed loop in which the user takes their next turn each time that the model is done.
type thenTurns struct {
	core.Episode
	turns turns
}

func (t *thenTurns) Next(ctx context.Context, reply core.Reply) ([]core.Message, error) {
	if next, err := t.Episode.Next(ctx, reply); err != nil || len(next) > 0 {
		return next, err
	}
	return t.turns.Next(ctx, reply)
}
