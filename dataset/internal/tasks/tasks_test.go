package tasks

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/internal/tokens"
)

func start(t *testing.T, example core.Example) *episode {
	t.Helper()
	e, err := Start(t.Context(), example)
	if err != nil {
		t.Fatal(err)
	}
	return e.(*episode)
}

func rightCall(t tool) core.FunctionCall {
	arguments := map[string]string{}
	for _, p := range t.params {
		arguments[p.name] = p.right
	}
	encoded, _ := json.Marshal(arguments)
	return core.FunctionCall{Name: t.name, Arguments: string(encoded)}
}

func solve(e *episode) (results []string) {
	for _, t := range e.tools {
		results = append(results, e.run(rightCall(t)))
	}
	return results
}

func TestSizeChangesOnlyTheResults(t *testing.T) {
	for index := range 6 {
		small := Set{MinSize, 7}.Example(index)
		for size, tolerance := range map[int]float64{MinSize: 0.2, 8000: 0.03, 32_000: 0.01} {
			example := Set{size, 7}.Example(index)
			if example.Question != small.Question || !slices.Equal(example.Answers, small.Answers) {
				t.Errorf("%s is another task at %d tokens", example.ID, size)
			}
			results := solve(start(t, example))
			if n := tokens.O200K().Count(strings.Join(results, "")); math.Abs(float64(n)/float64(size)-1) > tolerance {
				t.Errorf("%s: a direct solution reads %d tokens, want %d", example.ID, n, size)
			}
			e := start(t, example)
			slices.Reverse(e.tools)
			if again := solve(e); again[0] != results[len(results)-1] {
				t.Errorf("%s: a result depends on the calls before it", example.ID)
			}
		}
		if (Set{MinSize, 8}).Example(index).Answers[0] == small.Answers[0] {
			t.Errorf("%s is the same for another seed", small.ID)
		}
	}
}

func TestEachCallNeedsTheOneBefore(t *testing.T) {
	for index := range 30 {
		example := Set{2000, 0}.Example(index)
		e := start(t, example)
		results := solve(e)
		if len(results) < 5 {
			t.Errorf("%s has %d calls", example.ID, len(results))
		}
		for i, tool := range e.tools[1:] {
			needed := tool.params[len(tool.params)-1].right
			if earlier := example.Question + strings.Join(results[:i], ""); strings.Contains(earlier, needed) || !strings.Contains(results[i], needed) {
				t.Errorf("%s: %s of %s is not first shown by the call before", example.ID, needed, tool.name)
			}
			if tool.list != "" && !json.Valid([]byte(results[i+1])) {
				t.Errorf("%s: %s gave no JSON", example.ID, tool.name)
			}
		}
	}
}

func TestToolsTellAMistakenCallWhatToDo(t *testing.T) {
	example := Set{8000, 0}.Example(0)
	e := start(t, example)
	alert, path := rightCall(e.tools[0]).Arguments, e.tools[2].params[0].right
	for _, step := range [][3]string{
		{"grep", `{}`, "The tools are get_rota, list_changes"},
		{"take_alert", `{"alert_id": `, `has "alert_id"`},
		{"take_alert", `{"alert_id": "ALR-1"}`, "Nothing for this case"},
		{"search_output", `{"tool": "read_log", "words": "ERROR"}`, "no output to search"},
		{"take_alert", strings.ToLower(alert), "acknowledgement code issued"},
		{"take_alert", alert, "is gone"},
		{"search_output", `{"tool": "take_alert", "words": "ACK"}`, "is gone"},
		{"read_file", `{"path": "./` + path + `"}`, "def "},
		{"read_file", `{"path": "` + path + `"}`, "def "},
		{"search_output", `{"tool": "read_file", "words": "def"}`, "more entries match"},
		{"search_output", `{"tool": "read_file", "words": "def zebra"}`, "No entry"},
	} {
		if got := e.run(core.FunctionCall{Name: step[0], Arguments: step[1]}); !strings.Contains(got, step[2]) {
			t.Errorf("%s(%s) = %.200q, want %q", step[0], step[1], got, step[2])
		}
	}
	if !strings.Contains(string(example.Tools), "its events."+onceWarning) {
		t.Error("the tool does not warn that its output is shown once")
	}
}

func TestAnAnswerIsReadInAnyForm(t *testing.T) {
	total, invoices := field{label: "total", values: []string{"$1043.50"}}, field{label: "invoices", values: []string{"INV-11111", "INV-22222"}}
	for reply, right := range map[string]bool{
		"invoices: INV-22222, INV-11111\ntotal: $1043.50":                                                 true,
		"**Invoices:** `inv‑11111` and INV-22222\r\n**Total**: 1,043.5 USD":                               true,
		`{"invoices": ["INV-11111", "INV-22222"], "total": 1043.5}`:                                       true,
		"{\n  \"invoices\": [\n    \"INV-11111\",\n    \"INV-22222\"\n  ],\n  \"total\": \"$1043.50\"\n}": true,
		"Invoices owed:\n- INV-11111: $43.50\n- INV-22222 ($1000.00)\n\nTotal owed: $1043.50.":            true,
		"INV-33333 is $2.00 short.\ninvoices: INV-11111, INV-22222 (not INV-33333)\ntotal: $1043.50":      true,
		"invoices: INV-11111, INV-22222; total: $43.50 + $1000.00 = $1043.50":                             true,
		"invoices: INV-11111, INV-22222\ntotal: $1043.50 after writing off $2.00\nINV-33333 is settled.":  true,
		"invoices: INV-11111, INV-22222\nINV-33333 was written off.\ntotal: $1043.50":                     true,
		"| invoices | INV-11111, INV-22222 |\n| total | $1043.50 |":                                       true,
		"We owe $1,043.50 on INV-11111 and INV-22222.":                                                    true,
		"total: $9.00\nOn second thought:\ninvoices: INV-11111, INV-22222\ntotal: $1043.50":               true,

		"invoices: INV-11111\ntotal: $1043.50":                                       false,
		"invoices: INV-11111, INV-22222, INV-33333\ntotal: $1043.50":                 false,
		"invoices: INV-11111, INV-222220\ntotal: $1043.50":                           false,
		"invoices: INV-11111, INV-22222\ntotal: $1043.51":                            false,
		"invoices: INV-11111, INV-22222\ntotal: -$1043.50":                           false,
		"invoices: INV-11111, INV-22222\ntotal: $1043.50 or $1045.50":                false,
		"invoices: INV-11111, INV-22222\ntotal: $1043.50\nCorrection, total: $12.00": false,
		"I saw INV-11111 and INV-22222 for $1043.50.\ninvoices: unknown\ntotal: n/a": false,
		"": false,
	} {
		text := plain.Replace(reply)
		if got := slices.Equal(total.read(text), total.values) && slices.Equal(invoices.read(text), invoices.values); got != right {
			t.Errorf("%q is read as %v and %v", reply, invoices.read(text), total.read(text))
		}
	}
}
