package runner

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"contextbench/core"

	"contextbench/internal/memo"
	"contextbench/internal/pace"
	"contextbench/internal/promptcache"
)

// dispatch deals out the conversations, and returns when all that were started have been collected.
//
// A worker is held only while a system is being asked, so slow scoring does not hold up requests until the bound on
// open conversations is reached; that bound also caps the prompts in memory.
func (e *engine) dispatch(ctx context.Context) {
	workers := e.Workers
	if workers == core.AutoWorkers {
		workers = pace.MaxAuto
	}
	open := make(chan struct{}, workers+2*runtime.GOMAXPROCS(0))
	long := make(chan struct{}, (workers+len(e.Systems)-1)/len(e.Systems)) // those of several steps
	order := order{engine: e, openings: memo.Cache[chan struct{}]{Limit: 1 << 15}, lastOn: map[uint64]chan struct{}{}}
	var running sync.WaitGroup
	defer close(e.crew)
	defer running.Wait()

	for steps, err := range e.conversations {
		if err != nil {
			e.stop(core.Fatal("%v", err)) // no longer ErrBadInput: requests have been sent
			return
		}
		if e.stopped.Err() != nil {
			e.cutShort.Store(true)
			return
		}
		slots := []chan struct{}{open, long}[:min(len(steps), 2)]
		for _, slot := range slots {
			slot <- struct{}{}
		}
		c := order.admit(steps)
		var asked *sync.WaitGroup
		if len(c.after) == 0 { // started here, it keeps its place in the order of asking
			asked = e.start(ctx, steps[0], c.opened)
		}
		e.crew.do(&running, func() {
			e.hold(ctx, c, asked)
			for _, slot := range slots {
				<-slot
			}
		})
	}
}

// A crew runs each job at once, on an idle goroutine if it has one: growing a new one's stack to the depth of a request
// is a twentieth of a run's work. Closing the crew ends its goroutines.
type crew chan func()

// do starts job as a task of group.
func (c crew) do(group *sync.WaitGroup, job func()) {
	group.Add(1)
	task := func() {
		defer group.Done()
		job()
	}
	select {
	case c <- task:
	default:
		go func() {
			for next := task; next != nil; next = <-c {
				next()
			}
		}()
	}
}

// A conversation is consecutive examples that each system is asked in order.
type conversation struct {
	steps []*trial
	after []chan struct{} // it starts once these are closed
	// opened is closed once every system has had its first reply, and ended after the last step.
	opened, ended chan struct{}
}

// hold takes c to its end, a step at a time. Asked stands for its first step, if that has been started.
func (e *engine) hold(ctx context.Context, c conversation, asked *sync.WaitGroup) {
	defer close(c.ended)
	if asked == nil {
		for _, earlier := range c.after {
			<-earlier
		}
		asked = e.start(ctx, c.steps[0], c.opened)
	}
	trails, story := make([]trail, len(e.Systems)), new(story)
	for i, t := range c.steps {
		if c.steps[i] = nil; i > 0 {
			asked = e.start(ctx, t, make(chan struct{}))
		}
		asked.Wait()
		if e.collector.add(e.conclude(ctx, t, trails, story)) {
			e.stop(errSettled)
		}
	}
}

// start begins the dialogues of t as workers come free, and closes opened once each has had a reply or cannot have one.
func (e *engine) start(ctx context.Context, t *trial, opened chan struct{}) *sync.WaitGroup {
	var waiting atomic.Int32
	replied := func() {
		if waiting.Add(-1) == 0 {
			close(opened)
		}
	}
	waiting.Store(1) // ours, until all have started
	defer replied()
	asked := new(sync.WaitGroup)
	for _, d := range t.due() {
		if e.collector.isSettled(d.profile.Name) {
			continue
		}
		if e.pacer.Acquire() != nil {
			e.cutShort.Store(true)
			break
		}
		waiting.Add(1)
		e.crew.do(asked, func() {
			defer e.pacer.Release()
			first := sync.OnceFunc(replied)
			defer first()
			e.converse(ctx, t, d, first)
		})
	}
	return asked
}

// An order keeps apart the conversations that would disturb each other.
type order struct {
	*engine
	openings memo.Cache[chan struct{}] // for each start of a prompt, when it is first in the provider's cache
	lastOn   map[uint64]chan struct{}  // for each system prompt, when the latest conversation on it ends
}

// admit says what a conversation has to wait for. Requests that start alike and go out together all miss the cache, and
// which of them do is a matter of chance, so the later ones wait for the first: any number of workers then costs what
// one does. Proxies keep a conversation's state under its system prompt, so those that share one take turns.
func (o *order) admit(steps []*trial) conversation {
	c := conversation{steps: steps, opened: make(chan struct{}), ended: make(chan struct{})}
	if o.Workers == 1 {
		return c
	}
	t := steps[0]
	first, _ := o.request(t.source, t.example, core.Profile{}).Prompt() // only a conversion can fail
	var earlier chan struct{}
	for _, sum := range promptcache.Openings(first) {
		if opened := o.openings.Get(strconv.FormatUint(sum, 36), 1, func(string) chan struct{} { return c.opened }); opened != c.opened {
			earlier = opened
		}
	}
	c.waitFor(earlier)
	if len(steps) > 1 && slices.ContainsFunc(o.config.Systems, func(s core.Profile) bool { return s.Kind.Foreign() }) {
		var system uint64
		for i, part := range first.Parts() {
			if !first.Messages[i].Instructs() {
				break
			}
			system = 31*system + part.Sum()
		}
		c.waitFor(o.lastOn[system])
		o.lastOn[system] = c.ended
	}
	return c
}

func (c *conversation) waitFor(event chan struct{}) {
	select {
	case <-event:
	default:
		if event != nil {
			c.after = append(c.after, event)
		}
	}
}
