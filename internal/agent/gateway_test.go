package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/mockprovider"
	"contextbench/internal/wire"
	"contextbench/prompt"
	"contextbench/system"
)

var bodies = map[prompt.API]string{
	prompt.Chat: `{"model":"m","stream":%v,"messages":[{"role":"user","content":"hi"}%s],` +
		`"tools":[{"type":"function","function":{"name":"ls","parameters":{}}}]}`,
	prompt.Messages: `{"model":"claude-m","stream":%v,"max_tokens":99,"messages":[{"role":"user","content":"hi"}%s],` +
		`"tools":[{"name":"ls","input_schema":{"type":"object"}}]}`,
	prompt.Responses: `{"model":"gpt-m","stream":%v,"store":false,"include":["reasoning.encrypted_content"],` +
		`"input":[{"role":"user","content":"hi"}%s],"tools":[{"type":"function","name":"ls","parameters":{}}]}`,
}

type testGateway struct {
	*gateway
	t   *testing.T
	url string
}

func startGateway(t *testing.T, ask core.AskFunc) testGateway {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g := newGateway(t.Context(), ask, func(error) {})
	g.pingEvery = 10 * time.Millisecond
	g.serve(listener)
	t.Cleanup(g.close)
	return testGateway{g, t, "http://" + listener.Addr().String() + "/v1"}
}

func (g testGateway) send(method, path, body string, headers ...string) (int, string) {
	g.t.Helper()
	request, _ := http.NewRequestWithContext(g.t.Context(), method, g.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+g.key)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func askMock(t *testing.T, provider http.Handler) core.AskFunc {
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	model, err := system.NewDirect("model", system.Endpoint{URL: server.URL, APIKey: "made-up-real-key", Stream: true, Retries: new(0)})
	if err != nil {
		t.Fatal(err)
	}
	return model.Process
}

func inEachForm(t *testing.T, test func(t *testing.T, api prompt.API, stream bool)) {
	for api := range bodies {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprint(api, "/", stream), func(t *testing.T) { test(t, api, stream) })
		}
	}
}

func TestRepliesCanBeSentBack(t *testing.T) {
	inEachForm(t, func(t *testing.T, api prompt.API, stream bool) {
		provider := mockprovider.New(mockprovider.Options{BindThinking: true, Reply: func(mockprovider.Prompt) mockprovider.Reply {
			return mockprovider.Reply{Thinking: "hm", Text: "so", Delay: 40 * time.Millisecond, Calls: []mockprovider.ToolCall{
				{Name: "ls", Arguments: `{"a":1}`}, {Name: "ls", Arguments: `{"a":2}`},
			}}
		}})
		g := startGateway(t, askMock(t, provider))
		_, body := g.send("POST", wire.Path(api), fmt.Sprintf(bodies[api], stream, ""), "Anthropic-Beta", "one", "X-Other", "no")
		reply, err := wire.ParseResponse([]byte(body))
		billed := provider.Ledger()[0]
		if err != nil || reply.Text != "so" || len(reply.ToolCalls) != 2 || reply.Usage.PromptTokens != billed.PromptTokens() ||
			strings.Contains(body, "ping") != stream {
			t.Fatalf("got %v from %s", err, body)
		}
		if h := billed.Header; h.Get("Anthropic-Beta") != "one" || h.Get("X-Other") != "" || strings.Contains(fmt.Sprint(h), g.key) {
			t.Errorf("the provider got the headers %v", h)
		}
		more := ""
		for _, m := range reply.Turn() {
			more += "," + string(m.AppendJSON(nil))
		}
		more += fmt.Sprintf(map[prompt.API]string{
			prompt.Chat: `,{"role":"tool","tool_call_id":%q,"content":"x"},{"role":"tool","tool_call_id":%q,"content":"y"}`,
			prompt.Messages: `,{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":"x"},` +
				`{"type":"tool_result","tool_use_id":%q,"content":"y"}]}`,
			prompt.Responses: `,{"type":"function_call_output","call_id":%q,"output":"x"},{"type":"function_call_output","call_id":%q,"output":"y"}`,
		}[api], reply.ToolCalls[0].ID, reply.ToolCalls[1].ID)
		if _, body = g.send("POST", wire.Path(api), fmt.Sprintf(bodies[api], stream, more)); len(provider.Ledger()) != 2 {
			t.Fatalf("the next call got %s", body)
		}
		sealed := map[prompt.API]string{prompt.Messages: `"signature":"`, prompt.Responses: `"encrypted_content":"`}[api]
		if !strings.Contains(provider.Ledger()[1].Body, sealed) {
			t.Errorf("the thinking was lost from %s", provider.Ledger()[1].Body)
		}
	})
}

func TestFailuresAreInTheAgentsProtocol(t *testing.T) {
	inEachForm(t, func(t *testing.T, api prompt.API, stream bool) {
		ask := func(o mockprovider.Options, pingEvery time.Duration) (int, string) {
			g := startGateway(t, askMock(t, mockprovider.New(o)))
			g.pingEvery = pingEvery
			return g.send("POST", wire.Path(api), fmt.Sprintf(bodies[api], stream, ""))
		}
		refusing := mockprovider.Options{Reply: func(mockprovider.Prompt) mockprovider.Reply {
			return mockprovider.Reply{Status: 422, Text: "not today", Delay: 40 * time.Millisecond}
		}}
		if status, body := ask(refusing, time.Hour); status != 422 || !strings.Contains(gjson.Get(body, "error.message").Str, "not today") {
			t.Errorf("a refusal gave %d %s", status, body)
		}
		_, body := ask(refusing, time.Millisecond)
		if _, err := wire.ParseResponse([]byte(body)); !errors.As(err, new(wire.ErrorBody)) || !strings.Contains(body, "not today") {
			t.Errorf("a slow refusal gave %v from %s", err, body)
		}
		want := "context_length_exceeded"
		if api == prompt.Messages {
			want = "prompt is too long"
		}
		if _, body := ask(mockprovider.Options{Window: 1}, time.Hour); !strings.Contains(body, want) {
			t.Errorf("an overflow gave %s", body)
		}
	})
}

func TestOtherCallsCostNothing(t *testing.T) {
	g := startGateway(t, func(context.Context, core.Request) (core.Reply, error) {
		t.Error("the model was asked")
		return core.Reply{}, nil
	})
	messages := fmt.Sprintf(bodies[prompt.Messages], false, "")
	if _, body := g.send("POST", "/messages/count_tokens?beta=true", messages); gjson.Get(body, "input_tokens").Int() < 5 {
		t.Errorf("counting gave %s", body)
	}
	for _, c := range []struct {
		method, path, body string
		headers            []string
		want               int
	}{
		{"GET", "/models", "", nil, 200},
		{"HEAD", "/hello", "", nil, 200},
		{"GET", "/responses", "", []string{"Upgrade", "websocket"}, 426},
		{"POST", "/messages", messages, []string{"Authorization", "Bearer other"}, 401},
		{"POST", "/embeddings", "{}", nil, 404},
		{"POST", "/messages", "{", nil, 400},
		{"POST", "/responses", `{"input":"hi","previous_response_id":"resp_1"}`, nil, 400},
	} {
		if status, body := g.send(c.method, c.path, c.body, c.headers...); status != c.want {
			t.Errorf("%s %s gave %d %s, want %d", c.method, c.path, status, body, c.want)
		}
	}
}

func TestACallOutlivesItsAgent(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	finished := false
	g := startGateway(t, func(ctx context.Context, _ core.Request) (core.Reply, error) {
		hangUp()
		time.Sleep(50 * time.Millisecond)
		finished = ctx.Err() == nil
		return core.Reply{}, nil
	})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, g.url+"/messages", strings.NewReader(fmt.Sprintf(bodies[prompt.Messages], false, "")))
	request.Header.Set("X-Api-Key", g.key)
	if response, err := http.DefaultClient.Do(request); err == nil {
		response.Body.Close()
	}
	if g.close(); !finished {
		t.Error("a call that the provider bills was abandoned")
	}
}
