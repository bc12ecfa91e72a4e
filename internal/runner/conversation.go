package runner

import (
	"context"
	"slices"

	"contextbench/core"
	"contextbench/internal/excerpt"
	"contextbench/internal/inflight"
	"contextbench/internal/inspect"
	"contextbench/internal/ledger"
	"contextbench/internal/plan"
)

// A conversation is consecutive examples that each system is asked in order. Most have only one.
type conversation struct {
	items []*plan.Item
	// sessions has one for each system, and then the baseline's second if the run has a noise floor.
	sessions  []*session
	inspector *inspect.Conversation
	excerpts  *excerpt.Conversation

	after []chan struct{} // it starts once these are closed
	// opened is closed once every system has had its first reply, and ended after the last step.
	opened, ended chan struct{}
}

// A session is one system's part in a conversation.
type session struct {
	system  core.System
	profile *core.Profile
	sample  int // 1 when the baseline is asked again, to measure the noise floor
	account *ledger.Account
	state   *inflight.State
}

// isSentAlike reports whether a logged step becomes the same request for s and other.
func (s *session) isSentAlike(other *session) bool {
	a, b := s.profile, other.profile
	return a.API == b.API && a.Model == b.Model && a.Fallback == b.Fallback && a.SystemPrompt == b.SystemPrompt
}

func (r *runner) newConversation(items []*plan.Item) *conversation {
	first, examples := items[0], make([]*core.Example, len(items))
	for i, item := range items {
		examples[i] = &item.Example
	}
	c := &conversation{
		items: items, inspector: inspect.NewConversation(examples), excerpts: r.excerpts.Begin(first.Position),
		opened: make(chan struct{}), ended: make(chan struct{}),
	}
	severalRequests := first.Step > 0 || r.Loops(first.Source) || first.Example.Replay || len(first.Example.Turns) > 0
	for _, s := range sessionsOf(r.Plan) {
		s.account = r.ledger.Open(s.profile, 2*first.Repeat+s.sample, severalRequests)
		if i := slices.IndexFunc(c.sessions, s.isSentAlike); i >= 0 && r.Replays(&first.Example) {
			s.account.ShareSent(c.sessions[i].account)
		}
		s.state, c.sessions = new(inflight.State), append(c.sessions, s)
	}
	return c
}

func sessionsOf(p *plan.Plan) (sessions []*session) {
	for i, system := range p.Systems {
		sessions = append(sessions, &session{system: system, profile: &p.Config.Systems[i]})
	}
	if p.NoiseFloor {
		sessions = append(sessions, &session{system: p.Systems[p.Baseline()], profile: &p.Config.Systems[p.Baseline()], sample: 1})
	}
	return sessions
}

// An exampleRun is one example on its way through all the systems.
type exampleRun struct {
	*plan.Item
	runs     []*systemRun // one for each system, in the run's order
	baseline *systemRun   // the one that others are compared with
	again    *systemRun   // the baseline's second, for the noise floor
}

// A systemRun is one system at work on one example.
type systemRun struct {
	inspect.Run
	*session
	item     *plan.Item
	replayed bool       // the example is answered from its log
	task     *core.Task // set once an agent has ended
}

func newExampleRun(p *plan.Plan, item *plan.Item, sessions []*session) *exampleRun {
	e, runs := &exampleRun{Item: item}, make([]systemRun, len(sessions))
	for i, s := range sessions {
		if runs[i] = (systemRun{Run: inspect.Run{Profile: s.profile}, session: s, item: item, replayed: p.Replays(&item.Example)}); s.sample == 0 {
			e.runs = append(e.runs, &runs[i])
		} else if len(item.Rubric.Relative) > 0 && p.LoggedReply(&item.Example) == nil {
			e.again = &runs[i]
		}
	}
	e.baseline = e.runs[p.Baseline()]
	return e
}

// inOrder lists the runs in the order to start them. Every other example reverses the order of the one before, and
// the next two start with another system, so each system precedes each other equally often.
func (e *exampleRun) inOrder() []*systemRun {
	first := e.Sequence / 2 % len(e.runs)
	runs := slices.Concat(e.runs[first:], e.runs[:first])
	if e.Sequence%2 == 1 {
		slices.Reverse(runs)
	}
	if e.again != nil {
		runs = append(runs, e.again)
	}
	return runs
}

// runConversation takes c to its end, a step at a time. First is its first step, if that has been started.
func (r *runner) runConversation(ctx context.Context, c *conversation, first *startedExample) {
	defer close(c.ended)
	if first == nil {
		for _, earlier := range c.after {
			<-earlier
		}
		first = r.start(ctx, c, 0)
	}
	collect := func(finished finishedExample) {
		if r.collector.add(finished) {
			r.stop(errSettled)
		}
	}
	var previous finishedExample // held until the next step shows whether its rows are their systems' last
	for i, step := 0, first; i < len(c.items); i++ {
		if i > 0 {
			step = r.start(ctx, c, i)
		}
		step.Wait()
		finished := r.finish(ctx, c, step.exampleRun, i == len(c.items)-1)
		if i > 0 {
			c.endRows(previous.rows, finished.rows)
			collect(previous)
		}
		c.items[i], previous = nil, finished
	}
	collect(previous)
	c.excerpts.End()
	for _, s := range c.sessions {
		s.account.Release()
	}
}

// endRows gives the conversation's content to the rows of those systems that the run stopped before the next step.
func (c *conversation) endRows(rows, next []*core.Row) {
	for _, row := range rows {
		if !slices.ContainsFunc(next, func(later *core.Row) bool { return later.System == row.System }) {
			row.Metadata.Content = c.inspector.Content(row.System)
		}
	}
}
