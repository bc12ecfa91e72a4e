package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/rewrite"
	"contextbench/internal/spec"
	"contextbench/prompt"
	"contextbench/system"
)

// objects makes systems and evaluators of Python's own objects.
type objects struct {
	*link
	spec    *spec.Spec
	records map[[2]string]int // from dataset and id to the record's index in Python's list
}

// indexRecords finds the example that each of Python's count records makes, so that its objects can be given the record.
// It finds none if the records are not one example each, as with the events of a log.
func (o *objects) indexRecords(ctx context.Context, count int, areTasks bool) error {
	open := dataset.Open
	if areTasks {
		open = dataset.OpenTasks
	}
	d, err := open(ctx, o.spec.Datasets[0], dataset.Options{Fields: o.spec.Fields, Cells: o.spec.Cells, Bare: true})
	if err != nil {
		return err
	}
	defer d.Close()
	records, index := map[[2]string]int{}, 0
	for example, err := range d.Examples {
		if err != nil || example.Envelope != nil {
			return err
		}
		records[[2]string{cmp.Or(example.Dataset, d.Name), example.ID}] = index
		index++
	}
	if index == count {
		o.records = records
	}
	return nil
}

// record returns the example's index, or nil if Python does not hold it.
func (o *objects) record(dataset, id string) *int {
	if index, ok := o.records[[2]string{dataset, id}]; ok {
		return &index
	}
	return nil
}

type ownSystem struct {
	*objects
	index int
	part
	upstream core.System // may be nil
}

func (o *objects) system(index int, p part) spec.System {
	front := func(upstream core.System) core.System { return ownSystem{o, index, p, upstream} }
	return spec.System{Kind: spec.Own, Name: p.Name, Front: front}
}

func (s ownSystem) Name() string { return s.part.Name }

// wrapsEndpoint is true of a subclass of OpenAIProxy.
func (s ownSystem) wrapsEndpoint() bool { return s.URL != "" }

func (s ownSystem) Profile() core.Profile {
	profile := core.ProfileOf(system.Rewriter(s.Name(), nil, s.upstream))
	if s.wrapsEndpoint() {
		if proxy, err := s.proxy(s.spec); err == nil { // or else each request fails, and says why
			asked := proxy.Profile()
			profile.Model, profile.Fallback, profile.API, profile.SystemPrompt = asked.Model, asked.Fallback, asked.API, asked.SystemPrompt
			profile.Private += fmt.Sprint(asked.Settings, asked.Private)
		}
	}
	return profile
}

func (s ownSystem) Process(ctx context.Context, request core.Request) (core.Reply, error) {
	example := rewrite.Show(request.ExampleID, request)
	if len(request.History)+len(request.FollowUps) == 0 {
		example.Messages = nil
	}
	arguments := map[string]any{
		"example": example, "record": s.record(request.Dataset, request.ExampleID), "renamed": s.spec.Fields,
		"request": core.Request{ContextAs: request.ContextAs},
	}
	if s.wrapsEndpoint() {
		arguments["request"] = request
	}
	var returned struct {
		Changes json.RawMessage `json:"changes"`
		Seconds float64         `json:"seconds"` // as timed there, since calls may queue
	}
	if err := s.call(ctx, "process", s.index, arguments, &returned); err != nil {
		return core.Reply{}, err
	}
	changes, err := rewrite.Read(returned.Changes)
	if err != nil {
		return core.Reply{}, fmt.Errorf("in what process returned, %w", err)
	}
	reply, err := s.answer(ctx, changes, changes.Apply(request))
	reply.Latency += time.Duration(returned.Seconds * float64(time.Second))
	reply.Extra = returned.Changes
	return reply, err
}

// answer takes the system's own response, or else asks the upstream. A system that answers for itself has shown what
// it forwarded only if it also changed the prompt.
func (s ownSystem) answer(ctx context.Context, changes rewrite.Changes, request core.Request) (core.Reply, error) {
	if changes.Response == nil {
		same := func(context.Context, core.Request) (core.Request, error) { return request, nil }
		return system.Rewriter(s.Name(), same, s.upstream).Process(ctx, request)
	}
	reply := core.Reply{Text: *changes.Response}
	if changes.OnlyAsks() {
		return reply, nil
	}
	sent, err := request.Prompt()
	reply.Forwarded = []core.Call{core.NewCall(sent)}
	return reply, err
}

// proxy returns the endpoint that p describes, as a run of s asks it.
func (p part) proxy(s *spec.Spec) (*system.Proxy, error) {
	e, err := s.Endpoint(p.endpoint())
	if err != nil {
		return nil, err
	}
	return system.NewProxy(p.Name, e)
}

// A proxyCall is a call of OpenAIProxy.process: a request, with changes, for one endpoint.
type proxyCall struct {
	Run      arguments       `json:"run"` // of the run in which the endpoint is a system, if any
	Endpoint part            `json:"endpoint"`
	Request  core.Request    `json:"request"`
	Changes  json.RawMessage `json:"changes"`
}

func (a *proxyCall) ask(ctx context.Context) (any, error) {
	s, err := a.Run.spec()
	if err != nil {
		return nil, err
	}
	proxy, err := a.Endpoint.proxy(s)
	if err != nil {
		return nil, err
	}
	changes, err := rewrite.Read(a.Changes)
	if err != nil {
		return nil, core.BadInput("the example's %w", err)
	}
	asked := proxy.Profile()
	a.Request.API, a.Request.Model = cmp.Or(asked.API, prompt.Chat), asked.Model
	if logged := a.Request.Envelope; logged != nil {
		a.Request.API, a.Request.Model = logged.API, cmp.Or(logged.Model, asked.Model)
	}
	a.Request.SystemPrompt = cmp.Or(asked.SystemPrompt, a.Request.SystemPrompt)
	reply, err := proxy.Process(ctx, changes.Apply(a.Request))
	return reply.Text, err
}

type ownEvaluator struct {
	*objects
	index int
}

func (ownEvaluator) Fields(core.Example) []string { return []string{core.AnyScore} }

func (e ownEvaluator) Score(ctx context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	arguments := map[string]any{"changes": answer.Extra, "response": answer.Text}
	if answer.Outcome == core.Unanswered {
		arguments["response"] = nil
	}
	record := e.record(example.Dataset, example.ID)
	if arguments["record"] = record; record == nil {
		arguments["example"] = example
	}
	var scores map[string]figure
	err := e.call(ctx, "score", e.index, arguments, &scores)
	return core.Score{Values: toFigures(scores)}, err
}
