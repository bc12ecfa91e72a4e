package replies

import (
	"encoding/json"

	"contextbench/core"
	"contextbench/internal/digest"
	"contextbench/prompt"
)

// The JSON of these types goes into the keys of released stores. It must never change, though a field may be added at
// the end if it is left out when empty.
type (
	systemKey struct {
		Name         string            `json:"name"`
		Kind         core.Kind         `json:"kind,omitempty"`
		Model        string            `json:"model,omitempty"`
		SystemPrompt string            `json:"system_prompt,omitempty"`
		Settings     map[string]string `json:"settings,omitempty"`
		API          prompt.API        `json:"api,omitempty"`
	}
	requestKey struct {
		SystemPrompt string           `json:"system_prompt,omitempty"`
		ContextAs    core.Placement   `json:"context_as,omitempty"`
		History      []core.Message   `json:"history,omitempty"`
		Question     string           `json:"question,omitempty"`
		FollowUps    []core.Message   `json:"follow_ups,omitempty"`
		Tools        json.RawMessage  `json:"tools,omitempty"`
		Envelope     *core.Envelope   `json:"envelope,omitempty"`
		Mark         prompt.Mark      `json:"mark,omitempty"`
		Memory       *core.MemoryStep `json:"memory,omitempty"`
		Shared       bool             `json:"shared,omitempty"`
	}
)

func keyOfSystem(p *core.Profile) systemKey {
	return systemKey{p.Name, p.Kind, p.Model, p.SystemPrompt, p.Settings, p.API}
}

// An Asker says who is asked, and about what. It tells apart equal requests within one run, which would otherwise share
// a reply only when there is a store.
type Asker struct {
	System  core.System
	Profile *core.Profile
	// About names the system whose work the request belongs to. That is another one for a judge.
	About string
	// Sample is 1 when the baseline is asked again, to measure the noise floor.
	Sample int
	// Prompt and Duplicate are those of the example.
	Prompt    digest.Sum
	Duplicate int
	// Log is that of a logged request.
	Log *core.Logged
}

func (a *Asker) key(r *core.Request) (digest.Sum, error) {
	text := r.Context
	request := requestKey{r.SystemPrompt, r.ContextAs, r.History, r.Question, r.FollowUps, r.Tools, r.Envelope, r.Mark, r.Memory, r.Shared}
	if r.Envelope != nil { // a logged history is long, and comes again at every step
		text, request.History = text+digest.Messages(r.History), nil
	}
	parts := []any{keyOfSystem(a.Profile), a.Profile.Private, request, a.About, a.Sample, a.Prompt.String(), a.Duplicate}
	if informed, ok := a.System.(core.Informed); ok {
		if known := informed.Knows(*r); known != "" {
			parts = append(parts, known)
		}
	}
	if r.Envelope != nil && a.Profile.Offline() { // the log decides the bill
		parts = append(parts, a.Log)
	}
	return digest.Of(text, parts)
}
