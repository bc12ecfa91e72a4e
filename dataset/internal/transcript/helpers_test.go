package transcript

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/prompt"
)

// folder reads files, given as names and texts in turn.
func folder(t *testing.T, files ...string) *Log {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return readFolder(t, dir)
}

func readFolder(t *testing.T, dir string) *Log {
	t.Helper()
	log, err := ReadAll(t.Context(), time.Time{}, dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	return log
}

func lines(all ...string) string { return strings.Join(all, "\n") + "\n" }

func stepsOf(t *testing.T, log *Log) (all []core.Example) {
	t.Helper()
	for _, c := range log.Conversations {
		steps, err := log.Steps(c)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, steps...)
	}
	return all
}

// outline writes messages as their parts' texts, with a call as its id and a result as id=text.
func outline(messages []prompt.Message) string {
	var turns []string
	for _, m := range messages {
		var parts []string
		for _, p := range m.Parts {
			switch p.Kind() {
			case prompt.Call:
				parts = append(parts, p.ID())
			case prompt.Result:
				parts = append(parts, p.ID()+"="+p.Text())
			default:
				parts = append(parts, p.Text())
			}
		}
		if !strings.Contains(m.Text(), "This is session") {
			turns = append(turns, strings.Join(parts, " "))
		}
	}
	return strings.Join(turns, " | ")
}

// wantSteps checks each step, written as "prompt > reply". An empty text parts two conversations.
func wantSteps(t *testing.T, log *Log, want ...string) {
	t.Helper()
	var got []string
	for i, step := range stepsOf(t, log) {
		if i > 0 && step.Step <= 1 {
			got = append(got, "")
		}
		text := outline(step.Messages)
		if reply := step.Logged.Reply; reply != nil {
			text += " > " + outline(reply.Turn())
		}
		got = append(got, text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func wantSkipped(t *testing.T, log *Log, want ...string) {
	t.Helper()
	var got []string
	for _, skip := range log.Skipped {
		got = append(got, skip.Why)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
