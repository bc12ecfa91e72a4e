package runner_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	cb "contextbench"
)

func TestWhatAsksAgain(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*cb.Run, *stub)
		asked  int64
	}{
		"nothing":       {func(*cb.Run, *stub) {}, 0},
		"more examples": {func(r *cb.Run, _ *stub) { r.MaxExamples = 5 }, 2},
		"analysis":      {func(r *cb.Run, _ *stub) { r.ScoreField, r.Threshold = "recall", new(0.1) }, 0},
		"model":         {func(_ *cb.Run, s *stub) { s.profile.Model = "other" }, 3},
		"name":          {func(_ *cb.Run, s *stub) { s.profile.Name = "other" }, 3},
		"URL":           {func(_ *cb.Run, s *stub) { s.profile.Settings = map[string]string{"url": "x"} }, 3},
		"query":         {func(_ *cb.Run, s *stub) { s.profile.Private = "x" }, 3},
		"system prompt": {func(r *cb.Run, _ *stub) { r.SystemPrompt = "x" }, 3},
		"placement":     {func(r *cb.Run, _ *stub) { r.ContextAs = cb.AsTool }, 3},
		"refresh":       {func(r *cb.Run, _ *stub) { r.Refresh = []string{"p"} }, 3},
	} {
		system := proxy("p", "gpt-4o", 10)
		run := newRun(depots(9), system)
		run.MaxExamples, run.CacheDir = 3, t.TempDir()
		evaluate(t, run)
		c.change(&run, system)
		evaluate(t, run)
		want(t, "requests after changing "+name, system.asked.Load()-3, c.asked)
	}
}

func TestAResumedRunIsTheSame(t *testing.T) {
	same := cb.Example{Context: "In Ghent.", Question: "Where?", Answers: []string{"Ghent"}}
	system := metered("p", edited(func(*cb.Call) {}))
	forward := system.reply
	system.reply = func(r cb.Request) (cb.Reply, error) {
		reply, _ := forward(r)
		reply.Latency = time.Duration(system.asked.Load()) * time.Second
		return reply, nil
	}
	run := newRun(cb.NewDataset("d", same, same), system)
	run.CacheDir = t.TempDir()
	first := evaluate(t, run)
	again := evaluate(t, run).Rows
	want(t, "difference", cmp.Diff(first.Rows, again, cmpopts.IgnoreFields(cb.Row{}, "Reused", "Stored")), "")
	want(t, "reused", again[0].Reused == 1 && !again[0].Stored.IsZero() && first.Rows[0].Reused == 0, true)
	want(t, "requests, one for each of two equal examples", system.asked.Load(), 2)
}

func TestOverflowsAreStoredAndFailuresAreNot(t *testing.T) {
	big, down := proxy("big", "", 0), proxy("down", "", 0)
	big.reply = func(cb.Request) (cb.Reply, error) { return cb.Reply{Outcome: cb.Overflow}, nil }
	down.reply = func(cb.Request) (cb.Reply, error) { return cb.Reply{}, errors.New("busy") }
	run := newRun(depots(1), big, down)
	run.CacheDir = t.TempDir()
	evaluate(t, run)
	evaluate(t, run)
	want(t, "overflows asked", big.asked.Load(), 1)
	want(t, "failures asked", down.asked.Load(), 2)
}

// testdata/store-v1 holds the replies of this run as version 1 of the store has them. A change to keys or to the
// encoding of replies would make users pay again.
func TestVersion1StoreIsReused(t *testing.T) {
	system := metered("p", edited(func(*cb.Call) {}))
	run := newRun(depots(2), system)
	run.CacheDir = filepath.Join(t.TempDir(), "store")
	if err := os.CopyFS(run.CacheDir, os.DirFS("testdata/store-v1")); err != nil {
		t.Fatal(err)
	}
	figures := evaluate(t, run).Summary["p"]
	want(t, "requests", system.asked.Load(), 0)
	want(t, "cost of a pass", figures["cost_of_pass"], 102)
	want(t, "retention", figures["answer_retention"], 1)
}
