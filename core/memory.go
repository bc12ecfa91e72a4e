package core

import (
	"errors"
	"time"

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

// Ingests reports whether r only builds or ends a memory, and asks the model nothing.
func (r Request) Ingests() bool { return r.Memory != nil && r.Memory.Op != MemorySearch }

// Past counts the messages of e that come before what it asks.
func (e *Example) Past() int {
	if e.Question != "" {
		return len(e.Messages)
	}
	return max(prompt.LastAsked(e.Messages), 0)
}
