package prices

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A model is all the prices of one model.
type model struct {
	periods  []period // in order; the first has no start
	offPeak  []window
	flat     bool // the plain prices hold for every service tier and region
	minCache int
}

// A period is the prices from one date on.
type period struct {
	from          time.Time
	peak, offPeak tariff
}

// A tariff has the rates of each service tier, in rising order of prompt length.
type tariff map[string][]rate

const plainTier = ""

// These come from the providers' pricing guides, and hold for all their models.
const (
	usRegionFactor = 1.1  // Anthropic multiplies the price of every token by this for inference_geo "us"
	webSearchUSD   = 0.01 // one search, at Anthropic and at OpenAI
)

// tierKeys gives LiteLLM's name for the service tiers that replies call otherwise.
var tierKeys = map[string]string{
	"default": plainTier, "standard": plainTier, "auto": plainTier, "on_demand": plainTier, "batch": "batches",
}

// A rate prices every token of a call whose prompt is longer than above, in dollars per million tokens. A cache write
// of 0 is not a price of its own: the tokens are ordinary input.
type rate struct {
	above                                 int
	unpriced                              bool // the service tier has no price for prompts this long
	input, output                         float64
	cacheRead, cacheWrite, longCacheWrite float64
}

// A window is a part of the day, in UTC. It passes midnight if it does not end after it starts.
type window struct {
	start, end time.Duration
	weekdays   []time.Weekday // nil for every day
	zone       *time.Location // of the weekdays
}

func (m *model) rate(u Usage) (r rate, known bool) {
	tier := strings.ToLower(u.Tier)
	if key, ok := tierKeys[tier]; ok || m.flat {
		tier = key
	}
	for _, next := range m.tariff(u.Time)[tier] {
		if next.above == 0 || u.Prompt > next.above {
			r, known = next, !next.unpriced
		}
	}
	if !m.flat && strings.EqualFold(u.Region, "us") {
		r = r.times(usRegionFactor)
	}
	return r, known
}

// plain returns today's rate for a short prompt.
func (m *model) plain() rate {
	r, _ := m.rate(Usage{})
	return r
}

func (m *model) tariff(at time.Time) tariff {
	current := m.periods[0]
	for _, next := range m.periods[1:] {
		if at.IsZero() && time.Now().After(next.from) || !at.Before(next.from) {
			current = next
		}
	}
	if !at.IsZero() && slices.ContainsFunc(m.offPeak, func(w window) bool { return w.contains(at) }) {
		return current.offPeak
	}
	return current.peak
}

func (w window) contains(at time.Time) bool {
	if w.weekdays != nil && !slices.Contains(w.weekdays, at.In(w.zone).Weekday()) {
		return false
	}
	clock := at.Sub(at.Truncate(24 * time.Hour))
	if w.start < w.end {
		return w.start <= clock && clock < w.end
	}
	return w.start <= clock || clock < w.end
}

func (r rate) cost(u Usage) Cost {
	write := cmp.Or(r.cacheWrite, r.input)
	long := min(u.LongCacheWrite, u.CacheWrite)
	return Cost{
		CacheRead:  float64(u.CacheRead) * r.cacheRead / 1e6,
		CacheWrite: (float64(u.CacheWrite-long)*write + float64(long)*cmp.Or(r.longCacheWrite, write)) / 1e6,
		Input:      float64(max(u.Prompt-u.CacheRead-u.CacheWrite, 0)) * r.input / 1e6,
		Output:     float64(u.Completion)*r.output/1e6 + float64(u.WebSearches)*webSearchUSD,
	}
}

func (r rate) times(factor float64) rate {
	r.input, r.output = r.input*factor, r.output*factor
	r.cacheRead, r.cacheWrite, r.longCacheWrite = r.cacheRead*factor, r.cacheWrite*factor, r.longCacheWrite*factor
	return r
}
