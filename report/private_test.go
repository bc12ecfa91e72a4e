package report_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/evaluator"
	"contextbench/metric"
	"contextbench/report"
)

// A teller says "secret" wherever a system can.
type teller string

func (s teller) Name() string { return string(s) }

func (teller) Profile() cb.Profile {
	return cb.Profile{
		Kind: cb.KindCommand, Model: "/home/secret/model.gguf", SystemPrompt: "secret", Settings: map[string]string{"command": "secret"},
	}
}

func (teller) Process(_ context.Context, request cb.Request) (cb.Reply, error) {
	if request.ExampleID == "secret0" {
		return cb.Reply{}, fmt.Errorf("cannot read %q", request.Context)
	}
	call := cb.ToolCall{Function: cb.FunctionCall{Name: "secret", Arguments: `{"secret": 1}`}}
	return cb.Reply{
		Text: "secret", ToolCalls: []cb.ToolCall{call}, Adapted: []string{"secret"},
		Forwarded: []cb.Call{{Messages: request.Messages(), Usage: &cb.Usage{PromptTokens: 9}}, {Uncounted: "a call to /secret"}},
	}, nil
}

func secrets(t *testing.T) *cb.Result {
	t.Helper()
	var examples []cb.Example
	for i := range 4 {
		name := fmt.Sprint("secret", i)
		examples = append(examples, cb.Example{
			ID: name, Group: name, Category: name, Dataset: fmt.Sprint("secret", i%2), Context: name, Question: name, Answers: []string{"secret"},
		})
	}
	logs := cb.NewDataset("secret", examples...)
	logs.Source, logs.Notes, logs.Sensitive = "/home/secret", []string{"secret"}, true
	r, err := cb.Evaluate(t.Context(), cb.Run{
		Systems: []cb.System{teller("a"), teller("b")}, Datasets: []cb.Dataset{logs}, Settings: cb.Settings{SystemPrompt: "secret"},
		Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}}, Metrics: metric.Standard(),
	})
	if err != nil {
		t.Fatal(err)
	}
	r.Config.Incomplete, r.Config.Prices, r.Config.Scoring = "secret", "secret.json", map[string]string{"judge_url": "secret"}
	r.Against = metric.Against(r, r, 0.1)
	return r
}

func TestWithoutText(t *testing.T) {
	r := secrets(t)
	bare := r.WithoutText()
	for _, format := range report.Formats {
		if _, after, found := strings.Cut(render(t, format, bare), "secret"); found || !strings.Contains(render(t, format, r), "secret") {
			t.Errorf("%s has secret%.100s", format, after)
		}
	}
	if bare.Summarize(metric.Standard()...); bare.Summary["b"]["mean_score"] != 0.75 {
		t.Errorf("the figures are now %v", bare.Summary["b"])
	}
}

func TestTextFromLogsIsSavedForItsOwnerAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no such modes")
	}
	r := secrets(t)
	for _, name := range []string{"r.json", "r.html", "r.csv", "r.md"} {
		for want, r := range map[os.FileMode]*cb.Result{0o600: r, 0o640: r.WithoutText()} {
			path := filepath.Join(t.TempDir(), name)
			if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chmod(path, 0o640), report.Save(path, r)); err != nil {
				t.Fatal(err)
			}
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
				t.Errorf("%s has the mode %v, want %v (%v)", name, info.Mode(), want, err)
			}
		}
	}
}
