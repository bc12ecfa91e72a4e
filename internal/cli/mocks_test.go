package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	reader "contextbench/internal/offline"
)

// mocks starts the endpoints that scripts use, and returns their URLs by the names of their variables.
func mocks(requests *atomic.Int64, cleanup func(func())) map[string]string {
	offline := new(reader.Model)
	model := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { offline.ServeHTTP(otherIDs{w}, r) })
	refusing := func(status int, refuses func(*http.Request, string) bool) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); refuses(r, string(body)) {
				http.Error(w, fmt.Sprintf(`{"error": {"message": "refused %s"}}`, r.Header.Get("Authorization")), status)
			} else {
				model.ServeHTTP(w, r)
			}
		}
	}
	uncounted, dead := httptest.NewServer(model), httptest.NewServer(nil)
	cleanup(uncounted.Close)
	defer dead.Close()
	urls := map[string]string{"DEAD": dead.URL}
	for name, handler := range map[string]http.Handler{
		"MODEL": model,
		"HALF":  halvingProxy(uncounted.URL),
		"LOCKED": refusing(http.StatusUnauthorized, func(r *http.Request, _ string) bool {
			return r.Header.Get("Authorization") != "Bearer sk-made-up-right"
		}),
		"FLAKY": refusing(http.StatusInternalServerError, func(_ *http.Request, body string) bool {
			return strings.Contains(body, "vault v3")
		}),
		"SLOW": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(200 * time.Millisecond) // so that requests are in flight together
			model.ServeHTTP(w, r)
		}),
		"QUOTING": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			http.Error(w, "no credit for "+string(body), http.StatusPaymentRequired)
		}),
		"ECHO": http.HandlerFunc(echo),
		"JUDGE": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			io.WriteString(w, `{"choices": [{"message": {"content": "Rating: 4"}}], "usage": {"prompt_tokens": 9}}`) //nolint:errcheck
		}),
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			handler.ServeHTTP(w, r)
		}))
		cleanup(server.Close)
		urls[name] = server.URL
	}
	return urls
}

// otherIDs changes the ids of the offline model's responses, so that it can stand for a real model.
type otherIDs struct{ http.ResponseWriter }

var offlineID = regexp.MustCompile(`([-_])offline(\d)`)

func (w otherIDs) Write(p []byte) (int, error) {
	return w.ResponseWriter.Write(offlineID.ReplaceAll(p, []byte("${1}standin${2}")))
}

// echo answers with how it was asked, on chat completions or Messages.
func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	field := func(path string) string { return gjson.GetBytes(body, path).String() }
	said := fmt.Sprintf("%s %s beta=%s system=%s edits=%v", r.URL.Path, field("model"), r.Header.Get("Anthropic-Beta"),
		cmp.Or(field("system.0.text"), field("system")), field("context_management") != "")
	if strings.HasSuffix(r.URL.Path, "/messages") {
		fmt.Fprintf(w, `{"type": "message", "content": [{"type": "text", "text": %q}], "stop_reason": "end_turn"}`, said)
	} else {
		fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}]}`, said)
	}
}

// halvingProxy forwards the first half of the system message.
func halvingProxy(upstream string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model    string         `json:"model"`
			Messages []core.Message `json:"messages"`
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if m := &request.Messages[0]; m.Role == "system" {
			*m = m.WithText(m.Text()[:len(m.Text())/2])
		}
		body, _ := json.Marshal(request)
		forward, _ := http.NewRequest(http.MethodPost, upstream+"/v1/chat/completions", bytes.NewReader(body))
		forward.Header.Set("Authorization", r.Header.Get("Authorization"))
		response, err := http.DefaultClient.Do(forward)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		w.WriteHeader(response.StatusCode)
		io.Copy(w, response.Body) //nolint:errcheck
	}
}

// halvingProxyMain takes a port and an upstream.
func halvingProxyMain() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], halvingProxy(os.Args[2])))
}

// leakyMain quotes the variable that it is given the name of, in each way that it can. With a port and an upstream it is a proxy.
func leakyMain() {
	complaint := "cannot use " + os.Getenv(os.Args[1])
	if len(os.Args) > 2 {
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			halvingProxy(os.Args[3])(httptest.NewRecorder(), r)
			http.Error(w, complaint, http.StatusBadRequest)
		})))
	}
	var request struct{ ID, Question string }
	for in := json.NewDecoder(os.Stdin); in.Decode(&request) == nil; {
		switch {
		case strings.Contains(request.Question, "v1"):
			fmt.Println(complaint)
		case strings.Contains(request.Question, "v2"):
			log.Fatal(complaint)
		case strings.Contains(request.Question, "v3"):
			fmt.Printf(`{"id": %q, "response": %q}`+"\n", request.ID, complaint)
		default:
			fmt.Printf(`{"id": %q, "error": %q}`+"\n", request.ID, complaint)
		}
	}
}

// keepMain is a compressor that keeps as many bytes as its first argument says, or as the file of that name does.
// It logs each request to the file that is its second.
func keepMain() {
	setting, err := os.ReadFile(strings.TrimPrefix(os.Args[1], "--from="))
	if err != nil {
		setting = []byte(os.Args[1])
	}
	n, _ := strconv.Atoi(strings.TrimSpace(string(setting)))
	calls, _ := os.OpenFile(os.Args[2], os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	var request struct{ ID, Context string }
	for in := json.NewDecoder(os.Stdin); in.Decode(&request) == nil; {
		fmt.Fprintln(calls, request.ID)
		fmt.Printf(`{"id": %q, "context": %q}`+"\n", request.ID, request.Context[:min(n, len(request.Context))])
	}
}

// recallMain is a memory layer that gives back the first turn of each add, and says that it stores nothing.
func recallMain() {
	held := map[string][]string{}
	for in := json.NewDecoder(os.Stdin); ; {
		var request struct {
			ID, Scope string
			Messages  []struct{ Content string }
		}
		if in.Decode(&request) != nil {
			return
		}
		if len(request.Messages) > 0 {
			held[request.Scope] = append(held[request.Scope], request.Messages[0].Content)
		}
		_ = json.NewEncoder(os.Stdout).Encode(map[string]any{"id": request.ID, "memories": held[request.Scope], "stored": 0})
	}
}

// firstLineMain is a compressor for --exec.
func firstLineMain() {
	for in := json.NewDecoder(os.Stdin); ; {
		var request map[string]any
		if in.Decode(&request) != nil {
			return
		}
		first, _, _ := strings.Cut(request["context"].(string), "\n")
		if json.NewEncoder(os.Stdout).Encode(map[string]any{"id": request["id"], "context": first}) != nil {
			return
		}
	}
}

// retrieveMain returns the last of the passages that it is given, or else its arguments.
func retrieveMain() {
	for in := json.NewDecoder(os.Stdin); ; {
		request := struct {
			ID       string   `json:"id"`
			Passages []string `json:"passages"`
		}{}
		if in.Decode(&request) != nil {
			return
		}
		if request.Passages = request.Passages[max(0, len(request.Passages)-1):]; request.Passages == nil {
			request.Passages = os.Args[1:]
		}
		_ = json.NewEncoder(os.Stdout).Encode(request)
	}
}
