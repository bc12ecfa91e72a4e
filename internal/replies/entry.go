package replies

import (
	"slices"
	"time"

	"contextbench/core"
	"contextbench/internal/digest"
	"contextbench/internal/ledger"
)

// An Entry is the place of one reply in the store. A nil one is always empty.
type Entry struct {
	store   *Store
	key     digest.Sum
	profile *core.Profile
	rules   *system // nil for a model that is only consulted

	// These describe the record whose calls are expected, while its system is run again.
	expecting           bool
	stored              time.Time
	latency, firstToken time.Duration

	replaced bool // the record has been written anew, and so has lost its late calls
}

// Entry returns the place of the reply to x's request, and takes from it what may be reused.
//
// If the whole reply may be, x has it afterwards and is marked as reused. If the system has to be run again, the calls that
// it made are ready for [Entry.Recall]. Afresh rules out the first. Accept, unless it is nil, marks a model that is only consulted, and may refuse
// the stored reply.
func (s *Store) Entry(asker *Asker, x *ledger.Exchange, afresh bool, accept func(core.Reply) error) (e *Entry, err error) {
	if _, ok := asker.System.(core.Profiled); s == nil || !ok || x.Replayed {
		return nil, nil
	}
	e = &Entry{store: s, profile: asker.Profile}
	if accept == nil {
		e.rules = s.systems[asker.Profile.Name]
	}
	if e.key, err = asker.key(&x.Request); err != nil {
		return e, err
	}
	r, err := e.load()
	if afresh && r != nil && !r.Stored.Before(e.rules.began) {
		r = nil
	}
	if r == nil && err == nil && x.Request.Shared { // release 0.2.0 marked a shared history only beside a memory layer
		unmarked, earlier := x.Request, *e
		unmarked.Shared = false
		earlier.key, _ = asker.key(&unmarked) // it has just been hashed
		if r, err = earlier.load(); r != nil && e.mayUse(r) {
			x.Request, *e = unmarked, earlier
		}
	}
	if r == nil || !e.mayUse(r) || accept != nil && accept(r.Reply) != nil {
		return e, err
	}
	x.Request.Plain = r.Stored.IsZero() // as version 1 sent it
	switch {
	case e.rules != nil && e.runsAgain(r, afresh):
		e.expecting, e.stored, e.latency, e.firstToken = true, r.Stored, r.Latency, r.FirstToken
		e.rules.expected.add(e, r)
	case e.rules == nil || !afresh && !r.Stored.Before(e.rules.wholeSince):
		s.reuse(x, r)
	}
	return e, nil
}

func (e *Entry) mayUse(r *record) bool { return e.rules == nil || !r.Stored.Before(e.rules.refreshed) }

// runsAgain reports whether the system is run again, with only its calls to the model reused.
func (e *Entry) runsAgain(r *record, afresh bool) bool {
	opaque := r.Own || len(r.Forwarded) == 0 || e.profile.Kind.Remembers()
	resumed := opaque && !afresh && !r.Stored.Before(e.rules.began)
	return e.profile.Recalls && !e.profile.Kind.Transparent() && !resumed
}

func (s *Store) reuse(x *ledger.Exchange, r *record) {
	for i := range r.Forwarded {
		r.Forwarded[i].Reused = true
	}
	x.Reply, x.Stored, x.Reused = r.Reply, r.Stored, true
	s.reused.Add(1)
}

// Recall returns a stored call of the system that is equal to call. Each is returned only once.
func (e *Entry) Recall(call *core.Call) (stored core.Call, ok bool) {
	if e == nil || e.rules == nil {
		return stored, false
	}
	return e.rules.expected.take(e, call)
}

// Remember stores the reply of a system that has just been run, or notes in x that the store had all that it needed.
// Own says that the system gave the answer itself.
func (e *Entry) Remember(x *ledger.Exchange, own bool) error {
	if e == nil {
		return nil
	}
	calls := x.Reply.Forwarded
	paid := slices.ContainsFunc(calls, func(c core.Call) bool { return !c.Reused && (c.Usage != nil || c.Reply != nil || c.Response != nil) })
	if main := core.MainCall(calls); e.expecting && main >= 0 && calls[main].Reused {
		x.Reused, x.Stored, x.Reply.Latency, x.Reply.FirstToken = true, e.stored, e.latency, e.firstToken
		if e.store.reused.Add(1); !paid && !own && !e.profile.Kind.Remembers() {
			return nil
		}
	}
	if e.expecting && paid && e.rules.expected.drop(e) {
		e.rules.differs.Do(func() {
			e.store.notify(e.profile.Name + " sends the model other requests than it did in the stored run, so those are asked again")
		})
	}
	e.replaced = true
	return e.save(record{Reply: x.Reply, Stored: time.Now(), Own: own})
}

// AddLate adds a call to the stored reply, if there is one.
func (e *Entry) AddLate(call core.Call) error {
	if e == nil || call.Reused && !e.replaced {
		return nil
	}
	r, err := e.load()
	if r == nil {
		return err
	}
	if i := core.MainCall(r.Forwarded); i >= 0 {
		r.Forwarded[i].Answered = true
	}
	r.Forwarded = append(r.Forwarded, call)
	return e.save(*r)
}
