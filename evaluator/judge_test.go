package evaluator_test

import (
	"context"
	"errors"
	"testing"

	cb "contextbench"
	"contextbench/evaluator"
)

// saying is a model that gives the texts in turn. One more request panics.
func saying(name string, texts ...string) cb.System {
	return cb.SystemFunc(name, func(context.Context, cb.Request) (reply cb.Reply, _ error) {
		reply.Text, texts = texts[0], texts[1:]
		return reply, nil
	})
}

func TestJudgeScalesItsRating(t *testing.T) {
	for verdict, want := range map[string]float64{
		"Rating: 1": 0, "On a scale of 1 to 5, I give it 4": 0.75, "<think>Rating: 2</think>5": 1,
	} {
		score := scoreText(t, evaluator.Judge{Model: saying("judge", verdict)}, cb.Example{Question: "Q"}, "A")
		if !hasScores(score.Values, map[string]float64{"judge_score": want}) {
			t.Errorf("%q: got %+v", verdict, score)
		}
	}
}

func TestOnlyAReadableVerdictIsStored(t *testing.T) {
	run := cb.Run{
		Systems:    []cb.System{saying("model", "A")},
		Datasets:   []cb.Dataset{cb.NewDataset("d", cb.Example{Question: "Q"})},
		Evaluators: []cb.Evaluator{evaluator.Judge{Model: saying("judge", "Hard to say.", "Rating: 3")}},
		CacheDir:   t.TempDir(),
	}
	for i, readable := range []bool{false, true, true} {
		result, err := cb.Evaluate(t.Context(), run)
		if err != nil {
			t.Fatal(err)
		}
		row := result.Rows[0]
		if score, ok := row.Score("judge_score"); ok != readable || ok && score != 0.5 || (row.ScoreError == "") != readable {
			t.Errorf("run %d: got %+v", i+1, row)
		}
	}
}

func TestJudgeNeedsAModel(t *testing.T) {
	if err := (evaluator.Judge{}).Prepare(t.Context()); !errors.Is(err, cb.ErrBadInput) {
		t.Errorf("got %v", err)
	}
}
