package replay

import (
	"slices"

	"contextbench/internal/promptcache"
)

// fitCache believes the log. It passes the logged prompts through the provider's rules, and wherever the log shows
// something else, it notes the difference so that it holds for every system: that there was no cache, that an entry
// outlived a pause, or that one was gone too soon. The rules then decide only what a changed prompt would have matched.
//
// Where the rules do explain the log, nothing is noted. So a system that changes the cache's lifetime changes exactly
// those hits and misses that the lifetime explains.
func fitCache(samples []*sample) {
	var cache promptcache.Cache
	wrote, shouldWrite := map[string]bool{}, map[string]bool{}
	var outlasting []int // for each time that the conversation's entries expired, how much of the instructions was still cached
	for _, s := range samples {
		read, front := s.usage.CacheReadTokens, SizeTo(s.Logged, s.prompt, s.prompt.Last.Instructions())
		if p := s.parent; p != nil && !p.Time.IsZero() && 2*read > front+p.usage.PromptTokens &&
			s.Time.Sub(p.Time) > promptcache.For(p.model, p.prompt).LifetimeOf(p.prompt) {
			s.KeptSince = p.Time
		}
		call := Call(s.model, s.prompt, s.Logged)
		rules := cache.Use(call)
		if s.usage.PromptTokens == 0 {
			continue
		}
		if read <= 2*rules.Read && rules.Read > 0 {
			s.Lost = 1 - float64(read)/float64(rules.Read)
		}
		if rules.Read == 0 && s.parent != nil && s.parent.model == s.model && s.parent.usage.CacheWriteTokens > 0 {
			outlasting = append(outlasting, min(read, front))
		}
		if read > 2*rules.Read {
			s.Warm = read
		} else if read < rules.Read {
			s.Warm = min(read, front) // other conversations keep the instructions cached
		}
		if cached := rules.Read + rules.Write; rules.Write > 0 || call.Rules.Scheme == promptcache.AnyPrefix && s.usage.CacheWriteTokens > 0 {
			s.Unmarked = max(cached-read, 0)*min(rules.Write, 1) - s.usage.CacheWriteTokens
		}
		wrote[s.model] = wrote[s.model] || s.usage.CacheWriteTokens > 0
		shouldWrite[s.model] = shouldWrite[s.model] || rules.Write > 0
	}
	for _, s := range samples {
		s.Unwritten = shouldWrite[s.model] && !wrote[s.model]
		if outlasting != nil && s.parent != nil && s.Warm == 0 && s.Time.Sub(s.parent.Time) > promptcache.ShortLifetime {
			// What others kept cached through every longer pause, they would keep through this one under a shorter lifetime.
			s.Warm = min(slices.Min(outlasting), s.usage.CacheReadTokens)
		}
	}
}
