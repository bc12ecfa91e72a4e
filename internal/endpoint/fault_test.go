package endpoint

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"contextbench/core"
)

// piece is an event from the middle of a stream.
const piece = `{"choices":[{"delta":{"content":"a"}}]}`

func TestErrorResponses(t *testing.T) {
	const overflows, fatal, retried, failed = "overflow", "fatal", "retried", "failed"
	says := func(message string) string { return `{"error":{"message":"` + message + `"}}` }
	for _, test := range []struct {
		status           int
		body, want, text string
	}{
		{400, `{"error":{"message":"Too much.","code":"context_length_exceeded"}}`, overflows, ""},
		{400, `{"object":"error","message":"This model's maximum context length is 4096; max_tokens is too large"}`, overflows, ""},
		{500, `{"error":{"code":500,"type":"exceed_context_size_error","message":"x"}}`, overflows, ""},
		{400, `{"type":"error","error":{"message":"prompt is too long: 9 > 8"}}`, overflows, ""},
		{400, `[{"error":{"message":"The count (9) exceeds the maximum number of tokens allowed (8)."}}]`, overflows, ""},
		{413, "too large", overflows, ""},
		{200, `error: {"code":400,"type":"exceed_context_size_error"}` + "\n\n" + events("[DONE]"), overflows, ""},
		{200, `{"error":{"code":400,"message":"Provider error","metadata":{"raw":"prompt is too long"}}}`, overflows, ""},

		{200, events(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"x"}}}`), overflows, ""},

		{400, says("You have reached your specified API usage limits."), fatal, "no quota"},
		{429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, fatal, "no quota"},
		{429, `{"error":{"type":"usage_limit_reached","message":"Rate limit."}}`, fatal, "no quota"},
		{200, events(`{"type":"error","error":{"type":"authentication_error","message":"No."}}`), fatal, "the key was refused"},
		{401, says("Wrong key " + testKey + " for private-tenant"), fatal, "Wrong key *** for ***; the key was refused"},
		{400, `[{"error":{"message":"API key not valid."}}]`, fatal, "--api-key-env"},
		{403, says("Your key may not use this."), fatal, "--api-key-env"},
		{402, says("Pay."), fatal, "no quota"},
		{429, `{"error":{"message":"Spent.","type":"insufficient_quota"}}`, fatal, "no quota"},
		{400, says("Your credit balance is too low."), fatal, "no quota"},
		{404, `{"error":"model 'm' not found"}`, fatal, "--model"},
		{404, `{"type":"error","error":{"type":"not_found_error","message":"model: m"}}`, fatal, "--model"},
		{400, says("m is not a valid model ID"), fatal, "--model"},
		{404, `{"detail":"Not Found"}`, fatal, "check the URL"},
		{400, says("Unsupported value: 'temperature' does not support 0."), fatal, "leave temperature out"},

		{429, `{"detail":"Slow down."}`, retried, "429 Too Many Requests: Slow down."},
		{429, `[{"error":{"message":"You exceeded your current quota.","status":"RESOURCE_EXHAUSTED"}}]`, retried, ""},
		{429, says("Rate limit: Limit 300, Used 290, Requested 20."), retried, ""},
		{408, "", retried, ""},
		{200, `{"choices":[{"message":{"content":"a"},"finish_reason":"insufficient_system_resource"}]}`, retried, "insufficient_system"},
		{200, events(piece, `{"choices":[{"finish_reason":"aborted"}]}`, "[DONE]"), retried, "aborted"},
		{200, events(`{"type":"message_start"}`, `{"type":"error","error":{"type":"overloaded_error","message":"Busy"}}`), retried, "Busy"},
		{200, events(`{"type":"response.created"}`, `{"type":"error","code":"server_error","message":"Oops"}`), retried, "Oops"},
		{529, says("Overloaded"), retried, "529: Overloaded"},
		{502, "<html><style>p{}</style><h1>Bad\x1b gateway</h1></html>", retried, "502 Bad Gateway: Bad gateway ("},
		{200, `{"error":{"code":502,"message":"Provider down"}}`, retried, "Provider down"},
		{200, `{"choices":[{"message":{"content":"a"},"error":{"message":"Provider down"}}]}`, retried, "Provider down"},
		{200, events(piece, says("Provider down")), retried, "Provider down"},
		{200, events(piece, `{"message":"Provider down"}`, "[DONE]"), retried, "Provider down"},
		{200, events(piece, `{"detail":"Provider down"}`, "[DONE]"), retried, "Provider down"},
		{200, events(piece) + "error: Provider down\n\n" + events("[DONE]"), retried, "Provider down"},

		{429, says("Request too large per min: Limit 300, Requested 400."), failed, "Request too large"},
		{413, `{"error":{"message":"Limit 300, Requested 400","code":"rate_limit_exceeded"}}`, failed, ""},
		{403, says("Input flagged: 'insufficient balance for this key'"), failed, "flagged"},
		{200, events(`{"type":"error","error":{"type":"invalid_request_error","message":"Bad turn"}}`), failed, "Bad turn"},
		{403, "Forbidden", failed, ""},
		{400, `{"error":{"message":"No.","code":"content_filter"}}`, failed, ""},
		{400, says("A tool message must follow a call."), failed, ""},
	} {
		var attempts atomic.Int32
		client := serve(t, Options{Temperature: new(0.0), Retries: new(1)}, func(w http.ResponseWriter, r *http.Request) {
			attempts.Add(1)
			w.Header().Set("Retry-After-Ms", "0.1")
			respond(test.status, test.body)(w, r)
		})
		reply, err := client.Complete(t.Context(), question, nil)
		got := failed
		switch {
		case attempts.Load() > 1:
			got = retried
		case err == nil:
			got = string(reply.Outcome)
		case errors.Is(err, core.ErrFatal):
			got = fatal
		}
		if got != test.want {
			t.Errorf("%d %s: %s, want %s (%v)", test.status, test.body, got, test.want, err)
		}
		if err != nil && (!strings.Contains(err.Error(), test.text) || !strings.Contains(err.Error(), "/v1/chat/completions ")) {
			t.Errorf("%q lacks %q or the URL", err, test.text)
		}
	}
}

// reset sends the start of a response, and then resets the connection.
func reset(start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, start)
		_ = conn.(*net.TCPConn).SetLinger(0)
		conn.Close()
	}
}

func stall(start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if start != "" {
			_, _ = io.WriteString(w, start)
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}
}

func endless(start, piece string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, start)
		for data := []byte(strings.Repeat(piece, 1<<16/len(piece))); err == nil; {
			_, err = w.Write(data)
		}
	}
}

func TestBrokenResponsesFailOneRequest(t *testing.T) {
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		text    string
	}{
		"reset":          {reset(""), "dropped the connection"},
		"reset mid-body": {reset("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"), "reset"},
		"stalled":        {stall(""), "did not answer within"},
		"stalled body":   {stall("{"), "within 100ms"},
		"stalled stream": {stall(events(piece)), "within 100ms"},
		"stream cut":     {respond(200, events(piece)), "before the reply was finished"},
		"event cut":      {respond(200, events(piece, piece[:20], "[DONE]")), "not whole"},
		"empty stream":   {respond(200, events("[DONE]")), "no reply"},
		"empty":          {respond(200, ""), "an empty body"},
		"HTML":           {respond(200, "<html><b>Sign in</b></html>"), "other than a model's reply: Sign in"},
		"plain text":     {respond(200, "error code: 1015"), "other than a model's reply: error code: 1015"},
		"cut JSON":       {respond(200, `{"choices":[{"message":{"content":"prompt is too long`), "other than a model's"},
		"no choices":     {respond(200, `{"choices":[]}`), "no choices"},
		"empty choice":   {respond(200, `{"choices":[{}]}`), "no choices"},
		"finish error":   {respond(200, `{"choices":[{"message":{},"finish_reason":"error"}]}`), "finish reason"},
		"endless body":   {endless(`{"a":"`, "a"), "limit of 16 MiB"},
		"endless spaces": {endless("", " "), "limit of 16 MiB"},
		"endless line":   {endless("data: ", "a"), "limit of 16 MiB"},
		"endless stream": {endless("", ":"+strings.Repeat("a", 4000)+"\n"), "limit of 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			client := serve(t, Options{Retries: new(0)}, test.handler)
			if strings.HasPrefix(name, "stalled") {
				client.endpoint.Timeout = 100 * time.Millisecond
			}
			_, err := client.Complete(t.Context(), question, nil)
			fault, _ := errors.AsType[*Fault](err)
			if fault == nil || !fault.retry || errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), test.text) ||
				strings.Contains(err.Error(), "private-tenant") {
				t.Errorf("got %v, want a passing fault with %q", err, test.text)
			}
		})
	}
}

func TestStreamLeftOpenAfterItsEnd(t *testing.T) {
	client := serve(t, Options{Retries: new(0)}, stall(events(`{"choices":[{"delta":{"content":"a"}}]}`, "[DONE]")))
	if reply, err := client.Complete(t.Context(), question, nil); err != nil || reply.Text != "a" {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestRedirects(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the redirect to another host was followed")
	}))
	defer other.Close()
	client := serve(t, Options{Retries: new(0)}, http.RedirectHandler(other.URL+"/x?sig=hunter2", http.StatusTemporaryRedirect).ServeHTTP)
	_, err := client.Complete(t.Context(), question, nil)
	if !errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), "redirects to "+other.URL+"/x, ") {
		t.Errorf("got %v", err)
	}

	client = serve(t, Options{Retries: new(0)}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusPermanentRedirect)
		} else if r.ContentLength > 0 && r.Header.Get("Authorization") != "" {
			_, _ = io.WriteString(w, fine)
		}
	})
	if _, err := client.Complete(t.Context(), question, nil); err != nil {
		t.Error(err)
	}
}

func TestUnreachableEndpointsAreFatal(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	plain := httptest.NewServer(nil)
	defer plain.Close()
	for _, url := range []string{closed.URL, strings.Replace(plain.URL, "http", "https", 1)} {
		client := newClient(t, Address{URL: strings.Replace(url, "//", "//me:hunter2@", 1) + "?k=hunter2"}, Options{Retries: new(0)})
		_, err := client.Complete(t.Context(), question, nil)
		if !errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), url) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestScatteredFaultsAreNotDeath(t *testing.T) {
	faults := []http.HandlerFunc{reset(""), reset("HTTP/1.1 200 OK\r\n"), respond(503, ""), respond(200, "<html>")}
	var served, failed atomic.Int32
	client := serve(t, Options{Retries: new(0)}, func(w http.ResponseWriter, r *http.Request) {
		if n := int(served.Add(1)); n%20 == 1 {
			faults[n/20%len(faults)](w, r)
		} else {
			_, _ = io.WriteString(w, fine)
		}
	})
	var workers sync.WaitGroup
	for range 32 {
		workers.Go(func() {
			for range 50 {
				if _, err := client.Complete(t.Context(), question, nil); errors.Is(err, core.ErrFatal) {
					t.Error(err)
				} else if err != nil {
					failed.Add(1)
				}
			}
		})
	}
	workers.Wait()
	if served.Load() != 1600 || failed.Load() != 80 {
		t.Errorf("%d of %d failed, want 80 of 1600", failed.Load(), served.Load())
	}
}
