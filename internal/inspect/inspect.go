// Package inspect works out what a system did to its prompts: how many tokens it passed on, what it changed, why the
// cache missed, and whether what was needed survived. It looks only at what each step adds.
package inspect

import (
	"slices"
	"time"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/ledger"
	"contextbench/internal/replay"
	"contextbench/internal/taken"
)

// An Example is one example after all the systems have had it.
type Example struct {
	*core.Example
	Runs []*Run
	// Loop is set if each system makes its own number of requests, and Last if the example ends its conversation.
	Loop, Last bool
	// HasMemory is set if the run has a memory layer.
	HasMemory bool
}

// A Run is all that passed between one system and us about one example.
type Run struct {
	Profile   *core.Profile
	Exchanges []*ledger.Exchange
	// Ended is false if the run stopped first, and then there is no row.
	Ended bool
	Err   error
	// Previous has, for each exchange, what the system forwarded for the request that it continues, or nil.
	Previous []*history.Prompt
}

// Last returns the last exchange. There must be one.
func (r *Run) Last() *ledger.Exchange { return r.Exchanges[len(r.Exchanges)-1] }

// Completed reports whether the run ended with a reply.
func (r *Run) Completed() bool { return r.Ended && r.Err == nil && len(r.Exchanges) > 0 }

// A Conversation follows all the systems through consecutive examples. It is not safe for concurrent use.
type Conversation struct {
	actions []*core.Reply
	index   *taken.Index
	logged  *taken.View
	// values are what the logged reply of the example valuesOf took from tool results.
	values   []taken.Value
	valuesOf *core.Example

	systems map[string]*follower
}

// A follower is what is remembered of one system's earlier requests in a conversation.
type follower struct {
	threads []thread
	misses  missFinder
	content contentTotals
	view    *taken.View
}

// NewConversation begins a conversation of the given examples.
func NewConversation(examples []*core.Example) *Conversation {
	c := &Conversation{systems: map[string]*follower{}}
	for _, e := range examples {
		if action := actionOf(e); action != nil {
			c.actions = append(c.actions, action)
		}
	}
	return c
}

// Inspect fills in all that can be seen of a run, and marks the cache misses in its ledger entries.
func (c *Conversation) Inspect(row *core.Row, e *Example, run *Run) {
	f := c.systems[run.Profile.Name]
	if f == nil {
		f = new(follower)
		c.systems[run.Profile.Name] = f
	}
	row.Metadata.Requests = len(run.Exchanges)
	countTokens(row, e, run)
	unchanged := run.Completed()
	for i, x := range run.Exchanges {
		step := f.follow(x)
		run.Previous = append(run.Previous, step.previous.forwarded)
		unchanged = findChanges(row, i, run.Profile, step) && unchanged
		if e.Step > 0 || e.Loop || len(run.Exchanges) > 1 {
			f.misses.mark(step)
			f.content.add(x)
		}
	}
	if e.Last {
		row.Metadata.Content = f.content.rounded()
	}
	if !run.Completed() {
		return
	}
	if unchanged && run.Profile.Kind.Foreign() && !e.NeedsContext {
		row.Findings = append(row.Findings, core.FoundUnchanged)
	}
	findMisreported(row, run)
	if x := run.Last(); x.Main != nil && !history.AddsBlobs(x.Main.Prompt, x.Sent, "") {
		c.findRetention(row, e.Example, x, f)
	}
	if e.HasMemory && run.Profile.Kind.Transparent() {
		row.Metadata.HistoryTokens = historyTokens(e.Example, run.Exchanges[0])
	}
}

// Content returns a system's [core.Metadata.Content] so far, for a conversation that the run did not finish.
func (c *Conversation) Content(system string) map[string]core.ContentTokens {
	return c.systems[system].content.rounded()
}

// A thread is the latest request of one line of a conversation. An agent's subagents and side calls have their own.
type thread struct {
	sent, forwarded *history.Prompt
	entry           *ledger.Entry
	size            int // of sent
	time            time.Time
	refetch         refetcher
}

// maxThreads is more than an agent runs at once.
const maxThreads = 32

// A step is an exchange beside the request that it follows.
type step struct {
	*ledger.Exchange
	// first is the call with what the system made of the prompt, or nil. Rounds only add to it, as the calls do in which a
	// proxy gives back what it removed.
	first  *ledger.Call
	rounds []*ledger.Call
	// previous is zero for the start of a thread. Continues is set if this request only adds to that one.
	previous  thread
	continues bool
}

// follow finds the earlier request that x follows: the latest that it continues, or else the latest that begins as it does.
func (f *follower) follow(x *ledger.Exchange) step {
	s := step{Exchange: x}
	if s.first, s.rounds = roundsOf(x); s.first == nil {
		s.first = x.Unseen
	}
	if s.first == nil {
		return s
	}
	at := slices.IndexFunc(f.threads, func(t thread) bool { return x.Sent.Extends(t.sent) })
	if s.continues = at >= 0; !s.continues {
		at = slices.IndexFunc(f.threads, func(t thread) bool {
			return x.Log != nil || !history.Common(x.Sent.Last, t.sent.Last).Opening
		})
	}
	if at >= 0 {
		s.previous = f.threads[at]
	}
	if s.continues {
		f.threads = slices.Delete(f.threads, at, at+1)
	} else {
		s.previous.refetch = s.previous.refetch.branch()
	}
	f.threads = slices.Insert(f.threads[:min(len(f.threads), maxThreads)], 0, thread{
		x.Sent, s.first.Prompt, s.first.Entry, replay.Size(x.Log, x.Sent), timeOf(x, s.first.Entry), s.previous.refetch,
	})
	return s
}

// roundsOf returns the first of the calls that led to the answer, and the later ones that only extend it.
func roundsOf(x *ledger.Exchange) (first *ledger.Call, rounds []*ledger.Call) {
	reached := false
	for i := len(x.Calls) - 1; i >= 0; i-- {
		c := &x.Calls[i]
		if !reached {
			first, reached = x.Main, c == x.Main
		} else if c.HasPrompt() && !c.Refused && first.Prompt.Extends(c.Prompt) && !first.Prompt.SaysTheSame(c.Prompt) {
			first, rounds = c, append(rounds, first)
		}
	}
	return first, rounds
}
