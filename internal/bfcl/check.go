package bfcl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/jsonline"
)

// A Reference is the calls that a reply should make.
type Reference []expectedCall

type expectedCall struct {
	function
	accepted map[string][]any // by parameter
}

type function struct {
	Name       string
	Parameters struct {
		Properties map[string]parameter
		Required   []string
	}
}

// NewReference joins each expected call to its function's schema.
func NewReference(calls core.ExpectedCalls) (Reference, error) {
	var functions []function
	if err := json.Unmarshal(calls.Functions, &functions); err != nil {
		return nil, fmt.Errorf("the functions are not a list of {name, parameters}: %w", err)
	}
	var truth []map[string]map[string][]any
	if err := decode(calls.GroundTruth, &truth); err != nil || truth == nil {
		return nil, errors.New("the expected calls are not a list of {name: {parameter: [accepted values]}}")
	}
	var reference Reference
	for _, call := range truth {
		if len(call) != 1 {
			return nil, errors.New("an expected call does not name exactly one function")
		}
		for name, accepted := range call {
			i := slices.IndexFunc(functions, func(f function) bool { return ToolName(f.Name) == ToolName(name) })
			if len(functions) == 1 {
				i = 0 // the official checker then takes the name from the schema, and some answers rely on that
			}
			if i < 0 {
				return nil, fmt.Errorf("the expected function %s is not among those offered", name)
			}
			reference = append(reference, expectedCall{functions[i], accepted})
		}
	}
	return reference, nil
}

// Check returns nil if calls match r, and otherwise says what is wrong with them. Each expected call takes the first
// unused call that fits it, with no backtracking.
func (r Reference) Check(calls []core.ToolCall) error {
	if len(calls) != len(r) {
		return fmt.Errorf("tool calls: %d made, %d expected", len(calls), len(r))
	}
	unused := slices.Clone(calls)
	for _, expected := range r {
		var nearest error
		i := slices.IndexFunc(unused, func(call core.ToolCall) bool {
			if ToolName(call.Function.Name) != ToolName(expected.Name) {
				return false
			}
			err := expected.check(call.Function.Arguments)
			nearest = cmp.Or(nearest, err)
			return err == nil
		})
		if i < 0 {
			return fmt.Errorf("%s: %w", expected.Name, cmp.Or(nearest, errors.New("not called")))
		}
		unused = slices.Delete(unused, i, i+1)
	}
	return nil
}

func (e expectedCall) check(arguments string) error {
	var given map[string]any
	// Some servers send no text at all for a call without arguments.
	if strings.TrimSpace(arguments) != "" && decode([]byte(arguments), &given) != nil {
		return errors.New("the arguments are not a JSON object")
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		schema, declared := e.Parameters.Properties[name]
		accepted, expected := e.accepted[name]
		if !declared || !expected {
			return fmt.Errorf("%.80s was not expected", name)
		}
		if !schema.allows(given[name], accepted) {
			return fmt.Errorf("%s has the wrong type: %.80s", name, jsonline.Raw(given[name]))
		}
		if !schema.matches(given[name], accepted) {
			return fmt.Errorf("%s is %.80s, not one of %.160s", name, jsonline.Raw(given[name]), jsonline.Raw(accepted))
		}
	}
	needed := slices.Clone(e.Parameters.Required)
	for _, name := range slices.Sorted(maps.Keys(e.accepted)) {
		if !slices.Contains(e.accepted[name], omitted) {
			needed = append(needed, name)
		}
	}
	for _, name := range needed {
		if _, ok := given[name]; !ok {
			return fmt.Errorf("%s is missing", name)
		}
	}
	return nil
}

// decode keeps numbers as they were written, because 5.0 is not an integer.
func decode(data []byte, into any) error {
	if !json.Valid(data) {
		return errors.New("not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}
