// Package replies decides what a run may reuse from the store.
//
// The store holds what models said, not how systems behaved. A program or a metered proxy is therefore run again each
// time, and only its calls to the model are answered from the store, where they are the same as before. Other replies are
// reused whole: freely for the model itself, a reducer or an unmetered proxy, and only to resume an unfinished run for a
// memory layer, a program that answers by itself, or any foreign code that we cannot see into under a gate.
package replies

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"contextbench/core"
	"contextbench/internal/digest"
	"contextbench/internal/plan"
	"contextbench/internal/store"
)

// A Store is the store as one run uses it. A nil one keeps nothing.
type Store struct {
	db      *store.Store
	notify  func(string)
	systems map[string]*system
	// markers are the keys that say when each system's part of this run began, for as long as it is unfinished.
	markers []digest.Sum
	reused  atomic.Int64
}

// A system has the rules for the replies of one system.
type system struct {
	// began is when its part of this run began, which is earlier if the run is being resumed. No reply from before
	// refreshed is used at all, and no whole reply from before wholeSince.
	began, refreshed, wholeSince time.Time

	expected expectedCalls
	differs  sync.Once
}

// Open opens the store of a run. It returns nil if the run has none.
func Open(p *plan.Plan) (_ *Store, err error) {
	if p.CacheDir == "" {
		return nil, nil
	}
	s := &Store{notify: p.Notify, systems: map[string]*system{}}
	if s.db, err = store.Open(p.CacheDir); err != nil {
		return nil, err
	}
	var samples []string
	for _, dataset := range p.Config.Datasets {
		samples = append(samples, dataset.Digest)
	}
	run := []any{samples, p.Shard, p.ContextAs, p.SystemPrompt}
	for i := range p.Config.Systems {
		profile, rules := &p.Config.Systems[i], new(system)
		if _, ok := p.Systems[i].(core.Profiled); !ok {
			p.Notify(profile.Name + " has no method Profile to say what decides its replies, so they are not stored")
		}
		// A gate passes on what a system does today, so it resumes only a run that had a gate.
		var gateBegan time.Time
		rules.began, err = s.begin("unfinished", profile, run, true)
		if err == nil {
			gateBegan, err = s.begin("unfinished with a gate", profile, run, p.Gated())
		}
		if err != nil {
			return nil, errors.Join(err, s.db.Close())
		}
		if p.Gated() {
			rules.began = gateBegan
		}
		if profile.Kind.Remembers() || p.Gated() && profile.Kind.Foreign() && !p.Config.MeantAsBaseline(*profile) {
			rules.wholeSince = rules.began
		}
		if slices.Contains(p.Refresh, profile.Name) {
			rules.refreshed = time.Now()
		}
		s.systems[profile.Name] = rules
	}
	return s, nil
}

// begin returns when a system's part of the run began: now, unless an earlier try at it is unfinished.
func (s *Store) begin(marker string, profile *core.Profile, run any, write bool) (began time.Time, err error) {
	key, err := digest.Of(marker, []any{keyOfSystem(profile), profile.Private, run})
	if err != nil {
		return began, err
	}
	s.markers = append(s.markers, key)
	if text, err := s.db.Get(key[:]); err != nil || began.UnmarshalText(text) == nil || !write {
		return began, err
	}
	began = time.Now()
	return began, s.db.NewBatch().Put(key[:], profile.Name, began.AppendFormat(nil, time.RFC3339Nano))
}

// Reused counts the replies that have come from the store.
func (s *Store) Reused() int64 { return s.reused.Load() }

// ExpectsLateCalls reports whether a system has yet to repeat a call that it made after a reply in the stored run.
func (s *Store) ExpectsLateCalls() bool {
	if s == nil {
		return false
	}
	for _, rules := range s.systems {
		if rules.expected.hasLate() {
			return true
		}
	}
	return false
}

// Finish notes that the run is complete, so that the next one is not taken to resume it.
func (s *Store) Finish() (err error) {
	for _, key := range s.markers {
		err = errors.Join(err, s.db.Delete(key[:]))
	}
	return err
}

// Close closes the store.
func (s *Store) Close() {
	if s != nil {
		s.db.Close()
	}
}
