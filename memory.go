package contextbench

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/internal/promptcache"
	"contextbench/prompt"
)

// A MemoryStep says what a request asks of a system of [KindMemory]. Such a system is given each history once, session
// by session, is then asked that history's questions, and is at last told that the history has ended.
type MemoryStep struct {
	Op MemoryOp `json:"op"`
	// Scope names one history. It is new for each history, system and run.
	Scope string `json:"-"`
	// Time is the date of the session that is added, if that is known.
	Time time.Time `json:"time,omitzero"`
	// Query is what to search for. Past counts the messages at the start of the request's History that were added, apart
	// from instructions. They, and the request's Context, must not be sent to the model. In an add, it counts earlier sessions.
	Query string `json:"query,omitempty"`
	Past  int    `json:"past,omitempty"`
}

// A MemoryOp is a kind of [MemoryStep].
type MemoryOp string

// The operations.
const (
	MemoryAdd    MemoryOp = "add"    // store the request's History; the reply may set StoredNothing
	MemorySearch MemoryOp = "search" // answer the request from what was stored
	MemoryEnd    MemoryOp = "end"    // the scope will not be used again
)

// ErrForgotten says that a memory layer has lost a scope through no fault of that history, as by a restart. The history
// is then added again, in a new scope.
var ErrForgotten = errors.New("the memory layer was restarted, and has forgotten the history")

// A Session is one dated part of a history.
type Session struct {
	Time     time.Time `json:"time,omitzero"`
	Messages []Message `json:"messages"`
}

// An Ingest is what it took to build the memory of one history, apart from its charges.
type Ingest struct {
	Adds int `json:"adds"`
	// EmptyAdds are those after which the layer said that it had stored nothing. It is nil if the layer never told.
	EmptyAdds *int    `json:"empty_adds,omitempty"`
	Seconds   float64 `json:"seconds"`
}

func (i *Ingest) count(add Reply) {
	i.Adds, i.Seconds = i.Adds+1, i.Seconds+add.Latency.Seconds()
	if add.StoredNothing == nil {
		return
	}
	if i.EmptyAdds = cmp.Or(i.EmptyAdds, new(int)); *add.StoredNothing {
		*i.EmptyAdds++
	}
}

// past counts the messages of e that come before what it asks.
func (e *Example) past() int {
	if e.Question != "" {
		return len(e.Messages)
	}
	return max(lastAsked(e.Messages), 0)
}

// lastAsked returns the place of the last message in which the user speaks, or -1.
func lastAsked(messages []Message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == "user" && !m.Has(prompt.Result) {
			return i
		}
	}
	return -1
}

// searchStep returns what a memory layer needs to answer e, or the last of its follow-ups.
func (e *Example) searchStep(followUps []Message) MemoryStep {
	step := MemoryStep{Op: MemorySearch, Query: e.Query, Past: e.past()}
	switch later := lastAsked(followUps); {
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
func (e *Example) sessions() (sessions []Session) {
	if e.Sessions != nil {
		return e.Sessions
	}
	if e.Context != "" && (e.Question != "" || len(e.Messages) > 0) {
		sessions = []Session{{Messages: turn("user", e.Context)}}
	}
	var open Session
	for _, m := range e.Messages[:e.past()] {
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
func dated(messages []Message) []Message {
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
func dateOf(m Message) time.Time {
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

// ingests says whether r only builds or ends a memory, and asks the model nothing.
func (r Request) ingests() bool { return r.Memory != nil && r.Memory.Op != MemorySearch }

// historyTokens is the provider's count of the part of a request that a memory layer would be given beforehand,
// as far as the provider would cache it.
func (t *trial) historyTokens(x *exchange) *int {
	if len(x.billed) == 0 {
		return nil
	}
	whole := x.request.Shared && x.request.Mark == prompt.Unmarked && (x.request.Context == "" || cmp.Or(x.request.ContextAs, AsSystem) == AsSystem)
	if u := x.billed[0].usage; whole && u.CacheReadTokens+u.CacheWriteTokens > 0 { // its one mark ends the history
		return new(u.CacheReadTokens + u.CacheWriteTokens)
	}
	asked := prompt.Prompt{Messages: slices.Concat(t.example.Messages[t.example.past():], turn("user", t.example.Question))}
	share := 1 - float64(asked.Count(x.request.Model))/float64(x.sent.Count(x.request.Model))
	return new(promptcache.For(x.request.Model, x.sent).Round(int(share * float64(x.billed[0].usage.PromptTokens))))
}
