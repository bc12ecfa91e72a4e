package spec

import (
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
	flags.StringArrayVar(&p.price, "price", nil, "dollars per million tokens, as `[MODEL=]IN,OUT[,READ[,WRITE[,HOUR]]]`; "+
		"the last three are for the cache, and MODEL defaults to --model; repeatable")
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
		model, dollars := defaultModel, price
		if i := strings.LastIndexByte(price, '='); i >= 0 {
			if model, dollars = strings.TrimSpace(price[:i]), price[i+1:]; model == "" {
				return nil, core.BadInput("--price %s has no model before the =", price)
			}
		}
		if err := table.Set(model, dollars); err != nil {
			return nil, core.BadInput("--price: %w", err)
		}
	}
	return table, nil
}
