package transcript

import (
	"slices"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/promptcache"
)

// An otherStep is a step of another conversation, with the tokens that such conversations usually share.
type otherStep struct {
	*step
	shared int
}

// findOthers gives each step the latest earlier one of another conversation whose prompt may begin in the same way,
// since the provider has one cache for both.
func (l *Log) findOthers() {
	// Where a log lacks the tools, those of a subagent are likely to differ from its parent's.
	type kind struct {
		model    string
		tools    piece
		subagent bool
	}
	type call struct {
		*step
		conversation *Conversation
	}
	calls, models := map[kind][]call{}, map[piece]string{}
	for _, c := range l.Conversations {
		for i := range c.steps {
			s := &c.steps[i]
			if _, known := models[s.envelope]; !known {
				models[s.envelope] = gjson.Get(l.text(s.envelope), "model").Str
			}
			if k := (kind{models[s.envelope], s.tools, c.Origin.Parent != ""}); !s.time.IsZero() {
				calls[k] = append(calls[k], call{s, c})
			}
		}
	}
	for _, alike := range calls {
		slices.SortStableFunc(alike, func(a, b call) int { return a.time.Compare(b.time) })
		var firstReads []int
		for i, c := range alike {
			if i > 0 && alike[i-1].conversation != c.conversation {
				c.other.step = alike[i-1].step
			} else if i > 0 {
				c.other = alike[i-1].other
			}
			if read, telling := l.firstRead(c.conversation, c.step); telling {
				firstReads = append(firstReads, read)
			}
		}
		if slices.Sort(firstReads); len(firstReads) > 0 {
			for _, c := range alike {
				c.other.shared = firstReads[len(firstReads)/2]
			}
		}
	}
}

// firstRead returns what s read from the cache, if that tells how much conversations share: it is the first step of c,
// and it either read something or followed another conversation so closely that it would have.
func (l *Log) firstRead(c *Conversation, s *step) (tokens int, telling bool) {
	if s != &c.steps[0] {
		return 0, false
	}
	reply := l.reply(*s)
	if reply == nil || !reply.Usage.Known() {
		return 0, false
	}
	tokens = reply.Usage.CacheReadTokens
	return tokens, tokens > 0 || s.other.step != nil && s.time.Sub(s.other.time) <= promptcache.ShortLifetime
}

// otherCall describes the step that [Log.findOthers] found for s.
func (l *Log) otherCall(s step, rebuilt bool) core.OtherCall {
	if s.other.step == nil {
		return core.OtherCall{}
	}
	same := !rebuilt && l.nodes[s.history].first == l.nodes[s.other.history].first
	return core.OtherCall{Time: s.other.time, SameInstructions: same, Shared: s.other.shared}
}
