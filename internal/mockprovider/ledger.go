package mockprovider

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

// A Price is in dollars per million tokens. A Read or Write of 0 costs as much as Input, and a LongWrite of 0 as much
// as Write.
type Price struct {
	Input, Output, Read, Write, LongWrite float64
	// Tiers multiplies the price of a reply in one of these service tiers.
	Tiers map[string]float64
}

// Usage splits a call's tokens by their price. No token is in two fields.
type Usage struct {
	Input     int `json:"input"`
	Read      int `json:"read"`
	Write     int `json:"write"`
	LongWrite int `json:"long_write"` // kept for an hour at Anthropic, or twelve at OpenAI
	Output    int `json:"output"`
}

// PromptTokens returns the size of the whole prompt.
func (u Usage) PromptTokens() int { return u.Input + u.Read + u.Write + u.LongWrite }

// A Call is a line of the ledger.
type Call struct {
	Time   time.Time   `json:"time"`
	Path   string      `json:"path"`
	Header http.Header `json:"header"`
	Body   string      `json:"body"`
	Prompt Prompt      `json:"-"`
	Model  string      `json:"model"` // the one billed
	Usage  `json:"usage"`
	USD    float64 `json:"usd"`
	Error  string  `json:"error,omitempty"` // why it was refused
}

// Ledger returns the billed calls, in the order in which their replies began.
func (p *Provider) Ledger() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.ledger)
}

// Refused returns the calls that failed, which cost nothing.
func (p *Provider) Refused() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

// Total returns the dollars billed so far.
func (p *Provider) Total() (usd float64) {
	for _, call := range p.Ledger() {
		usd += call.USD
	}
	return usd
}

// charge is the price of an answer that used u.
func (p *Provider) charge(a *answer, u Usage, protocol string) float64 {
	usd := p.priceOf(a.Model, a.Tier, u)
	if protocol == Messages {
		free := a.Category != "bio" && a.Category != "frontier_llm" && a.Category != "reasoning_extraction"
		if a.Stop == "refusal" && u.Output == 0 && free {
			usd = 0
		}
		if a.RefusedBy != "" && !free {
			usd += p.priceOf(a.RefusedBy, a.Tier, Usage{Input: a.usage.PromptTokens()})
		}
	}
	if a.region == "us" {
		usd *= 1.1
	}
	return usd + float64(a.WebSearches)/100
}

func (p *Provider) priceOf(model, tier string, u Usage) float64 {
	price, ok := p.options.Prices[model]
	if !ok {
		price = p.options.Price
	}
	write := cmp.Or(price.Write, price.Input)
	return cmp.Or(price.Tiers[tier], 1) * (float64(u.Input)*price.Input + float64(u.Output)*price.Output +
		float64(u.Read)*cmp.Or(price.Read, price.Input) +
		float64(u.Write)*write + float64(u.LongWrite)*cmp.Or(price.LongWrite, write)) / 1e6
}

// enter adds a call to the ledger, and returns its number.
func (p *Provider) enter(call Call) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ledger = append(p.ledger, call)
	return len(p.ledger)
}
