package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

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
	var outlasting []int        // for each time that the conversation's entries expired, how much of the instructions was still cached
	shared := map[*sample]int{} // how much of them a step read that another conversation of the log had left
	for _, s := range samples {
		read, front := s.usage.CacheReadTokens, s.front()
		if p := s.parent; p != nil && !p.Time.IsZero() && 2*read > front+p.usage.PromptTokens &&
			s.Time.Sub(p.Time) > p.lifetime() && (read > p.usage.CacheReadTokens || p.usage.CacheWriteTokens == 0) { // or else an older entry, for an hour, was read
			s.KeptSince = p.Time
		}
		call := Call(s.model, s.prompt, s.Logged)
		call.Warm = 0 // the usual share of other conversations is no evidence about this one
		rules := cache.Use(call)
		if s.usage.PromptTokens == 0 {
			continue
		}
		if read <= 2*rules.Read && rules.Read > 0 {
			s.Lost = 1 - float64(read)/float64(rules.Read)
		}
		byOther := rules.Read == 0 && s.followsOther() && read <= front+front/10 // the size of the instructions is an estimate
		if byOther {
			shared[s] = read
		} else if rules.Read == 0 && s.parent != nil && s.parent.model == s.model && s.parent.usage.CacheWriteTokens > 0 {
			outlasting = append(outlasting, min(read, front))
		}
		if read > 2*rules.Read && !byOther {
			s.Warm = read
		} else if read < rules.Read {
			s.Warm = min(read, front) // other conversations keep the instructions cached
		}
		if cached := rules.Read + rules.Write; rules.Write > 0 || call.Rules.Scheme == promptcache.AnyPrefix && s.usage.CacheWriteTokens > 0 {
			s.Unmarked = max(cached-read, 0)*min(rules.Write, 1) - s.usage.CacheWriteTokens
		}
		wrote[s.model] = wrote[s.model] || s.usage.CacheWriteTokens > 0
		shouldWrite[s.model] = shouldWrite[s.model] || rules.Write > 0 && read <= 2*rules.Read // a step that read more had no need to
	}
	seen := slices.Sorted(maps.Values(shared))
	for _, s := range samples {
		s.Unwritten = shouldWrite[s.model] && !wrote[s.model]
		s.Other.Shared = cmp.Or(shared[s], s.sharedFront(seen))
		if outlasting != nil && s.parent != nil && s.Warm == 0 && s.Time.Sub(s.parent.Time) > promptcache.ShortLifetime {
			// What others kept cached through every longer pause, they would keep through this one under a shorter lifetime.
			s.Warm = min(slices.Min(outlasting), s.usage.CacheReadTokens)
		}
	}
}

// front is the size of the tool schemas and the instructions.
func (s *sample) front() int { return SizeTo(s.Logged, s.prompt, s.prompt.Last.Instructions()) }

func (s *sample) lifetime() time.Duration {
	return promptcache.For(s.model, s.prompt).LifetimeOf(s.prompt)
}

// followsOther reports whether what another conversation wrote would still have been in the cache.
func (s *sample) followsOther() bool { return s.Other.Within(s.lifetime(), s.Time) }

// sharedFront returns the tokens that a step shares with the other conversation, given what its own conversation was seen
// to share at other steps, least first. It is never more than the log shows to have been cached.
func (s *sample) sharedFront(seen []int) (tokens int) {
	switch {
	case len(seen) > 0:
		tokens = min(seen[0], s.front())
	case s.Other.SameInstructions:
		for _, mark := range s.prompt.Marks {
			if mark.Node.Opening {
				tokens = SizeTo(s.Logged, s.prompt, mark.Node)
			}
		}
	default:
		tokens = min(s.Other.Shared, s.front())
	}
	if s.followsOther() {
		tokens = min(tokens, s.usage.CacheReadTokens)
	}
	return tokens
}
