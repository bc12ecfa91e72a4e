package endpoint

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/need"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A recorder keeps the latest request, and gives reply in its protocol.
type recorder struct {
	reply  core.Reply
	path   string
	header http.Header
	body   []byte
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rec.path, rec.header = r.URL.Path, r.Header
	rec.body, _ = io.ReadAll(r.Body)
	_, _ = w.Write(wire.EncodeResponse(wire.Response{Reply: rec.reply, API: wire.OfPath(rec.path)}, gjson.GetBytes(rec.body, "stream").Bool()))
}

func (rec *recorder) ask(t *testing.T, address Address, options Options, request core.Request) core.Reply {
	t.Helper()
	server := httptest.NewServer(rec)
	defer server.Close()
	address.URL = server.URL + address.URL
	reply, err := newClient(t, address, options).Complete(t.Context(), request, nil)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func decoded(t *testing.T, body []byte, without ...string) (value map[string]any) {
	t.Helper()
	if err := json.Unmarshal(body, &value); err != nil {
		t.Fatal(err)
	}
	for _, name := range without {
		delete(value, name)
	}
	return value
}

func TestEachProtocolsFields(t *testing.T) {
	logged := func(api prompt.API, params string) *core.Envelope {
		return &core.Envelope{API: api, Model: "logged", Params: []byte(params)}
	}
	for _, test := range []struct {
		options  Options
		envelope *core.Envelope
		want     string
	}{
		{Options{API: prompt.Messages, FallbackModel: "f", Stream: true}, nil, `{"max_tokens":8192,"model":"f","stream":true}`},
		{Options{API: prompt.Messages, ExtraBody: []byte(`{"thinking":{"budget_tokens":9000}}`)}, nil, `{"max_tokens":17192,"thinking":{"budget_tokens":9000}}`},
		{Options{API: prompt.Responses, MaxTokens: 20}, nil, `{"include":["reasoning.encrypted_content"],"max_output_tokens":20,"store":false}`},
		{Options{API: prompt.Messages, FallbackModel: "f"}, logged(prompt.Responses, `{"seed":1}`), `{"model":"logged","seed":1}`},
		{Options{}, logged(prompt.Messages, `{"max_tokens":5,"temperature":1}`), `{"max_tokens":5,"model":"logged","temperature":1}`},
		{Options{}, logged(prompt.Chat, `{"stream_options":{"include_usage":true}}`), `{"model":"logged"}`},
		{
			Options{Model: "m", MaxTokens: 7, Temperature: new(0.0)}, logged(prompt.Chat, `{"max_completion_tokens":5,"temperature":1}`),
			`{"max_completion_tokens":7,"model":"m","temperature":0}`,
		},
	} {
		var rec recorder
		reply := rec.ask(t, Address{URL: "/v1/responses", Key: testKey}, test.options, core.Request{Question: "Why?", Envelope: test.envelope})
		api := test.options.API
		if test.envelope != nil {
			api = test.envelope.API
		}
		if diff := cmp.Diff(decoded(t, []byte(test.want)), decoded(t, rec.body, "messages", "input")); diff != "" {
			t.Error(diff)
		}
		got, want := rec.header.Get("Authorization")+"|"+rec.header.Get("X-Api-Key")+"|"+rec.header.Get("Anthropic-Version"), "Bearer "+testKey+"||"
		if api == prompt.Messages {
			want = "|" + testKey + "|2023-06-01"
		}
		if rec.path != "/v1"+wire.Path(api) || got != want || reply.Receipt.Time.IsZero() {
			t.Errorf("%s went to %s with %s, at %v", api, rec.path, got, reply.Receipt.Time)
		}
	}
}

func TestLoggedHeadersJoinTheUsers(t *testing.T) {
	var rec recorder
	envelope := &core.Envelope{API: prompt.Messages, Headers: map[string]string{"anthropic-beta": "a", "anthropic-version": "old", "x-mode": "logged"}}
	rec.ask(t, Address{Header: http.Header{"anthropic-beta": {"b"}, "x-mode": {"own"}}}, Options{}, core.Request{Question: "Why?", Envelope: envelope})
	if h := rec.header; h.Get("Anthropic-Beta") != "a,b" || h.Get("Anthropic-Version") != "old" || h.Get("X-Mode") != "own" {
		t.Errorf("sent %v", h)
	}
}

func TestRealAgentsRequestsArriveUnchanged(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(need.Shared(t, "traffic", "requests"), "*.jsonl"))
	sent := 0
	for _, file := range files {
		data, _ := os.ReadFile(file)
		for line := range strings.Lines(string(data)) {
			api, body := wire.OfPath(gjson.Get(line, "path").Str), gjson.Get(line, "body")
			if gjson.Get(line, "method").Str != http.MethodPost || api == "" {
				continue
			}
			logged, err := wire.DecodeRequest(api, []byte(body.Raw))
			if err != nil {
				t.Fatal(err)
			}
			for _, stream := range []bool{false, true} {
				var rec recorder
				rec.ask(t, Address{}, Options{FallbackModel: "f", Stream: stream}, core.Request{
					History: logged.Messages, Tools: logged.Tools, Envelope: &core.Envelope{API: api, Model: logged.Model, Params: logged.Params},
				})
				if diff := cmp.Diff(decoded(t, []byte(body.Raw), "stream"), decoded(t, rec.body, "stream")); diff != "" || wire.OfPath(rec.path) != api {
					t.Errorf("%s went to %s: %s", filepath.Base(file), rec.path, diff)
				}
			}
			sent++
		}
	}
	if t.Logf("%d requests", sent); sent == 0 {
		t.Error("no request was found")
	}
}

func TestAModelWithoutReasoningIsNotAskedForIt(t *testing.T) {
	client := serve(t, Options{API: prompt.Responses}, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); gjson.GetBytes(body, "include").Exists() {
			respond(400, `{"error":{"message":"Encrypted content is not supported with this model.","param":"include"}}`)(w, r)
		} else {
			_, _ = io.WriteString(w, `{"output":[]}`)
		}
	})
	if reply, err := client.Complete(t.Context(), question, nil); err != nil || !cmp.Equal(reply.Adapted, []string{"include left out"}) {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestAMissingRouteIsNamed(t *testing.T) {
	_, err := serve(t, Options{API: prompt.Responses}, respond(404, `{"detail":"Not Found"}`)).Complete(t.Context(), question, nil)
	if !errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), "/v1/responses answered 404") ||
		!strings.Contains(err.Error(), "no route for the protocol responses") {
		t.Errorf("got %v", err)
	}
}

func TestScrubbingHidesKeysAndSparesAnswers(t *testing.T) {
	for _, test := range []struct {
		key, context string
		hidden       bool
	}{
		{"placeholder", "", false}, {"not-needed", "", false}, {"1234567890", "", false},
		{"token-abc123", "The default is token-abc123.", false},
		{"token-abc123", "", true}, {"supersecret", "", true}, {testKey, "", true},
		{"sk-made-up-0123456789", "KEY=sk-made-up-0123456789", false},
	} {
		for _, api := range protocols {
			rec := recorder{reply: core.Reply{Text: test.key, ToolCalls: []core.ToolCall{call("1", "f", `{"a":"`+test.key+`"}`)}}}
			reply := rec.ask(t, Address{Key: test.key}, Options{API: api, Stream: true}, core.Request{Context: test.context, Question: "Which?"})
			if stored, _ := json.Marshal(reply); strings.Contains(string(stored), test.key) == test.hidden || (reply.Text == test.key) == test.hidden ||
				(reply.Declined == core.FoundKeyHidden) != test.hidden {
				t.Errorf("%s, key %s: stored %s", api, test.key, stored)
			}
		}
	}
}

func TestAMissingRouteFailsOnlyThatLoggedRequest(t *testing.T) {
	client := serve(t, Options{}, respond(404, `{"detail":"Not Found"}`))
	logged := core.Request{Question: "Why?", Envelope: &core.Envelope{API: prompt.Responses}}
	for range 2 * fatalWeight {
		if _, err := client.Complete(t.Context(), logged, nil); err == nil || errors.Is(err, core.ErrFatal) {
			t.Fatal(err)
		}
	}
}
