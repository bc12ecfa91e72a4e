package replies

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/digest"
	"contextbench/internal/ledger"
)

// A Task is the place of one finished task in the store. An agent never makes quite the same calls again, so a task is
// reused whole or not at all. A nil one is always empty.
type Task struct {
	Entry
	mu    sync.Mutex
	steps [][]byte
}

// Task returns the place of the work that an agent with the given identity does on an example.
func (s *Store) Task(asker *Asker, identity string, example digest.Sum, maxSteps int) (*Task, error) {
	if _, ok := asker.System.(core.Profiled); s == nil || !ok {
		return nil, nil
	}
	key, err := digest.Of("task", []any{keyOfSystem(asker.Profile), asker.Profile.Private, identity, example, asker.Duplicate, maxSteps})
	return &Task{Entry: Entry{store: s, key: key, profile: asker.Profile, rules: s.systems[asker.Profile.Name]}}, err
}

// Finished reports whether the store has a task that may be reused.
func (t *Task) Finished() bool {
	task, _ := t.reusable() // Load will report the error
	return task != nil
}

func (t *Task) reusable() (*record, error) {
	if t == nil {
		return nil, nil
	}
	task, err := t.load()
	if task == nil || !t.mayUse(task) || task.Stored.Before(t.rules.wholeSince) {
		return nil, err
	}
	return task, nil
}

// Load returns the stored task with its exchanges, or nil.
func (t *Task) Load() (_ *core.Task, exchanges []*ledger.Exchange, _ error) {
	task, err := t.reusable()
	if task == nil {
		return nil, nil, err
	}
	var steps []*record
	for _, key := range task.Steps {
		r, err := (&Entry{store: t.store, key: digest.Sum(key)}).load()
		if r == nil || len(r.Forwarded) == 0 {
			return nil, nil, err
		}
		steps = append(steps, r)
	}
	for _, r := range steps {
		sent := r.Forwarded[0]
		x := &ledger.Exchange{Request: core.Request{
			API: sent.Prompt().API, Model: sent.Model, History: sent.Messages, Tools: sent.Tools,
			Envelope: &core.Envelope{API: sent.Prompt().API, Model: sent.Model, Params: sent.Params},
		}}
		r.Forwarded = r.Forwarded[1:]
		t.store.reuse(x, r)
		exchanges = append(exchanges, x)
	}
	return task.Task, exchanges, nil
}

// NewStep returns a place for one request of the task.
func (t *Task) NewStep() *Entry {
	if t == nil {
		return nil
	}
	e := &Entry{store: t.store, profile: t.profile}
	_, _ = rand.Read(e.key[:]) // it never fails
	return e
}

// RememberStep stores an exchange at a place from [Task.NewStep]. Sent is the call that its request makes unchanged.
func (t *Task) RememberStep(e *Entry, x *ledger.Exchange, sent core.Call) error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	t.steps = append(t.steps, e.key[:])
	t.mu.Unlock()
	r := record{Reply: x.Reply, Stored: time.Now()}
	sent.Model = x.Request.Model
	r.Forwarded = slices.Concat([]core.Call{sent}, r.Forwarded)
	for i := range r.Forwarded {
		r.Forwarded[i].Reply, r.Forwarded[i].Response = nil, nil
	}
	return e.save(r)
}

// Finish stores how the task ended.
func (t *Task) Finish(task core.Task) error {
	if t == nil {
		return nil
	}
	return t.save(record{Stored: time.Now(), Task: &task, Steps: t.steps})
}
