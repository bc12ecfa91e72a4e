package spec

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"contextbench/core"
)

func TestASystemsOwnSettings(t *testing.T) {
	const config = `
shared: &shared {url: "http://127.0.0.1:1", model: a, headers: {X-Own: a}, system_prompt: Mine}
model: run
extra_body: {seed: 1, top_p: 0.5}
headers: {X-Own: run, X-Run: run}
systems:
  - {<<: *shared, extra_body: {seed: 2}}
  - {<<: [{model: b}, *shared], system_prompt: Other}
  - url: http://127.0.0.1:2
`
	for flags, want := range map[string]string{
		"": `a Mine a run {"seed":2,"top_p":0.5}|b Other a run {"seed":1,"top_p":0.5}|run  run run {"seed":1,"top_p":0.5}|`,
		`--model=f --system-prompt=F --header=X-Own:f --extra-body={"seed":3}`: strings.Repeat(`f  f  {"seed":3}|`, 3),
	} {
		s, _, err := read(t, config, strings.Fields(flags)...)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, one := range s.systems {
			e, err := s.Endpoint(one)
			if err != nil {
				t.Fatal(err)
			}
			got += fmt.Sprintf("%s %s %s %s %s|", e.Model, e.SystemPrompt, e.Header.Get("X-Own"), e.Header.Get("X-Run"), strings.TrimSpace(string(e.ExtraBody)))
		}
		if got != want {
			t.Errorf("with %q:\n got %s\nwant %s", flags, got, want)
		}
	}
}

func TestConfigsThatAreRefused(t *testing.T) {
	nested := "a0: &a0 [x]\n"
	for i := range 60 {
		nested += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for config, want := range map[string]string{
		"model: &a " + strings.Repeat("x", 1e5) + "\ndatasets: [" + strings.Repeat("*a,", 900) + "]": "anchor",
		nested:                         "anchor",
		"systems: &a [{<<: *a}]":       "anchor",
		"heders: &h {A: b}":            `line 1: unknown key "heders"`,
		"systems:\n  - {<<: [text]}":   "line 2: yaml: map merge requires map",
		"seed: 1\nSEED: 2":             "line 2: SEED: given twice",
		"systems:\n  - {name: m}":      "line 2: a system needs one of",
		"systems: [{url: a, exec: b}]": "has only one of",
	} {
		if _, _, err := read(t, config); !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", config, err, want)
		}
	}
}
