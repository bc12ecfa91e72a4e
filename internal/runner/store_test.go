package runner_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"contextbench/system"

	cb "contextbench"
)

func TestAWrapperThatHidesAProfileGetsNoStore(t *testing.T) {
	type wrapper struct{ cb.System }
	dir := t.TempDir()
	for _, model := range []string{"gpt-4o", "gpt-4o-mini"} {
		inner := proxy("p", model, 10)
		run := newRun(depots(2), wrapper{inner})
		run.CacheDir = dir
		evaluate(t, run)
		want(t, "requests to "+model, inner.asked.Load(), 2)
	}
}

func TestAGateReusesAProxysRepliesOnlyToResume(t *testing.T) {
	base, p := proxy("baseline", "gpt-4o", 10), proxy("p", "gpt-4o", 10)
	run := newRun(depots(4), base, p)
	run.CacheDir, run.MaxDrop = t.TempDir(), new(0.5)
	asked := func() string { return fmt.Sprint(base.asked.Swap(0), p.asked.Swap(0)) }
	evaluate(t, run)
	want(t, "at first", asked(), "4 4")

	answer := p.reply
	p.reply = func(r cb.Request) (cb.Reply, error) {
		if r.ExampleID == "3" {
			return cb.Reply{}, cb.Fatal("down")
		}
		return answer(r)
	}
	_, err := cb.Evaluate(t.Context(), run)
	want(t, "stopped", errors.Is(err, cb.ErrFatal), true)
	want(t, "again", asked(), "0 3")

	p.reply = answer
	evaluate(t, run)
	want(t, "resumed", asked(), "0 2")
	run.MaxDrop = nil
	evaluate(t, run)
	want(t, "without the gate", asked(), "0 0")
}

func TestAGateOnTheFirstSystemAsksItAfresh(t *testing.T) {
	p := proxy("p", "gpt-4o", 10)
	run := newRun(depots(2), p)
	run.CacheDir, run.MinCompression = t.TempDir(), new(0.1)
	evaluate(t, run)
	evaluate(t, run)
	want(t, "requests", p.asked.Load(), 4)
}

func TestConsultTakesAnyReplyWithNoCheck(t *testing.T) {
	reply, err := cb.Consult(context.Background(), proxy("judge", "", 0), cb.Request{}, nil)
	want(t, "reply", fmt.Sprint(reply.Text, err), "Ghent<nil>")
}

func TestARewriterOfAHiddenProfileGetsNoStore(t *testing.T) {
	inner := proxy("p", "gpt-4o", 10)
	run := newRun(depots(1), system.NewReducer(system.Reduction{Method: "none"}, struct{ cb.System }{inner}))
	run.CacheDir = t.TempDir()
	evaluate(t, run)
	evaluate(t, run)
	want(t, "requests", inner.asked.Load(), 2)
}
