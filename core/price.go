package core

import (
	"cmp"
	"slices"
	"strings"

	"contextbench/internal/prices"
)

// Prices map models to dollars.
type Prices = prices.Table

// ListPrices returns a new copy of the built-in list prices.
func ListPrices() *Prices { return prices.List() }

// Charges returns the charges for one call to model: one for each of the receipt's passes, or else one for the usage.
// Only the first pass read the prompt that was sent. It also carries the call's fees and its stated price.
func Charges(model string, usage Usage, r Receipt) []Charge {
	passes := r.Passes
	if len(passes) == 0 {
		passes = []Pass{{Usage: usage}}
	}
	charges := make([]Charge, len(passes))
	for i, pass := range passes {
		c := Charge{Model: model, Tier: r.Tier, Region: r.Region, Unbilled: r.Unbilled || pass.Unbilled, Time: r.Time, Usage: pass.Usage}
		if served := cmp.Or(pass.Model, r.Model); served != model {
			c.Served = served
		}
		if i == 0 {
			c.USD, c.WebSearches = r.USD, r.WebSearches
		} else if r.USD != nil {
			c.USD = new(0.0)
		}
		charges[i] = c
	}
	return charges
}

// Price works out the dollars of every row afresh from its charges, and says in the config where the prices came from.
// It leaves the summary as it is. A row of format version 1 is priced as one call to its system's model.
func (r *Result) Price(table *Prices) {
	models := map[string]string{}
	for _, system := range r.Config.Systems {
		models[system.Name] = system.Model
	}
	p := rowPricer{table: table}
	for i := range r.Rows {
		p.price(&r.Rows[i], models[r.Rows[i].System])
	}
	r.Config.Prices = strings.Join(p.sources, "; ")
}

// statedPrices is the source for a model that has no price in the table, where its calls say what they cost.
const statedPrices = "as stated in the log or the reply"

// A rowPricer prices rows, and collects the sources of the prices that it used.
type rowPricer struct {
	table   *Prices
	sources []string
	amounts []float64 // what the results point into, so that each does not need an allocation
}

// A price is dollars, with their split by the type of token. The zero price is unknown.
type price struct {
	usd   float64
	split prices.Cost
	known bool
}

func priceOf(cost prices.Cost) price { return price{cost.Total(), cost, true} }

// A priceSum adds up prices. It is unknown if it has none, or if one of them is unknown.
type priceSum struct {
	price
	started bool
}

func (s *priceSum) add(p price) {
	if s.known = p.known && (s.known || !s.started); s.known {
		s.usd, s.split = s.usd+p.usd, s.split.Plus(p.split)
	} else {
		s.price = price{}
	}
	s.started = true
}

func (p *rowPricer) price(row *Row, model string) {
	meta := &row.Metadata
	if len(meta.Charges) == 0 && meta.Total() > 0 {
		meta.Charges = []Charge{{Model: model, Usage: meta.Usage}}
	} else if row.CostUSD != nil {
		meta.Charges = slices.Clone(meta.Charges) // a result that has been priced may share this list with another
	}
	var cost, billed, ingest, cached, refetch priceSum
	for i := range meta.Charges {
		c := &meta.Charges[i]
		q, usage := p.quote(c), c.UsageAlone()
		alone := q.price(usage)
		c.CostUSD = p.amount(alone)
		cost.add(alone)
		if c.Alone == nil {
			billed.add(alone)
		} else {
			billed.add(q.price(c.Usage))
		}
		if c.Ingest {
			ingest.add(alone)
		}
		if meta.HistoryTokens != nil {
			cached.add(q.listed(Usage{PromptTokens: c.PromptTokens, CompletionTokens: c.CompletionTokens, CacheReadTokens: *meta.HistoryTokens}))
		}
		if c.Miss != nil {
			c.Miss = &Miss{Cause: c.Miss.Cause, Tokens: c.Miss.Tokens} // another result may share the old one
			if alone.known {
				c.Miss.USD = new(q.beyondRead(usage, c.Miss.Tokens))
			}
		}
	}
	if len(meta.Charges) == 0 && p.table.Source(model) != "" {
		cost.known, billed.known = true, true
	}
	for i := range meta.Refetch {
		refetch.add(p.quote(&meta.Refetch[i]).price(meta.Refetch[i].Usage))
	}
	row.CostUSD, row.Costs, row.RefetchUSD = p.amount(cost.price), TokenCosts(cost.split), refetch.usd
	row.BilledUSD, row.LoggedUSD = p.amount(billed.price), p.billed(meta.Logged)
	row.IngestUSD, row.CachedUSD = p.amount(ingest.price), p.amount(cached.price)
	if len(meta.Judge) > 0 { // a row of version 1 has only the sum
		meta.JudgeUSD = p.billed(meta.Judge)
	}
}

func (p *rowPricer) quote(c *Charge) quote {
	q := c.quote(p.table)
	source := q.model.Source
	if source == "" && q.stated && *c.USD > 0 {
		source = statedPrices
	}
	if source != "" && !slices.Contains(p.sources, source) {
		p.sources = append(p.sources, source)
	}
	return q
}

func (p *rowPricer) billed(charges []Charge) *float64 {
	var sum priceSum
	for i := range charges {
		sum.add(p.quote(&charges[i]).price(charges[i].Usage))
	}
	return p.amount(sum.price)
}

// amount returns nil for a price that is unknown.
func (p *rowPricer) amount(s price) *float64 {
	if !s.known {
		return nil
	}
	if len(p.amounts) == cap(p.amounts) {
		p.amounts = make([]float64, 0, min(2*cap(p.amounts)+1, 4096))
	}
	p.amounts = append(p.amounts, s.usd)
	return &p.amounts[len(p.amounts)-1]
}

// A quote prices a charge, both with its own usage and with another.
type quote struct {
	*Charge
	model prices.Model
	// stated is set if the price that the provider states is used. The user's own price wins over it.
	stated bool
}

func (c *Charge) quote(table *Prices) quote {
	model := c.pricedAs(table)
	return quote{c, model, c.USD != nil && !model.Given}
}

// pricedAs returns the prices of the model that the reply names, or else of the one that the user asked for.
func (c *Charge) pricedAs(table *Prices) prices.Model {
	asked := table.Find(c.Model)
	if rest, extends := strings.CutPrefix(c.Served, c.Model); c.Served == "" || extends && isSnapshot(rest) && asked.Given {
		return asked
	}
	if served := table.Find(c.Served); served.Source != "" || c.Assumed && !asked.Given {
		return served
	}
	return asked
}

// isSnapshot reports whether a suffix of a model's name starts like a date, as "-20251001" and "@2025" do.
func isSnapshot(suffix string) bool {
	return len(suffix) >= 5 && (suffix[0] == '-' || suffix[0] == '@') && strings.Trim(suffix[1:5], "0123456789") == ""
}

func (q quote) terms(u Usage) prices.Usage {
	return prices.Usage{
		Prompt: u.PromptTokens, Completion: u.CompletionTokens,
		CacheRead: u.CacheReadTokens, CacheWrite: u.CacheWriteTokens, LongCacheWrite: u.LongCacheWriteTokens,
		Tier: q.Tier, Region: q.Region, WebSearches: q.WebSearches, Time: q.Time,
	}
}

// listed is the price of u by the table.
func (q quote) listed(u Usage) price {
	if q.Unbilled {
		return price{known: true}
	}
	if cost, known := q.model.Cost(q.terms(u)); known {
		return priceOf(cost)
	}
	return price{}
}

// price is what the charge would cost with the usage u. A stated price changes with the usage as the listed one does.
// For a model with no listed price, it is therefore known only for the charge's own usage.
func (q quote) price(u Usage) price {
	listed := q.listed(u)
	if !q.stated || !listed.known && u != q.Usage {
		return listed
	}
	var stated price
	if own := q.listed(q.Usage); own.usd > 0 {
		stated = priceOf(listed.split.Times(*q.USD / own.usd))
	} else {
		stated = q.typical(u)
	}
	if u == q.Usage {
		stated.usd = *q.USD // without errors of rounding
	}
	return stated
}

// typical spreads the stated price over the tokens by the usual ratios between prices, and prices u at those rates.
func (q quote) typical(u Usage) price {
	own := prices.Typical(q.terms(q.Usage)).Total()
	if own == 0 {
		return priceOf(prices.Cost{Output: *q.USD})
	}
	return priceOf(prices.Typical(q.terms(u)).Times(*q.USD / own))
}

// beyondRead is what the first uncached tokens of u cost beyond a read. In a prompt, long writes come first, then
// ordinary writes, and then plain input.
func (q quote) beyondRead(u Usage, tokens int) float64 {
	tokens = min(tokens, u.PromptTokens-u.CacheReadTokens)
	hit := u
	hit.CacheReadTokens += tokens
	hit.CacheWriteTokens, hit.LongCacheWriteTokens = max(u.CacheWriteTokens-tokens, 0), max(u.LongCacheWriteTokens-tokens, 0)
	paid, read := q.price(u), q.price(hit)
	if paid.known && !read.known {
		read = q.typical(hit)
	}
	return paid.usd - read.usd
}

// Billed is the price of the usage as it was reported, or nil if that is unknown. It takes the price that the provider
// states, unless the user has given their own.
func (c Charge) Billed(table *Prices) *float64 {
	if p := c.quote(table).price(c.Usage); p.known {
		return new(p.usd)
	}
	return nil
}

// BilledUSD is the sum of [Charge.Billed]. It is nil if there is no charge, or one has no price.
func BilledUSD(charges []Charge, table *Prices) *float64 {
	return (&rowPricer{table: table}).billed(charges)
}
