package runner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"contextbench/core"

	"github.com/segmentio/encoding/json"

	"contextbench/internal/store"
	"contextbench/prompt"
)

// An archive is the store, with a run's rules for what it may reuse. A nil one keeps nothing.
type archive struct {
	*store.Store
	// since has, for each system that may not reuse all of its replies, the time of the oldest that it may.
	since map[string]time.Time
	// markers are the keys that say when each system's part of this run began, for as long as it is unfinished.
	markers []digest
}

func openArchive(p *plan) (a *archive, err error) {
	a = &archive{since: map[string]time.Time{}}
	if a.Store, err = store.Open(p.CacheDir); err != nil {
		return nil, err
	}
	var samples []string
	for _, dataset := range p.config.Datasets {
		samples = append(samples, dataset.Digest)
	}
	for i, profile := range p.config.Systems {
		if _, ok := p.Systems[i].(core.Profiled); !ok {
			p.Notify(profile.Name + " has no method Profile to say what decides its replies, so they are not stored")
		}
		began, err := a.begin(profile, []any{samples, p.Shard, p.ContextAs, p.SystemPrompt})
		switch {
		case err != nil:
			a.Close()
			return nil, err
		case slices.Contains(p.Refresh, profile.Name):
			a.since[profile.Name] = time.Now()
		case p.Gated() && profile.Kind.Foreign() && !p.config.MeantAsBaseline(profile):
			// A gate passes on what the system does today, and it may have changed behind the same name.
			a.since[profile.Name] = began
		}
	}
	return a, nil
}

// begin returns when a system's part of the run began: now, unless an earlier try at it is unfinished.
func (a *archive) begin(profile core.Profile, run any) (began time.Time, err error) {
	key, err := newHasher().sum("unfinished", []any{identity(profile), profile.Private, run})
	if err != nil {
		return began, err
	}
	a.markers = append(a.markers, key)
	if text, err := a.Get(key[:]); err != nil || began.UnmarshalText(text) == nil {
		return began, err
	}
	began = time.Now()
	return began, a.NewBatch().Put(key[:], profile.Name, began.AppendFormat(nil, time.RFC3339Nano))
}

func (a *archive) finish() (err error) {
	for _, key := range a.markers {
		err = errors.Join(err, a.Delete(key[:]))
	}
	return err
}

// identity returns p without what decides no reply.
func identity(p core.Profile) core.Profile {
	p.Series = ""
	return p
}

// A slot is the place of one reply in the archive. A nil one is always empty.
type slot struct {
	*archive
	key           digest
	system, files string
	since         time.Time
}

// slot identifies a reply by who was asked and the exact request. It also tells apart equal requests within one run,
// which would otherwise share a reply only when there is a store.
func (a *archive) slot(asking asking, request core.Request) (*slot, error) {
	if _, ok := asking.system.(core.Profiled); a == nil || !ok {
		return nil, nil
	}
	s := &slot{archive: a, system: asking.profile.Name, files: asking.profile.Files}
	if asking.accept == nil {
		s.since = a.since[s.system]
	}
	context := request.Context
	if request.Context = ""; request.Envelope != nil { // a logged history is long, and comes again at every step
		context, request.History = context+fingerprint(request.History), nil
	}
	parts := []any{
		identity(asking.profile), asking.profile.Private, request,
		asking.about.profile.Name, asking.about.sample, asking.trial.prompt.String(), asking.trial.repeat,
	}
	if informed, ok := asking.system.(core.Informed); ok {
		if known := informed.Knows(request); known != "" {
			parts = append(parts, known)
		}
	}
	if request.Envelope != nil && asking.profile.Offline() { // the log decides the reply and the bill
		parts = append(parts, asking.trial.example.Logged)
	}
	var err error
	s.key, err = newHasher().sum(context, parts)
	return s, err
}

// A record is a stored reply. Version 1 of the store has the reply alone, with its prompts in place.
type record struct {
	core.Reply
	Stored time.Time `json:"stored,omitzero"`
	Files  string    `json:"files,omitempty"`
	// Prompts has the key of a list for each forwarded call: its tools, its parameters, and then its messages.
	Prompts [][]byte `json:"prompts,omitempty"`
}

// recall fills x with the stored reply, if there is one that may be used. A damaged one is asked for again.
func (s *slot) recall(x *exchange, accept func(core.Reply) error) error {
	r, err := s.load()
	if r == nil || r.Stored.Before(s.since) || r.Files != "" && r.Files != s.files || accept != nil && accept(r.Reply) != nil {
		return err
	}
	x.request.Plain = r.Stored.IsZero() // as version 1 sent it
	x.reply, x.stored, x.reused = r.Reply, r.Stored, true
	if r.Files != s.files { // it is from before files were noted, and from now on a change to them counts
		r.Files = s.files
		return s.save(*r)
	}
	return nil
}

func (s *slot) remember(reply core.Reply) error {
	if s == nil {
		return nil
	}
	return s.save(record{Reply: reply, Stored: time.Now(), Files: s.files})
}

// addLate adds a call to the stored reply, if there is one.
func (s *slot) addLate(call core.Call) error {
	r, err := s.load()
	if r == nil {
		return err
	}
	if i := mainCall(r.Forwarded); i >= 0 {
		r.Forwarded[i].Answered = true
	}
	r.Forwarded = append(r.Forwarded, call)
	return s.save(*r)
}

func (s *slot) save(r record) error {
	batch := s.NewBatch()
	r.Forwarded, r.Prompts = slices.Clone(r.Forwarded), nil
	var buffer []byte
	for i := range r.Forwarded {
		call := &r.Forwarded[i]
		r.Prompts = append(r.Prompts, batch.Add(func(yield func([]byte) bool) {
			more := yield(call.Tools) && yield(call.Params)
			for _, m := range call.Messages {
				buffer = m.AppendJSON(buffer[:0])
				more = more && yield(buffer)
			}
		}))
		call.Tools, call.Params, call.Messages = nil, nil, nil
	}
	data, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("cannot store a reply of %s: %w", s.system, err)
	}
	return batch.Put(s.key[:], s.system, data)
}

// load returns nil if the slot is empty or its record is damaged.
func (s *slot) load() (*record, error) {
	if s == nil {
		return nil, nil
	}
	data, err := s.Get(s.key[:])
	if err != nil {
		return nil, core.Fatal("%w", err)
	}
	var r record
	if data == nil || json.Unmarshal(data, &r) != nil || len(r.Prompts) > len(r.Forwarded) {
		return nil, nil
	}
	for i, key := range r.Prompts {
		items, err := s.List(key)
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return nil, core.Fatal("%w", err)
		}
		if len(items) < 2 {
			return nil, nil
		}
		call := &r.Forwarded[i]
		call.Tools, call.Params = append(call.Tools, items[0]...), append(call.Params, items[1]...)
		call.Messages = make([]core.Message, len(items)-2)
		for j, item := range items[2:] {
			call.Messages[j], _ = prompt.ParseMessage(item) // its hash has been checked
		}
	}
	return &r, nil
}
