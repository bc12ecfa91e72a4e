package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"contextbench/core"
	"contextbench/prompt"
)

// A Memory is a memory layer. A scope names one history, and is new for each history, system and run. The methods are
// called one at a time. An error from Add fails the examples of that history, and one from Search fails its question.
//
// It may also be a [MeteredMemory], and have a method End(ctx, scope) error for a scope that will not be used again.
type Memory interface {
	// Add takes the next part of a history, whose date is zero if unknown, and returns once that can be searched. Stored
	// is how many memories it made, or [Untold].
	Add(ctx context.Context, scope string, turns []Turn, date time.Time) (stored int, err error)
	// Search returns what is remembered about the query, best first.
	Search(ctx context.Context, scope, query string) ([]string, error)
}

// Untold is the count that [Memory.Add] returns if it does not know how many memories it stored.
const Untold = -1

// A MeteredMemory makes all its calls to a model through the meter. The cost of any other [Memory] is reported as incomplete.
type MeteredMemory interface {
	Memory
	// Connect is called first, with a base URL and a key for OpenAI's and Anthropic's clients. They lead to the upstream.
	Connect(ctx context.Context, baseURL, apiKey string) error
}

// A Turn is a message of a history, in plain text.
type Turn struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	Name    string `json:"name,omitempty"`
}

// DefaultMemoryTokens is how many tokens of what a layer retrieves are shown to the model, unless a run says otherwise.
const DefaultMemoryTokens = 4000

// A Layer is a system that puts a [Memory] in front of a model. The model answers from what the memory retrieves, and the
// memory's own calls are added to the bill.
type Layer struct {
	front
	memory Memory
	tokens int
	meter  programMeter

	lock   chan struct{}   // held while the memory works, so that its calls and its failure belong to one request
	served map[string]bool // the models that have answered it; guarded by lock
}

// NewMemory returns a system of [core.KindMemory], which shows upstream up to the given tokens of memories (0 means
// [DefaultMemoryTokens]). Stored replies are found by the name alone, so rename a memory that you change. Call Close when done.
func NewMemory(ctx context.Context, name string, memory Memory, upstream core.System, tokens int) (*Layer, error) {
	l, err := newLayer(name, upstream, tokens)
	if err != nil {
		return nil, err
	}
	l.memory = memory
	metered, ok := memory.(MeteredMemory)
	if !ok || endpointOf(upstream) == nil {
		l.meter.unseen = "any calls of its own, as it is not connected to the meter"
		return l, nil
	}
	if l.meter, err = meterProgram("", upstream); err != nil {
		return nil, err
	}
	if err := metered.Connect(ctx, l.meter.relay.URL()+"/v1", l.meter.key); err != nil {
		l.meter.close()
		return nil, core.BadInput("%s cannot connect to the meter: %w", name, err)
	}
	return l, nil
}

func newLayer(name string, upstream core.System, tokens int) (*Layer, error) {
	if upstream == nil || tokens < 0 {
		return nil, core.BadInput("the memory layer %s needs an upstream, and a number of tokens that is not negative", name)
	}
	tokens = cmp.Or(tokens, DefaultMemoryTokens)
	return &Layer{
		front:  newFront(name, core.KindMemory, map[string]string{"memory_tokens": strconv.Itoa(tokens)}, upstream),
		tokens: tokens, lock: make(chan struct{}, 1), served: map[string]bool{},
	}, nil
}

// Process carries out the request's [core.MemoryStep]. Time spent waiting for other requests is not counted as latency.
func (l *Layer) Process(ctx context.Context, request core.Request) (core.Reply, error) {
	if request.Memory == nil {
		return core.Reply{}, fmt.Errorf("%s is a memory layer, and was given no history", l.Name())
	}
	select {
	case l.lock <- struct{}{}:
	case <-ctx.Done():
		return core.Reply{}, ctx.Err()
	}
	bill, start := l.meter.open(ctx, request), time.Now()
	memories, reply, err := l.step(ctx, request)
	reply.Latency = time.Since(start)
	if p, ok := l.memory.(*memoryProgram); ok {
		reply.Latency = p.took // which leaves out its start-up
	}
	bill.close(nil)
	err = l.checkModels(bill.calls, err)
	<-l.lock
	if err == nil && request.Memory.Op == core.MemorySearch {
		reply, err = l.forward(ctx, withMemories(request, memories, l.tokens), reply.Latency)
	}
	return bill.addTo(reply), err
}

func (l *Layer) step(ctx context.Context, request core.Request) (memories []string, reply core.Reply, err error) {
	switch step := request.Memory; step.Op {
	case core.MemoryAdd:
		var stored int
		if stored, err = l.memory.Add(ctx, step.Scope, plain(request.History), step.Time); stored >= 0 {
			reply.StoredNothing = new(stored == 0)
		}
	case core.MemorySearch:
		memories, err = l.memory.Search(ctx, step.Scope, step.Query)
	case core.MemoryEnd:
		if ender, ok := l.memory.(interface {
			End(ctx context.Context, scope string) error
		}); ok {
			err = ender.End(ctx, step.Scope)
		}
	}
	return memories, reply, err
}

// checkModels adds the likely cause to a step's error, if the upstream refused a model that the memory called. If that
// model belongs to another provider, the run stops, even if the memory carries on without it.
func (l *Layer) checkModels(calls []core.Call, err error) error {
	for _, call := range calls {
		l.served[call.Model] = l.served[call.Model] || !call.Refused
	}
	for _, call := range calls {
		foreign := (call.API == prompt.Messages) != (l.profile.API == prompt.Messages)
		if l.served[call.Model] || errors.Is(err, core.ErrFatal) {
			continue
		}
		cause := fmt.Sprintf("%s called the model %q, and the upstream refused. A layer's calls all go to the upstream: "+
			"give it models that the upstream serves, or give it a key and URL of its own (its cost is then incomplete)", l.Name(), call.Model)
		if foreign {
			return core.Fatal("%s", cause)
		} else if err != nil {
			return fmt.Errorf("%s: %w", cause, err)
		}
	}
	return err
}

// Settle waits for the calls that the memory makes after its last reply.
func (l *Layer) Settle(ctx context.Context) {
	l.meter.settle(ctx)
	l.front.Settle(ctx)
}

// Notes describes the memory's calls that are not counted in any figure.
func (l *Layer) Notes() []string { return l.meter.notes() }

// Close stops the meter, and the program if [StartMemory] made l.
func (l *Layer) Close() error {
	if p, ok := l.memory.(*memoryProgram); ok {
		p.close()
	} else {
		l.meter.close()
	}
	return nil
}
