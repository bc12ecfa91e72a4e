package runner

import (
	"cmp"

	"contextbench/core"

	"contextbench/internal/lists"
	"contextbench/internal/promptcache"
)

// A billedCall is what is kept of a call for its price. It holds no prompt.
type billedCall struct {
	model   string // as asked for
	assumed bool   // that was only our default
	receipt core.Receipt
	usage   core.Usage
	prompts bool
	ingest  bool // it built a memory
	unseen  bool // we know only what its system was sent
	// counted is set if the usage is our own count, and unsure if anything else about it is an estimate.
	counted, unsure bool
	uncounted       string
	own
}

// A payer is one system as the provider's cache would know it had it run alone.
type payer struct {
	profile core.Profile
	model   string // that the request asks for
	assumed bool
	cache   *promptcache.Cache // nil for a judge
	logged  *core.Logged
	engine  *engine
}

// A caller tells apart those who must not profit from each other's cache: systems, and the repeats of one.
type caller struct {
	system       string
	sample, pass int
}

// assumes says whether the request's model is only our default.
func assumes(p core.Profile, request core.Request) bool {
	return p.Fallback && (request.Envelope == nil || request.Envelope.Model == "")
}

func (e *engine) payer(a asking, request core.Request) payer {
	p := payer{profile: a.profile, model: request.Model, assumed: assumes(a.profile, request), engine: e}
	if a.accept != nil {
		return p
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	key := caller{a.profile.Name, a.about.sample, a.trial.pass}
	if e.caches[key] == nil {
		e.caches[key] = new(promptcache.Cache)
	}
	p.cache, p.logged = e.caches[key], a.trial.example.Logged
	return p
}

// account bills an exchange that has just ended: the calls that were seen, or else the system's word, or else our count.
func (e *engine) account(a asking, x *exchange) (billed []billedCall) {
	payer, calls := e.payer(a, x.request), x.reply.Forwarded
	unseen := len(calls) == 0 && x.reply.Outcome != core.Failed && !x.request.Ingests()
	if unseen {
		calls = []core.Call{x.reply.AsCall(x.sent)}
	}
	main := mainCall(calls)
	for i, call := range calls {
		var reply *core.Reply
		if i == main {
			reply = &x.reply
		}
		b, ok := payer.bill(call, reply)
		if !ok {
			continue
		}
		if unseen && !a.profile.Kind.Transparent() {
			b.unseen, b.unsure = true, a.profile.Kind.Watched() || b.reported > 0
		}
		if i == main && !unseen && a.profile.Offline() && exceeds(call.Prompt().Blobs(), x.sent.Blobs(), "") {
			b.uncounted = "an image or file that the offline model cannot count"
		}
		if i == main && b.aside {
			b.uncounted = "the tokens that the log lacks, in a call that could not be tied to its step"
		}
		billed = append(billed, b)
	}
	return billed
}

// bill is not ok for a call that was refused. Reply is the one that the call led to, or nil.
func (p payer) bill(call core.Call, reply *core.Reply) (b billedCall, ok bool) {
	b = billedCall{model: cmp.Or(call.Model, p.model), receipt: call.Receipt, prompts: call.HasPrompt(), uncounted: call.Uncounted}
	b.assumed = p.assumed && b.model == p.model
	switch {
	case call.Refused:
		return b, false
	case call.Usage.Known():
		if b.usage = *call.Usage; p.cache != nil && b.prompts {
			b.own = p.explain(call, b.model)
		}
	case len(call.Messages) > 0:
		b.usage.PromptTokens, b.counted = call.Prompt().Count(b.model), true
		if reply != nil {
			b.usage.CompletionTokens = reply.Count(b.model)
		}
	}
	return b, true
}

// bill fills in what the row was charged. [Result.Price] turns that into dollars.
func (t *trial) bill(row *core.Row, d *dialogue) {
	meta := &row.Metadata
	meta.Requests = len(d.exchanges)
	for request, x := range d.exchanges {
		for _, call := range x.billed {
			addCharge(meta, call, request)
			if call.alone.CacheReadTokens < call.reported {
				addFinding(row, core.FoundSharedCache, request)
			}
		}
	}
	if logged := t.example.Logged; logged != nil && logged.Reply != nil && logged.Reply.Usage.Known() {
		call := billedCall{model: logged.Reply.Receipt.Model, receipt: logged.Reply.Receipt, usage: *logged.Reply.Usage}
		if t.example.Envelope != nil {
			call.model = cmp.Or(t.example.Envelope.Model, call.model)
		}
		meta.Logged = billOf(call).Charges
	}
}

// billOf charges calls that belong to no request of a row.
func billOf(calls ...billedCall) (bill core.Metadata) {
	for _, call := range calls {
		addCharge(&bill, call, 0)
	}
	return bill
}

// charge adds a call, made for the row's request with the given index.
func addCharge(m *core.Metadata, call billedCall, request int) {
	m.Estimated = m.Estimated || call.counted || call.unsure || call.uncounted != ""
	if call.uncounted != "" {
		m.Uncounted = lists.Union(m.Uncounted, []string{call.uncounted})
	}
	if call.usage.Total() == 0 {
		return
	}
	m.Add(call.usage)
	m.TotalTokens = m.Total()
	passes, r := call.receipt.Passes, call.receipt
	if len(passes) == 0 {
		passes = []core.Pass{{Usage: call.usage}}
	}
	for i, pass := range passes {
		c := core.Charge{
			Model: call.model, Assumed: call.assumed, Served: cmp.Or(pass.Model, r.Model), Tier: r.Tier, USD: r.USD, Time: r.Time,
			Usage: pass.Usage, Request: request, Ingest: call.ingest,
		}
		if c.Served == c.Model {
			c.Served = ""
		}
		if i > 0 && r.USD != nil {
			c.USD = new(0.0) // the first pass has the price of all
		}
		if i == 0 && call.twin != (twin{}) && call.alone != pass.Usage { // only the first reads what we sent
			c.Alone = new(call.alone)
		}
		m.Charges = append(m.Charges, c)
		m.OwnCacheReadTokens += cmp.Or(c.Alone, &c.Usage).CacheReadTokens
		if call.prompts && !call.ingest {
			m.PeakTokens = max(m.PeakTokens, pass.PromptTokens)
		}
	}
}
