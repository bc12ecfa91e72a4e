//go:build linux

package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/internal/mockprovider"
	"contextbench/internal/need"
	"contextbench/prompt"
	"contextbench/system"
)

// loop runs the command against provider, and checks that all tasks are solved and that the bill is the provider's.
func loop(t *testing.T, binary string, provider *mockprovider.Provider, flags ...string) core.Result {
	t.Helper()
	result := execute(t, binary, provider, append(flags, "--model", "claude-sonnet-4-5", "--price", "1,5,0.1,1.25,2")...)
	billed := 0.0
	for _, row := range result.Rows {
		if billed += *cmp.Or(row.BilledUSD, row.CostUSD); row.Scores[row.ScoreField] != 1 {
			t.Errorf("%s did not solve %s: %s %s", row.System, row.ExampleID, row.Outcome, row.Response)
		}
	}
	if ledger := provider.Total(); ledger == 0 || math.Abs(billed-ledger) > 1e-9 {
		t.Errorf("the bill is $%v, and the ledger has $%v", billed, ledger)
	}
	for _, refused := range provider.Refused() {
		t.Errorf("the provider refused a call to %s: %s", refused.Path, refused.Error)
	}
	return result
}

func TestRealFilesystemServer(t *testing.T) {
	binary := isolated(t)
	if binary == "" {
		return
	}
	server, notes := need.Program(t, "mcp-server-filesystem"), t.TempDir()
	var questions []byte
	for i := range 2 {
		write(t, notes, fmt.Sprint("vault", i, ".txt"), fmt.Appendf(nil, "%s\n%d", strings.Repeat("It rained all week. ", 400), 7000+i))
		questions = fmt.Appendf(questions, `{"question": "vault%d.txt", "answer": "%d"}`+"\n", i, 7000+i)
	}
	// The model lists the folder, asks for a file that is not there, reads the right one, and says its last line.
	model := func(p mockprovider.Prompt) mockprovider.Reply {
		calls := func(tool, name string) mockprovider.Reply {
			return mockprovider.Reply{Calls: []mockprovider.ToolCall{{Name: tool, Arguments: fmt.Sprintf(`{"path": %q}`, filepath.Join(notes, name))}}}
		}
		if len(p.Last().Results) == 0 {
			return calls("list_directory", "")
		}
		switch last := p.Last().Results[0].Text; {
		case strings.HasPrefix(last, "[FILE]"):
			return calls("read_text_file", "missing.txt")
		case strings.HasPrefix(last, "Error"):
			return calls("read_text_file", p.Turns[0].Text)
		default:
			return mockprovider.Reply{Text: last[strings.LastIndex(last, "\n")+1:]}
		}
	}
	for _, api := range []string{"chat", "messages", "responses"} {
		provider := mockprovider.New(mockprovider.Options{Reply: model})
		loop(t, binary, provider, "--api", api, "--mcp", server+" "+notes, "--reducer", "cap:200", "--max-workers", "2",
			"--dataset", write(t, t.TempDir(), "questions.jsonl", questions))
		if calls := len(provider.Ledger()); calls != 2*2*4 {
			t.Errorf("%s: %d calls, want four for each task and system", api, calls)
		}
	}
}

func TestRealHeadroomRetrievesInALoop(t *testing.T) {
	binary := isolated(t)
	if binary == "" {
		return
	}
	provider := mockprovider.New(mockprovider.Options{Reply: playing(t)})
	result := loop(t, binary, provider, "--api", "messages", "--dataset", "agent-tasks:96k", "-n", "3", // Headroom leaves smaller logs whole
		"--launch", commands["headroom"], "--name", "headroom")
	retrieves := func(call mockprovider.Call) bool {
		turns := call.Prompt.Turns
		return len(turns) > 2 && slices.ContainsFunc(turns[len(turns)-2].Calls, func(c mockprovider.ToolCall) bool { return c.Name == "headroom_retrieve" })
	}
	rounds := 0
	for _, row := range result.Rows {
		rounds += row.Metadata.Rounds
	}
	if seen := len(slices.DeleteFunc(provider.Ledger(), func(call mockprovider.Call) bool { return !retrieves(call) })); seen == 0 || rounds != seen {
		t.Errorf("the provider saw %d rounds of retrieval, and the rows have %d", seen, rounds)
	}
}

// playing makes the provider say what the offline model would.
func playing(t *testing.T) func(mockprovider.Prompt) mockprovider.Reply {
	offline := must(system.StartOffline(""))
	t.Cleanup(func() { offline.Close() })
	model := must(system.NewDirect("player", offline.Endpoint("player", system.Endpoint{})))
	return func(p mockprovider.Prompt) (reply mockprovider.Reply) {
		var request core.Request
		var tools []any
		for _, tool := range p.Tools {
			tools = append(tools, map[string]any{"type": "function", "function": map[string]string{"name": tool.Name}})
		}
		request.Tools = must(json.Marshal(tools))
		for _, turn := range p.Turns {
			for _, call := range turn.Calls {
				request.History = append(request.History, prompt.NewReply("", core.ToolCall{
					ID: call.ID, Type: "function", Function: core.FunctionCall{Name: call.Name, Arguments: call.Arguments},
				}))
			}
			for _, result := range turn.Results {
				request.History = append(request.History, prompt.NewResult(result.ID, result.Text))
			}
			if turn.Text != "" {
				request.History = append(request.History, prompt.NewMessage("user", turn.Text))
			}
		}
		played := must(model.Process(t.Context(), request))
		for _, call := range played.ToolCalls {
			reply.Calls = append(reply.Calls, mockprovider.ToolCall{Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		reply.Text = played.Text
		return reply
	}
}
