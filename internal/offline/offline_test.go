package offline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/inflight"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

var protocols = []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses}

// A client calls one model in this process.
type client struct {
	testing.TB
	ctx    context.Context
	server *httptest.Server
	cache  string
}

func newClient(t testing.TB) client {
	model := new(Model)
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	server.Client().Transport = model
	return client{TB: t, ctx: t.Context(), server: server}
}

// during returns c as a system has it while it works on a logged request.
func (c client) during(request core.Request, logged core.Logged) client {
	c.ctx = inflight.With(c.ctx, &inflight.Scope{Request: &request, Log: &logged})
	return c
}

func (c client) ask(request core.Request, fields string) (wire.Response, error) {
	c.Helper()
	p, err := request.Prompt()
	if err != nil {
		c.Fatal(err)
	}
	p.Params = []byte(fmt.Sprintf(`{"model":%q%s}`, request.Model, fields))
	body := strings.NewReader(string(wire.EncodeRequest(p, nil)))
	r, _ := http.NewRequestWithContext(c.ctx, http.MethodPost, c.server.URL+c.cache+"/v1"+wire.Path(p.API), body)
	response, err := c.server.Client().Do(r)
	if err != nil {
		c.Fatal(err)
	}
	defer response.Body.Close()
	return wire.ReadResponse(response.Body)
}

func (c client) must(request core.Request, fields string) wire.Response {
	c.Helper()
	response, err := c.ask(request, fields)
	if err != nil {
		c.Fatalf("%#v", err)
	}
	return response
}

func count(request core.Request) int {
	p, _ := request.Prompt()
	return p.Count(request.Model)
}

func TestEveryProtocolAndPlacementIsAnswered(t *testing.T) {
	c := newClient(t)
	for _, api := range protocols {
		for _, placement := range []core.Placement{core.AsSystem, core.AsUser, core.AsTool} {
			request := core.Request{API: api, Model: "gpt-4", Context: vaults, Question: vaultQuestion, ContextAs: placement}
			for _, fields := range []string{``, `,"stream":true`} {
				got, want := c.must(request, fields), core.Usage{PromptTokens: count(request), CompletionTokens: 2}
				if got.Text != "48213" || got.API != api || got.Outcome != "" || *got.Usage != want || got.Receipt.Model != "gpt-4" {
					t.Errorf("%s %s %s: got %+v", api, placement, fields, got)
				}
			}
			limit := cmp.Or(map[prompt.API]string{prompt.Responses: "max_output_tokens"}[api], "max_tokens")
			if got := c.must(request, `,"`+limit+`":1`); got.Text != "482" || got.Outcome != core.Truncated {
				t.Errorf("%s: got %+v", api, got)
			}
		}
	}
}

func TestRoutes(t *testing.T) {
	const hello = `{"messages":[{"role":"user","content":"hello"}]}`
	for _, test := range []struct {
		method, path, body string
		status             int
		member, want       string
	}{
		{"GET", "/health", "", 200, "status", "ok"},
		{"GET", "/one/v1/models", "", 200, "data.0.id", "offline"},
		{"GET", "/v1/responses", "", 405, "error.message", "use POST"},
		{"POST", "/v1/images", "", 404, "error.type", "not_found_error"},
		{"POST", "/chat/completions", `{"messages":"hello"}`, 400, "error.type", "invalid_request_error"},
		{"POST", "/v1/messages?beta=true", `{"messages":[]}`, 400, "type", "error"},
		{"POST", "/chat/completions", `{"messages":[{"role":"user","content":null}]}`, 200, "choices.0.message.content", noAnswer},
		{"POST", "/v1/messages/count_tokens", hello, 200, "input_tokens", "8"},
		{"POST", "/v1/responses/input_tokens", `{"input":"hello"}`, 200, "input_tokens", "8"},
		{"POST", "/v1/embeddings", `{"input":["red kite","hello"],"dimensions":8}`, 200, "[data.#,data.1.embedding.#,usage.prompt_tokens]", "[2,8,3]"},
		{"POST", "/v1/embeddings", `{"input":[7,8,9]}`, 200, "[data.#,data.0.embedding.#,usage.prompt_tokens]", "[1,1536,3]"},
		{"POST", "/v1/embeddings", `{"input":"","dimensions":1,"encoding_format":"base64"}`, 200, "data.0.embedding", "AACAPw=="},
		{"POST", "/v1/embeddings", `{"input":"a","dimensions":-1}`, 400, "error.type", "invalid_request_error"},
	} {
		got := httptest.NewRecorder()
		new(Model).ServeHTTP(got, httptest.NewRequest(test.method, test.path, strings.NewReader(test.body)))
		if got.Code != test.status || gjson.Get(got.Body.String(), test.member).String() != test.want {
			t.Errorf("%+v: %d %.200s", test, got.Code, got.Body)
		}
	}
}

func TestTextsThatShareWordsAreNear(t *testing.T) {
	dot := func(a, b string) (sum float32) {
		for i, x := range vector(a, 256) {
			sum += x * vector(b, 256)[i]
		}
		return sum
	}
	if near, far := dot("the red kite", "a kite flew"), dot("the red kite", "the old barn"); near < 0.4 || far > 0.1 {
		t.Errorf("near %v, far %v", near, far)
	}
}

var long = strings.Repeat("one two three four ", 1250) // 5,000 tokens

func TestEachProvidersCacheIsBilled(t *testing.T) {
	for _, test := range []struct {
		request     core.Request
		write, read int
		writes      bool
	}{
		{core.Request{Model: "gpt-4o"}, 0, 4992, false},
		{core.Request{Model: "gpt-5.6", API: prompt.Responses}, 5011, 5011, true},
		{core.Request{Model: "claude-haiku-4-5", API: prompt.Messages}, 0, 0, true},
		{core.Request{Model: "claude-haiku-4-5", API: prompt.Messages, Mark: prompt.LongMark}, 5011, 5011, true},
	} {
		c := newClient(t)
		test.request.Context, test.request.Question = long, "Why?"
		first, second := c.must(test.request, ""), c.must(test.request, "")
		c.cache = "/another"
		other := c.must(test.request, "")
		if first.Usage.CacheWriteTokens != test.write || second.Usage.CacheReadTokens != test.read || second.Usage.CacheWriteTokens != 0 ||
			first.Receipt.Writes != test.writes || *other.Usage != *first.Usage ||
			(first.Usage.LongCacheWriteTokens > 0) != (test.request.Mark == prompt.LongMark) {
			t.Errorf("%s: %+v, then %+v, and elsewhere %+v", test.request.Model, first.Usage, second.Usage, other.Usage)
		}
	}
}

func TestAFifthMarkIsRefused(t *testing.T) {
	marked := core.Message{Role: "user", Parts: []prompt.Part{prompt.NewText("a").WithMark(prompt.ShortMark)}}
	const tool = `{"name":"f","input_schema":{},"cache_control":{"type":"ephemeral"}}`
	request := core.Request{API: prompt.Messages, History: []core.Message{marked, marked}, Tools: json.RawMessage("[" + tool + "," + tool + "]")}
	c := newClient(t)
	c.must(request, "")
	if _, err := c.ask(request, `,"cache_control":{"type":"ephemeral"}`); !strings.Contains(fmt.Sprintf("%#v", err), "this has 5") {
		t.Errorf("got %#v", err)
	}
}

func agentStep(api prompt.API) core.Request {
	read := func(id string) core.Message {
		return prompt.NewReply("", core.ToolCall{ID: id, Type: "function", Function: core.FunctionCall{Name: "read", Arguments: "{}"}})
	}
	return core.Request{API: api, Model: "claude-sonnet-4-5", Mark: prompt.ShortMark, History: []core.Message{
		prompt.NewMessage("system", "You mend code."), prompt.NewMessage("user", "Mend it."),
		read("a"), prompt.NewResult("a", long), read("b"), prompt.NewResult("b", "short"),
	}}
}

var loggedReply = &core.Reply{
	Text: "Next.", ToolCalls: []core.ToolCall{{ID: "c", Type: "function", Function: core.FunctionCall{Name: "edit", Arguments: `{"a":1}`}}},
	Usage: &core.Usage{PromptTokens: 1, CompletionTokens: 321}, Receipt: core.Receipt{Model: "as-logged", Tier: "flex", USD: new(9.0)},
}

func TestAStepGetsItsLoggedReply(t *testing.T) {
	for _, api := range protocols {
		request, logged := agentStep(api), core.Logged{Reply: loggedReply, Hidden: 2000, Scale: 1.25}
		got := newClient(t).during(request, logged).must(request, `,"max_tokens":1`)
		if got.Text != "Next." || got.ToolCalls[0].Function != loggedReply.ToolCalls[0].Function || got.Usage.CompletionTokens != 321 ||
			got.Usage.PromptTokens != logged.Hidden+logged.Scaled(count(request)) || got.Receipt.Tier != "flex" ||
			got.Receipt.Model != request.Model || got.Receipt.USD != nil {
			t.Errorf("%s: got %+v", api, got)
		}
	}
}

func TestTheCacheRunsOnTheLoggedTimes(t *testing.T) {
	c, request, start := newClient(t), agentStep(prompt.Messages), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	size := 2000 + count(request) - prompt.Framing
	for _, step := range []struct{ minute, warm, read int }{{0, 1500, 1500}, {4, 0, size}, {8, 0, size}, {14, 0, 0}} {
		logged := core.Logged{Reply: new(core.Reply), Hidden: 2000, Warm: step.warm, Time: start.Add(time.Duration(step.minute) * time.Minute)}
		got := c.during(request, logged).must(request, "")
		if got.Usage.CacheReadTokens != step.read || got.Usage.CacheWriteTokens != size-step.read || got.Text != "Done." {
			t.Errorf("%+v: %q, %+v", step, got.Text, got.Usage)
		}
	}
}

func TestSideCallsGetNothingOfTheLog(t *testing.T) {
	asked := agentStep(prompt.Chat)
	history, model := asked.History, asked.Model
	user := func(text string) core.Message { return prompt.NewMessage("user", text) }
	summarize := prompt.NewMessage("system", "Summarize.")
	for name, test := range map[string]struct {
		model         string
		messages      []core.Message
		isMainRequest bool
	}{
		"routed to another model": {"other", history, true},
		"trimmed and compressed":  {model, []core.Message{user("Summary."), history[4], history[5].WithText("s")}, true},
		"with a reminder":         {model, append(history[:6:6], user("Be brief.")), true},
		"flattened":               {model, []core.Message{user("a"), user("b"), user("c"), user("d"), user("e"), user("f")}, true},
		"replaced by a summary":   {model, []core.Message{history[0], user("So far: little.")}, true},
		"a summary":               {model, []core.Message{summarize, user("user: Mend it. " + long)}, false},
		"a summary of old turns":  {model, append(history[:4:4], user("Summarize.")), false},
		"another model's summary": {"other", append(history[:6:6], user("Summarize.")), false},
		"another model's extract": {"other", []core.Message{summarize, user("short")}, false},
	} {
		call := core.Request{Model: test.model, History: test.messages}
		got := newClient(t).during(asked, core.Logged{Reply: loggedReply, Hidden: 2000}).must(call, "")
		if (got.Text == "Next.") != test.isMainRequest || (got.Usage.PromptTokens > count(call)) != test.isMainRequest {
			t.Errorf("%s: %q, %+v", name, got.Text, got.Usage)
		}
	}
}

func BenchmarkStep(b *testing.B) {
	request := agentStep(prompt.Messages)
	for i := range 150 {
		id := fmt.Sprint("call", i)
		call := core.ToolCall{ID: id, Type: "function", Function: core.FunctionCall{Name: "read", Arguments: "{}"}}
		request.History = append(request.History, prompt.NewReply("", call), prompt.NewResult(id, id+long[:1800]))
	}
	p, _ := request.Prompt()
	body, model := wire.EncodeRequest(p, nil), new(Model)
	c := call{scope: &inflight.Scope{Request: &request, Log: &core.Logged{Reply: loggedReply}}}
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		if err := model.serve(httptest.NewRecorder(), c, prompt.Messages, body); err != nil {
			b.Fatal(err)
		}
	}
}
