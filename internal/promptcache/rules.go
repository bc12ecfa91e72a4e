// Package promptcache is our model of a provider's prompt cache. It is the only cache simulation in the product.
//
// The model has four rules:
//
//  1. An entry stands for a prefix of a prompt: the tool schemas, and then the messages up to some point. It belongs to one
//     model and to the parameters that the provider counts as part of the prompt.
//  2. A call reads the longest entry that it can find, and writes entries for its own prefixes. The provider's [Scheme]
//     says where it looks and where it writes. No prefix under [Rules.MinTokens] is cached.
//  3. An entry lives for [Rules.Lifetime] after its last use, or for an hour if its mark asks for that.
//  4. What a log shows of the real cache overrules the other rules. See [Evidence].
//
// Sizes are in the provider's tokens. Where the provider has not counted a prefix, we scale our own count, and
// [Split.Doubt] says how far off that may be.
package promptcache

import (
	"cmp"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/internal/history"
	"contextbench/internal/prices"
	"contextbench/prompt"
)

// A Scheme says where a provider's cache entries end.
type Scheme int

// The schemes.
const (
	// AnyPrefix caches without being asked and without charge, up to any point: OpenAI before GPT-5.6, and most others.
	AnyPrefix Scheme = iota
	// AtMarks caches only at the marks that a request sets: Anthropic.
	AtMarks
	// AtTurns caches at the end of the last turn, and at marks: OpenAI from GPT-5.6.
	AtTurns
)

// Rules are one provider's.
type Rules struct {
	Scheme Scheme
	// MinTokens is the shortest prefix that is cached, and a read is a multiple of Granule.
	MinTokens, Granule int
	// Lifetime is how long an entry lasts after its last use, unless its mark is for an hour. 0 means for ever.
	Lifetime time.Duration
}

// UsualMinTokens is the shortest prefix that most providers cache.
const UsualMinTokens = 1024

// ShortLifetime is how long an entry lasts at an ordinary mark.
const ShortLifetime = 5 * time.Minute

const lookBack = 20 // positions, the breakpoint's own included

var (
	list       = sync.OnceValue(prices.List)
	gptVersion = regexp.MustCompile(`gpt-(\d)(?:\.(\d+))?\b`)
)

// For returns the rules for a prompt: Anthropic's on Messages and wherever Claude is sent marks, and else OpenAI's.
func For(model string, p *history.Prompt) Rules {
	if p.API == prompt.Messages || len(p.Marks) > 0 && !gptVersion.MatchString(model) {
		return Rules{AtMarks, cmp.Or(list().Cache(model).MinTokens, UsualMinTokens), 1, ShortLifetime}
	}
	rules := Rules{AnyPrefix, UsualMinTokens, 128, 30 * time.Minute}
	if version := gptVersion.FindStringSubmatch(model); version != nil {
		if minor, _ := strconv.Atoi(version[2]); version[1] > "5" || version[1] == "5" && minor >= 6 {
			rules.Scheme, rules.Granule = AtTurns, 1
		}
	}
	if gjson.GetBytes(p.Params, "prompt_cache_options.ttl").Str == "12h" {
		rules.Lifetime = 12 * time.Hour
	}
	return rules
}

// Round returns what the provider reports for a hit of n tokens.
func (r Rules) Round(n int) int {
	if n < r.MinTokens {
		return 0
	}
	return n - n%max(r.Granule, 1)
}

// LifetimeOf returns how long the entry at the end of p lasts. 0 means for ever.
func (r Rules) LifetimeOf(p *history.Prompt) time.Duration {
	if n := len(p.Marks); r.Scheme != AnyPrefix && n > 0 && p.Marks[n-1].Mark == prompt.LongMark {
		return time.Hour
	}
	return r.Lifetime
}
