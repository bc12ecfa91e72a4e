package runner_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	cb "contextbench"
	"contextbench/evaluator"
	"contextbench/metric"
)

// stub is a system with a profile, which counts its requests.
type stub struct {
	profile cb.Profile
	reply   func(cb.Request) (cb.Reply, error)
	asked   atomic.Int64
}

func (s *stub) Name() string        { return s.profile.Name }
func (s *stub) Profile() cb.Profile { return s.profile }

func (s *stub) Process(_ context.Context, r cb.Request) (cb.Reply, error) {
	s.asked.Add(1)
	return s.reply(r)
}

// proxy answers rightly and reports a number of prompt tokens, or no usage for 0.
func proxy(name, model string, promptTokens int) *stub {
	return &stub{profile: cb.Profile{Name: name, Kind: cb.KindProxy, Model: model}, reply: func(cb.Request) (cb.Reply, error) {
		reply := cb.Reply{Text: "Ghent"}
		if promptTokens > 0 {
			reply.Usage = &cb.Usage{PromptTokens: promptTokens, CompletionTokens: 2}
		}
		return reply, nil
	}}
}

// metered answers rightly, and is seen to make the calls that forward gives.
func metered(name string, forward func(cb.Request) []cb.Call) *stub {
	return &stub{profile: cb.Profile{Name: name, Kind: cb.KindMetered, Model: "gpt-4o"}, reply: func(r cb.Request) (cb.Reply, error) {
		return cb.Reply{Text: "Ghent", Usage: usage(100), Forwarded: forward(r)}, nil
	}}
}

func usage(promptTokens int) *cb.Usage {
	return &cb.Usage{PromptTokens: promptTokens, CompletionTokens: 2}
}

func depots(n int) cb.Dataset {
	examples := make([]cb.Example, n)
	for i := range examples {
		examples[i] = cb.Example{
			Context:  fmt.Sprintf("Depot %d is in Ghent. %s", i, strings.Repeat("It stores grain. ", 10)),
			Question: "Is the depot in Lyon or Ghent?", Answers: []string{"Ghent"},
		}
	}
	return cb.NewDataset("depots", examples...)
}

func newRun(dataset cb.Dataset, systems ...cb.System) cb.Run {
	return cb.Run{
		Systems: systems, Datasets: []cb.Dataset{dataset},
		Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}}, Metrics: metric.Standard(),
	}
}

func evaluate(t *testing.T, run cb.Run) *cb.Result {
	t.Helper()
	result, err := cb.Evaluate(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
