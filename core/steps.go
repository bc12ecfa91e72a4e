package core

import (
	"cmp"
	"slices"
)

// A StepBill is what one request of a conversation cost one system, had it run alone.
type StepBill struct {
	// CostUSD covers all the calls for the request. It is nil if one has no price.
	CostUSD *float64
	// PromptTokens and CacheReadTokens are those of the call that took the conversation to the model.
	PromptTokens, CacheReadTokens int
	// Broke is set if the read fell well short of the system's previous prompt, which the cache could have held.
	Broke bool
}

// Bills follows the systems through one conversation. The zero value is ready for its start.
type Bills struct {
	previous map[string]int // each system's last prompt, in tokens
	// cacheable is a size of prompt that the provider is known to cache, or 0 while it has shown no cache.
	cacheable int
}

const (
	// largestMinimum is the most tokens that a provider with a cache asks of a prompt before it caches it.
	largestMinimum = 4096
	// A read may fall short by so many tokens, or by one part in so many, before that is a break: caches count in blocks.
	slackTokens, slackParts = 256, 20
)

// Next takes the rows of the conversation's next example, and returns a bill for each request of each. A nil row has none.
func (b *Bills) Next(rows []*Row) [][]StepBill {
	if b.previous == nil {
		b.previous = map[string]int{}
	}
	for _, row := range rows {
		if row != nil {
			b.learn(row)
		}
	}
	bills := make([][]StepBill, len(rows))
	for i, row := range rows {
		if row == nil {
			continue
		}
		bills[i] = row.stepBills()
		for j := range bills[i] {
			if bill, previous := &bills[i][j], b.previous[row.System]; bill.PromptTokens > 0 {
				bill.Broke = b.cacheable > 0 && previous >= b.cacheable &&
					previous-bill.CacheReadTokens > max(slackTokens, previous/slackParts)
				b.previous[row.System] = bill.PromptTokens
			}
		}
	}
	return bills
}

func (b *Bills) learn(row *Row) {
	for _, c := range row.Metadata.Charges {
		if cached := c.CacheReadTokens + c.CacheWriteTokens; cached > 0 {
			b.cacheable = min(cmp.Or(b.cacheable, largestMinimum), cached)
		}
	}
	if slices.Contains(row.Findings, FoundMarksDropped) {
		b.cacheable = cmp.Or(b.cacheable, largestMinimum)
	}
}

// stepBills takes a request's first call of some size for the conversation's: smaller ones are errands, and later ones
// are rounds that read what the first wrote.
func (r *Row) stepBills() []StepBill {
	byRequest := map[int][]Charge{}
	for _, c := range r.Metadata.Charges {
		byRequest[c.Request] = append(byRequest[c.Request], c)
	}
	bills := make([]StepBill, max(r.Metadata.Requests, 1))
	for i := range bills {
		charges, largest := byRequest[i], 0
		if bills[i].CostUSD = total(charges, func(c Charge) *float64 { return c.CostUSD }); len(charges) == 0 {
			bills[i].CostUSD = new(0.0)
		}
		charges = slices.DeleteFunc(charges, func(c Charge) bool { return c.Ingest })
		for _, c := range charges {
			largest = max(largest, c.PromptTokens)
		}
		if at := slices.IndexFunc(charges, func(c Charge) bool { return 2*c.PromptTokens >= largest }); at >= 0 {
			own := cmp.Or(charges[at].Alone, &charges[at].Usage)
			bills[i].PromptTokens, bills[i].CacheReadTokens = own.PromptTokens, own.CacheReadTokens
		}
	}
	return bills
}
