package recorder

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"contextbench/internal/mockprovider"
	"contextbench/internal/recording"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type fixture struct {
	*Recorder
	path     string
	warnings chan string
}

// start fails the test if it does not take every warning.
func start(t *testing.T, root string, upstream http.HandlerFunc) fixture {
	server, path, warnings := httptest.NewServer(upstream), filepath.Join(t.TempDir(), "calls.jsonl"), make(chan string, 9)
	r := must(Start(path, server.URL+root, "127.0.0.1:0", func(message string) { warnings <- message }))
	t.Cleanup(func() {
		if server.Close(); len(warnings) > 0 {
			t.Error(<-warnings)
		}
		_, _ = r.Close(context.Background()) // the test may have closed it
	})
	return fixture{r, path, warnings}
}

func (r fixture) warned(t *testing.T, words string) {
	t.Helper()
	if len(r.warnings) == 0 {
		t.Errorf("no warning says %q", words)
	} else if warning := <-r.warnings; !strings.Contains(warning, words) {
		t.Errorf("the warning is %q, want %q", warning, words)
	}
}

func (r fixture) send(method, path, body string, header ...string) *http.Response {
	request := must(http.NewRequest(method, r.URL+path, strings.NewReader(body)))
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		panic(err)
	}
	return response
}

func (r fixture) call(method, path, body string, header ...string) (int, string) {
	response := r.send(method, path, body, header...)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (r fixture) saved() (calls []recording.Call) {
	for call, err := range recording.Read(bytes.NewReader(must(os.ReadFile(r.path)))) {
		calls = append(calls, must(call, err))
	}
	return calls
}

func TestCallsPassUntouchedAndAreSaved(t *testing.T) {
	for api, fields := range map[prompt.API]string{
		prompt.Chat:      `"messages": [{"role":"user", "content":"q"}]`,
		prompt.Messages:  `"max_tokens": 9, "messages": [{"role":"user", "content":"q"}]`,
		prompt.Responses: `"input": "q"`,
	} {
		for _, stream := range []bool{false, true} {
			provider, answered := mockprovider.New(mockprovider.Options{}), httptest.NewRecorder()
			r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
				provider.ServeHTTP(answered, request)
				_, _ = w.Write(answered.Body.Bytes())
			})
			body := fmt.Sprintf(`{"model": "m", "stream": %v, %s}`, stream, fields)
			_, got := r.call(http.MethodPost, "/v1"+wire.Path(api)+"?beta=true", body, "X-Api-Key", "made-up-key",
				"Anthropic-Version", "2023-06-01", "Anthropic-Beta", "b", "X-Claude-Code-Session-Id", "s", "X-Other", "o")
			billed, saved := provider.Ledger()[0], r.saved()[0]
			if got != answered.Body.String() || billed.Body != body || billed.Header.Get("X-Api-Key") != "made-up-key" {
				t.Errorf("%s: the upstream got %s, and the application %s", body, billed.Body, got)
			}
			if !saved.Replayable() || saved.Request.API != api || saved.Request.Stream != stream || saved.Reply.Text != "ok" ||
				saved.Time.IsZero() || fmt.Sprint(saved.Headers, saved.Session) !=
				"map[anthropic-beta:b anthropic-version:2023-06-01] map[x-claude-code-session-id:s]" {
				t.Errorf("%s: saved %+v", body, saved)
			}
			if unasked := api == prompt.Chat && stream; !unasked && saved.Reply.Usage.PromptTokens != billed.PromptTokens() {
				t.Errorf("%s: the usage is %+v", body, saved.Reply.Usage)
			}
		}
	}
}

func TestACallIsSavedBeforeItsStreamEnds(t *testing.T) {
	more := make(chan struct{})
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"ok"}}]}`+"\n")
		w.(http.Flusher).Flush()
		<-more
		_, _ = io.WriteString(w, "data: [DONE]\n")
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	})
	response := r.send(http.MethodPost, "/v1/chat/completions", `{"messages":[{"role":"user","content":"q"}]}`)
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	must(lines.ReadString('\n'))
	close(more)
	must(lines.ReadString('\n'))
	if saved := r.saved(); len(saved) != 1 || !saved[0].Replayable() {
		t.Errorf("saved %+v", saved)
	}
}

func TestNoCredentialIsSaved(t *testing.T) {
	t.Setenv("OTHER_TOKEN", "hunter2-env")
	const all = "hunter2-bearer hunter2-header hunter2-query hunter2-url hunter2-env hunter2-mcp"
	r := start(t, "/v1?key=hunter2-url", func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/v1/messages" {
			http.Error(w, "refused "+all, http.StatusUnauthorized)
			return
		}
		for _, half := range []string{all[:9], all[9:]} {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%q}}]}`+"\n\n", half)
		}
		_, _ = io.WriteString(w, "data: [DONE]\n\n")
	})
	body := `{"mcp_servers":[{"authorization_token":"hunter2-mcp"}],"messages":[{"role":"user","content":"ollama: ` + all + `"}]}`
	r.call(http.MethodPost, "/v1/chat/completions?api-key=hunter2-query", body,
		"Authorization", "Bearer hunter2-bearer", "Api-Key", "hunter2-header", "X-Api-Key", "ollama")
	if status, said := r.call(http.MethodPost, "/v1/messages", body); status != http.StatusUnauthorized || !strings.Contains(said, all) {
		t.Errorf("the application got %d %s", status, said)
	}
	saved, text := r.saved(), string(must(os.ReadFile(r.path)))
	if strings.Contains(text, "hunter2") || !strings.Contains(text, "ollama") || !saved[0].Replayable() || saved[1].Replayable() {
		t.Error(text)
	}
	if mode := must(os.Stat(r.path)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", mode)
	}
}

func TestACompressedBodyGoesOnAsItCame(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, `{"input":"q"}`)
	w.Close()
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		if !bytes.Equal(must(io.ReadAll(request.Body)), zipped.Bytes()) || request.Header.Get("Content-Encoding") != "gzip" {
			t.Error("the body has changed")
		}
		_, _ = io.WriteString(w, `{"status":"completed","output":[]}`)
	})
	r.call(http.MethodPost, "/v1/responses", zipped.String(), "Content-Encoding", "gzip")
	if saved := r.saved(); saved[0].Request.Messages[0].Text() != "q" {
		t.Errorf("saved %+v", saved)
	}
}

func TestOtherRequestsAreOnlyRelayed(t *testing.T) {
	r := start(t, "/gateway/v1", func(w http.ResponseWriter, request *http.Request) { fmt.Fprint(w, request.URL) })
	for request, want := range map[string]string{
		"POST /v1/messages/count_tokens?beta=true": "/gateway/v1/messages/count_tokens?beta=true",
		"GET /models":          "/gateway/v1/models",
		"POST /v1/files/a%2Fb": "/gateway/v1/files/a%2Fb",
		"GET /api/hello":       "/gateway/api/hello",
	} {
		method, path, _ := strings.Cut(request, " ")
		if _, got := r.call(method, path, ""); got != want {
			t.Errorf("%s went to %s", request, got)
		}
	}
	r.warned(t, "/v1/files/a%2Fb is relayed but not saved")
	status, _ := r.call(http.MethodGet, "/v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket")
	if status != http.StatusUpgradeRequired || r.saved() != nil {
		t.Errorf("a WebSocket got %d, and %+v was saved", status, r.saved())
	}
}

func TestPathsAreRelayedUntouched(t *testing.T) {
	const azure = "/openai/deployments/d/chat/completions?api-version=1"
	for _, test := range []struct{ root, path, want string }{
		{"", "/v1/messages", "/v1/messages"},
		{"", "/chat/completions", "/chat/completions"},
		{"", azure, azure},
		{"", "/openai/v1/responses", "/openai/v1/responses"},
		{"/anthropic", "/v1/messages?beta=true", "/anthropic/v1/messages?beta=true"},
		{"/anthropic/", "/v1/messages/count_tokens", "/anthropic/v1/messages/count_tokens"},
		{"/v1/account/gateway/anthropic", "/v1/messages", "/v1/account/gateway/anthropic/v1/messages"},
		{"/gateway", "/v1/chat/completions", "/gateway/v1/chat/completions"},
		{"/openai", "/deployments/d/embeddings", "/openai/deployments/d/embeddings"},
		// The version is not written twice.
		{"/v1", "/v1/messages", "/v1/messages"},
		{"/v1", "/responses", "/v1/responses"},
		{"/v1", azure, azure},
		{"/v1beta/openai", "/v1/chat/completions", "/v1beta/openai/chat/completions"},
		{"/openai/deployments/d?api-version=1", "/v1/chat/completions", azure},
	} {
		r := start(t, test.root, func(w http.ResponseWriter, request *http.Request) { fmt.Fprint(w, request.URL) })
		if _, got := r.call(http.MethodPost, test.path, "{}"); got != test.want {
			t.Errorf("with the upstream at %q, %s went to %s", test.root, test.path, got)
		}
	}
}

func TestOpenAIsClientsGetThePathOfTheUpstream(t *testing.T) {
	for _, root := range []string{"", "/v1", "/gateway", "/openai/v1", "/api/paas/v4"} {
		r := start(t, root, func(w http.ResponseWriter, request *http.Request) { fmt.Fprint(w, request.URL) })
		_, got := r.call(http.MethodPost, strings.TrimPrefix(r.OpenAIURL(), r.URL)+"/chat/completions", "{}")
		if got != cmp.Or(root, "/v1")+"/chat/completions" {
			t.Errorf("with the upstream at %q, a call went to %s", root, got)
		}
	}
}

func TestWholeSecretsAreRemoved(t *testing.T) {
	values := []string{`hunter2"x\y`, "hunter2 and three words", "-----BEGIN-----\nhunter2\n-----END-----\n", "hunterdeuxé", "/hunter2/x+y", "hunter2<&>😀"}
	var listing string
	for i, value := range values {
		t.Setenv(fmt.Sprint("MY_SECRET_", i), value)
		listing += "(" + value + ")"
	}
	arguments := string(must(json.Marshal(map[string]string{"env": listing})))
	r := start(t, "", mockprovider.New(mockprovider.Options{Reply: func(mockprovider.Prompt) mockprovider.Reply {
		return mockprovider.Reply{Text: listing, Calls: []mockprovider.ToolCall{{Name: "f", Arguments: arguments}}}
	}}).ServeHTTP)
	content := strings.ReplaceAll(string(must(json.Marshal(listing+arguments))), "é", `\u00e9`)
	r.call(http.MethodPost, "/v1/chat/completions", `{"model":"m","messages":[{"role":"user","content":`+content+`}]}`)
	const clean = "(***)(***)(***\n)(***)(***)(***)"
	saved := r.saved()[0]
	if text := string(must(os.ReadFile(r.path))); strings.Contains(text, "hunter") || saved.Reply.Text != clean ||
		!strings.HasPrefix(saved.Request.Messages[0].Text(), clean) || !json.Valid([]byte(saved.Reply.ToolCalls[0].Function.Arguments)) {
		t.Error(text)
	}
}

func TestAgentsSessionHeadersAreSaved(t *testing.T) {
	for _, name := range []string{
		"x-claude-code-session-id", "x-claude-code-agent-id", "session-id", "thread-id", "session_id", "x-opencode-session-id", "x-session-id",
	} {
		r := start(t, "", mockprovider.New(mockprovider.Options{}).ServeHTTP)
		r.call(http.MethodPost, "/v1/responses", `{"model":"m","input":"q"}`, name, "0198c2f1-7a3e")
		if got := r.saved()[0].Session; got[name] != "0198c2f1-7a3e" {
			t.Errorf("%s: saved %v", name, got)
		}
	}
}

func TestAFileThatIsTakenAwayLosesNoCall(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	for name, takeAway := range map[string]func(path string) error{
		"deleted":         os.Remove,
		"with its folder": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"replaced": func(path string) error {
			return errors.Join(os.Remove(path), os.WriteFile(path, []byte("mine"), 0o600))
		},
	} {
		for _, later := range []int{0, 2} {
			r := start(t, "", mockprovider.New(mockprovider.Options{}).ServeHTTP)
			for i := range 1 + later {
				if r.call(http.MethodPost, "/v1/responses", `{"model":"m","input":"q"}`); i == 0 {
					must(0, takeAway(r.path))
				}
			}
			counts := must(r.Close(t.Context()))
			r.warned(t, "written again to "+counts.Path)
			if name == "replaced" && string(must(os.ReadFile(r.path))) != "mine" {
				t.Error("another file was overwritten")
			}
			if r.path = counts.Path; counts.Saved != 1+later || len(r.saved()) != 1+later {
				t.Errorf("%s: %+v, and the file has %d calls", name, counts, len(r.saved()))
			}
		}
	}
}

func TestCallsThatWereCutFromTheFileAreNotCountedAsSaved(t *testing.T) {
	r := start(t, "", mockprovider.New(mockprovider.Options{}).ServeHTTP)
	r.call(http.MethodPost, "/v1/responses", `{"model":"m","input":"q"}`)
	must(0, os.Truncate(r.path, 0))
	r.call(http.MethodPost, "/v1/responses", `{"model":"m","input":"q"}`)
	r.warned(t, "are lost")
	if counts, err := r.Close(t.Context()); !errors.Is(err, errCut) || counts.Saved != 1 || len(r.saved()) != 1 {
		t.Errorf("%+v, %v", counts, err)
	}
}
