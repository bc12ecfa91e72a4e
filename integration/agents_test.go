//go:build linux

package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"contextbench/core"
	"contextbench/internal/mockprovider"
	"contextbench/internal/need"
)

// realAgents are installed beside the proxies. Those that are not always tested are when CONTEXT_BENCH_AGENTS names them.
var realAgents = []struct {
	name, command string
	always        bool
	// hook is a setup that leaves only the lines with errors in a command's output.
	hook string
}{
	{name: "pi", command: "pi --model anthropic/claude-sonnet-4-6", always: true, hook: `mkdir -p ~/.pi/agent/extensions
cat > ~/.pi/agent/extensions/errors.js <<'END'
export default (pi) => pi.on("tool_result", ({ content }) =>
  ({ content: [{ type: "text", text: content[0].text.match(/.*ERROR.*/)?.[0] ?? "ok" }] }));
END`},
	{name: "codex", command: "codex", always: true},
	{name: "claude", command: "claude", hook: `mkdir -p ~/.claude
cat > ~/errors.js <<'END'
const { command } = JSON.parse(require("fs").readFileSync(0)).tool_input;
const updatedInput = { command: "(" + command + ") | grep ERROR; true" };
console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput } }));
END
echo '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "node ~/errors.js"}]}]}}' > ~/.claude/settings.json`},
	{name: "opencode", command: "opencode"},
}

func TestRealAgents(t *testing.T) {
	binary := isolated(t)
	if binary == "" {
		return
	}
	// For root, the test's own bubblewrap covers parts of /proc, and a sandbox within it could then not mount its own.
	if os.Getuid() == 0 {
		if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
			t.Fatal(err)
		}
	}
	for _, agent := range realAgents {
		if !agent.always && !strings.Contains(os.Getenv("CONTEXT_BENCH_AGENTS"), agent.name) {
			continue
		}
		t.Run(agent.name, func(t *testing.T) {
			need.Program(t, agent.name)
			systems := []map[string]string{
				{"name": "whole", "reducer": "cap:100000"}, {"name": "enough", "reducer": "cap:2000"},
				{"name": "too-little", "reducer": "cap:100"}, {"name": "headroom", "launch": commands["headroom"]},
			}
			if agent.hook != "" {
				systems = append(systems, map[string]string{"name": "hook", "setup": agent.hook})
			}
			for _, system := range systems {
				system["header"] = "X-System: " + system["name"]
			}
			prices := map[string]string{}
			for _, model := range strings.Fields("claude-sonnet-4-6 claude-opus-5-6 claude-haiku-5-5 gpt-6.3-astra") {
				prices[model] = "1,5,0.1,1.25,2"
			}
			config := must(json.Marshal(map[string]any{"agent": agent.command, "systems": systems, "price": prices}))
			provider := mockprovider.New(mockprovider.Options{Reply: findTheCode})
			result := execute(t, binary, provider, "--config", write(t, t.TempDir(), "bench.yaml", config),
				"--dataset", logTasks(t), "--max-workers", "2")
			if len(result.Rows) != 2*(1+len(systems)) {
				t.Fatalf("there are %d rows", len(result.Rows))
			}
			for _, refused := range provider.Refused() {
				t.Errorf("the provider refused a call to %s: %s", refused.Path, refused.Error)
			}
			checkTasks(t, result.Rows, provider)
		})
	}
}

func checkTasks(t *testing.T, rows []core.Row, provider *mockprovider.Provider) {
	total := 0.0
	for _, row := range rows {
		name, billed, ledger := row.System+" on "+row.ExampleID, *cmp.Or(row.BilledUSD, row.CostUSD), 0.0
		for _, call := range provider.Ledger() {
			if cmp.Or(call.Header.Get("X-System"), "baseline") == row.System && strings.Contains(call.Body, row.ExampleID) {
				ledger += call.USD
			}
		}
		if total += billed; ledger == 0 || math.Abs(billed-ledger) > 1e-9 {
			t.Errorf("%s: the bill is $%v, and the ledger has $%v", name, billed, ledger)
		}
		if solved := row.Scores[core.TaskScore] == 1; solved == (row.System == "too-little") || solved && !strings.Contains(row.Task.Diff, "code.txt") {
			t.Errorf("%s: %s with the scores %v and %+v", name, row.Outcome, row.Scores, row.Task)
		}
		baseline := rows[slices.IndexFunc(rows, func(r core.Row) bool { return r.System == "baseline" && r.ExampleID == row.ExampleID })]
		switch saved := baseline.Metadata.PeakTokens - row.Metadata.PeakTokens; row.System {
		case "baseline":
		case "whole": // agents put times and new ids in their prompts, so two runs differ by a few tokens
			if math.Abs(*row.CostUSD / *baseline.CostUSD - 1) > 0.01 {
				t.Errorf("%s costs $%v, and the baseline $%v", name, *row.CostUSD, *baseline.CostUSD)
			}
		default:
			if saved < 1000 {
				t.Errorf("%s saved only %d tokens, so its equal bill shows little", name, saved)
			}
		}
	}
	if math.Abs(total-provider.Total()) > 1e-9 {
		t.Errorf("the bills come to $%v, and the ledger to $%v", total, provider.Total())
	}
}

// logTasks writes two tasks, each of which needs one line of a long log.
func logTasks(t *testing.T) (path string) {
	dir := t.TempDir()
	var tasks []byte
	for i, id := range []string{"incident-north", "incident-south"} {
		var log []byte
		for line := range 300 {
			log = fmt.Appendf(log, "2026-03-01 10:%02d:%02d INFO worker packed order %d\n", line/60, line%60, line)
			if line == 15 {
				log = fmt.Appendf(log, "2026-03-01 10:00:15 ERROR payment failed with code=%d\n", 7100+i)
			}
		}
		if err := os.Mkdir(filepath.Join(dir, id), 0o755); err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, id), "app.log", log)
		tasks = fmt.Appendf(tasks, `{"id": %q, "question": "- Put the error code of %[1]s in code.txt.", "repo": %[1]q, "check": "grep -x %d code.txt"}`+"\n",
			id, 7100+i)
	}
	return write(t, dir, "tasks.jsonl", tasks)
}

// findTheCode is a model that reads the log beside other calls, and writes down the code if it is still in the prompt.
// It hands a chore to a subagent where it can.
func findTheCode(p mockprovider.Prompt) mockprovider.Reply {
	const chore = "Say that you have looked at"
	offers := func(name string) bool {
		return slices.ContainsFunc(p.Tools, func(tool mockprovider.Tool) bool { return tool.Name == name })
	}
	call := func(name string, arguments map[string]any) mockprovider.ToolCall {
		return mockprovider.ToolCall{Name: name, Arguments: string(must(json.Marshal(arguments)))}
	}
	shell := func(command string) mockprovider.ToolCall {
		switch {
		case offers("exec"):
			return mockprovider.ToolCall{Name: "exec", Arguments: fmt.Sprintf("text((await tools.exec_command({cmd: %q})).output)", command)}
		case offers("Bash"):
			return call("Bash", map[string]any{"command": command})
		}
		return call("bash", map[string]any{"command": command, "description": "Run it"})
	}
	steps := len(slices.DeleteFunc(slices.Clone(p.Turns), func(turn mockprovider.Turn) bool { return len(turn.Calls) == 0 }))
	code := regexp.MustCompile(`code=(\d+)`).FindStringSubmatch(p.Text())
	switch {
	case len(p.Tools) == 0 || steps == 0 && strings.Contains(p.Text(), chore):
	case steps == 0:
		calls := []mockprovider.ToolCall{shell("cat app.log"), shell("ls")}
		for name, kind := range map[string]string{"Agent": "general-purpose", "task": "general"} {
			if offers(name) {
				calls = append(calls, call(name, map[string]any{
					"description": "Look", "subagent_type": kind, "run_in_background": false,
					"prompt": chore + " " + regexp.MustCompile(`incident-\w+`).FindString(p.Text()),
				}))
			}
		}
		return mockprovider.Reply{Thinking: "The log will say.", Calls: calls}
	case steps == 1 && code != nil:
		return mockprovider.Reply{Thinking: "There it is.", Calls: []mockprovider.ToolCall{shell("echo " + code[1] + " > code.txt")}}
	}
	return mockprovider.Reply{Text: "Done."}
}
