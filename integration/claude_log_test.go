//go:build linux

package integration

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/mockprovider"
	"contextbench/internal/need"
	"contextbench/internal/wire"
)

// TestClaudeCodesLogGivesTheRequestsThatItSent runs a session with a subagent, resumes it, compacts it and forks it.
func TestClaudeCodesLogGivesTheRequestsThatItSent(t *testing.T) {
	if os.Getenv("CONTEXT_BENCH_ISOLATED") == "" && !strings.Contains(os.Getenv("CONTEXT_BENCH_AGENTS"), "claude") {
		t.Skip("install Claude Code beside the proxies, and name claude in CONTEXT_BENCH_AGENTS")
	}
	if isolated(t) == "" {
		return
	}
	for _, model := range []string{"claude-opus-5-6", "claude-sonnet-4-6"} { // only the first is sent system messages among its turns
		t.Run(model, func(t *testing.T) {
			home, work := t.TempDir(), t.TempDir()
			read := func(name string) mockprovider.ToolCall {
				return mockprovider.ToolCall{Name: "Read", Arguments: `{"file_path":"` + write(t, work, name, []byte("é <"+name+">\r\n")) + `"}`}
			}
			reads := []mockprovider.ToolCall{read("a.txt"), read("b.txt")}
			provider := mockprovider.New(mockprovider.Options{OldAccount: true, Reply: func(p mockprovider.Prompt) mockprovider.Reply {
				switch text := p.Text(); {
				case strings.Contains(text, "<summary>"):
				case !strings.Contains(text, "<a.txt>"):
					return mockprovider.Reply{Thinking: "Both files.", Text: "I will look.", Calls: reads}
				case !strings.Contains(text, "SUBTASK") && !strings.Contains(text, "Finished"):
					return mockprovider.Reply{Calls: []mockprovider.ToolCall{{
						Name: "Agent", Arguments: `{"description":"Read","prompt":"SUBTASK","subagent_type":"general-purpose","run_in_background":false}`,
					}}}
				}
				return mockprovider.Reply{Text: "<summary>Finished.</summary>"}
			}})
			server := httptest.NewServer(provider)
			defer server.Close()
			for _, words := range []string{"Look", "Again -c", "/compact -c", "Afterwards -c", "Fork -c --fork-session"} {
				claude := exec.CommandContext(t.Context(), need.Program(t, "claude"), append([]string{"--model", model, "-p"}, strings.Fields(words)...)...)
				claude.Dir, claude.Env = work, []string{
					"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=" + key,
					"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
				}
				if output, err := claude.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", words, err, output)
				}
			}
			compareWithLog(t, provider.Ledger(), filepath.Join(home, ".claude", "projects"))
		})
	}
}

func compareWithLog(t *testing.T, ledger []mockprovider.Call, folder string) {
	logs := must(dataset.Open(t.Context(), folder, dataset.Options{}))
	defer logs.Close()
	sent, compactions := map[int]mockprovider.Call{}, 0 // by the size of the prompt
	for _, call := range ledger {
		sent[call.Prompt.Tokens] = call
	}
	for step, err := range logs.Examples {
		if err != nil || step.Logged.Rebuilt {
			t.Fatalf("%s was rebuilt, or failed: %v", step.ID, err)
		}
		call := core.Call{API: step.Envelope.API, Messages: step.Messages, Tools: step.Tools, Params: step.Envelope.Params, Mark: step.Logged.Mark}
		body := wire.EncodeRequest(call.Prompt(), map[string]json.RawMessage{"model": must(json.Marshal(step.Envelope.Model))})
		if diff := cmp.Diff(billedPartsOf(sent[step.Logged.Reply.Usage.PromptTokens].Body), billedPartsOf(string(body))); diff != "" {
			t.Errorf("%s: %s", step.ID, diff)
		}
		if c := step.Logged.Compaction; c != nil && sent[c.PromptTokens].Body != "" {
			compactions++
		}
	}
	if steps := logs.Size(); steps < 8 || compactions != 1 || steps+compactions != len(ledger) || len(logs.Notes) > 0 {
		t.Errorf("%d steps and %d compactions for %d calls; notes %q", steps, compactions, len(ledger), logs.Notes)
	}
}

// billedPartsOf leaves out of a body what the log lacks: its metadata, how thinking is shown, and a first block of the
// system prompt that names the version. It writes content that is a string as a block, as Claude Code does either.
func billedPartsOf(body string) map[string]any {
	parts := map[string]any{}
	for _, path := range []string{
		"model", "max_tokens", "thinking.type", "output_config", "context_management", "tools", `system.#(text!%"x-anthropic-billing-header*")#`, "messages",
	} {
		parts[path] = gjson.Get(body, path).Value()
	}
	messages, _ := parts["messages"].([]any)
	for _, m := range messages {
		if m, ok := m.(map[string]any); ok {
			if text, plain := m["content"].(string); plain {
				m["content"] = []any{map[string]any{"type": "text", "text": text}}
			}
		}
	}
	return parts
}
