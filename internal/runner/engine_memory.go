package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"contextbench/core"

	"contextbench/prompt"
)

// A layer is what the histories of one memory layer share.
type layer struct {
	// ingesting lets it take in one history at a time, so that a crash wastes no other's unfinished ingest.
	ingesting sync.Mutex
	failures  atomic.Int64 // of its requests, each of which may have restarted it
}

// spareIngests is how often a history is added to a layer that forgets it with no failure to explain that.
const spareIngests = 4

// A scope is one history in one memory layer.
type scope struct {
	*layer
	positions []int // of the history's examples in this run

	mu       sync.Mutex // held during an ingest
	left     int        // the examples that have not ended yet
	name     string     // under which it was last added
	ingests  int64
	err      error // why the history could not be added
	ingest   core.Ingest
	*history // nil unless an example has begun, and the scope has not ended
}

// A history is what it takes to add one to a layer.
type history struct {
	asking
	sessions []core.Session
	template core.Request
}

type scopeKey struct {
	system  string
	history digest
}

// scopes returns those that the run will need.
func (p *plan) scopes() map[scopeKey]*scope {
	scopes := map[scopeKey]*scope{}
	for _, profile := range p.config.Systems {
		if !profile.Kind.Remembers() {
			continue
		}
		shared := new(layer)
		for position, e := range p.entries {
			if !e.dealt {
				continue
			}
			key := scopeKey{profile.Name, e.history}
			if scopes[key] == nil {
				scopes[key] = &scope{layer: shared}
			}
			scopes[key].positions = append(scopes[key].positions, position)
			scopes[key].left++
		}
	}
	return scopes
}

// lock takes a mutex that is held during an ingest. The caller's worker is free for others while it waits.
func (e *engine) lock(mu *sync.Mutex) {
	if !mu.TryLock() {
		e.pacer.Idle(mu.Lock)
	}
}

// askMemory is ask for a memory layer. The history is added only if the reply is not in the store.
func (e *engine) askMemory(ctx context.Context, s *scope, a asking, request core.Request) (*exchange, error) {
	if e.lock(&s.mu); s.history == nil {
		// The adds belong to the history, whichever question comes first.
		own := &trial{entry: entry{prompt: a.trial.history, pass: a.trial.pass}, position: s.positions[0]}
		s.history = &history{
			asking{system: a.system, profile: a.profile, trial: own, about: &dialogue{profile: a.profile}},
			sessionsOf(&a.trial.example), core.Request{Dataset: request.Dataset, API: prompt.Chat, Model: request.Model},
		}
	}
	s.mu.Unlock()
	request.Memory = new(searchStep(&a.trial.example, request.FollowUps))
	a.before = func() (err error) {
		request.Memory.Scope, err = e.ready(ctx, s, request.Memory.Scope)
		return err
	}
	for {
		x, err := e.ask(ctx, a, request)
		if request.Memory.Scope == "" || !s.forgot(err) {
			return x, err
		}
	}
}

// forgot takes the result of a request, and says whether the history must be added again.
func (l *layer) forgot(err error) bool {
	if err != nil && !errors.Is(err, core.ErrForgotten) {
		l.failures.Add(1)
	}
	return errors.Is(err, core.ErrForgotten)
}

// ready returns the name under which the layer holds the history. It adds the history first if that has no name, or
// the one that was lost.
func (e *engine) ready(ctx context.Context, s *scope, lost string) (string, error) {
	e.lock(&s.mu)
	defer s.mu.Unlock()
	for s.err == nil && (s.name == "" || s.name == lost) {
		if s.ingests++; s.ingests > spareIngests+s.failures.Load() {
			s.err = core.ErrForgotten
			break
		}
		a := s.asking
		a.afresh, s.name = true, rand.Text()
		e.lock(&s.ingesting)
		err := e.add(ctx, s, a)
		if s.ingesting.Unlock(); s.forgot(err) {
			lost = s.name
		} else {
			s.err = err
		}
	}
	if s.err != nil {
		return "", fmt.Errorf("adding the history: %w", s.err)
	}
	return s.name, nil
}

// add asks for each session to be added.
func (e *engine) add(ctx context.Context, s *scope, a asking) error {
	for i, session := range s.sessions {
		reply, err := e.tell(ctx, s, a, session.Messages, core.MemoryStep{Op: core.MemoryAdd, Time: session.Time, Past: i})
		if err != nil {
			return err
		}
		countAdd(&s.ingest, reply)
	}
	return nil
}

// tell sends the layer a step that is no question, and keeps its calls for the row that will bear them.
func (e *engine) tell(ctx context.Context, s *scope, a asking, messages []core.Message, step core.MemoryStep) (core.Reply, error) {
	request := s.template
	step.Scope = s.name
	request.History, request.Memory = messages, &step
	x, err := e.ask(ctx, a, request)
	calls := slices.DeleteFunc(slices.Clone(x.reply.Forwarded), func(call core.Call) bool { return call.Refused })
	for i, billed := range x.billed {
		e.defray(s, billed, calls[i].Prompt().Count(request.Model))
	}
	return x.reply, err
}

func (e *engine) defray(s *scope, call billedCall, tokens int) {
	if call.ingest = true; !call.prompts {
		tokens = 0
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.late = append(e.late, lateCall{billedCall: call, system: s.profile.Name, position: s.positions[0], tokens: tokens})
}

// leave notes that an example has ended, and ends the scope after the last. Those of a stopped run are left to settle.
func (e *engine) leave(ctx context.Context, s *scope) {
	e.lock(&s.mu)
	defer s.mu.Unlock()
	if s.left--; s.left == 0 && e.stopped.Err() == nil {
		e.end(ctx, s)
	}
}

var errNotStored = errors.New("not stored")

// end tells the layer that a scope is over. If it was never given the history, since all the replies were stored, the
// stored bill of the earlier ingest counts. The caller holds s.mu, or is the last to use s.
func (e *engine) end(ctx context.Context, s *scope) {
	if s.history == nil {
		return
	}
	a := s.asking
	if a.afresh = s.ingests > 0; !a.afresh {
		a.before = func() error { return errNotStored }
		if e.add(ctx, s, a) != nil {
			e.defray(s, billedCall{uncounted: "an ingest whose bill is not in the store"}, 0)
		}
	}
	if _, err := e.tell(ctx, s, a, nil, core.MemoryStep{Op: core.MemoryEnd}); a.afresh {
		s.forgot(err) // a failure to end changes no answer
	}
	s.history = nil
}

// addIngests gives each history's ingest to one of its rows: the first example that all systems answered and
// have a score for, since some figures leave others out.
func (e *engine) addIngests(result *core.Result) {
	if len(e.scopes) == 0 {
		return
	}
	rows, flaws := map[rowKey]*core.Row{}, map[int]int{}
	for i := range result.Rows {
		row := &result.Rows[i]
		rows[rowKey{row.System, row.Position}] = row
		if _, scored := row.Score(result.Config.ScoreField); row.Outcome == core.Failed || row.Outcome == core.Overflow {
			flaws[row.Position] += len(e.Systems) + 1
		} else if !scored {
			flaws[row.Position]++
		}
	}
	bearers := map[rowKey]int{}
	for key, s := range e.scopes {
		asked := slices.DeleteFunc(slices.Clone(s.positions), func(at int) bool { return rows[rowKey{key.system, at}] == nil })
		if len(asked) > 0 {
			at := slices.MinFunc(asked, func(a, b int) int { return flaws[a] - flaws[b] })
			bearers[rowKey{key.system, s.positions[0]}], rows[rowKey{key.system, at}].Metadata.Ingest = at, &s.ingest
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for i, call := range e.late {
		if at, ok := bearers[rowKey{call.system, call.position}]; ok && call.ingest {
			e.late[i].position = at
		}
	}
}
