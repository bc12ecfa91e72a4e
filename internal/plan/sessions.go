package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/prompt"
)

// SearchStep returns what a memory layer needs to answer e, or the last of its follow-ups.
func SearchStep(e *core.Example, followUps []core.Message) core.MemoryStep {
	step := core.MemoryStep{Op: core.MemorySearch, Query: e.Query, Past: e.Past()}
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

// Sessions returns e's own, or else its context and past messages in parts. A part ends where the messages' date changes.
func Sessions(e *core.Example) (sessions []core.Session) {
	if e.Sessions != nil {
		return e.Sessions
	}
	if e.Context != "" && (e.Question != "" || len(e.Messages) > 0) {
		sessions = []core.Session{{Messages: []core.Message{prompt.NewMessage("user", e.Context)}}}
	}
	var open core.Session
	for _, m := range e.Messages[:e.Past()] {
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

// dated returns messages with each new day written into the text, so that a model knows what a memory layer would be told. No
// protocol has a member for a date.
func dated(messages []core.Message) []core.Message {
	if !slices.ContainsFunc(messages, func(m core.Message) bool { return len(m.Extra) > 0 && !dateOf(m).IsZero() }) {
		return messages
	}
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
