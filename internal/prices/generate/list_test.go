package main

import (
	"encoding/json"
	"testing"
	"time"

	"contextbench/internal/prices"
)

func TestUpdate(t *testing.T) {
	var list, supplement, file map[string]any
	for text, into := range map[string]*map[string]any{
		`{"date": "2020-01-01", "grok-1": {"input_cost_per_token": 1}, "grok-1-0101": {"alias_of": "grok-1"},
		"grok-0": {"input_cost_per_token": 9}}`: &list,
		`{"grok-1": {"input_cost_per_token": 7}, "grok-2": {"input_cost_per_token": 4, "source": "a page"}}`: &supplement,
		`{"xai/grok-1": {"litellm_provider": "xai", "mode": "chat", "input_cost_per_token": 2, "rpm": 5},
		"xai/grok-1-0202": {"litellm_provider": "xai", "mode": "chat", "input_cost_per_token": 2},
		"xai/grok-free": {"litellm_provider": "xai", "mode": "chat", "input_cost_per_token": 0},
		"xai/grok-paint": {"litellm_provider": "xai", "mode": "image_generation", "input_cost_per_token": 1},
		"azure/grok-1": {"litellm_provider": "azure", "mode": "chat", "input_cost_per_token": 3}}`: &file,
	} {
		if err := json.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	const want = `{
"date":"2026-03-22",
"grok-0":{"input_cost_per_token":9},
"grok-1":{"input_cost_per_token":2},
"grok-1-0101":{"input_cost_per_token":1},
"grok-1-0202":{"alias_of":"grok-1"},
"grok-2":{"input_cost_per_token":4}
}
`
	if got, err := format(update(list, supplement, file), time.Date(2026, 3, 22, 0, 0, 0, 0, time.UTC)); err != nil || string(got) != want {
		t.Errorf("%s, %v", got, err)
	}
}

func TestTheListHasTheSupplement(t *testing.T) {
	var supplement map[string]struct{ Source string }
	if err := json.Unmarshal(supplementJSON, &supplement); err != nil {
		t.Fatal(err)
	}
	for name, model := range supplement {
		if model.Source == "" || prices.List().Source(name) == "" {
			t.Errorf("%s needs a source, and a run of go generate", name)
		}
	}
}
