package contextbench

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"contextbench/internal/prices"
	"contextbench/internal/tokens"
)

// A bill is what some exchanges cost.
type bill struct {
	Usage
	usd       float64
	unpriced  bool // usd leaves out a model without a price
	estimated bool
}

// billOf adds up the calls that were seen, or else takes the system's word, or else counts for itself.
func (p *plan) billOf(count counter, profile Profile, exchanges ...exchange) (b bill) {
	for _, x := range exchanges {
		calls := x.reply.Forwarded
		if len(calls) == 0 && x.reply.Outcome != Failed {
			calls = x.calls(Profile{Kind: KindDirect})
			b.estimated = b.estimated || profile.Kind == KindMetered
		}
		for i, call := range calls {
			model, usage := cmp.Or(call.Model, profile.Model), call.Usage
			if call.Refused {
				continue
			}
			if !usage.known() {
				usage, b.estimated = &Usage{PromptTokens: count.prompt(model, call.Messages, call.Tools)}, true
				if encoding, _ := tokens.ForModel(model); i == len(calls)-1 {
					usage.CompletionTokens = count.content(encoding, x.reply.Text, x.reply.ToolCalls)
				}
			}
			usd, priced := p.price(model, *usage)
			b.add(*usage)
			b.usd, b.unpriced = b.usd+usd, b.unpriced || !priced
		}
	}
	return b
}

func (p *plan) price(model string, u Usage) (usd float64, known bool) {
	return p.Prices.Cost(model, prices.Usage{
		Prompt: u.PromptTokens, Completion: u.CompletionTokens,
		CacheRead: u.CacheReadTokens, CacheWrite: u.CacheWriteTokens, LongCacheWrite: u.LongCacheWriteTokens,
	})
}

// bill fills in what the row cost.
func (p *plan) bill(row *Row, t *trial, c *conversation) {
	exchanges := c.exchanges
	if c.failed != nil {
		exchanges = append(exchanges, *c.failed)
	}
	b := p.billOf(t.counter, c.profile, exchanges...)
	meta := &row.Metadata
	meta.Usage, meta.TotalTokens, meta.Estimated, meta.Requests = b.Usage, b.Total(), b.estimated, len(exchanges)
	if _, priced := p.price(c.profile.Model, Usage{}); !b.unpriced && (priced || b.Total() > 0) {
		row.CostUSD = &b.usd
	}
}

// priceSources says where the prices of the models come from. With a budget, each must have one.
func (p *plan) priceSources(profiles []Profile) (string, error) {
	var sources []string
	for _, profile := range profiles {
		if _, priced := p.price(profile.Model, Usage{}); priced {
			sources = union(sources, []string{p.Prices.Source(profile.Model)})
		} else if p.BudgetUSD > 0 {
			return "", BadInput("--budget needs a price for the model %q of %s: give it with --price or --prices",
				profile.Model, profile.Name)
		}
	}
	return strings.Join(sources, "; "), nil
}

var errBudget = errors.New("the budget is spent")

// spend charges an exchange that has just taken place to the budget.
func (e *engine) spend(profile Profile, x exchange) {
	if e.BudgetUSD == 0 {
		return
	}
	b := e.billOf(counter{}, profile, x)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.spent += b.usd; e.spent >= e.BudgetUSD {
		e.stop(fmt.Errorf("%w: $%.4g of $%g", errBudget, e.spent, e.BudgetUSD))
	} else if b.unpriced {
		e.stop(Fatal("%s called a model that has no price, so --budget cannot be kept: give it with --prices", profile.Name))
	}
}
