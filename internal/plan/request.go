package plan

import (
	"cmp"

	"contextbench/core"
	"contextbench/prompt"
)

// Request returns the first request of an example, as one system is sent it. It depends on no other system of the run.
func (p *Plan) Request(item *Item, system *core.Profile) core.Request {
	r := p.request(item.Source, &item.Example, system)
	r.Shared = item.shared && r.API == prompt.Messages && !system.Kind.Remembers()
	return r
}

func (p *Plan) request(source int, example *core.Example, system *core.Profile) core.Request {
	r := core.Request{
		Dataset: example.Dataset, ExampleID: example.ID, API: cmp.Or(system.API, prompt.Chat), Model: system.Model,
		SystemPrompt: cmp.Or(system.SystemPrompt, p.SystemPrompt), ContextAs: p.ContextAs,
		Context: example.Context, Passages: example.Passages, History: example.Messages, Question: example.Question, Tools: example.Tools,
	}
	if example.Envelope != nil {
		r = WithEnvelope(r, example.Envelope, system)
	} else if example.Step == 0 && !example.Replay {
		r.History = dated(r.History)
	}
	log := example.Logged
	if r.API != prompt.Messages {
		return r
	}
	if log != nil && log.Rebuilt && !p.Replay {
		r.History = withoutThinking(r.History)
	}
	if log != nil && log.Mark != prompt.Unmarked {
		r.Mark = log.Mark
	} else if example.Replay || len(example.Turns) > 0 || p.Datasets[source].Start != nil || example.Step > 0 && r.Envelope == nil {
		r.Mark = prompt.ShortMark
	}
	return r
}

// WithEnvelope returns r as a request that an application made. It keeps its own model, unless the user chose the system's.
func WithEnvelope(r core.Request, envelope *core.Envelope, system *core.Profile) core.Request {
	if !system.Fallback && system.Model != "" {
		envelope = new(*envelope)
		envelope.Model = ""
	}
	r.Envelope, r.API, r.Model = envelope, envelope.API, cmp.Or(envelope.Model, system.Model)
	return r
}

// AssumesModel reports whether the request's model is only our default.
func AssumesModel(system *core.Profile, request *core.Request) bool {
	return system.Fallback && (request.Envelope == nil || request.Envelope.Model == "")
}
