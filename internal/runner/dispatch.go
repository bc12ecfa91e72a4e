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

// dispatch starts the conversations, and returns when all that were started have been collected.
//
// A worker is held only while a system is being asked, so slow scoring does not hold up requests until the bound on
// open conversations is reached; that bound also caps the prompts in memory.
func (r *runner) dispatch(ctx context.Context) {
	workers, cores := r.Workers, runtime.GOMAXPROCS(0)
	if workers == core.AutoWorkers {
		workers = pace.MaxAuto
	}
	foreign := slices.ContainsFunc(r.Config.Systems, func(s core.Profile) bool { return s.Kind.Foreign() })
	inProcess := r.Replay && !foreign
	conversations := (workers + len(r.Systems) - 1) / len(r.Systems)
	if inProcess {
		conversations = cores
	}
	open, long := make(chan struct{}, workers+2*cores), make(chan struct{}, conversations) // long ones have several steps
	order := order{runner: r, foreign: foreign, openings: memo.Cache[chan struct{}]{Limit: 1 << 15}, lastOn: map[uint64]chan struct{}{}}
	var running sync.WaitGroup
	defer close(r.pool)
	defer running.Wait()

	for items, err := range r.Conversations {
		if err != nil {
			r.stop(core.Fatal("%v", err)) // no longer ErrBadInput: requests have been sent
			return
		}
		if r.stopped.Err() != nil {
			r.cutShort.Store(true)
			return
		}
		slots := []chan struct{}{open, long}[:min(len(items), 2)]
		for _, slot := range slots {
			slot <- struct{}{}
		}
		c := r.newConversation(items)
		if workers > 1 && !inProcess {
			order.admit(c)
		}
		var first *startedExample
		if len(c.after) == 0 { // started here, it keeps its place in the order of the plan
			first = r.start(ctx, c, 0)
		}
		r.pool.Go(&running, func() {
			r.runConversation(ctx, c, first)
			for _, slot := range slots {
				<-slot
			}
		})
	}
}

// A startedExample can be waited for.
type startedExample struct {
	*exampleRun
	sync.WaitGroup
}

// start begins the systems' work on a step of c as workers come free. The built-in systems of a replay wait for nothing,
// and so need no worker.
func (r *runner) start(ctx context.Context, c *conversation, step int) *startedExample {
	e := &startedExample{exampleRun: newExampleRun(r.Plan, c.items[step], c.sessions)}
	var waiting atomic.Int32
	replied := func() {
		if waiting.Add(-1) == 0 && step == 0 {
			close(c.opened)
		}
	}
	waiting.Store(1) // ours, until all have started
	defer replied()
	for _, run := range e.inOrder() {
		if r.collector.isSettled(run.Profile.Name) {
			continue
		}
		if run.replayed && !run.Profile.Kind.Foreign() {
			r.drive(ctx, run, func() {})
			continue
		}
		if r.pacer.Acquire() != nil {
			r.cutShort.Store(true)
			break
		}
		waiting.Add(1)
		r.pool.Go(&e.WaitGroup, func() {
			defer r.pacer.Release()
			first := sync.OnceFunc(replied)
			defer first()
			r.drive(ctx, run, first)
		})
	}
	return e
}

// An order keeps apart the conversations that would disturb each other.
type order struct {
	*runner
	foreign  bool                      // some system is not one of ours
	openings memo.Cache[chan struct{}] // for each start of a prompt, when it is first in the provider's cache
	lastOn   map[uint64]chan struct{}  // for each system prompt, when the latest conversation on it ends
}

// admit says what a conversation has to wait for. Requests that start alike and go out together all miss the cache, and
// which of them do is a matter of chance, so the later ones wait for the first: any number of workers then costs what
// one does. Proxies keep a conversation's state under its system prompt, so those that share one take turns.
func (o *order) admit(c *conversation) {
	call, _ := o.Request(c.items[0], new(core.Profile)).Call() // only a conversion can fail
	first := call.Prompt()
	var earlier chan struct{}
	for _, sum := range promptcache.Openings(first) {
		if opened := o.openings.Get(strconv.FormatUint(sum, 36), 1, func(string) chan struct{} { return c.opened }); opened != c.opened {
			earlier = opened
		}
	}
	c.waitFor(earlier)
	if len(c.items) > 1 && o.foreign {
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
