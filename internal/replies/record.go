package replies

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/encoding/json"

	"contextbench/core"
	"contextbench/internal/store"
	"contextbench/prompt"
)

// A record is a stored reply. Version 1 of the store has the reply alone, with its prompts in place.
type record struct {
	core.Reply
	Stored time.Time `json:"stored,omitzero"`
	// Own is set if the system gave the answer itself, and not through a call that we made or relayed.
	Own bool `json:"own,omitempty"`
	// Prompts has the key of a list for each forwarded call: its tools, its parameters, and then its messages.
	Prompts [][]byte `json:"prompts,omitempty"`
	// Task is set in the record of a finished task, and Steps then has the keys of the records of its requests. Each of
	// those has the agent's own request as its first call.
	Task  *core.Task `json:"task,omitempty"`
	Steps [][]byte   `json:"steps,omitempty"`
}

func (e *Entry) save(r record) error {
	batch := e.store.db.NewBatch()
	r.Forwarded, r.Prompts = slices.Clone(r.Forwarded), nil
	var buffer []byte
	for i := range r.Forwarded {
		call := &r.Forwarded[i]
		r.Prompts = append(r.Prompts, batch.Add(func(yield func([]byte) bool) {
			more := yield(call.Tools) && yield(call.Params)
			for _, m := range call.Messages {
				buffer = m.AppendJSON(buffer[:0])
				more = more && yield(buffer)
			}
		}))
		call.Tools, call.Params, call.Messages = nil, nil, nil
	}
	data, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("cannot store a reply of %s: %w", e.profile.Name, err)
	}
	return batch.Put(e.key[:], e.profile.Name, data)
}

// load returns nil if the entry is empty or its record is damaged.
func (e *Entry) load() (*record, error) {
	data, err := e.store.db.Get(e.key[:])
	if err != nil {
		return nil, core.Fatal("%w", err)
	}
	var r record
	if data == nil || json.Unmarshal(data, &r) != nil || len(r.Prompts) > len(r.Forwarded) {
		return nil, nil
	}
	for i, key := range r.Prompts {
		items, err := e.store.db.List(key)
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return nil, core.Fatal("%w", err)
		}
		if len(items) < 2 {
			return nil, nil
		}
		call := &r.Forwarded[i]
		call.Tools, call.Params = append(call.Tools, items[0]...), append(call.Params, items[1]...)
		call.Messages = make([]core.Message, len(items)-2)
		for j, item := range items[2:] {
			call.Messages[j], _ = prompt.ParseMessage(item) // its hash has been checked
		}
	}
	return &r, nil
}
