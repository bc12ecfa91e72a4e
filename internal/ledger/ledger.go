// Package ledger records every model call of a run once, with its system, example and purpose. The costs in rows, the
// budget, and the list of spending that has no row are all read from it.
//
// A provider has one cache for all its callers, so the usage that it reports depends on which other systems are in the
// run. Each entry therefore also has the usage that its system would have had alone. See isolate.go.
package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"contextbench/core"
	"contextbench/internal/lists"
	"contextbench/internal/promptcache"
)

// The purposes of calls that belong to a row. Those in package core have none.
const (
	ForAnswer core.Purpose = "answer"
	ForIngest core.Purpose = "ingest" // building a memory
	ForJudge  core.Purpose = "judge"
)

// ErrBudget stops a run whose budget is spent.
var ErrBudget = errors.New("the budget is spent")

// A Ledger is safe for concurrent use.
type Ledger struct {
	prices *core.Prices
	budget float64
	stop   func(cause error)

	observed observedCacheRules
	proxies  unseenProxies

	mu       sync.Mutex
	spent    float64
	entries  map[owner][]*Entry // those that are in no row yet
	caches   map[caller]*promptcache.Cache
	expenses map[expense][]core.Charge
}

// An owner is the row that a call belongs to.
type owner struct {
	system   string
	position int
}

type expense struct {
	system  string
	purpose core.Purpose
}

// New returns a ledger that calls stop once the budget is spent or cannot be kept. A budget of 0 is none.
func New(prices *core.Prices, budget float64, stop func(cause error)) *Ledger {
	return &Ledger{
		prices: prices, budget: budget, stop: stop,
		entries: map[owner][]*Entry{}, caches: map[caller]*promptcache.Cache{}, expenses: map[expense][]core.Charge{},
	}
}

// An Entry is one billed call. It holds no prompt.
type Entry struct {
	Order
	Receipt core.Receipt
	// Usage is as billed. Alone is what the pass that read our prompt would have been billed with no other caller.
	Usage, Alone core.Usage
	// HasPrompt is false for embeddings, and for calls whose prompt could not be read. Tokens is our count of the prompt.
	HasPrompt bool
	Tokens    int
	// Summary and Miss are as in [core.Charge].
	Summary bool
	Miss    *core.Miss
	// Counted is set if Usage is our own count, and Unsure if anything else about the entry is an estimate.
	Counted, Unsure bool
	// Uncounted is [core.Call.Uncounted].
	Uncounted string

	late   bool // it came after the system's reply
	unseen bool // we know only what its system was sent
	key    promptKey
}

// An Order says what some calls were made for.
type Order struct {
	Purpose core.Purpose
	// Position is that of the example, and Request counts the example's earlier requests.
	Position, Request int
	// Model is the one asked for, and Assumed is set if that is only our default.
	Model   string
	Assumed bool
}

// firstPass is the usage of the pass that read our prompt.
func (e *Entry) firstPass() core.Usage { return e.Receipt.FirstPass(e.Usage) }

func (e *Entry) charges() []core.Charge {
	if e.Usage.Total() == 0 {
		return nil
	}
	charges := core.Charges(e.Model, e.Usage, e.Receipt)
	for i := range charges {
		c := &charges[i]
		c.Assumed, c.Request, c.Ingest, c.Summary = e.Assumed, e.Request, e.Purpose == ForIngest, e.Summary
	}
	if charges[0].Miss = e.Miss; e.Alone != e.firstPass() {
		charges[0].Alone = new(e.Alone)
	}
	return charges
}

// record adds an entry, and charges it to the budget unless it was paid for in an earlier run.
func (l *Ledger) record(system string, profile *core.Profile, e *Entry, reused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries[owner{system, e.Position}] = append(l.entries[owner{system, e.Position}], e)
	if l.budget == 0 || reused {
		return
	}
	charges := e.charges()
	usd := core.BilledUSD(charges, l.prices)
	switch l.spent += *cmp.Or(usd, new(0.0)); {
	case l.spent >= l.budget:
		l.stop(fmt.Errorf("%w: $%.4g of $%g", ErrBudget, l.spent, l.budget))
	case usd == nil && charges != nil:
		l.stop(core.Fatal("%s was answered by a model that has no price, so --budget cannot be kept: give it with --price or --prices", profile.Name))
	case e.Uncounted != "" && charges == nil && profile.Kind.Watched(): // a program's calls with its own key are not this budget's
		l.stop(core.Fatal("%s caused %s, whose cost is unknown, so --budget cannot be kept", profile.Name, e.Uncounted))
	}
}

// take removes and returns the entries of a row for which due is true.
func (l *Ledger) take(o owner, due func(*Entry) bool) (taken []*Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	left := slices.DeleteFunc(l.entries[o], func(e *Entry) bool {
		if !due(e) {
			return false
		}
		taken = append(taken, e)
		return true
	})
	if l.entries[o] = left; len(left) == 0 {
		delete(l.entries, o)
	}
	return taken
}

// Charge moves into a row the calls that were made for its replies and its scores. [core.Result.Price] then turns them
// into dollars. Calls after a reply, and those that built a memory, wait for [Ledger.Close].
func (l *Ledger) Charge(row *core.Row) {
	for _, e := range l.take(owner{row.System, row.Position}, func(e *Entry) bool { return !e.late && e.Purpose != ForIngest }) {
		l.charge(row, e)
	}
}

func (l *Ledger) charge(row *core.Row, e *Entry) {
	m, charges := &row.Metadata, e.charges()
	switch e.Purpose {
	case ForAnswer, ForIngest:
	case ForJudge:
		m.JudgeTokens, m.Judge = m.JudgeTokens+e.Usage.Total(), append(m.Judge, charges...)
		return
	default:
		l.addExpense(row.System, e.Purpose, charges)
		return
	}
	if m.Estimated = m.Estimated || e.Counted || e.Unsure || e.Uncounted != ""; e.Uncounted != "" {
		m.Uncounted = lists.Union(m.Uncounted, []string{e.Uncounted})
	}
	if m.Add(e.Usage); m.Charges == nil {
		m.Charges = charges
	} else {
		m.Charges = append(m.Charges, charges...)
	}
	m.TotalTokens = m.Total()
	for _, c := range charges {
		m.OwnCacheReadTokens += c.UsageAlone().CacheReadTokens
		if e.HasPrompt && !c.Ingest {
			m.PeakTokens = max(m.PeakTokens, c.PromptTokens)
		}
	}
	if !e.late && e.Purpose == ForAnswer {
		if e.Alone.CacheReadTokens < e.firstPass().CacheReadTokens {
			row.AddFinding(core.FoundSharedCache, e.Request)
		}
		return
	}
	if m.Calls++; e.Purpose == ForAnswer {
		row.AddFinding(core.FoundExtraCalls, e.Request)
	}
	if row.OutputTokens != nil && row.TokenSource == core.SourceMeasured {
		*row.OutputTokens += e.Tokens
	} else if row.OutputTokens != nil && e.HasPrompt {
		*row.OutputTokens += e.Usage.PromptTokens
	}
}

// Drop keeps only the bill of a row that is left out of the result.
func (l *Ledger) Drop(row *core.Row, why core.Purpose) {
	l.addExpense(row.System, why, slices.Concat(row.Metadata.Charges, row.Metadata.Judge))
}

func (l *Ledger) addExpense(system string, purpose core.Purpose, charges []core.Charge) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(charges) > 0 {
		l.expenses[expense{system, purpose}] = append(l.expenses[expense{system, purpose}], charges...)
	}
}

// MoveIngest gives the calls that built a memory to the row at another position.
func (l *Ledger) MoveIngest(system string, from, to int) {
	moved := l.take(owner{system, from}, func(e *Entry) bool { return e.Purpose == ForIngest })
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries[owner{system, to}] = append(l.entries[owner{system, to}], moved...)
}

// Close charges the remaining calls to their rows, and returns what was billed for work that has no row.
func (l *Ledger) Close(rows []core.Row) (expenses []core.Expense) {
	all := func(*Entry) bool { return true }
	for i := range rows {
		for _, e := range l.take(owner{rows[i].System, rows[i].Position}, all) {
			l.charge(&rows[i], e)
		}
	}
	l.mu.Lock()
	unfinished := slices.Collect(maps.Keys(l.entries))
	l.mu.Unlock()
	for _, o := range unfinished {
		for _, e := range l.take(o, all) {
			if e.Purpose != core.ForEpisode && e.Purpose != core.ForNoiseFloor {
				e.Purpose = core.ForUnfinished
			}
			l.addExpense(o.system, e.Purpose, e.charges())
		}
	}
	for e, charges := range l.expenses {
		expense := core.Expense{System: e.system, Purpose: e.purpose, USD: core.BilledUSD(charges, l.prices)}
		for _, c := range charges {
			expense.Tokens += c.Total()
		}
		expenses = append(expenses, expense)
	}
	slices.SortFunc(expenses, func(a, b core.Expense) int {
		return cmp.Or(cmp.Compare(a.System, b.System), cmp.Compare(a.Purpose, b.Purpose))
	})
	return expenses
}
