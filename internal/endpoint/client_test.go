package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"contextbench/core"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	goleak.VerifyTestMain(m)
}

const (
	testKey = "made-up/key-0123456789"
	fine    = `{"choices":[{"message":{"content":"fine"},"finish_reason":"stop"}]}`
)

var question = core.Request{Question: "Why?"}

func newClient(t testing.TB, address Address, options Options) *Client {
	t.Helper()
	endpoint, err := NewEndpoint(address)
	if err != nil {
		t.Fatal(err)
	}
	client, err := NewClient(endpoint, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		endpoint.HTTP.CloseIdleConnections()
		pauses.Delete(Show(endpoint.Base))
	})
	return client
}

// serve returns a client of a loopback server.
func serve(t testing.TB, options Options, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newClient(t, Address{URL: server.URL + "?tenant=private-tenant", Key: testKey}, options)
}

func respond(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func events(payloads ...string) string {
	return "data: " + strings.Join(payloads, "\n\ndata: ") + "\n\n"
}

func call(id, name, arguments string) core.ToolCall {
	return core.ToolCall{ID: id, Type: "function", Function: core.FunctionCall{Name: name, Arguments: arguments}}
}

func TestReplies(t *testing.T) {
	message := func(fields string) string { return `{"choices":[{"message":{` + fields + `}}],"error":null}` }
	delta := func(fields string) string { return `{"choices":[{"delta":{` + fields + `}}],"usage":null}` }
	const stop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	for name, test := range map[string]struct {
		body string
		want core.Reply
	}{
		"null content": {message(`"content":null,"tool_calls":null`), core.Reply{}},
		"parts": {
			message(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"a"}]`),
			core.Reply{Text: "a"},
		},
		"reasoning": {message(`"content":"a","reasoning":"hm","reasoning_content":"hm"`), core.Reply{Text: "a"}},
		"refusal":   {message(`"content":null,"refusal":"no"`), core.Reply{Extra: json.RawMessage(`{"refusal":"no"}`), Declined: core.FoundRefused}},
		"key":       {message(`"content":"it is ` + testKey + `"`), core.Reply{Declined: core.FoundKeyHidden, Text: "it is ***"}},
		"tool calls": {
			message(`"tool_calls":[{"id":"1","function":{"name":"f","arguments":{"a":1}}},{"function":{"name":"g"}}]`),
			core.Reply{ToolCalls: []core.ToolCall{call("1", "f", `{"a":1}`), call("", "g", "")}},
		},
		"length": {`{"choices":[{"message":{"content":""},"finish_reason":"length"}]}`, core.Reply{Outcome: core.Truncated}},
		"window": {
			`{"choices":[{"message":{},"finish_reason":"model_context_window_exceeded"}]}`, core.Reply{Outcome: core.Overflow},
		},
		"stream": {
			": waiting\n\n" + events(delta(`"content":"a"`), delta(`"content":"b"`), stop,
				`{"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":2}}`, "[DONE]"),
			core.Reply{Text: "ab", Usage: &core.Usage{PromptTokens: 5, CompletionTokens: 2}},
		},
		"stream without DONE, in CRLF": {
			strings.ReplaceAll(events(delta(`"content":"a"`), stop), "\n", "\r\n"), core.Reply{Text: "a"},
		},
		"event in two lines": {events("{\"choices\":\ndata: [{\"delta\":{\"content\":\"a\"}}]}", "[DONE]"), core.Reply{Text: "a"}},
		"long event": {
			events(delta(`"content":"`+strings.Repeat("a", 100_000)+`"`), "[DONE]"),
			core.Reply{Text: strings.Repeat("a", 100_000)},
		},
		"streamed calls": {
			events(delta(`"tool_calls":[{"index":0,"id":"1","function":{"name":"f","arguments":"{\"a\""}}]`),
				delta(`"tool_calls":[{"index":1,"id":"2","function":{"name":"g","arguments":"{}"}}]`),
				delta(`"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]`),
				delta(`"tool_calls":[{"index":0,"id":"3","function":{"name":"h","arguments":"{}"}}]`), "[DONE]"),
			core.Reply{ToolCalls: []core.ToolCall{call("1", "f", `{"a":1}`), call("2", "g", "{}"), call("3", "h", "{}")}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := serve(t, Options{Retries: new(0)}, respond(200, test.body)).Complete(t.Context(), question, nil)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, got, cmpopts.IgnoreFields(got, "Latency", "FirstToken", "Receipt.Time")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOnlyWhatWasSetIsSent(t *testing.T) {
	const messages = `"messages":[{"content":"Why?","role":"user"}]`
	for want, options := range map[string]Options{
		`{` + messages + `,"model":"m"}`: {Model: "m"},
		`{` + messages + `,"max_tokens":5,"model":"m","seed":1,"stream":true,` + `"stream_options":{"include_usage":true},"temperature":0}`: {
			Model: "m", MaxTokens: 5, Temperature: new(0.0), Stream: true, ExtraBody: []byte(`{"seed": 1}`),
		},
	} {
		client := serve(t, options, func(w http.ResponseWriter, r *http.Request) {
			if got, _ := io.ReadAll(r.Body); string(got) != want {
				t.Errorf("sent %s, want %s", got, want)
			}
			if r.URL.String() != "/v1/chat/completions?tenant=private-tenant" || r.Header.Get("Authorization") != "Bearer "+testKey {
				t.Errorf("sent to %s with %v", r.URL, r.Header)
			}
			_, _ = io.WriteString(w, fine)
		})
		if _, err := client.Complete(t.Context(), question, nil); err != nil {
			t.Error(err)
		}
	}
}

func TestRefusedFieldsAreAdapted(t *testing.T) {
	var refusals atomic.Int32
	client := serve(t, Options{MaxTokens: 5, Stream: true, Retries: new(0)}, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case strings.Contains(string(body), `"max_tokens"`):
			respond(400, `{"error":{"message":"Unsupported parameter: 'max_tokens'."}}`)(w, r)
		case strings.Contains(string(body), `"stream_options"`):
			respond(422, `{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"],"msg":"No."}]}`)(w, r)
		case strings.Contains(string(body), `"max_completion_tokens":5`):
			_, _ = io.WriteString(w, fine)
			return
		}
		refusals.Add(1)
	})
	for range 2 {
		if reply, err := client.Complete(t.Context(), question, nil); err != nil || len(reply.Adapted) != 2 {
			t.Errorf("got %+v, %v", reply, err)
		}
	}
	if refusals.Load() != 2 {
		t.Errorf("%d refusals, want one for each field", refusals.Load())
	}
}

func TestBadSettings(t *testing.T) {
	for _, options := range []Options{
		{MaxTokens: -1}, {Retries: new(-1)}, {Temperature: new(-1.0)},
		{ExtraBody: []byte(`[1]`)}, {ExtraBody: []byte(`{`)}, {ExtraBody: []byte(`{"model":"other"}`)},
	} {
		if _, err := NewClient(nil, options); !errors.Is(err, core.ErrBadInput) {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

func TestConnectionsAreReused(t *testing.T) {
	const workers = 256
	for _, body := range []string{fine, events(`{"choices":[{"delta":{"content":"a"}}]}`, "[DONE]")} {
		var opened atomic.Int32
		var arrived sync.WaitGroup
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			arrived.Done()
			arrived.Wait()
			_, _ = io.WriteString(w, body)
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				opened.Add(1)
			}
		}
		server.Start()
		client := newClient(t, Address{URL: server.URL}, Options{})
		for range 3 {
			arrived.Add(workers)
			var round sync.WaitGroup
			for range workers {
				round.Go(func() { _, _ = client.Complete(t.Context(), question, nil) })
			}
			round.Wait()
		}
		server.Close()
		if opened.Load() > workers*3/2 {
			t.Errorf("%d workers opened %d connections", workers, opened.Load())
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(200, fine)
	f.Add(200, events(`{"choices":[{"delta":{"tool_calls":[{"index":0}]},"error":{"code":502}}]}`, "[DONE]"))
	f.Add(400, `[{"error":{"message":"limit 1, requested 2","code":"429"}}]`)
	endpoint, _ := NewEndpoint(Address{URL: "http://localhost", Key: testKey})
	f.Fuzz(func(t *testing.T, status int, body string) {
		response := &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body + testKey))}
		if _, fault := endpoint.read(context.Background(), response); fault != nil && strings.Contains(fault.Error(), testKey) {
			t.Errorf("the key is in %q", fault)
		}
	})
}

func TestEncodingLosesNothing(t *testing.T) {
	encoder, _ := newEncoder(Options{})
	rapid.Check(t, func(t *rapid.T) {
		awkward := rapid.StringOf(rapid.RuneFrom([]rune("aaaa !#[]\"\\\n\r\t\x00\x1f\x7f\u00a2\u0710\u2028😀")))
		text := rapid.OneOf(rapid.String(), awkward).Draw(t, "text")
		type request struct {
			Messages []core.Message
			Tools    json.RawMessage
		}
		want := request{core.Request{Context: text, Question: text + "?", ContextAs: core.AsTool}.Messages(), []byte(`[{}]`)}
		var got request
		out, err := encoder.encode(core.Request{History: want.Messages, Tools: want.Tools})
		if err != nil || json.Unmarshal(out.body, &got) != nil || !cmp.Equal(got, want) {
			t.Fatalf("encoded as %s: %v", out.body, err)
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	encoder, _ := newEncoder(Options{Model: "m"})
	for _, size := range []int{6_000, 500_000} {
		line := "The rays of light, which differ in \"colour\", differ also in how far they bend.\n"
		messages := core.Request{Context: strings.Repeat(line, size/len(line)), Question: "Why?"}.Messages()
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				_, _ = encoder.encode(core.Request{History: messages})
			}
		})
	}
}
