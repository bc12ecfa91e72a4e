package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	cb "contextbench"
	"contextbench/system"
)

// objects makes systems and evaluators of the front end's own objects.
type objects struct {
	*link
	records sync.Map // from dataset and id to the record's index in the front end's list
}

// number notes each example's index as it is read.
func (o *objects) number(d cb.Dataset) cb.Dataset {
	examples := d.Examples
	d.Source = "" // a temporary file
	d.Examples = func(yield func(cb.Example, error) bool) {
		index := 0
		for example, err := range examples {
			o.records.LoadOrStore([2]string{cmp.Or(example.Dataset, d.Name), example.ID}, index)
			if index++; !yield(example, err) {
				return
			}
		}
	}
	return d
}

// record returns the example's index, or nil if the front end does not hold it.
func (o *objects) record(dataset, id string) any {
	index, _ := o.records.Load([2]string{dataset, id})
	return index
}

type ownSystem struct {
	*objects
	index    int
	name     string
	upstream cb.System // may be nil
}

func (o *objects) system(index int, name string, upstream cb.System) cb.System {
	return ownSystem{o, index, name, upstream}
}

func (s ownSystem) Name() string { return s.name }

func (s ownSystem) Profile() cb.Profile {
	return cb.ProfileOf(system.Rewriter(s.name, nil, s.upstream))
}

// changes are the keys of a system's result that it did not get as they are.
type changes struct {
	Response *string      `json:"response"`
	Context  *string      `json:"context"`
	Question *string      `json:"question"`
	Messages []cb.Message `json:"messages"`
}

func (c changes) apply(request cb.Request) cb.Request {
	if c.Messages != nil {
		return cb.Request{History: c.Messages, Tools: request.Tools}
	}
	request.Context, request.Question = *cmp.Or(c.Context, &request.Context), *cmp.Or(c.Question, &request.Question)
	return request
}

func (s ownSystem) Process(ctx context.Context, request cb.Request) (cb.Reply, error) {
	example := map[string]any{"id": request.ExampleID, "context": request.Context, "question": request.Question}
	if len(request.History)+len(request.FollowUps) > 0 {
		example["messages"] = request.Messages()
	}
	var returned struct {
		Changes json.RawMessage `json:"changes"`
		Seconds float64         `json:"seconds"` // as timed there, since calls may queue
	}
	arguments := map[string]any{"example": example, "record": s.record(request.Dataset, request.ExampleID)}
	if err := s.call(ctx, "process", s.index, arguments, &returned); err != nil {
		return cb.Reply{}, err
	}
	var changed changes
	if err := json.Unmarshal(returned.Changes, &changed); err != nil {
		return cb.Reply{}, fmt.Errorf("process must return messages as a list of dicts: %w", err)
	}
	reply, err := s.answer(ctx, changed, changed.apply(request))
	reply.Latency += time.Duration(returned.Seconds * float64(time.Second))
	reply.Extra = returned.Changes
	return reply, err
}

// answer takes the system's own response, or else asks the upstream. A system that answers for itself has shown what
// it forwarded only if it also changed the prompt.
func (s ownSystem) answer(ctx context.Context, changed changes, request cb.Request) (cb.Reply, error) {
	if changed.Response == nil {
		same := func(context.Context, cb.Request) (cb.Request, error) { return request, nil }
		return system.Rewriter(s.name, same, s.upstream).Process(ctx, request)
	}
	reply := cb.Reply{Text: *changed.Response}
	if changed.Context != nil || changed.Messages != nil {
		reply.Forwarded = []cb.Call{{Messages: request.Messages(), Tools: request.Tools}}
	}
	return reply, nil
}

type ownEvaluator struct {
	*objects
	index int
}

func (ownEvaluator) Fields(cb.Example) []string { return []string{cb.AnyScore} }

func (e ownEvaluator) Score(ctx context.Context, example cb.Example, answer cb.Answer) (cb.Score, error) {
	arguments := map[string]any{"changes": answer.Extra, "response": answer.Text}
	if answer.Outcome == cb.Unanswered {
		arguments["response"] = nil
	}
	if arguments["record"] = e.record(example.Dataset, example.ID); arguments["record"] == nil {
		arguments["example"] = example
	}
	var scores map[string]figure
	err := e.call(ctx, "score", e.index, arguments, &scores)
	return cb.Score{Values: toFigures(scores)}, err
}
