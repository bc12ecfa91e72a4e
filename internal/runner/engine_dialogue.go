package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"contextbench/core"

	"contextbench/internal/carry"
	"contextbench/internal/pace"
	"contextbench/internal/reasoning"
	"contextbench/prompt"
)

// A dialogue is all that passes between one system and us about one example.
type dialogue struct {
	system  core.System
	profile core.Profile
	sample  int // tells a second asking from the first

	ended     bool // false if the run stopped first, and then there is no row
	exchanges []*exchange
	err       error
}

// An exchange is one request with its reply. A failed one's reply holds only the calls that were billed all the same.
type exchange struct {
	request core.Request
	sent    prompt.Prompt
	reply   core.Reply
	billed  []billedCall

	reused bool
	stored time.Time
}

func (d *dialogue) last() *exchange { return d.exchanges[len(d.exchanges)-1] }

// answer returns the last reply as evaluators see it, or nil if the model gave none.
func (d *dialogue) answer() *core.Reply {
	if d == nil || !d.ended || d.err != nil {
		return nil
	}
	reply := d.last().reply
	if reply.Outcome != core.Answered && reply.Outcome != core.Truncated {
		return nil
	}
	reply.Text = reasoning.Strip(reply.Text)
	return &reply
}

// converse holds d, and calls replied after each reply. The caller holds a worker.
func (e *engine) converse(ctx context.Context, t *trial, d *dialogue, replied func()) {
	episode, limit := core.Episode(&turns{t.example.Turns}), 0
	if start := e.Datasets[t.source].Start; start != nil {
		limit = cmp.Or(e.MaxSteps, core.DefaultMaxSteps)
		if episode, d.err = start(ctx, t.example); d.err == nil {
			episode = &thenTurns{episode, turns{t.example.Turns}}
		}
	}
	ask := e.ask
	if s := e.scopes[scopeKey{d.profile.Name, t.history}]; s != nil && d.sample == 0 {
		defer e.leave(ctx, s)
		ask = func(ctx context.Context, a asking, r core.Request) (*exchange, error) {
			return e.askMemory(ctx, s, a, r)
		}
	}
	if d.err == nil {
		d.err = play(ctx, t.example, e.opening(t, d), episode, limit, func(request core.Request) (*core.Reply, error) {
			defer replied()
			asking := asking{system: d.system, profile: d.profile, trial: t, about: d}
			x, err := ask(carry.With(carry.With(ctx, e.past(t.example)), request), asking, request)
			d.exchanges = append(d.exchanges, x)
			if err == nil && limit > 0 && len(x.reply.ToolCalls) > 0 && e.stopped.Err() != nil {
				err = pace.ErrStopped // the calls may have effects, and no request could carry their results
			}
			return &x.reply, err
		})
	}
	d.ended = d.err == nil || !e.halts(ctx, d.err)
	if d.ended && d.sample == 0 {
		e.collector.progress(d.profile.Name, d.err != nil)
	}
}

// play passes ask each request of an example in turn: the earlier ones of a replay, request itself, and those that the
// episode leads to. If that has not ended after limit replies, the last becomes [OutOfSteps]. A limit of 0 is none.
func play(ctx context.Context, example core.Example, request core.Request, episode core.Episode, limit int, ask func(core.Request) (*core.Reply, error)) error {
	defer episode.Close()
	ends, asksMore := prefixes(&example)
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
