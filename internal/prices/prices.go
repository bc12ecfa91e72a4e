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
	// Time is when the call was made. If it is zero, today's prices apply, without any off-peak discount.
	Time time.Time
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
// tokens, for every tier and time. Reads and writes without a price cost as much as input, and the hour's write as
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
	m := &model{anyTier: true, periods: []period{{peak: tariff{plainTier: {flat}}}}}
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
			return fmt.Errorf("--price is for one model, and the run has %s: name it with --model, or use --prices", strings.Join(asked, ", "))
		}
		delete(l.models, "")
		l.models[strings.ToLower(asked[0])] = m
	}
	return nil
}

// Cost returns the price of one call. If the model has no price, or none for the call's tier, known is false.
func (t *Table) Cost(name string, u Usage) (usd float64, known bool) {
	m, _ := t.find(name)
	if m == nil {
		return 0, false
	}
	r, known := m.rate(u)
	return r.cost(u), known
}

// Source says where the model's prices come from, such as "list prices of 2026-12-31". It is empty if there are none.
func (t *Table) Source(name string) string {
	_, source := t.find(name)
	return source
}

// Given is true if the model's prices come from Set or Load.
func (t *Table) Given(name string) bool {
	m, _ := t.findGiven(spellings(name))
	return m != nil
}

// Cache describes the model's prompt cache. A price of one's own does not change the minimum, so unless it comes with
// one, the list's stands.
func (t *Table) Cache(name string) (c Cache) {
	m, _ := t.find(name)
	if m == nil {
		return c
	}
	r := m.plain()
	c = Cache{MinTokens: m.minCache, ChargesWrites: r.cacheWrite > r.input}
	if c.MinTokens == 0 {
		if listed := list().find(spellings(name)); listed != nil {
			c.MinTokens = listed.minCache
		}
	}
	return c
}

func (t *Table) find(name string) (m *model, source string) {
	names := spellings(name)
	if m, source = t.findGiven(names); m == nil && t.listed {
		if m = list().find(names); m != nil {
			source = list().source
		}
	}
	return m, source
}

func (t *Table) findGiven(names []string) (m *model, source string) {
	for _, layer := range slices.Backward(t.given) {
		if m := layer.find(names); m != nil {
			return m, layer.source
		}
	}
	return nil, ""
}

func (l layer) find(names []string) *model {
	for _, name := range names {
		if m := l.models[name]; m != nil {
			return m
		}
	}
	return nil
}
