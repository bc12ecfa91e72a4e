package runner_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/evaluator"
	"contextbench/prompt"
)

func says(name string, reply cb.Reply, err error) cb.System {
	return cb.SystemFunc(name, func(context.Context, cb.Request) (cb.Reply, error) { return reply, err })
}

func constant(field string, value float64) cb.Evaluator {
	return cb.ScoreFunc(field, func(cb.Example, cb.Answer) float64 { return value })
}

func TestOutcomes(t *testing.T) {
	result := evaluate(t, newRun(depots(2),
		says("cut", cb.Reply{Text: "Ghent", Outcome: cb.Truncated}, nil), says("big", cb.Reply{Outcome: cb.Overflow}, nil),
		says("down", cb.Reply{}, errors.New("busy")), says("mute", cb.Reply{Outcome: cb.Unanswered}, nil),
	))
	for system, wanted := range map[string]string{"cut": "1 2 0 0 0", "big": "0 0 2 0 0", "down": "0 0 0 2 0", "mute": "NaN 0 0 0 2"} {
		f := result.Summary[system]
		want(t, system, fmt.Sprint(f["mean_score"], f["truncated"], f["overflows"], f["errors"], f["unscored"]), wanted)
	}
	want(t, "scores of a failed row", len(result.BySystem()["down"][0].Scores), 0)
}

func TestMainScore(t *testing.T) {
	dataset := cb.NewDataset("d",
		cb.Example{Question: "a", Answers: []string{"x"}},
		cb.Example{Question: "b", Answers: []string{"x"}, MainScores: []string{"judge_score", "costly"}},
		cb.Example{Question: "c", MainScores: []string{"judge_score"}},
	)
	run := newRun(dataset, says("s", cb.Reply{Text: "x"}, nil))
	run.Evaluators = append(run.Evaluators, cb.OnDemand(constant("costly", 0.5)))
	var notices []string
	run.Notify = func(message string) { notices = append(notices, message) }
	rows := evaluate(t, run).Rows
	want(t, "fields", fmt.Sprintf("%q %q %q", rows[0].ScoreField, rows[1].ScoreField, rows[2].ScoreField), `"f1" "costly" ""`)
	want(t, "scores where it is not demanded", len(rows[0].Scores), 4)
	want(t, "notice", strings.Contains(notices[0], "1 of 3 examples will have no score"), true)

	run.ScoreField = "costly"
	want(t, "demanded score", evaluate(t, run).Rows[0].Scores["costly"], 0.5)
	run.ScoreField = "f2"
	_, err := cb.Evaluate(t.Context(), run)
	want(t, "refusal", errors.Is(err, cb.ErrBadInput) && strings.Contains(err.Error(), "f1, exact_match"), true)
}

func TestADatasetsOwnScorerWins(t *testing.T) {
	dataset := depots(1)
	dataset.Evaluators = []cb.Evaluator{constant("f1", 0.25)}
	scores := evaluate(t, newRun(dataset, proxy("p", "", 0))).Rows[0].Scores
	want(t, "scores", fmt.Sprint(scores["f1"], scores["exact_match"]), "0.25 1")
}

func TestNoiseFloor(t *testing.T) {
	logged := cb.NewDataset("log", cb.Example{Messages: []cb.Message{prompt.NewMessage("user", "Hello")}})
	base := proxy("baseline", "", 0)
	base.reply = func(cb.Request) (cb.Reply, error) {
		return cb.Reply{Text: []string{"red kite", "red deer"}[(base.asked.Load()-1)%2]}, nil
	}
	run := newRun(logged, base, says("p", cb.Reply{Text: "red kite"}, nil))
	run.Evaluators, run.NoiseFloor, run.CacheDir = []cb.Evaluator{evaluator.Agreement{}}, true, t.TempDir()
	rows := evaluate(t, run).Rows
	want(t, "agreement", fmt.Sprint(rows[0].Scores, rows[1].Scores), "map[agreement:0.5] map[agreement:1]")
	run.NoiseFloor = false
	want(t, "the baseline's own without it", len(evaluate(t, run).Rows[0].Scores), 0)
	run.MaxDrop = new(0.1)
	_, err := cb.Evaluate(t.Context(), run)
	want(t, "refusal of a gate without it", errors.Is(err, cb.ErrBadInput), true)
}

func TestAnUnreadableVerdictIsBilledButNotStored(t *testing.T) {
	judge := proxy("judge", "gpt-4o", 50)
	run := newRun(depots(2), proxy("p", "gpt-4o", 10))
	run.Evaluators, run.CacheDir = []cb.Evaluator{evaluator.Judge{Model: judge}}, t.TempDir()
	failed := evaluate(t, run).Summary["p"]
	want(t, "failed", fmt.Sprint(failed["score_errors"], failed["unscored"], failed["judge_tokens"]), "2 2 104")

	judge.reply = func(cb.Request) (cb.Reply, error) { return cb.Reply{Text: "Rating: 4"}, nil }
	want(t, "score", evaluate(t, run).Summary["p"]["mean_score"], 0.75)
	evaluate(t, run)
	want(t, "judge calls", judge.asked.Load(), 4)
}

func TestAMisnamedColumnGetsANotice(t *testing.T) {
	for field, example := range map[string]cb.Example{
		"question": {Context: "c", Answers: []string{"x"}}, "answer": {Context: "c", Question: "q"},
	} {
		run, notices := newRun(cb.NewDataset("d", example), says("s", cb.Reply{Text: "x"}, nil)), ""
		run.Notify = func(message string) { notices += message }
		evaluate(t, run)
		want(t, notices, strings.HasSuffix(notices, "--field "+field+"=NAME"), true)
	}
}
