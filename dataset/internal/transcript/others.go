package transcript

import (
	"slices"

	"github.com/tidwall/gjson"
)

// findOthers gives each step the latest earlier one of another conversation whose prompt may begin in the same way,
// since the provider has one cache for both.
func (l *Log) findOthers() {
	// Where a log lacks the tools and the instructions, those of one project's main conversations are likely to be alike.
	type kind struct {
		model, project string
		tools          piece
		subagent       bool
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
			if k := (kind{models[s.envelope], c.Origin.Project, s.tools, c.Origin.Parent != ""}); !s.time.IsZero() {
				calls[k] = append(calls[k], call{s, c})
			}
		}
	}
	for _, alike := range calls {
		slices.SortStableFunc(alike, func(a, b call) int { return a.time.Compare(b.time) })
		for i := 1; i < len(alike); i++ {
			if before := alike[i-1]; before.conversation != alike[i].conversation {
				alike[i].other = before.step
			} else {
				alike[i].other = before.other
			}
		}
	}
}

// sameOpening reports whether two steps begin with the same message.
func (l *Log) sameOpening(a, b *step) bool {
	return l.nodes[a.history].first == l.nodes[b.history].first
}
