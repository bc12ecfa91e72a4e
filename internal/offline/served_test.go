package offline_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/internal/offline"
	"contextbench/metric"
	"contextbench/prompt"
	"contextbench/system"
)

func TestTheServedModelShowsNoQuality(t *testing.T) {
	server := httptest.NewServer(new(offline.Model))
	defer server.Close()
	for _, api := range []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses} {
		for _, stream := range []bool{false, true} {
			model, err := system.NewDirect("baseline", system.Endpoint{URL: server.URL, Model: "m", API: api, Stream: stream})
			if err != nil {
				t.Fatal(err)
			}
			example := cb.Example{Context: "The code is 7000.", Question: "What is the code?", Answers: []string{"7000"}}
			result, err := cb.Evaluate(t.Context(), cb.Run{
				Systems: []cb.System{model}, Datasets: []cb.Dataset{cb.NewDataset("codes", example)},
				Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}}, Metrics: metric.Standard(),
			})
			if err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(metric.Caveats(result), func(c cb.Caveat) bool { return c.Code == core.CaveatOffline }) {
				t.Errorf("on %s, the caveats are %v", api, result.Caveats)
			}
		}
	}
}

func TestTheServedModelRefusesContextEditing(t *testing.T) {
	for edits, status := range map[string]int{
		`{"edits":[{"type":"clear_tool_uses_20250919"}]}`: 400,
		`[{"type":"compaction"}]`:                         400,
		`{"edits":[{"type":"clear_thinking_20251015"}]}`:  200,
		`[]`:   200,
		`null`: 200,
	} {
		body := `{"model":"m","messages":[{"role":"user","content":"Hello?"}],"context_management":` + edits + `}`
		response := httptest.NewRecorder()
		new(offline.Model).ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/v1/messages", strings.NewReader(body)))
		if response.Code != status {
			t.Errorf("%s gives %d", edits, response.Code)
		}
	}
}
