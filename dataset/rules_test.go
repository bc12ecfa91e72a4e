package dataset

import (
	"context"
	"testing"

	cb "contextbench"
	"contextbench/evaluator"
)

// The official scorers of f1 keep curly quotes, which the rules for users' own records see past.
func TestBenchmarksKeepTheirOfficialF1(t *testing.T) {
	serveMirror(t)
	quoting := cb.SystemFunc("quoting", func(context.Context, cb.Request) (cb.Reply, error) {
		return cb.Reply{Text: "“Ghent”"}, nil
	})
	for _, spec := range []string{
		"natural-questions", "narrativeqa", "triviaqa", "hotpotqa", "musique", "frames", "qasper", "longmemeval", "longbench",
	} {
		opened, _ := openExamples(t, spec, Options{Limit: 1})
		dataset := cb.NewDataset(spec, cb.Example{Question: "Where?", Answers: []string{"Ghent"}})
		dataset.Evaluators = opened.Evaluators
		result, err := cb.Evaluate(t.Context(), cb.Run{
			Systems: []cb.System{quoting}, Datasets: []cb.Dataset{dataset}, Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}},
		})
		if err != nil {
			t.Fatal(err)
		}
		if f1, ok := result.Rows[0].Scores["f1"]; !ok || f1 != 0 {
			t.Errorf("%s: got %v", spec, result.Rows[0].Scores)
		}
	}
}
