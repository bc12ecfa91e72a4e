package bridge

import (
	"context"
	"time"

	"contextbench/internal/spec"
	"contextbench/system"
)

// An ownMemory is a memory layer that lives in Python.
type ownMemory struct {
	*link
	index int
}

// A meteredMemory also has a method connect.
type meteredMemory struct{ ownMemory }

func (o *objects) memory(index int, p part) spec.System {
	var memory system.Memory = ownMemory{o.link, index}
	if p.Connects {
		memory = meteredMemory{ownMemory{o.link, index}}
	}
	return spec.System{Kind: spec.OwnMemory, Name: p.Name, Memory: memory}
}

func (m ownMemory) Add(ctx context.Context, scope string, turns []system.Turn, date time.Time) (int, error) {
	arguments := map[string]any{"scope": scope, "messages": turns, "date": nil}
	if !date.IsZero() {
		arguments["date"] = date.Format(time.RFC3339)
	}
	stored := system.Untold
	err := m.call(ctx, "add", m.index, arguments, &stored)
	return stored, err
}

func (m ownMemory) Search(ctx context.Context, scope, query string) (memories []string, err error) {
	err = m.call(ctx, "search", m.index, map[string]any{"scope": scope, "query": query}, &memories)
	return memories, err
}

func (m ownMemory) End(ctx context.Context, scope string) error {
	return m.call(ctx, "end", m.index, map[string]any{"scope": scope}, new(any))
}

func (m meteredMemory) Connect(ctx context.Context, baseURL, apiKey string) error {
	return m.call(ctx, "connect", m.index, map[string]any{"base_url": baseURL, "api_key": apiKey}, new(any))
}
