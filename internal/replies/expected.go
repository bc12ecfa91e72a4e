package replies

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/core"
)

// expectedCalls are the stored calls that a system is likely to make again. They belong to the system and not to a
// request, since the meter cannot always tell which request a program is working on.
type expectedCalls struct {
	mu    sync.Mutex
	calls map[uint64][]expectedCall // by the hash of their prompt
}

type expectedCall struct {
	core.Call // without its prompt
	entry     *Entry
	params    uint64 // 0 where version 1 of the store did not keep them
	late      bool   // it came after the call that gave the reply
}

func (x *expectedCalls) add(e *Entry, r *record) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.calls == nil {
		x.calls = map[uint64][]expectedCall{}
	}
	main := core.MainCall(r.Forwarded)
	for i, call := range r.Forwarded {
		// Earlier releases kept only the system's reply. That is the model's, unless a program made the call itself.
		if call.Reply == nil && call.Response == nil && i == main && !r.Own && (call.Model == "" || e.profile.Kind.Watched() && !call.Refused) {
			call.Reply = new(r.Reply)
			call.Reply.Usage, call.Reply.Receipt, call.Reply.Forwarded, call.Reply.Extra = call.Usage, call.Receipt, nil, nil
		}
		if call.Reply == nil && call.Response == nil {
			continue
		}
		key, expected := promptHash(&call), expectedCall{Call: call, entry: e, late: i > main}
		if expected.Messages, expected.Tools = nil, nil; !r.Stored.IsZero() {
			expected.params = jsonHash(call.Params)
		}
		x.calls[key] = append(x.calls[key], expected)
	}
}

// take prefers a call that was stored for the same request.
func (x *expectedCalls) take(e *Entry, call *core.Call) (core.Call, bool) {
	x.mu.Lock()
	empty := len(x.calls) == 0
	x.mu.Unlock()
	if empty {
		return core.Call{}, false
	}
	key, params := promptHash(call), jsonHash(call.Params)
	x.mu.Lock()
	defer x.mu.Unlock()
	calls, best := x.calls[key], -1
	for i, c := range calls {
		if cmp.Or(c.params, params) == params && cmp.Or(c.Model, call.Model) == call.Model && (best < 0 || c.entry == e && calls[best].entry != e) {
			best = i
		}
	}
	if best < 0 {
		return core.Call{}, false
	}
	stored := calls[best].Call
	if x.calls[key] = slices.Delete(calls, best, best+1); len(calls) == 1 {
		delete(x.calls, key)
	}
	return stored, true
}

// drop forgets the calls of an entry that the system has not made again, and reports whether there were any.
func (x *expectedCalls) drop(e *Entry) (dropped bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for key, calls := range x.calls {
		left := slices.DeleteFunc(calls, func(c expectedCall) bool { return c.entry == e })
		if dropped, x.calls[key] = dropped || len(left) < len(calls), left; len(left) == 0 {
			delete(x.calls, key)
		}
	}
	return dropped
}

func (x *expectedCalls) hasLate() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, calls := range x.calls {
		if slices.ContainsFunc(calls, func(c expectedCall) bool { return c.late }) {
			return true
		}
	}
	return false
}

// promptHash is equal for calls whose messages and tools differ only in spacing.
func promptHash(call *core.Call) uint64 {
	p := call.Prompt()
	sum := xxh3.HashStringSeed(string(p.API), jsonHash(p.Tools))
	for _, m := range p.Messages {
		text, _ := m.MarshalJSON() // it came from JSON
		sum = xxh3.HashSeed(text, sum)
	}
	return sum
}

func jsonHash(text []byte) uint64 { return xxh3.HashString(gjson.GetBytes(text, "@ugly").Raw) }
