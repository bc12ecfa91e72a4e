// Package mockprovider is a model provider for tests. Every dollar figure is checked against its ledger, so it uses
// only the standard library and shares no code with the product.
//
//	provider := mockprovider.New(mockprovider.Options{Reply: func(p mockprovider.Prompt) mockprovider.Reply {
//		return mockprovider.Reply{Text: p.Last().Text}
//	}})
//	server := httptest.NewServer(provider)
//	... // run against server.URL, and compare with provider.Total()
//
// It serves paths that end in /chat/completions, /messages, /messages/count_tokens, /responses, /responses/compact and
// /embeddings, whole or streamed, to any key. Like a real provider it has a tokenizer of its own, keeps one prompt cache
// for all callers (see [Rules]), and answers 400 to a request that breaks its protocol.
//
// It does not edit context on the server, drop old thinking, run hosted tools or speak WebSocket.
package mockprovider

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Options configure a Provider. The zero value works.
type Options struct {
	// Reply decides each answer, and may be called concurrently. By default the answer is "ok".
	Reply func(Prompt) Reply
	// Price is for the models that Prices lacks. By default it is 1, 5, 0.1, 1.25 and 2, as for Claude Haiku 4.5.
	Price  Price
	Prices map[string]Price
	// Rules are those of the prompt cache. By default they follow the model's name.
	Rules Rules
	// MinCache, if set, replaces the rules' shortest cached prefix.
	MinCache int
	// Window, if set, is the most tokens that a prompt may have.
	Window int
	// The newest Claude models (Opus, Sonnet and Haiku from 5.5, Fable and Mythos from 5.1) refuse a thinking block unless
	// this provider signed it after exactly the same tools, system prompt and messages. BindThinking makes every model do
	// that. OldAccount makes none do it, as for an account from before the rule.
	BindThinking, OldAccount bool
	// Dimensions is the size of an embedding, unless the request gives one. By default it is 256.
	Dimensions int
}

// A Reply is what the model does.
type Reply struct {
	Text, Thinking string
	Calls          []ToolCall
	// Delay passes before the reply begins. Until then, other calls cannot read what this one writes to the cache.
	Delay time.Duration
	// Model is the one that is reported and billed, if not the one asked for.
	Model string
	// Tier is the service tier that is reported and billed.
	Tier string
	// WebSearches costs a cent each. Messages and Responses report them.
	WebSearches int
	// Stop, if set, is sent as the reason for which the model stopped. On Responses, the status is then "incomplete".
	Stop string
	// Category goes with the Stop "refusal" on Messages. A refusal without output is free, but for some categories.
	Category string
	// RefusedBy, on Messages, is a model that refused in Category without any output, so that Model answered instead.
	RefusedBy string
	// ZeroesAtEnd ends a stream of Messages as some gateways do, with 0 for each count of input.
	ZeroesAtEnd bool
	// Iterations are passes before the last. Only Messages has them: they are billed, but show only in usage.iterations.
	Iterations []Iteration
	// Summary, on Messages, opens the reply with a compaction block.
	Summary string
	// Status, if set, fails the call with that HTTP status and Text as the message. Nothing is billed or cached.
	Status int
}

// An Iteration is a pass of the model, of a type such as "compaction".
type Iteration struct {
	Type          string
	Input, Output int
}

// A Provider is an http.Handler. It is safe for concurrent use.
type Provider struct {
	options Options
	cache   cache
	stored  sync.Map // a response's id, to its input and output items

	mu              sync.Mutex
	ahead           time.Duration
	ledger, refused []Call
}

// New returns a Provider with an empty cache and ledger.
func New(o Options) *Provider {
	if o.Reply == nil {
		o.Reply = func(Prompt) Reply { return Reply{Text: "ok"} }
	}
	if o.Price.Input == 0 && o.Price.Output == 0 {
		o.Price = Price{Input: 1, Output: 5, Read: 0.1, Write: 1.25, LongWrite: 2}
	}
	return &Provider{options: o}
}

// Advance moves the provider's clock forward, so that cache entries age.
func (p *Provider) Advance(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ahead += d
}

// Flush empties the prompt cache.
func (p *Provider) Flush() { p.cache.flush() }

func (p *Provider) now() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Add(p.ahead)
}

// ServeHTTP answers a call, which is in the ledger by the time its reply begins.
func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	x := &exchange{w: w, r: r, call: Call{Path: r.URL.Path, Header: r.Header.Clone(), Body: string(body), Time: p.now()}}
	if err == nil {
		err = p.route(x)
	}
	if err != nil {
		p.refuse(x, err)
	}
}

// An exchange is a call on its way through the provider.
type exchange struct {
	w    http.ResponseWriter
	r    *http.Request
	call Call
}

func (p *Provider) route(x *exchange) error {
	at := func(suffix string) bool { return strings.HasSuffix(x.call.Path, suffix) }
	switch {
	case x.r.Header.Get("Upgrade") == "websocket":
		return &refusal{status: http.StatusUpgradeRequired, message: "use HTTP"}
	case x.r.Method != http.MethodPost:
	case at("/chat/completions"):
		return p.serveChat(x)
	case at("/messages"):
		return p.serveMessages(x)
	case at("/messages/count_tokens"):
		return p.serveCount(x)
	case at("/responses"), at("/responses/compact"):
		return p.serveResponses(x, at("/compact"))
	case at("/embeddings"):
		return p.serveEmbeddings(x)
	}
	return &refusal{status: http.StatusNotFound, message: "no such route: " + x.r.Method + " " + x.call.Path}
}

// An answer is a Reply as it is sent, with its bill.
type answer struct {
	Reply
	id        string
	usage     Usage // without the earlier iterations
	reasoning int   // the part of the output that is thinking
	cut       bool  // by the request's limit
	rules     Rules
	region    string // from the request
}

// answer does all that is the same in every protocol: it checks the prompt, asks for the reply, and bills it.
func (p *Provider) answer(x *exchange, req *request) (*answer, error) {
	req.Header = x.call.Header
	if err := req.check(); err != nil {
		return nil, err
	}
	rules := cmp.Or(p.options.Rules, rulesFor(req.Model))
	text := req.tokenize(rules)
	if req.Tokens = len(text.prefixes) - 1; p.options.Window > 0 && req.Tokens > p.options.Window {
		return nil, overflow(req.Protocol, req.Tokens, p.options.Window)
	}
	use := rules.plan(req, text, cmp.Or(p.options.MinCache, rules.minimum(req.Model)))
	read := p.cache.longest(text, use.reads, x.call.Time)

	a := &answer{Reply: p.options.Reply(req.Prompt), usage: use.bill(req.Tokens, read), rules: rules, region: req.region}
	select {
	case <-time.After(a.Delay):
	case <-x.r.Context().Done(): // a caller who hangs up still pays
	}
	if a.Status != 0 {
		return nil, &refusal{status: a.Status, message: cmp.Or(a.Text, http.StatusText(a.Status))}
	}
	p.cache.store(text, read, use.writes, x.call.Time)
	a.finish(req)
	x.call.Prompt, x.call.Model, x.call.Usage = req.Prompt, a.Model, a.usage
	if req.Protocol == Messages {
		for _, pass := range a.Iterations {
			x.call.Input, x.call.Output = x.call.Input+pass.Input, x.call.Output+pass.Output
		}
	}
	x.call.USD = p.charge(a, x.call.Usage, req.Protocol)
	a.id = fmt.Sprintf("mock%06d", p.enter(x.call))
	return a, nil
}

// finish fills in what the test left out, and counts the output, within the request's limit.
func (a *answer) finish(req *request) {
	a.Model = cmp.Or(a.Model, req.Model)
	a.reasoning = Count(a.Thinking)
	a.usage.Output = a.reasoning + Count(a.Text)
	calls := a.Calls
	a.Calls = nil
	for i, call := range calls {
		call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%s_%d", digits(req.history), i))
		call.Arguments = cmp.Or(call.Arguments, "{}")
		a.Calls = append(a.Calls, call)
		a.usage.Output += Count(call.Name) + Count(call.Arguments)
	}
	if req.limit != nil && a.usage.Output > *req.limit {
		a.cut, a.Calls, a.usage.Output, a.reasoning = true, nil, *req.limit, min(a.reasoning, *req.limit)
		tokens := split(a.Text)
		a.Text = strings.Join(tokens[:min(len(tokens), *req.limit-a.reasoning)], "")
	}
}
