// Package promptcache follows the providers' rules for caching prompts. It tells the offline model what to bill, and
// the engine how much of a reported cache read a system's own earlier calls explain.
package promptcache

import (
	"cmp"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"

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

const lookBack = 20 // positions, the breakpoint's own included

var (
	list       = sync.OnceValue(prices.List)
	gptVersion = regexp.MustCompile(`gpt-(\d)(?:\.(\d+))?\b`)
)

// For returns the rules for a prompt: Anthropic's on Messages and wherever Claude is sent marks, and else OpenAI's.
func For(model string, p prompt.Prompt) Rules {
	if p.API == prompt.Messages || p.HasMarks() && !gptVersion.MatchString(model) {
		return Rules{AtMarks, cmp.Or(list().Cache(model).MinTokens, UsualMinTokens), 1, 5 * time.Minute}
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
