package bfcl

import (
	"fmt"
	"strings"
	"testing"

	"contextbench/core"
)

func TestToolsKeepOrderAndFollowTheStructure(t *testing.T) {
	got, err := Tools([]byte(`[{"name": "geo.area", "description": "a < b", "parameters": {"type": "dict", "properties": {
		"z": {"type": "tuple", "items": {"type": "float"}, "default": {"type": "dict", "n": 1.0}},
		"type": {"description": "dict", "type": "any"},
		"items": {"type": "dict", "properties": {"properties": {"type": "integer"}}}}, "required": ["z"]}}]`))
	const want = `[{"type":"function","function":{"name":"geo_area","description":"a < b","parameters":{"type":"object",` +
		`"properties":{"z":{"type":"array","items":{"type":"number"},"default":{"type":"dict","n":1.0}},` +
		`"type":{"description":"dict","type":"string"},` +
		`"items":{"type":"object","properties":{"properties":{"type":"integer"}}}},"required":["z"]}}}]`
	if string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	for _, bad := range []string{`{}`, `[{}]`, `[`} {
		if _, err := Tools([]byte(bad)); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func check(t *testing.T, functions, truth string, calls ...string) error {
	t.Helper()
	reference, err := NewReference(core.ExpectedCalls{Functions: []byte(functions), GroundTruth: []byte(truth)})
	if err != nil {
		t.Fatal(err)
	}
	var made []core.ToolCall
	for _, call := range calls {
		name, arguments, _ := strings.Cut(call, " ")
		made = append(made, core.ToolCall{Function: core.FunctionCall{Name: name, Arguments: arguments}})
	}
	return reference.Check(made)
}

func TestValues(t *testing.T) {
	for _, test := range []struct {
		schema, accepted string
		pass, fail       []string
	}{
		{`"integer"`, `5`, []string{`5`}, []string{`5.0`, `"5"`, `6`, `null`}},
		{`"integer"`, `9007199254740993`, []string{`9007199254740993`}, []string{`9007199254740992`}},
		{`"float"`, `5.0`, []string{`5`, `5e0`}, []string{`5.01`}},
		{`"boolean"`, `true`, []string{`true`}, []string{`1`, `"true"`}},
		{`"string"`, `"New York, NY", "it's"`, []string{`"new-york ny"`, `"IT\"S"`}, []string{`"New York"`, `""`}},
		{`"any"`, `3`, []string{`3`}, []string{`"3"`}},
		{`"array"`, `"my_list"`, []string{`"my_list"`}, []string{`"My list"`, `[]`}},
		{`"string"`, `"", null`, []string{`null`, `""`}, []string{`" "`}},
		{`"tuple", "items": {"type": "string"}`, `["A b", "c"]`, []string{`["ab", "C"]`}, []string{`["c", "ab"]`, `[]`}},
		{`"array", "items": {"type": "float"}`, `[1.0]`, []string{`[1.0]`}, []string{`[1]`}},
		{`"array", "items": {"type": "float"}`, `[1.0], ""`, []string{`[1]`, `[]`}, []string{`[2]`}},
		{`"array", "items": {"type": "number"}`, `[1.0]`, []string{`[1]`}, []string{`["1"]`}},
		{`"array", "items": {"type": "array"}`, `[["a"]]`, []string{`[["a"]]`}, []string{`[["A"]]`}},
		{`"dict"`, `{"a": ["X", "y"], "b": [1, ""]}`, []string{`{"a": "x"}`, `{"b": 1, "a": "y"}`},
			[]string{`{"b": 1}`, `{"a": "x", "c": 1}`, `{"a": "z"}`}},
		{`"array", "items": {"type": "dict"}`, `[{"a": [1]}, {"a": [2]}]`, []string{`[{"a": 1}, {"a": 2}]`},
			[]string{`[{"a": 2}, {"a": 1}]`, `[{"a": 1}]`}},
	} {
		functions := fmt.Sprintf(`[{"name": "f", "parameters": {"properties": {"x": {"type": %s}}}}]`, test.schema)
		for i, value := range append(test.pass, test.fail...) {
			err := check(t, functions, `[{"f": {"x": [`+test.accepted+`]}}]`, `f {"x": `+value+`}`)
			if (err == nil) != (i < len(test.pass)) {
				t.Errorf("%s against %s %s: got %v", value, test.schema, test.accepted, err)
			}
		}
	}
}

func TestCalls(t *testing.T) {
	const functions = `[{"name": "a.f", "parameters": {"required": ["x"], "properties": {
		"x": {"type": "integer"}, "y": {"type": "integer"}, "z": {"type": "integer"}}}}, {"name": "g"}]`
	const one, two = `[{"a.f": {"x": [1, ""], "y": [2, ""]}}]`, `[{"a.f": {"x": [1, 2]}}, {"a.f": {"x": [1]}}]`
	for _, test := range []struct{ truth, calls, fault string }{
		{one, `a_f {"x": 1}`, "<nil>"},
		{one, `A_f {"x": 1}`, "a.f: not called"},
		{one, `a_f {"y": 2}`, "a.f: x is missing"},
		{one, `a_f {"x": 1, "z": 3}`, "a.f: z was not expected"},
		{one, `a_f {"x": 1}{}`, "a.f: the arguments are not a JSON object"},
		{one, `a_f {"x": 1}|a_f {"x": 1}`, "tool calls: 2 made, 1 expected"},
		{`[{"a.f": {"x": [1], "y": [2]}}]`, `a_f {"x": 1}`, "a.f: y is missing"},
		{two, `a_f {"x": 2}|a_f {"x": 1}`, "<nil>"},
		{two, `a_f {"x": 1}|a_f {"x": 2}`, "a.f: x is 2, not one of [1]"}, // no backtracking
		{`[{"g": {}}, {"a.f": {"x": [1]}}]`, `a_f {"x": 1}|g`, "<nil>"},
		{`[]`, `g`, "tool calls: 1 made, 0 expected"},
	} {
		if got := fmt.Sprint(check(t, functions, test.truth, strings.Split(test.calls, "|")...)); got != test.fault {
			t.Errorf("%s: got %q, want %q", test.calls, got, test.fault)
		}
	}
	if err := check(t, `[{"name": "places.find"}]`, `[{"find": {}}]`, "places_find {}"); err != nil {
		t.Errorf("the only function's name comes from the schema: %v", err)
	}
}
