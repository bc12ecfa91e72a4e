package core

import (
	"math"
	"testing"
)

const haiku = "claude-haiku-4-5" // $1 for input, 5 for output, 0.1 for a read, 1.25 for a write and 2 for an hour's

func pricedRow(table *Prices, meta Metadata) (Row, string) {
	r := Result{Rows: []Row{{Metadata: meta}}}
	r.Price(table)
	return r.Rows[0], r.Config.Prices
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-12 }

func TestPriceSplitsCostsAndPricesMisses(t *testing.T) {
	usage := Usage{PromptTokens: 10_000, CacheReadTokens: 1000, CacheWriteTokens: 6000, LongCacheWriteTokens: 2000, CompletionTokens: 100}
	listed := TokenCosts{CacheRead: 0.0001, CacheWrite: 0.009, Input: 0.003, Output: 0.0005}
	twice := TokenCosts{CacheRead: 0.0002, CacheWrite: 0.018, Input: 0.006, Output: 0.001}
	const miss = 0.0038 + 0.00115 // 2,000 tokens written for an hour and 1,000 for five minutes
	for name, test := range map[string]struct {
		charge Charge
		want   TokenCosts
		miss   float64
	}{
		"listed":           {Charge{Model: haiku, Usage: usage}, listed, miss},
		"alone":            {Charge{Model: haiku, Usage: Usage{PromptTokens: 10_000, CacheReadTokens: 10_000}, Alone: &usage}, listed, miss},
		"stated":           {Charge{Model: haiku, Usage: usage, USD: new(0.0252)}, twice, 2 * miss},
		"stated, unlisted": {Charge{Model: "other", Usage: usage, USD: new(0.0252)}, twice, 2 * miss},
		"unbilled":         {Charge{Model: haiku, Usage: usage, Unbilled: true}, TokenCosts{}, 0},
		"searches":         {Charge{Model: haiku, Usage: Usage{PromptTokens: 1000}, WebSearches: 2}, TokenCosts{Input: 0.001, Output: 0.02}, 0.0009},
	} {
		test.charge.Miss = &Miss{Tokens: 3000}
		row, _ := pricedRow(ListPrices(), Metadata{Charges: []Charge{test.charge}})
		got, want := row.Costs, test.want
		if !near(got.CacheRead, want.CacheRead) || !near(got.CacheWrite, want.CacheWrite) || !near(got.Input, want.Input) || !near(got.Output, want.Output) {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
		if !near(*row.CostUSD, want.CacheRead+want.CacheWrite+want.Input+want.Output) {
			t.Errorf("%s: the split does not add up to $%v", name, *row.CostUSD)
		}
		if usd := *row.Metadata.Charges[0].Miss.USD; !near(usd, test.miss) {
			t.Errorf("%s: the miss costs $%v, want $%v", name, usd, test.miss)
		}
	}
}

func TestOneUnpricedChargeLeavesTheRowUnpriced(t *testing.T) {
	known, unknown := Charge{Model: haiku, Usage: Usage{PromptTokens: 1000}}, Charge{Model: "other", Usage: Usage{PromptTokens: 1000}}
	unknown.Miss = &Miss{Tokens: 500}
	row, _ := pricedRow(ListPrices(), Metadata{Charges: []Charge{known, unknown, known}, Refetch: []Charge{known, known}})
	if row.CostUSD != nil || row.Costs != (TokenCosts{}) || row.Metadata.Charges[1].Miss.USD != nil || !near(row.RefetchUSD, 0.002) {
		t.Errorf("%+v", row)
	}
}

func TestPriceSaysWhenOnlyTheLogKnowsAPrice(t *testing.T) {
	row, source := pricedRow(ListPrices(), Metadata{Logged: []Charge{{Model: "other", Usage: Usage{PromptTokens: 1000}, USD: new(0.3)}}})
	if *row.LoggedUSD != 0.3 || source != statedPrices {
		t.Errorf("$%v, from %q", *row.LoggedUSD, source)
	}
}

func TestPricingAgainLeavesACopyAlone(t *testing.T) {
	first, _ := pricedRow(ListPrices(), Metadata{Charges: []Charge{{Model: haiku, Usage: Usage{PromptTokens: 1000}, Miss: &Miss{Tokens: 1000}}}})
	table := ListPrices()
	if err := table.Set(haiku, "7,7,1"); err != nil {
		t.Fatal(err)
	}
	second := Result{Rows: []Row{first}}
	second.Price(table)
	if c := first.Metadata.Charges[0]; !near(*c.CostUSD, 0.001) || !near(*c.Miss.USD, 0.0009) || !near(*second.Rows[0].CostUSD, 0.007) {
		t.Errorf("the first has $%v, and the second $%v", *c.CostUSD, *second.Rows[0].CostUSD)
	}
}

func BenchmarkPrice(b *testing.B) {
	usage := Usage{PromptTokens: 10_000, CacheReadTokens: 9000, CompletionTokens: 100}
	r := Result{Rows: make([]Row, 100_000)}
	for i := range r.Rows {
		r.Rows[i].Metadata.Charges = Charges(haiku, usage, Receipt{Model: haiku + "-20251001"})
		r.Rows[i].Metadata.Logged = Charges(haiku, usage, Receipt{})
	}
	b.ReportAllocs()
	for b.Loop() {
		for i := range r.Rows {
			r.Rows[i].CostUSD = nil
		}
		r.Price(ListPrices())
	}
}
