package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"contextbench/core"
)

// pricing is the user's own prices.
type pricing struct {
	price     []string
	priceFile string
}

func (p *pricing) priceFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&p.price, "price", nil, "a model's `PRICES` in dollars per million tokens, as MODEL=IN,OUT,READ,WRITE,HOUR; "+
		"the last three are optional, and are for cache reads, writes and one-hour writes; MODEL defaults to --model; repeatable")
	flags.StringVar(&p.priceFile, "prices", "", "`FILE` of prices in LiteLLM's format")
}

// prices lays the user's prices over the list prices. A --price that names no model is for defaultModel. If that is
// empty, it is for the one model that the run asks for.
func (p *pricing) prices(defaultModel string) (*core.Prices, error) {
	table := core.ListPrices()
	if p.priceFile != "" {
		if err := table.Load(p.priceFile); err != nil {
			return nil, core.BadInput("--prices: %w", err)
		}
	}
	for _, price := range p.price {
		if price == "" { // as from a variable that is not set
			continue
		}
		model, dollars, named := splitPrice(price)
		if named && model == "" {
			return nil, core.BadInput("--price %s has no model before the =", price)
		}
		if err := table.Set(cmp.Or(model, defaultModel), dollars); err != nil {
			return nil, core.BadInput("--price: %w", err)
		}
	}
	return table, nil
}

// PriceWarnings names each --price that had no effect on a result, or that makes the cache of a replay worthless.
func (p *pricing) PriceWarnings(result *core.Result) (warnings []string) {
	if len(p.price) == 0 {
		return nil
	}
	reads := map[string]int{} // of the cache, for each model that was asked for or answered
	for i := range result.Rows {
		meta := &result.Rows[i].Metadata
		for _, c := range slices.Concat(meta.Charges, meta.Judge, meta.Logged) {
			reads[c.Model] += c.CacheReadTokens
			reads[cmp.Or(c.Served, c.Model)] += c.CacheReadTokens
		}
	}
	for _, price := range p.price {
		model, dollars, named := splitPrice(price)
		var table core.Prices
		if table.Set(model, dollars) != nil { // it is empty
			continue
		}
		used, cached := !named, false
		for name, tokens := range reads {
			if !named || table.Find(name).Given {
				used, cached = true, cached || tokens > 0
			}
		}
		if !used && len(reads) > 0 {
			warnings = append(warnings, fmt.Sprintf("--price %s has no effect, because no call was to %s. The models in this run are: %s",
				price, model, strings.Join(slices.Sorted(maps.Keys(reads)), ", ")))
		} else if cached && strings.Count(dollars, ",") == 1 && result.Replayed() {
			warnings = append(warnings, fmt.Sprintf("--price %s has no price for the cache, so cached tokens cost as much as other input. "+
				"To price them, write MODEL=IN,OUT,READ,WRITE,HOUR", price))
		}
	}
	return warnings
}

// splitPrice splits the value of --price.
func splitPrice(price string) (model, dollars string, named bool) {
	i := strings.LastIndexByte(price, '=')
	return strings.TrimSpace(price[:max(i, 0)]), price[i+1:], i >= 0
}
