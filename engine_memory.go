package contextbench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// maxIngests bounds how often one history is added to a layer that keeps forgetting it.
const maxIngests = 4

// A scope is one history in one memory layer.
type scope struct {
	system string
	// positions are those of the history's examples in this run.
	positions []int

	mu       sync.Mutex // held during an ingest
	left     int        // the examples that have not ended yet
	name     string     // empty unless the layer holds the history now
	ingests  int
	err      error // of the last ingest
	ingest   Ingest
	reused   int
	sessions []Session
	first    asking
	template Request
}

type scopeKey struct {
	system  string
	history digest
}

// scopes returns those that the run will need.
func (p *plan) scopes() map[scopeKey]*scope {
	scopes := map[scopeKey]*scope{}
	for _, profile := range p.config.Systems {
		for position, e := range p.entries {
			if !profile.Kind.Remembers() || !e.dealt {
				continue
			}
			key := scopeKey{profile.Name, e.history}
			if scopes[key] == nil {
				scopes[key] = &scope{system: profile.Name}
			}
			scopes[key].positions = append(scopes[key].positions, position)
			scopes[key].left++
		}
	}
	return scopes
}

// open notes what the history is, from any of its examples.
func (s *scope) open(a asking, request Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first.trial != nil {
		return
	}
	// The adds belong to the history, whichever question comes first.
	a.trial = &trial{entry: entry{prompt: a.trial.history, pass: a.trial.pass}, position: s.positions[0]}
	a.about = &dialogue{profile: a.profile}
	s.first, s.template = a, Request{Dataset: request.Dataset, API: request.API, Model: request.Model}
}

// askMemory is ask for a memory layer. The history is added only if the reply is not in the store.
func (e *engine) askMemory(ctx context.Context, s *scope, a asking, request Request) (*exchange, error) {
	example := &a.trial.example
	s.open(a, request)
	request.Memory = new(example.searchStep())
	a.before = func() (err error) {
		request.Memory.Scope, err = e.ready(ctx, s, example.sessions)
		return err
	}
	for {
		x, err := e.ask(ctx, a, request)
		if !errors.Is(err, ErrForgotten) || request.Memory.Scope == "" {
			return x, err
		}
		s.mu.Lock()
		if s.name == request.Memory.Scope {
			s.name = ""
		}
		s.mu.Unlock()
	}
}

// ready returns the name under which the layer holds the history, and adds the history first if need be.
func (e *engine) ready(ctx context.Context, s *scope, sessions func() []Session) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.name == "" && (s.err == nil || errors.Is(s.err, ErrForgotten)) {
		if s.ingests++; s.ingests > maxIngests {
			s.err = fmt.Errorf("%w, %d times", ErrForgotten, maxIngests)
			break
		}
		a, name := s.first, rand.Text()
		a.afresh = true
		if s.err = e.add(ctx, s, a, name, sessions()); s.err == nil {
			s.name = name
		}
	}
	if s.err != nil {
		return "", fmt.Errorf("adding the history: %w", s.err)
	}
	return s.name, nil
}

// add asks for each session to be added, and keeps the bill. The caller holds s.mu.
func (e *engine) add(ctx context.Context, s *scope, a asking, name string, sessions []Session) error {
	for i, session := range sessions {
		request := s.template
		request.History, request.Memory = session.Messages, &MemoryStep{Op: MemoryAdd, Scope: name, Time: session.Time, Past: i}
		x, err := e.ask(ctx, a, request)
		e.defray(a, x, s)
		if err != nil {
			return err
		}
		s.ingest.Adds, s.ingest.Seconds = s.ingest.Adds+1, s.ingest.Seconds+x.reply.Latency.Seconds()
		if x.reply.StoredNothing {
			s.ingest.EmptyAdds++
		}
		if x.reused {
			s.reused++
		}
	}
	return nil
}

var errNotStored = errors.New("not stored")

// leave notes that an example has ended. After the last, the layer is told. If it was never given the history, since
// all the replies were stored, the stored bill of the earlier ingest counts.
func (e *engine) leave(ctx context.Context, s *scope, example *Example) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left--; s.first.trial == nil {
		return
	}
	if s.sessions == nil && s.ingests == 0 {
		s.sessions = example.sessions()
	}
	if s.left == 0 {
		e.end(ctx, s)
	}
}

// end closes a scope. The caller holds s.mu, or is the last to use s.
func (e *engine) end(ctx context.Context, s *scope) {
	a := s.first
	switch {
	case s.name != "":
		request := s.template
		request.Memory = &MemoryStep{Op: MemoryEnd, Scope: s.name}
		reply, _ := a.system.Process(ctx, request) // a failure to forget changes no answer
		x := &exchange{request: request, reply: reply}
		x.billed = e.account(a, x)
		e.spend(s.system, x.billed)
		e.defray(a, x, s)
	case s.ingests == 0 && a.trial != nil:
		a.before = func() error { return errNotStored }
		if e.add(ctx, s, a, "", s.sessions) != nil {
			e.defray(a, &exchange{billed: []billedCall{{uncounted: "an ingest whose bill is not in the store"}}}, s)
		}
	}
	s.name, s.sessions, s.first = "", nil, asking{}
}

// defray keeps the calls that built a memory, for the row that will bear them.
func (e *engine) defray(a asking, x *exchange, s *scope) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, call := range x.billed {
		call.ingest = true
		late := lateCall{billedCall: call, system: a.profile.Name, position: s.positions[0]}
		if call.prompts {
			late.tokens = call.usage.PromptTokens
		}
		e.late = append(e.late, late)
	}
}

// addIngests gives each history's ingest to one of its rows: the first example on which no system failed, since
// comparisons leave others out.
func (e *engine) addIngests(result *Result) {
	if len(e.scopes) == 0 {
		return
	}
	rows, failed := map[rowKey]*Row{}, map[int]bool{}
	for i := range result.Rows {
		row := &result.Rows[i]
		rows[rowKey{row.System, row.Position}], failed[row.Position] = row, failed[row.Position] || row.Outcome == Failed
	}
	bearers := map[rowKey]int{}
	for _, s := range e.scopes {
		answered := slices.DeleteFunc(slices.Clone(s.positions), func(at int) bool { return rows[rowKey{s.system, at}] == nil })
		if len(answered) == 0 {
			continue
		}
		at := answered[max(0, slices.IndexFunc(answered, func(at int) bool { return !failed[at] }))]
		row := rows[rowKey{s.system, at}]
		bearers[rowKey{s.system, s.positions[0]}], row.Metadata.Ingest, row.Reused = at, &s.ingest, row.Reused+s.reused
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for i, call := range e.late {
		if at, ok := bearers[rowKey{call.system, call.position}]; ok && call.ingest {
			e.late[i].position = at
		}
	}
}
