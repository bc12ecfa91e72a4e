package runner_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	cb "contextbench"
	"contextbench/prompt"
)

// A workshop starts episodes that answer every call, and counts what they do.
type workshop struct {
	started, calls, closed atomic.Int64
	startErr, nextErr      error
	news                   string // is added to each result
}

func (w *workshop) tasks(n int) cb.Dataset {
	dataset := depots(n)
	dataset.Start = func(context.Context, cb.Example) (cb.Episode, error) {
		w.started.Add(1)
		return w, w.startErr
	}
	return dataset
}

func (w *workshop) Next(_ context.Context, reply cb.Reply) (results []cb.Message, _ error) {
	for _, call := range reply.ToolCalls {
		w.calls.Add(1)
		results = append(results, prompt.NewResult(call.ID, "Ghent"+w.news))
	}
	return results, w.nextErr
}

func (w *workshop) Close() error {
	w.closed.Add(1)
	return nil
}

// agent answers at its last step, and calls a tool at the others. Each step is billed the same prompt.
func agent(name string, steps, promptTokens int) *stub {
	return &stub{profile: cb.Profile{Name: name, Kind: cb.KindProxy, Model: "gpt-4o"}, reply: func(r cb.Request) (cb.Reply, error) {
		reply := cb.Reply{Text: "Ghent", Usage: &cb.Usage{PromptTokens: promptTokens}}
		if step := len(r.FollowUps)/2 + 1; step < steps {
			reply.Text = ""
			reply.ToolCalls = []cb.ToolCall{{ID: fmt.Sprint("c", step), Type: "function", Function: cb.FunctionCall{Name: "look", Arguments: "{}"}}}
		}
		return reply, nil
	}}
}

func TestALoopEndsWithAnAnswerOrAtItsLimit(t *testing.T) {
	var w workshop
	run := newRun(w.tasks(2), agent("in-time", 4, 100), agent("too-slow", 5, 100))
	run.MaxSteps, run.CacheDir = 4, t.TempDir()
	for pass := range 2 {
		result := evaluate(t, run)
		want(t, "rows", len(result.Rows), 4)
		for _, row := range result.Rows {
			outcome, score := cb.Answered, 1.0
			if row.System == "too-slow" {
				outcome, score = cb.OutOfSteps, 0
			}
			got, scored := row.Score("")
			want(t, row.System, fmt.Sprint(row.Outcome, got, scored, row.Metadata.PromptTokens), fmt.Sprint(outcome, score, true, 400))
			want(t, "reused replies", row.Reused, 4*pass)
		}
	}
	want(t, "episodes, calls and closes", fmt.Sprint(w.started.Load(), w.calls.Load(), w.closed.Load()), "8 24 8")

	run.MaxSteps = 5 // goes on from the stored steps
	want(t, "score with one more step", evaluate(t, run).Summary["too-slow"]["mean_score"], 1)
	want(t, "requests in all", run.Systems[1].(*stub).asked.Load(), 2*5)

	w.news = " has flooded"
	want(t, "replies reused once a tool has changed", evaluate(t, run).Rows[0].Reused, 1)
}

func TestAnOverflowInALoopScoresZero(t *testing.T) {
	model := agent("model", 9, 100)
	small := &stub{profile: model.profile, reply: func(r cb.Request) (cb.Reply, error) {
		if len(r.FollowUps) == 4 {
			return cb.Reply{Outcome: cb.Overflow}, nil
		}
		return model.reply(r)
	}}
	row := evaluate(t, newRun(new(workshop).tasks(1), small)).Rows[0]
	score, scored := row.Score("")
	want(t, "row", fmt.Sprint(row.Outcome, score, scored, row.Metadata.PromptTokens), fmt.Sprint(cb.Overflow, 0, true, 200))
}

func TestABrokenEpisodeFailsItsTaskAndKeepsTheBill(t *testing.T) {
	for billed, w := range map[int]*workshop{0: {startErr: errors.New("no tools")}, 100: {nextErr: errors.New("no tools")}} {
		result := evaluate(t, newRun(w.tasks(2), agent("model", 3, 100)))
		want(t, "rows", len(result.Rows), 2)
		want(t, "error", result.Rows[1].Error, "no tools")
		want(t, "billed tokens", result.Rows[1].Metadata.PromptTokens, billed)
		want(t, "closes", w.closed.Load(), int64(billed/50))
	}
}

func TestTheBudgetIsCheckedAtEveryStep(t *testing.T) {
	var w workshop
	model := agent("model", 40, 100_000) // 25 cents a step
	run := newRun(w.tasks(3), model)
	run.BudgetUSD = 0.7
	var said []string
	run.Notify = func(message string) { said = append(said, message) }
	result, err := cb.Evaluate(t.Context(), run)
	if err == nil || !strings.Contains(err.Error(), "budget is spent: $0.75") {
		t.Errorf("err = %v", err)
	}
	const note = "[model was billed $0.75 for work on examples that the run stopped before finishing; that is in no figure.]"
	want(t, "notes", fmt.Sprint(result.WithoutText().Notes), note)
	want(t, "notices of a run with no row", fmt.Sprint(said), note)
	want(t, "requests", model.asked.Load(), 3)
	want(t, "calls", w.calls.Load(), 2)
	want(t, "episodes and closes", fmt.Sprint(w.started.Load(), w.closed.Load()), "1 1")
}

func TestTurnsFollowInALoop(t *testing.T) {
	dataset := cb.NewDataset("turns", cb.Example{Question: "Where?", Turns: []string{"Sure?"}, Answers: []string{"Ghent"}})
	dataset.Start = new(workshop).tasks(1).Start
	var roles []string
	run := newRun(dataset, agent("model", 2, 100))
	run.Evaluators = []cb.Evaluator{cb.ScoreFunc("seen", func(_ cb.Example, answer cb.Answer) float64 {
		for _, m := range answer.FollowUps {
			roles = append(roles, m.Role)
		}
		return 1
	})}
	if evaluate(t, run); !slices.Equal(roles, []string{"assistant", "tool", "assistant", "user"}) {
		t.Errorf("the follow-ups are %v", roles)
	}
}

func TestHalvingEveryPromptAndTriplingTheStepsIsALoss(t *testing.T) {
	result := evaluate(t, newRun(new(workshop).tasks(20), agent("baseline", 4, 1000), agent("halved", 12, 500)))
	for figure, value := range map[string]float64{"token_saving": -0.5, "cost_saving": -0.5, "mean_steps": 12, "peak_tokens": 500} {
		if got := result.Summary["halved"].Get(figure); !(math.Abs(got-value) < 1e-9) {
			t.Errorf("%s = %v, want %v", figure, got, value)
		}
	}
}
