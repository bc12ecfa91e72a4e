package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"contextbench/core"
)

// StartMemory is [NewMemory] for a program, which is started as by [StartCommand]. It reads a line of JSON for each
// request, with id, op and scope, and answers with the id before it gets the next:
//
//   - op "add" has messages and time (RFC 3339, or null). The reply may say how many memories were "stored".
//   - op "search" has a query. The reply has "memories", a list of texts.
//   - op "end" has nothing more.
//
// A reply with an "error" fails the request. If the program exits, the request fails too. The program is then restarted,
// and is sent again the other histories that are still needed.
func StartMemory(ctx context.Context, name, command string, upstream core.System, tokens int, timeout time.Duration) (*Layer, error) {
	l, err := newLayer(name, upstream, tokens)
	if err != nil {
		return nil, err
	}
	s, err := startSupervisor(ctx, &l.profile, command, upstream, timeout)
	if err != nil {
		return nil, err
	}
	if l.memory, l.meter = (&memoryProgram{supervisor: s, scopes: map[string]*program{}}), s.meter; endpointOf(upstream) == nil {
		l.meter.unseen = "any calls of its own, as its upstream is no endpoint"
	}
	return l, nil
}

type memoryProgram struct {
	*supervisor
	scopes map[string]*program // the process that holds each scope
	took   time.Duration       // by the last request
}

func (p *memoryProgram) Add(ctx context.Context, scope string, turns []Turn, date time.Time) (int, error) {
	request := map[string]any{"messages": turns, "time": nil}
	if !date.IsZero() {
		request["time"] = date.Format(time.RFC3339)
	}
	reply := struct{ Stored int }{Untold}
	err := p.call(ctx, core.MemoryAdd, scope, request, &reply)
	return reply.Stored, err
}

func (p *memoryProgram) Search(ctx context.Context, scope, query string) ([]string, error) {
	var reply struct{ Memories []string }
	err := p.call(ctx, core.MemorySearch, scope, map[string]any{"query": query}, &reply)
	if err == nil && reply.Memories == nil {
		err = errors.New(`the program's reply to a search lacks "memories", a list of texts that may be empty`)
	}
	return reply.Memories, err
}

func (p *memoryProgram) End(ctx context.Context, scope string) error {
	defer delete(p.scopes, scope)
	return p.call(ctx, core.MemoryEnd, scope, map[string]any{}, new(struct{}))
}

func (p *memoryProgram) call(ctx context.Context, op core.MemoryOp, scope string, request map[string]any, reply any) error {
	running, err := p.current()
	if holder, known := p.scopes[scope]; err == nil && known && holder != running {
		err = core.ErrForgotten
	}
	if err != nil {
		return err
	}
	p.scopes[scope], request["op"], request["scope"] = running, op, scope
	line, took, err := p.askOnce(ctx, running, func(id string) any {
		request["id"] = id
		return request
	})
	if p.took = took; errors.Is(err, errAskAgain) {
		return core.ErrForgotten
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(line, reply); err != nil {
		return fmt.Errorf(`in the program's reply, "stored" must be a whole number and "memories" a list of texts: %.200q`,
			p.hidden.Hide(string(line)))
	}
	return nil
}
