package evaluator_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	cb "contextbench"
	"contextbench/dataset"
	"contextbench/evaluator"
	"contextbench/internal/need"
)

// TestCases puts each known kind of scoring fault through the whole path: a local record, the engine and its removal
// of reasoning blocks, and the evaluators. The cases are model-written and model-labelled.
func TestCases(t *testing.T) {
	type faultCase struct {
		ID, Kind, Response string
		Example            json.RawMessage
		Expected           map[string]float64
	}
	for _, c := range readLines[faultCase](t, filepath.Join("testdata", "cases.jsonl")) {
		t.Run(c.ID, func(t *testing.T) {
			evaluators := []cb.Evaluator{
				evaluator.AnswerQuality{}, evaluator.MultipleChoice{}, evaluator.Math{}, evaluator.Summarization{}, evaluator.NLI{},
			}
			if _, runsCode := c.Expected["pass_at_1"]; runsCode {
				code := &evaluator.Code{}
				if err := code.Prepare(t.Context()); err != nil {
					need.Missing(t, "needs Python and a sandbox: %v", err)
				}
				evaluators = append(evaluators, code)
			}
			model := cb.SystemFunc("model", func(context.Context, cb.Request) (cb.Reply, error) {
				return cb.Reply{Text: c.Response}, nil
			})
			result, err := cb.Evaluate(t.Context(), cb.Run{
				Systems: []cb.System{model}, Datasets: []cb.Dataset{localRecord(t, c.Example)}, Evaluators: evaluators,
			})
			if err != nil {
				t.Fatal(err)
			}
			if row := result.Rows[0]; !hasScores(row.Scores, c.Expected) {
				t.Errorf("%s: got %v from %q, want %v", c.Kind, row.Scores, row.Extracted, c.Expected)
			}
		})
	}
}

func localRecord(t *testing.T, record []byte) cb.Dataset {
	t.Helper()
	path := filepath.Join(t.TempDir(), "case.jsonl")
	if err := os.WriteFile(path, record, 0o600); err != nil {
		t.Fatal(err)
	}
	records, err := dataset.Open(t.Context(), path, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if records.Close != nil {
		t.Cleanup(func() { _ = records.Close() })
	}
	return records
}
