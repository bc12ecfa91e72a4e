package ledger

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/promptcache"
	"contextbench/internal/replay"
)

// An Account bills the calls of one system, or of one consulted model, in one conversation. It is safe for concurrent use.
type Account struct {
	ledger  *Ledger
	system  string             // whose row the calls belong to
	profile *core.Profile      // of the system or model that is asked
	cache   *promptcache.Cache // nil for a model that is only consulted

	replays atomic.Bool

	mu        sync.Mutex
	sent      *sharedBuilder
	forwarded history.Builder
	replay    replay.Conversation
	terms     core.Receipt // of the last step that was replayed, without that step's own fees
}

// A sharedBuilder is a builder that several accounts may use at once.
type sharedBuilder struct {
	mu      sync.Mutex
	builder history.Builder
}

// build returns the prompt of a call, and the [history.Builder.Kinds] that go with it.
func (s *sharedBuilder) build(model string, call *core.Call, log *core.Logged) (*history.Prompt, []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.builder.Log = log
	p := s.builder.Build(model, call)
	return p, s.builder.Kinds
}

// A caller tells apart those who must not profit from each other's cache: systems, and the repeats of one.
type caller struct {
	system string
	repeat int
}

// Open returns the account of a system in one conversation. Accounts with different repeats share no cache. With
// classify, prompts have their tokens by the kind of content.
func (l *Ledger) Open(system *core.Profile, repeat int, classify bool) *Account {
	a := l.OpenConsulted(system.Name, system)
	l.mu.Lock()
	defer l.mu.Unlock()
	key := caller{system.Name, repeat}
	if l.caches[key] == nil {
		l.caches[key] = new(promptcache.Cache)
	}
	a.cache, a.replay.Shared = l.caches[key], l.caches[key]
	a.sent.builder.Classify, a.forwarded.Classify = classify, classify
	return a
}

// OpenConsulted returns the account of a model that is asked about a system's work, such as a judge.
func (l *Ledger) OpenConsulted(system string, model *core.Profile) *Account {
	return &Account{ledger: l, system: system, profile: model, sent: new(sharedBuilder)}
}

// ShareSent lets a new account keep one history of what was sent with another, whose system is sent the same requests.
func (a *Account) ShareSent(with *Account) { a.sent = with.sent }

// Release frees the prompts of a conversation that has ended. The account still takes late calls.
func (a *Account) Release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sent, a.forwarded, a.replay = new(sharedBuilder), history.Builder{}, replay.Conversation{}
}

// An Exchange is a request with its reply. A failed one's reply holds only the calls that were billed all the same.
type Exchange struct {
	Request core.Request
	Reply   core.Reply
	// Log is nil unless the request was logged, and Replayed is set if it is to be billed from that log.
	Log      *core.Logged
	Replayed bool
	// Reused is set if the answer came from the store, and Stored is when it was put there, if that is known.
	Reused bool
	Stored time.Time

	// The rest is filled in by [Account.Bill].

	// Sent is the prompt that the system was given.
	Sent *history.Prompt
	// Calls are those known to have reached the model. Main is the one that the answer came from, or nil.
	Calls []Call
	Main  *Call
	// Unseen stands for the calls of a system that we cannot see behind, and Compaction for a summary that the log tells of.
	Unseen, Compaction *Call
}

// A Call is a call with its prompt as a chain, and its entry. The entry is nil if the model refused the call.
type Call struct {
	*core.Call
	Prompt *history.Prompt
	// Kinds names the elements of the prompt's [history.Totals.ByContent].
	Kinds []string
	Entry *Entry
}

// Billed returns the calls that were billed for the reply.
func (x *Exchange) Billed() (calls []*Call) {
	for i := range x.Calls {
		if x.Calls[i].Entry != nil {
			calls = append(calls, &x.Calls[i])
		}
	}
	if x.Unseen != nil && x.Unseen.Entry != nil {
		calls = append(calls, x.Unseen)
	}
	return calls
}

// Bill records an exchange that has just ended: the calls that were seen, or else the system's own word for its usage,
// or else our count. Sent is the call that the request makes unchanged.
func (a *Account) Bill(order Order, x *Exchange, sent core.Call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.replays.Store(x.Replayed)
	if log := x.Log; log != nil {
		if !x.Replayed { // a real model is not sent the turns that the log lacks
			log = &core.Logged{Attachments: log.Attachments}
		}
		a.forwarded.Log = log
	}
	var sentKinds []string
	x.Sent, sentKinds = a.sent.build(order.Model, &sent, a.forwarded.Log)
	calls, kind := x.Reply.Forwarded, a.profile.Kind
	claimed := len(calls) == 0 && x.Reply.Outcome != core.Failed && !x.Request.Ingests()
	unseen := claimed && !kind.Transparent()
	if claimed {
		calls = []core.Call{x.Reply.Answering(sent)}
	}
	var compaction *Call
	if x.Replayed && x.Log.Compaction != nil && !x.Log.Compaction.IsStep {
		compaction = a.loggedCompaction(order, x.Log.Compaction, sentKinds)
	}
	main := core.MainCall(calls)
	x.Calls = make([]Call, len(calls))
	for i := range calls {
		c := &x.Calls[i]
		if c.Call, c.Prompt, c.Kinds = &calls[i], x.Sent, sentKinds; !claimed {
			c.Prompt = a.forwarded.Build(order.Model, c.Call)
			c.Kinds = a.forwarded.Kinds
		}
		if i == main {
			x.Main = c
		}
		if c.Entry = a.newEntry(order, c, x); c.Entry == nil {
			continue
		}
		if e := c.Entry; unseen {
			e.unseen, e.Unsure = true, kind.Watched() || e.firstPass().CacheReadTokens > 0
		} else if i == main && (x.Replayed || a.profile.Offline()) && history.AddsBlobs(c.Prompt, x.Sent, "") {
			e.Uncounted = "an image or file that the offline model cannot count"
		}
		a.ledger.record(a.system, a.profile, c.Entry, c.Reused || claimed && x.Reused)
	}
	if unseen {
		x.Unseen, x.Calls, x.Main = &x.Calls[0], nil, nil
	}
	if x.Compaction = compaction; compaction != nil {
		a.ledger.record(a.system, a.profile, compaction.Entry, false)
	}
}

// BillLate records a call that a system made after its reply.
func (a *Account) BillLate(order Order, call core.Call) {
	c := Call{Call: &call, Prompt: new(history.Builder).Build(order.Model, &call)}
	if e := a.newEntry(order, &c, new(Exchange)); e != nil {
		e.late = true
		a.ledger.record(a.system, a.profile, e, call.Reused)
	}
}

// BillUnknown records that some calls are missing from the ledger.
func (a *Account) BillUnknown(order Order, why string) {
	a.ledger.record(a.system, a.profile, &Entry{Order: order, Uncounted: why}, true)
}

// newEntry returns nil for a call that the model refused.
func (a *Account) newEntry(order Order, c *Call, x *Exchange) *Entry {
	if c.Refused {
		return nil
	}
	e := &Entry{Order: order, Receipt: c.Receipt, HasPrompt: c.HasPrompt(), Summary: c.Summary, Uncounted: c.Uncounted}
	e.Model = cmp.Or(c.Model, order.Model)
	own := e.Model == order.Model
	e.Assumed = order.Assumed && own
	if e.HasPrompt {
		e.Tokens = c.Prompt.Count()
	}
	seen := len(x.Reply.Forwarded) > 0 || a.profile.Kind.Transparent()
	switch {
	case x.Replayed && seen && (c == x.Main || c.Summary):
		a.simulate(e, c, x)
	case c.Usage.Known():
		e.Usage = *c.Usage
		switch e.Alone = e.firstPass(); {
		case a.cache == nil || !e.HasPrompt:
		case a.profile.Offline() && own && a.replays.Load(): // the offline model has billed this side call from the system's own cache
		case a.profile.Offline() && own:
			a.isolateOffline(e, c.Prompt)
		default:
			a.isolate(e, c.Prompt)
		}
		return e
	case len(c.Messages) > 0:
		e.Usage.PromptTokens, e.Counted = c.Prompt.Count(), true
		if c == x.Main {
			e.Usage.CompletionTokens = x.Reply.Count(e.Model)
		}
	}
	e.Alone = e.firstPass()
	return e
}

// simulate bills a call of a replay. What the offline model told the system is of no account, so a system gains nothing
// by the way in which it asks that model.
func (a *Account) simulate(e *Entry, c *Call, x *Exchange) {
	logged := replay.Reply(e.Model, x.Log)
	if envelope := x.Request.Envelope; envelope == nil || envelope.Model != e.Model { // the model that served the log was not asked
		logged.Receipt.Model = ""
	}
	a.terms = logged.Receipt
	if a.terms.WebSearches, a.terms.Unbilled = 0, false; c.Summary {
		e.Usage, e.Receipt = a.replay.Summary(e.Model, c.Prompt, x.Sent, x.Log), a.terms
		e.Usage.CompletionTokens = c.Usage.CompletionTokens
		return
	}
	e.Usage, e.Receipt = a.replay.Step(e.Model, c.Prompt, x.Sent, x.Log), logged.Receipt
	e.Usage.CompletionTokens = logged.Usage.CompletionTokens
}

// loggedCompaction returns the call in which the agent summarised this system's history, or nil.
func (a *Account) loggedCompaction(order Order, logged *core.Compaction, sentKinds []string) *Call {
	model, p, usage, ok := a.replay.Compacted(cmp.Or(logged.SummaryTokens, replay.DefaultCompaction.Summary))
	if !ok {
		return nil
	}
	kinds := a.forwarded.Kinds
	if order.Model = model; a.profile.Kind.Transparent() {
		kinds = sentKinds
	}
	return &Call{Prompt: p, Kinds: kinds, Entry: &Entry{Order: order, Receipt: a.terms, Usage: usage, Alone: usage, Summary: true}}
}
