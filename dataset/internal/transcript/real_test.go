package transcript

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/need"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

func sharedLines(t *testing.T, path ...string) []gjson.Result {
	t.Helper()
	text, err := os.ReadFile(need.Shared(t, append([]string{"traffic"}, path...)...))
	if err != nil {
		t.Fatal(err)
	}
	var all []gjson.Result
	for line := range strings.Lines(string(text)) {
		all = append(all, gjson.Parse(line))
	}
	return all
}

func readFile(t *testing.T, path string) (log *Log) {
	t.Helper()
	err := open(path, func(f File) (err error) {
		log, err = Read(t.Context(), f, func(string) bool { return false })
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	return log
}

func TestRealClaudeLogsHaveTheirKnownTotals(t *testing.T) {
	names := []string{"calls", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "of_which_1h", "output_tokens"}
	totals := func(steps []core.Example) (sums [6]int) {
		for _, step := range steps {
			u := step.Logged.Reply.Usage
			for i, n := range []int{1, u.PromptTokens - u.CacheReadTokens - u.CacheWriteTokens, u.CacheReadTokens, u.CacheWriteTokens, u.LongCacheWriteTokens, u.CompletionTokens} {
				sums[i] += n
			}
		}
		return sums
	}
	dir := need.Shared(t, "traffic", "transcripts", "claude-code")
	var all [6]int
	for _, line := range sharedLines(t, "claude-code-totals.jsonl") {
		var want [6]int
		for i, name := range names {
			want[i] = int(line.Get(name).Int())
			all[i] += want[i]
		}
		if got := totals(stepsOf(t, readFile(t, filepath.Join(dir, line.Get("file").Str)))); got != want {
			t.Errorf("%s: got %v, want %v", line.Get("file"), got, want)
		}
	}
	steps := stepsOf(t, readFolder(t, dir))
	if got := totals(steps); got != all {
		t.Errorf("the folder: got %v, want %v", got, all)
	}
	for _, step := range steps {
		for i, m := range step.Messages[1:] {
			lost := func(p prompt.Part) bool { return p.Text() == lostResult || p.Text() == lostTurn }
			if m.Role != []string{"user", "assistant"}[i%2] || slices.ContainsFunc(m.Parts, lost) {
				t.Fatalf("%s, message %d: %.200s", step.ID, i+1, m.AppendJSON(nil))
			}
		}
	}
}

func TestRebuiltCodexRequestsEqualTheCapturedOnes(t *testing.T) {
	for log, captured := range map[string]string{"codex.jsonl": "codex.responses.jsonl", "codex-compaction.jsonl": "codex.responses-compaction.jsonl"} {
		var got, want []any
		for _, line := range sharedLines(t, "requests", captured) {
			if line.Get("method").Str == "POST" {
				want = append(want, line.Get("body.input").Value())
			}
		}
		for _, step := range stepsOf(t, readFile(t, need.Shared(t, "traffic", "transcripts", "codex", log))) {
			body := wire.EncodeRequest(prompt.Prompt{API: step.Envelope.API, Messages: step.Messages}, nil)
			if got = append(got, gjson.GetBytes(body, "input").Value()); step.Tools != nil || step.Logged.Reply.Usage == nil {
				t.Errorf("%s, %s: tools %s, usage %v", log, step.ID, step.Tools, step.Logged.Reply.Usage)
			}
		}
		if !reflect.DeepEqual(want, got) {
			t.Errorf("%s: %s", log, cmp.Diff(want, got))
		}
	}
}
