//go:build linux

package integration

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/internal/inflight"
	"contextbench/system"
)

// TestOfficialSDKs runs testdata/sdk.py against the offline model, as serve starts it: directly, and through the meter.
func TestOfficialSDKs(t *testing.T) {
	programs := os.Getenv("CONTEXT_BENCH_PROXIES")
	if programs == "" {
		t.Skip("set CONTEXT_BENCH_PROXIES to the bin folder of a Python environment that has requirements.txt")
	}
	model := must(system.StartOffline(""))
	defer model.Close()
	upstream := must(system.NewDirect("model", model.Endpoint("sdk", system.Endpoint{Model: "gpt-4o", APIKey: key})))
	defer upstream.Close()

	command := fmt.Sprintf("HOME=%q %q testdata/sdk.py", t.TempDir(), filepath.Join(programs, "python"))
	direct := fmt.Sprintf("OPENAI_BASE_URL=%s/v1 ANTHROPIC_BASE_URL=%[1]s OPENAI_API_KEY=%s ANTHROPIC_API_KEY=%[2]s ", model.URL, key)
	request := core.Request{Question: "The code of the vault is 48213.\n\nWhat is the code of the vault?"}
	tokens := must(request.Prompt()).Count("gpt-4o")
	call := core.ToolCall{ID: "call1", Type: "function", Function: core.FunctionCall{Name: "open", Arguments: `{"code":1}`}}
	replayed := inflight.With(t.Context(), &inflight.Scope{Log: &core.Logged{Reply: &core.Reply{Text: "Opening.", ToolCalls: []core.ToolCall{call}}}})
	for name, test := range map[string]struct {
		ctx          context.Context
		access, says string
		billed       int
	}{
		"directly":          {t.Context(), direct, "48213 []", 0},
		"through the meter": {t.Context(), "", "48213 []", 6*tokens + 1},
		"with a tool call":  {replayed, "", "Opening. [{'code': 1}]", 6*tokens + 1},
	} {
		t.Run(name, func(t *testing.T) {
			program := must(system.StartCommand(t.Context(), "sdk", test.access+command, upstream, 0))
			defer program.Close()
			reply, err := program.Process(test.ctx, request)
			if want := strings.Repeat(fmt.Sprintln(test.says, tokens), 6); err != nil || reply.Text+"\n" != want {
				t.Fatalf("got %q, want %q: %v", reply.Text, want, err)
			}
			billed := 0
			for _, call := range reply.Forwarded {
				billed += cmp.Or(call.Usage, new(core.Usage)).PromptTokens
			}
			if billed != test.billed {
				t.Errorf("the meter saw %d prompt tokens, want %d", billed, test.billed)
			}
		})
	}
}
