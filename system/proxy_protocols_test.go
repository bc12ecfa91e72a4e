package system_test

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/internal/bfcl"
	"contextbench/internal/mockprovider"
	"contextbench/prompt"
	"contextbench/system"
)

func TestAStrictProviderTakesEveryPromptInEveryProtocol(t *testing.T) {
	tools, err := bfcl.Tools([]byte(`[{"name":"math.hypot","description":"d","parameters":{"type":"dict","properties":{"x":{"type":"float"}}}}]`))
	if err != nil {
		t.Fatal(err)
	}
	filler := strings.Repeat("The kite is red. Bees make honey.\n", 100)
	history := []core.Message{prompt.NewMessage("system", "Be brief."), prompt.NewMessage("user", filler)}
	for i := range 4 {
		call := core.ToolCall{ID: fmt.Sprint("call", i), Type: "function", Function: core.FunctionCall{Name: "math_hypot", Arguments: `{"x":3}`}}
		history = append(history, prompt.NewReply("Looking.", call), prompt.NewResult(call.ID, filler))
	}
	provider := mockprovider.New(mockprovider.Options{})
	server := httptest.NewServer(provider)
	defer server.Close()
	for _, api := range []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses} {
		model, err := system.NewDirect("model", system.Endpoint{URL: server.URL, API: api, Model: "m", APIKey: "made-up"})
		if err != nil {
			t.Fatal(err)
		}
		defer model.Close()
		for _, spec := range []string{"truncate:1", "truncate:0.3", "truncate:0.01", "middle:0.3", "bm25:0.3", "none", "mask:1", "cap:20"} {
			reductions, err := system.ParseReducers(spec)
			if err != nil {
				t.Fatal(err)
			}
			for _, placement := range []core.Placement{core.AsSystem, core.AsUser, core.AsTool} {
				for name, request := range map[string]core.Request{
					"question":     {Context: filler, Question: "What is red?"},
					"tools":        {Context: filler, Question: "What is red?", Tools: tools},
					"conversation": {History: history, Tools: tools, Mark: prompt.ShortMark},
					"everything":   {Context: filler, History: history, Question: "What is red?", Tools: tools, Mark: prompt.ShortMark},
				} {
					request.API, request.Model, request.ContextAs = api, "m", placement
					if reply, err := system.NewReducer(reductions[0], model).Process(t.Context(), request); err != nil || reply.Text != "ok" {
						t.Fatalf("%s, %s, %s as %s: %q, %v", api, spec, name, placement, reply.Text, err)
					}
					calls := provider.Ledger()
					if seen := calls[len(calls)-1].Prompt; seen.Protocol != string(api) || request.Tools != nil && seen.Tools[0].Name != "math_hypot" {
						t.Errorf("%s, %s, %s as %s: arrived in %s with %v", api, spec, name, placement, seen.Protocol, seen.Tools)
					}
				}
			}
		}
	}
}

func TestAProfileHasItsProtocolAndModel(t *testing.T) {
	meter := startMeter(t)
	for _, test := range []struct {
		proxy, upstream system.Endpoint
		want            prompt.API
	}{
		{proxy: system.Endpoint{URL: "localhost:1/v1/messages", API: prompt.Chat, Model: "m"}},
		{proxy: system.Endpoint{URL: "localhost:1/v1/responses"}, want: prompt.Responses},
		{system.Endpoint{URL: "localhost:1"}, system.Endpoint{URL: "localhost:2/v1/messages"}, prompt.Messages},
		{system.Endpoint{URL: "localhost:1/v1/chat/completions"}, system.Endpoint{URL: "localhost:2/v1/messages"}, ""},
	} {
		test.proxy.FallbackModel = "fallback"
		proxy, err := system.NewProxy("p", test.proxy)
		if test.upstream.URL != "" {
			proxy, err = meter.Proxy("p", test.proxy, test.upstream)
		}
		if err != nil {
			t.Fatal(err)
		}
		if p := proxy.Profile(); p.API != test.want || p.Model != cmp.Or(test.proxy.Model, "fallback") || p.Fallback != (test.proxy.Model == "") {
			t.Errorf("%s: %+v", test.proxy.URL, p)
		}
	}
}
