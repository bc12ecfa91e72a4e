package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"contextbench/core"
	"contextbench/internal/digest"
	"contextbench/internal/ledger"
	"contextbench/internal/plan"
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

// A memory is one history in one memory layer.
type memory struct {
	*layer
	positions []int // of the history's examples in this run

	mu      sync.Mutex // held during an ingest
	left    int        // the examples that have not ended yet
	scope   string     // under which it was last added
	ingests int64
	err     error // why the history could not be added
	ingest  core.Ingest
	input   *memoryInput // nil unless an example has begun, and the memory has not ended
}

// A memoryInput is what it takes to add a history to a layer.
type memoryInput struct {
	options  callOptions
	sessions []core.Session
	template core.Request
}

type memoryKey struct {
	system  string
	history digest.Sum
}

// memoriesOf returns those that a run will need.
func memoriesOf(p *plan.Plan) map[memoryKey]*memory {
	memories := map[memoryKey]*memory{}
	for _, profile := range p.Config.Systems {
		if !profile.Kind.Remembers() {
			continue
		}
		shared := new(layer)
		for position, e := range p.Entries {
			if key := (memoryKey{profile.Name, e.History}); e.InShard {
				if memories[key] == nil {
					memories[key] = &memory{layer: shared}
				}
				memories[key].positions = append(memories[key].positions, position)
				memories[key].left++
			}
		}
	}
	return memories
}

// lock takes a mutex that is held during an ingest. The caller's worker is free for others while it waits.
func (r *runner) lock(mu *sync.Mutex) {
	if !mu.TryLock() {
		r.pacer.Idle(mu.Lock)
	}
}

// askMemory is ask for a memory layer. The history is added only if the reply is not in the store.
func (r *runner) askMemory(ctx context.Context, m *memory, run *systemRun, request core.Request) (*ledger.Exchange, error) {
	if r.lock(&m.mu); m.input == nil {
		// The adds belong to the history, whichever question comes first.
		o := run.options(0)
		o.Prompt, o.Duplicate, o.purpose, o.position = run.item.History, 0, ledger.ForIngest, m.positions[0]
		o.account = r.ledger.Open(run.Profile, 2*run.item.Repeat, false)
		m.input = &memoryInput{o, plan.Sessions(&run.item.Example), core.Request{Dataset: request.Dataset, API: prompt.Chat, Model: request.Model}}
	}
	m.mu.Unlock()
	request.Memory = new(plan.SearchStep(&run.item.Example, request.FollowUps))
	o := run.options(len(run.Exchanges))
	o.before = func() (err error) {
		request.Memory.Scope, err = r.readyMemory(ctx, m, request.Memory.Scope)
		return err
	}
	for {
		x, err := r.ask(ctx, o, request)
		if request.Memory.Scope == "" || !m.forgot(err) {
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

// readyMemory returns the scope under which the layer holds the history. It adds the history first if that has no scope,
// or the one that was lost.
func (r *runner) readyMemory(ctx context.Context, m *memory, lost string) (string, error) {
	r.lock(&m.mu)
	defer m.mu.Unlock()
	for m.err == nil && (m.scope == "" || m.scope == lost) {
		if m.ingests++; m.ingests > spareIngests+m.failures.Load() {
			m.err = core.ErrForgotten
			break
		}
		o := m.input.options
		o.afresh, m.scope = true, rand.Text()
		r.lock(&m.ingesting)
		err := r.addSessions(ctx, m, o)
		if m.ingesting.Unlock(); m.forgot(err) {
			lost = m.scope
		} else {
			m.err = err
		}
	}
	if m.err != nil {
		return "", fmt.Errorf("adding the history: %w", m.err)
	}
	return m.scope, nil
}

func (r *runner) addSessions(ctx context.Context, m *memory, o callOptions) error {
	for i, session := range m.input.sessions {
		reply, err := r.tellMemory(ctx, m, o, session.Messages, core.MemoryStep{Op: core.MemoryAdd, Time: session.Time, Past: i})
		if err != nil {
			return err
		}
		if m.ingest.Adds, m.ingest.Seconds = m.ingest.Adds+1, m.ingest.Seconds+reply.Latency.Seconds(); reply.StoredNothing != nil {
			if m.ingest.EmptyAdds = cmp.Or(m.ingest.EmptyAdds, new(int)); *reply.StoredNothing {
				*m.ingest.EmptyAdds++
			}
		}
	}
	return nil
}

// tellMemory sends the layer a step that is no question.
func (r *runner) tellMemory(ctx context.Context, m *memory, o callOptions, messages []core.Message, step core.MemoryStep) (core.Reply, error) {
	request := m.input.template
	step.Scope = m.scope
	request.History, request.Memory = messages, &step
	x, err := r.ask(ctx, o, request)
	return x.Reply, err
}

// leaveMemory notes that an example has ended, and ends the memory after the last. Those of a stopped run are left to settle.
func (r *runner) leaveMemory(ctx context.Context, m *memory) {
	r.lock(&m.mu)
	defer m.mu.Unlock()
	if m.left--; m.left == 0 && r.stopped.Err() == nil {
		r.endMemory(ctx, m)
	}
}

var errNotStored = errors.New("not stored")

// endMemory tells the layer that a history is over. If it was never given the history, since all the replies were stored,
// the stored bill of the earlier ingest counts. The caller holds m.mu, or is the last to use m.
func (r *runner) endMemory(ctx context.Context, m *memory) {
	if m.input == nil {
		return
	}
	o := m.input.options
	if o.afresh = m.ingests > 0; !o.afresh {
		o.before = func() error { return errNotStored }
		if r.addSessions(ctx, m, o) != nil {
			o.account.BillUnknown(o.order(&m.input.template), "an ingest whose bill is not in the store")
		}
	}
	if _, err := r.tellMemory(ctx, m, o, nil, core.MemoryStep{Op: core.MemoryEnd}); o.afresh {
		m.forgot(err) // a failure to end changes no answer
	}
	o.account.Release()
	m.input = nil
}

// assignIngests gives each history's ingest to one of its rows: the first example that all systems answered and have a
// score for, since some figures leave others out.
func (r *runner) assignIngests(result *core.Result) {
	if len(r.memories) == 0 {
		return
	}
	type rowKey struct {
		system   string
		position int
	}
	rows, flaws := map[rowKey]*core.Row{}, map[int]int{}
	for i := range result.Rows {
		row := &result.Rows[i]
		rows[rowKey{row.System, row.Position}] = row
		if _, scored := row.Score(result.Config.ScoreField); row.Outcome == core.Failed || row.Outcome == core.Overflow {
			flaws[row.Position] += len(r.Systems) + 1
		} else if !scored {
			flaws[row.Position]++
		}
	}
	for key, m := range r.memories {
		asked := slices.DeleteFunc(slices.Clone(m.positions), func(at int) bool { return rows[rowKey{key.system, at}] == nil })
		if len(asked) > 0 {
			at := slices.MinFunc(asked, func(a, b int) int { return flaws[a] - flaws[b] })
			rows[rowKey{key.system, at}].Metadata.Ingest = &m.ingest
			r.ledger.MoveIngest(key.system, m.positions[0], at)
		}
	}
}
