package prices

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The keys of an entry's prices, which are in dollars per token. Each can be followed by a prompt length, as in
// _above_200k_tokens, and then by a service tier, as in _flex.
const (
	inputKey        = "input_cost_per_token"
	outputKey       = "output_cost_per_token"
	readKey         = "cache_read_input_token_cost"
	hitKey          = "input_cost_per_token_cache_hit" // another name for readKey
	writeKey        = "cache_creation_input_token_cost"
	hourWriteKey    = writeKey + "_above_1hr"
	halfDayWriteKey = writeKey + "_above_12hr"
)

var serviceTiers = []string{"flex", "priority", "batches", "ultrafast"}

// An entry is one model's fields, or those that change under some condition.
type entry map[string]any

func asEntry(value any) entry {
	fields, _ := value.(map[string]any)
	return fields
}

// with returns e's fields, overridden by those of changes.
func (e entry) with(changes entry) entry {
	merged := make(entry, len(e))
	maps.Copy(merged, e)
	maps.Copy(merged, changes)
	return merged
}

// withSuffix returns the fields whose keys end in suffix, without it.
func (e entry) withSuffix(suffix string) entry {
	found := entry{}
	for key, value := range e {
		if key, ok := strings.CutSuffix(key, suffix); ok && value != nil {
			found[key] = value
		}
	}
	return found
}

// tariff returns nil unless e prices both input and output.
func (e entry) tariff() (tariff, error) {
	plain, err := e.rates()
	if plain == nil || plain[0].input == 0 && plain[0].output == 0 && e.charges() {
		return nil, err // if it charges, it is not free, but billed by the request, the second or the like
	}
	t := tariff{plainTier: plain}
	for _, tier := range serviceTiers {
		if e[inputKey+"_"+tier] == nil {
			continue
		}
		fields := e.withSuffix("_" + tier)
		for _, r := range plain {
			own := fields
			if r.above > 0 {
				own = fields.withSuffix(fmt.Sprintf("_above_%dk_tokens", r.above/1000))
			}
			if r, err = own.tierRate(r); err != nil {
				return nil, fmt.Errorf("%s: %w", tier, err)
			}
			t[tier] = append(t[tier], r)
		}
	}
	// Anthropic's fast mode multiplies every price. At OpenAI, fast is another name for priority.
	if factor, ok := asEntry(e["provider_specific_entry"])["fast"].(float64); ok && factor > 0 {
		for _, r := range plain {
			t["fast"] = append(t["fast"], r.times(factor))
		}
	} else {
		t["fast"] = t["priority"]
	}
	return t, nil
}

// tierRate returns the rate that e gives a service tier. Prices that it leaves out move as the input price does.
func (e entry) tierRate(plain rate) (rate, error) {
	input, _ := e[inputKey].(float64)
	if e[inputKey] == nil || plain.input == 0 {
		return rate{above: plain.above, unpriced: true}, nil
	}
	return e.over(plain.times(input * 1e6 / plain.input))
}

// rates returns the plain rates for each length of prompt, or nil.
func (e entry) rates() ([]rate, error) {
	var rates []rate
	current := e
	changes := e.byLength()
	for _, above := range slices.Sorted(maps.Keys(changes)) {
		if changes[above] != nil {
			current = current.with(changes[above])
		}
		if current[inputKey] == nil || current[outputKey] == nil && e["mode"] != "embedding" {
			return nil, nil
		}
		input, _ := current[inputKey].(float64)
		next, err := current.over(rate{above: above, cacheRead: input * 1e6})
		if err != nil {
			return nil, err
		}
		// Files often leave out the longer write for long prompts. It rises as the ordinary write does.
		n := len(rates)
		if n > 0 && changes[above][hourWriteKey] == nil && changes[above][halfDayWriteKey] == nil && rates[n-1].cacheWrite > 0 {
			next.longCacheWrite = rates[n-1].longCacheWrite * next.cacheWrite / rates[n-1].cacheWrite
		}
		rates = append(rates, next)
	}
	return rates, nil
}

// byLength brings both ways of pricing long prompts into one form: the fields that change, by the prompt length that
// they start above.
func (e entry) byLength() map[int]entry {
	changes := map[int]entry{0: nil}
	for key := range e {
		price, length, _ := strings.Cut(key, "_above_")
		digits, ok := strings.CutSuffix(length, "k_tokens")
		if !ok || price != inputKey && price != outputKey {
			continue
		}
		if thousands, err := strconv.ParseUint(digits, 10, 20); err == nil {
			changes[int(thousands)*1000] = e.withSuffix("_above_" + length)
		}
	}
	ranges, _ := e["tiered_pricing"].([]any)
	for _, item := range ranges {
		if bounds, _ := asEntry(item)["range"].([]any); len(bounds) == 2 {
			if from, ok := bounds[0].(float64); ok {
				changes[int(from)] = asEntry(item)
			}
		}
	}
	return changes
}

func (e entry) charges() bool {
	for key, value := range e {
		if price, _ := value.(float64); price > 0 && strings.Contains(key, "cost") {
			return true
		}
	}
	return false
}

// over returns r with the prices that e has.
func (e entry) over(r rate) (rate, error) {
	var err error
	set := func(price *float64, keys ...string) { // from the first that e has
		for _, key := range keys {
			if e[key] == nil {
				continue
			}
			perToken, ok := e[key].(float64)
			if !ok || perToken < 0 {
				err = cmp.Or(err, fmt.Errorf("%s must be a number of dollars, not %#v", key, e[key]))
			}
			*price = perToken * 1e6
			return
		}
	}
	set(&r.input, inputKey)
	set(&r.output, outputKey)
	set(&r.cacheRead, readKey, hitKey)
	set(&r.cacheWrite, writeKey)
	set(&r.longCacheWrite, hourWriteKey, halfDayWriteKey)
	return r, err
}
