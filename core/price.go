package core

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"contextbench/internal/lists"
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
	var priced []string
	for i := range r.Rows {
		row := &r.Rows[i]
		meta := &row.Metadata
		if len(meta.Charges) == 0 && meta.Total() > 0 {
			meta.Charges = []Charge{{Model: models[row.System], Usage: meta.Usage}}
		}
		meta.Charges = slices.Clone(meta.Charges) // results share rows' lists
		for j := range meta.Charges {
			c := &meta.Charges[j]
			c.CostUSD, priced = c.cost(table), lists.Union(priced, []string{c.pricedAs(table)})
		}
		cost := func(c Charge) *float64 { return c.CostUSD }
		billed := func(c Charge) *float64 { return c.Billed(table) }
		row.CostUSD, row.BilledUSD, row.LoggedUSD = total(meta.Charges, cost), total(meta.Charges, billed), total(meta.Logged, billed)
		row.IngestUSD = total(slices.DeleteFunc(slices.Clone(meta.Charges), func(c Charge) bool { return !c.Ingest }), cost)
		if meta.HistoryTokens != nil {
			row.CachedUSD = total(meta.Charges, func(c Charge) *float64 {
				return c.listed(table, Usage{PromptTokens: c.PromptTokens, CompletionTokens: c.CompletionTokens, CacheReadTokens: *meta.HistoryTokens})
			})
		}
		if len(meta.Charges) == 0 && table.Source(models[row.System]) != "" {
			row.CostUSD, row.BilledUSD = new(0.0), new(0.0)
		}
		if len(meta.Judge) > 0 { // a row of version 1 has only the sum
			meta.JudgeUSD = total(meta.Judge, billed)
		}
		for _, c := range meta.Judge {
			priced = lists.Union(priced, []string{c.pricedAs(table)})
		}
	}
	var sources []string
	for _, model := range priced {
		if source := table.Source(model); model != "" && source != "" {
			sources = lists.Union(sources, []string{source})
		}
	}
	r.Config.Prices = strings.Join(sources, "; ")
}

// total is nil if there is no charge, or one has no price.
func total(charges []Charge, price func(Charge) *float64) *float64 {
	if len(charges) == 0 {
		return nil
	}
	sum := 0.0
	for _, c := range charges {
		usd := price(c)
		if usd == nil {
			return nil
		}
		sum += *usd
	}
	return &sum
}

var snapshot = regexp.MustCompile(`^[-@]\d{4}`)

// pricedAs returns the model that the reply names if that has a price, else the one that the user asked for, else "".
func (c Charge) pricedAs(table *Prices) string {
	rest, extends := strings.CutPrefix(c.Served, c.Model)
	switch {
	case c.Served == "", extends && snapshot.MatchString(rest) && table.Given(c.Model):
		return c.Model
	case table.Source(c.Served) != "":
		return c.Served
	case !c.Assumed || table.Given(c.Model):
		return c.Model
	}
	return ""
}

// listed is the price of a usage by the table, or nil.
func (c Charge) listed(table *Prices, u Usage) *float64 {
	model := c.pricedAs(table)
	usd, known := table.Cost(model, prices.Usage{
		Prompt: u.PromptTokens, Completion: u.CompletionTokens, Tier: c.Tier, Time: c.Time,
		CacheRead: u.CacheReadTokens, CacheWrite: u.CacheWriteTokens, LongCacheWrite: u.LongCacheWriteTokens,
	})
	if !known {
		return nil
	}
	return &usd
}

// Billed is the price of the usage as it was reported, or nil if that is unknown. It takes the price that the provider
// states, unless the user has given their own.
func (c Charge) Billed(table *Prices) *float64 {
	if c.USD != nil && !table.Given(c.pricedAs(table)) {
		return c.USD
	}
	return c.listed(table, c.Usage)
}

// cost is the price of the usage that the system would have had alone.
func (c Charge) cost(table *Prices) *float64 {
	billed := c.Billed(table)
	if c.Alone == nil {
		return billed
	}
	alone, listed := c.listed(table, *c.Alone), c.listed(table, c.Usage)
	if alone == nil || *listed == *billed {
		return alone
	}
	return new(*billed * *alone / cmp.Or(*listed, 1)) // a stated price rises as the listed one does
}

// BilledUSD is the sum of [Charge.Billed]. It is nil if there is no charge, or one has no price.
func BilledUSD(charges []Charge, table *Prices) *float64 {
	return total(charges, func(c Charge) *float64 { return c.Billed(table) })
}
