// Package prices turns billed tokens into US dollars.
package prices

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Usage counts the tokens of one call. A long prompt has its own prices, so calls must be priced one by one.
type Usage struct {
	// Prompt includes CacheRead and CacheWrite.
	Prompt, Completion, CacheRead, CacheWrite int
	// LongCacheWrite is the part of CacheWrite that is kept for an hour.
	LongCacheWrite int
}

// A Table holds the prices of models. Fill it first; from then on it is safe for concurrent use.
type Table struct {
	layers []layer // later ones win
}

// A layer is the prices from one source, by model name in lower case.
type layer struct {
	source string
	models map[string][]tier
}

// A tier prices every token of a call whose prompt is longer than above. A model's tiers are in rising order.
// Prices are dollars per million tokens. A cache write of 0 is not a price of its own: the tokens are ordinary input.
type tier struct {
	above                                 int
	input, output                         float64
	cacheRead, cacheWrite, longCacheWrite float64
}

// Set gives a model the prices in spec, "INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]]" in dollars per million tokens.
// Cached tokens without a price of their own cost as much as other input.
func (t *Table) Set(model, spec string) error {
	fields := strings.Split(spec, ",")
	var prices []float64
	for _, field := range fields {
		price, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(field), "$"), 64)
		if err == nil && price >= 0 && !math.IsInf(price, 0) {
			prices = append(prices, price)
		}
	}
	if len(prices) != len(fields) || len(prices) < 2 || len(prices) > 4 {
		return fmt.Errorf("price %q: give INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]] in dollars per million tokens, "+
			"such as 1,5,0.1,1.25", spec)
	}
	prices = append(prices, prices[0], prices[0])
	flat := tier{input: prices[0], output: prices[1], cacheRead: prices[2], cacheWrite: prices[3]}
	t.layers = append(t.layers, layer{"as given", map[string][]tier{strings.ToLower(model): {flat}}})
	return nil
}

// Cost returns the price of one call. If the model has no price, known is false.
func (t *Table) Cost(model string, u Usage) (usd float64, known bool) {
	tiers, _ := t.find(model)
	if tiers == nil {
		return 0, false
	}
	p := tiers[0]
	for _, next := range tiers[1:] {
		if u.Prompt > next.above {
			p = next
		}
	}
	write := cmp.Or(p.cacheWrite, p.input)
	long := min(u.LongCacheWrite, u.CacheWrite)
	return (float64(max(u.Prompt-u.CacheRead-u.CacheWrite, 0))*p.input +
		float64(u.CacheRead)*p.cacheRead +
		float64(u.CacheWrite-long)*write +
		float64(long)*cmp.Or(p.longCacheWrite, write) +
		float64(u.Completion)*p.output) / 1e6, true
}

// Source says where the model's prices come from, such as "list prices of 2026-03-22". It is empty if there are none.
func (t *Table) Source(model string) string {
	_, source := t.find(model)
	return source
}

func (t *Table) find(model string) (tiers []tier, source string) {
	names := spellings(strings.ToLower(model))
	for _, layer := range slices.Backward(t.layers) {
		for _, name := range names {
			if tiers, ok := layer.models[name]; ok {
				return tiers, layer.source
			}
		}
	}
	return nil, ""
}

// spellings returns the names that surely mean the same model at the same seller, nearest first. A reseller's prefix,
// such as azure/, is no such name, and nor is just any snapshot: gpt-4o-2024-05-13 costs twice as much as gpt-4o.
func spellings(model string) []string {
	if tuned, ok := strings.CutPrefix(model, "ft:"); ok { // priced by the model that it was tuned from
		base, _, _ := strings.Cut(tuned, ":")
		return []string{model, "ft:" + base}
	}
	prefix, bare, ok := strings.Cut(model, "/")
	if !ok {
		prefix, bare = "", model
	}
	own := maker(bare)
	if prefix != "" && prefix != own {
		return []string{model}
	}
	names := []string{model, bare, own + "/" + bare}
	if other, ok := twins[bare]; ok {
		names = append(names, other, own+"/"+other)
	}
	return names
}

// maker returns LiteLLM's prefix for the API of the company that makes the model.
func maker(model string) string {
	switch family, _, _ := strings.Cut(model, "-"); family {
	case "gpt", "chatgpt", "o1", "o3", "o4":
		return "openai"
	case "claude":
		return "anthropic"
	case "gemini", "deepseek":
		return family
	}
	return ""
}
