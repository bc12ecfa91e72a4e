package system_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/system"
)

func TestProxyIdentity(t *testing.T) {
	identity := func(change func(*system.Endpoint)) core.Profile {
		e := system.Endpoint{
			URL: "https://host.test?v=hunter2", Model: "m", APIKey: "hunter2-key",
			ExtraBody: []byte(`{"seed":1,"api_key":"hunter2"}`),
			Header:    http.Header{"X-Mode": {"hunter2"}, "Api-Key": {"hunter2-header"}},
		}
		change(&e)
		proxy, err := system.NewProxy("p", e)
		if err != nil {
			t.Fatal(err)
		}
		if shown := fmt.Sprint(proxy.Profile().Settings); strings.Contains(shown, "hunter2") {
			t.Errorf("the settings hold a secret: %s", shown)
		}
		return proxy.Profile()
	}
	original := identity(func(*system.Endpoint) {})
	for name, test := range map[string]struct {
		same   bool
		change func(*system.Endpoint)
	}{
		"spelling":    {true, func(e *system.Endpoint) { e.URL = "https://me:hunter2@HOST.test:443/v1/chat/completions?v=hunter2" }},
		"key":         {true, func(e *system.Endpoint) { e.APIKey = "" }},
		"key header":  {true, func(e *system.Endpoint) { e.Header.Set("Api-Key", "rotated") }},
		"key query":   {true, func(e *system.Endpoint) { e.URL += "&key=rotated" }},
		"patience":    {true, func(e *system.Endpoint) { e.Timeout, e.Retries = time.Second, new(9) }},
		"body layout": {true, func(e *system.Endpoint) { e.ExtraBody = []byte(`{"api_key": "hunter2", "seed": 1}`) }},
		"port":        {false, func(e *system.Endpoint) { e.URL = "https://host.test:1?v=hunter2" }},
		"query":       {false, func(e *system.Endpoint) { e.URL += "0" }},
		"header":      {false, func(e *system.Endpoint) { e.Header.Set("X-Mode", "off") }},
		"masked body": {false, func(e *system.Endpoint) { e.ExtraBody = []byte(`{"seed":1,"api_key":"other"}`) }},
		"temperature": {false, func(e *system.Endpoint) { e.Temperature = new(0.0) }},
		"max tokens":  {false, func(e *system.Endpoint) { e.MaxTokens = 1 }},
		"stream":      {false, func(e *system.Endpoint) { e.Stream = true }},
	} {
		if same := cmp.Equal(original, identity(test.change)); same != test.same {
			t.Errorf("%s: the identity is the same: %v", name, same)
		}
	}
}

// recordHeaders starts an endpoint that answers "ok", and keeps the headers of its latest request.
func recordHeaders(t *testing.T) (url string, latest *http.Header) {
	latest = new(http.Header)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		*latest = r.Header
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"ok"}}],"usage":{"prompt_tokens":3,"completion_tokens":1}}`)
	}))
	t.Cleanup(server.Close)
	return server.URL, latest
}

func TestProxyOnLoopbackGetsTheDefaultKey(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "made-up")
	url, header := recordHeaders(t)
	proxy, err := system.NewProxy("p", system.Endpoint{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	reply, err := proxy.Process(t.Context(), core.Request{Question: "Why?"})
	if err != nil || reply.Text != "ok" || header.Get("Authorization") != "Bearer made-up" {
		t.Errorf("got %+v, %v, after sending %v", reply, err, header)
	}
}
