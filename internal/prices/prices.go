// Package prices turns billed tokens into US dollars.
package prices

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Usage describes one call. Its length, tier and time decide its prices, so calls must be priced one by one.
type Usage struct {
	// Prompt includes CacheRead and CacheWrite.
	Prompt, Completion, CacheRead, CacheWrite int
	// LongCacheWrite is the part of CacheWrite that is kept longer: an hour at Anthropic, twelve at OpenAI.
	LongCacheWrite int
	// Tier is the reply's service_tier, or Anthropic's speed. "", default, standard and auto are the plain price.
	Tier string
	// Region is Anthropic's inference_geo.
	Region string
	// WebSearches counts the searches that the provider ran.
	WebSearches int
	// Time is when the call was made. If it is zero, today's prices apply, without any off-peak discount.
	Time time.Time
}

// Cost is the price of a call in dollars, by the type of token. Output includes the fees for web searches.
type Cost struct{ CacheRead, CacheWrite, Input, Output float64 }

// Total is the whole price.
func (c Cost) Total() float64 { return c.Input + c.CacheRead + c.CacheWrite + c.Output }

// Plus adds two costs, part by part.
func (c Cost) Plus(other Cost) Cost {
	return Cost{c.CacheRead + other.CacheRead, c.CacheWrite + other.CacheWrite, c.Input + other.Input, c.Output + other.Output}
}

// Times returns c with each part multiplied by factor.
func (c Cost) Times(factor float64) Cost {
	return Cost{c.CacheRead * factor, c.CacheWrite * factor, c.Input * factor, c.Output * factor}
}

// Cache is what a price list knows of a model's prompt cache.
type Cache struct {
	// MinTokens is the shortest prefix that is cached, or 0 if that is unknown.
	MinTokens int
	// ChargesWrites is true if writing to the cache costs more than plain input.
	ChargesWrites bool
}

// A Table holds the prices of models. Fill it first; from then on it is safe for concurrent use.
type Table struct {
	given  []layer // later ones win
	listed bool    // whether the built-in list lies beneath them
}

// A layer is the prices from one source, by model name in lower case.
type layer struct {
	source string
	models map[string]*model
}

// Set gives a model the prices in spec, "INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE[,HOUR_WRITE]]]" in dollars per million
// tokens, for every tier, region and time. Reads and writes without a price cost as much as input, and the hour's write as
// much as the other. With an empty name, they are for the one model that a run turns out to ask for.
func (t *Table) Set(name, spec string) error {
	fields := strings.Split(spec, ",")
	var prices []float64
	for _, field := range fields {
		price, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(field), "$"), 64)
		if err == nil && price >= 0 && !math.IsInf(price, 0) {
			prices = append(prices, price)
		}
	}
	if len(prices) != len(fields) || len(prices) < 2 || len(prices) > 5 {
		return fmt.Errorf("price %q: give INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE[,HOUR_WRITE]]] in dollars per million "+
			"tokens, such as 1,5,0.1,1.25,2", spec)
	}
	if len(prices) == 2 {
		prices = append(prices, prices[0])
	}
	prices = append(prices, 0, 0)
	flat := rate{input: prices[0], output: prices[1], cacheRead: prices[2], cacheWrite: prices[3], longCacheWrite: prices[4]}
	m := &model{flat: true, periods: []period{{peak: tariff{plainTier: {flat}}}}}
	t.given = append(t.given, layer{"as given", map[string]*model{strings.ToLower(name): m}})
	return nil
}

// Name gives the prices that were set with an empty name to the model that is asked for. It fails if there are several.
func (t *Table) Name(asked ...string) error {
	for _, l := range t.given {
		m := l.models[""]
		if m == nil || len(asked) == 0 {
			continue
		}
		if len(asked) > 1 {
			return fmt.Errorf("--price does not say which model it is for, and the run has %s: write --price MODEL=INPUT,OUTPUT", strings.Join(asked, ", "))
		}
		delete(l.models, "")
		l.models[strings.ToLower(asked[0])] = m
	}
	return nil
}

// A Model is what a table knows of one model's prices. The zero Model has none.
type Model struct {
	// Source says where the prices come from, such as "list prices of 2026-12-31". It is empty if there are none.
	Source string
	// Given is true if the prices come from Set or Load.
	Given   bool
	tariffs *model
}

// Find looks up a model. It allocates nothing for a name that has been looked up before.
func (t *Table) Find(name string) Model {
	known := resolve(name)
	for _, layer := range slices.Backward(t.given) {
		if m := layer.find(known.spellings); m != nil {
			return Model{layer.source, true, m}
		}
	}
	if t.listed && known.listed != nil {
		return Model{list().source, false, known.listed}
	}
	return Model{}
}

// Source is [Model.Source].
func (t *Table) Source(name string) string { return t.Find(name).Source }

// Cost returns the price of one call. If the model has no price, or none for the call's tier, known is false.
func (m Model) Cost(u Usage) (cost Cost, known bool) {
	if m.tariffs == nil {
		return cost, false
	}
	r, known := m.tariffs.rate(u)
	return r.cost(u), known
}

// Typical is the price of a call to a model with the usual ratios between its prices. It is for splitting a stated price
// whose parts are unknown, so only its proportions mean anything.
func Typical(u Usage) Cost {
	return rate{input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25, longCacheWrite: 2}.cost(u)
}

// Cache describes the model's prompt cache. A price of one's own does not change the minimum, so unless it comes with
// one, the list's stands.
func (t *Table) Cache(name string) (c Cache) {
	m := t.Find(name).tariffs
	if m == nil {
		return c
	}
	r := m.plain()
	c = Cache{MinTokens: m.minCache, ChargesWrites: r.cacheWrite > r.input}
	if listed := resolve(name).listed; c.MinTokens == 0 && listed != nil {
		c.MinTokens = listed.minCache
	}
	return c
}

func (l layer) find(names []string) *model {
	for _, name := range names {
		if m := l.models[name]; m != nil {
			return m
		}
	}
	return nil
}
