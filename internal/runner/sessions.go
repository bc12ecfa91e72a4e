package runner

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/promptcache"
	"contextbench/prompt"
)

func countAdd(i *core.Ingest, add core.Reply) {
	i.Adds, i.Seconds = i.Adds+1, i.Seconds+add.Latency.Seconds()
	if add.StoredNothing == nil {
		return
	}
	if i.EmptyAdds = cmp.Or(i.EmptyAdds, new(int)); *add.StoredNothing {
		*i.EmptyAdds++
	}
}

// past counts the messages of e that come before what it asks.
func past(e *core.Example) int {
	if e.Question != "" {
		return len(e.Messages)
	}
	return max(prompt.LastAsked(e.Messages), 0)
}

// searchStep returns what a memory layer needs to answer e, or the last of its follow-ups.
func searchStep(e *core.Example, followUps []core.Message) core.MemoryStep {
	step := core.MemoryStep{Op: core.MemorySearch, Query: e.Query, Past: past(e)}
	switch later := prompt.LastAsked(followUps); {
	case later >= 0:
		step.Query = followUps[later].Text()
	case step.Query != "":
	case e.Question != "":
		step.Query = e.Question
	case len(e.Messages) > 0:
		step.Query = e.Messages[step.Past].Text()
	default:
		step.Query = e.Context
	}
	return step
}

// maxSession is the most messages in a session that we make, which is about as many as a real one has.
const maxSession = 20

// sessions returns e's own, or else its context and past messages in parts. A part ends where the messages' date changes.
func sessionsOf(e *core.Example) (sessions []core.Session) {
	if e.Sessions != nil {
		return e.Sessions
	}
	if e.Context != "" && (e.Question != "" || len(e.Messages) > 0) {
		sessions = []core.Session{{Messages: turn("user", e.Context)}}
	}
	var open core.Session
	for _, m := range e.Messages[:past(e)] {
		if m.Instructs() {
			continue
		}
		date := dateOf(m)
		newDay := !date.IsZero() && date.Format(time.DateOnly) != open.Time.Format(time.DateOnly)
		if len(open.Messages) > 0 && (newDay || len(open.Messages) >= maxSession && m.Role == "user") {
			sessions, open.Messages = append(sessions, open), nil
		}
		if len(open.Messages) == 0 && !date.IsZero() {
			open.Time = date
		}
		open.Messages = append(open.Messages, m)
	}
	if len(open.Messages) > 0 {
		sessions = append(sessions, open)
	}
	return sessions
}

// dated returns messages with each new day written into the text, so that a model is told what a memory layer is. No
// protocol has a member for a date.
func dated(messages []core.Message) []core.Message {
	messages, day := slices.Clone(messages), ""
	for i, m := range messages {
		date := dateOf(m)
		if date.IsZero() {
			continue
		}
		if today := date.Format(time.DateOnly); today != day && m.Has(prompt.Text) {
			m, day = m.WithText("["+today+"] "+m.Text()), today
		}
		m.Extra = maps.Clone(m.Extra)
		maps.DeleteFunc(m.Extra, func(name string, _ json.RawMessage) bool { return slices.Contains(dateNames, name) })
		messages[i] = m
	}
	return messages
}

var dateNames = []string{"time", "timestamp", "date"}

// dateOf reads a message's date: in ISO 8601, or as Unix seconds.
func dateOf(m core.Message) time.Time {
	for _, name := range dateNames {
		value := gjson.ParseBytes(m.Extra[name])
		if value.Type == gjson.Number && value.Num < 1e11 {
			return time.Unix(value.Int(), 0).UTC()
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
			if date, err := time.Parse(layout, value.Str); err == nil {
				return date
			}
		}
	}
	return time.Time{}
}

// historyTokens is the provider's count of the part of a request that a memory layer would be given beforehand,
// as far as the provider would cache it.
func (t *trial) historyTokens(x *exchange) *int {
	if len(x.billed) == 0 {
		return nil
	}
	whole := x.request.Shared && x.request.Mark == prompt.Unmarked && (x.request.Context == "" || cmp.Or(x.request.ContextAs, core.AsSystem) == core.AsSystem)
	if u := x.billed[0].usage; whole && u.CacheReadTokens+u.CacheWriteTokens > 0 { // its one mark ends the history
		return new(u.CacheReadTokens + u.CacheWriteTokens)
	}
	asked := prompt.Prompt{Messages: slices.Concat(t.example.Messages[past(&t.example):], turn("user", t.example.Question))}
	share := 1 - float64(asked.Count(x.request.Model))/float64(x.sent.Count(x.request.Model))
	return new(promptcache.For(x.request.Model, x.sent).Round(int(share * float64(x.billed[0].usage.PromptTokens))))
}

func turn(role, content string) []core.Message {
	if content == "" {
		return nil
	}
	return []core.Message{prompt.NewMessage(role, content)}
}
