package meter

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/prompt"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	realKey  = "made-up-upstream-key"
	chatPath = "/v1/chat/completions"
)

// model bills a token for each byte of the first message. It streams if asked, with usage only if asked.
func model(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []core.Message
		Stream   bool
		Options  struct {
			Usage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	usage := fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":1}`, len(request.Messages[0].Text()))
	if !request.Stream {
		_, _ = io.WriteString(w, `{"id":"same","choices":[{"message":{"content":"ok"}}],`+usage+`}`)
		return
	}
	_, _ = io.WriteString(w, `data: {"id":"same","choices":[{"delta":{"content":"ok"}}]}`+"\n\n")
	if request.Options.Usage {
		_, _ = io.WriteString(w, `data: {"id":"same","choices":[],`+usage+"}\n\n")
	}
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

// A fixture is a client, a proxy, the meter and an upstream in a row.
type fixture struct {
	*testing.T
	meter  *Meter
	route  *Route
	client *endpoint.Client
}

// A behaviour is what a proxy does with a request's key and body. It returns its response.
type behaviour func(r *fixture, key, body string) (int, string)

func relays(r *fixture, key, body string) (int, string) {
	return r.post(chatPath, body, "Authorization", key)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T, upstream http.HandlerFunc, proxy behaviour, options endpoint.Options) *fixture {
	r := &fixture{T: t, meter: must(Start(""))}
	r.meter.quiet = 50 * time.Millisecond
	back := httptest.NewServer(upstream)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		status, body := proxy(r, request.Header.Get("Authorization"), string(must(io.ReadAll(request.Body))))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(func() {
		front.Close()
		r.meter.Close()
		back.Close()
	})
	address := endpoint.Address{URL: back.URL + "/api?api-version=1&code=hidden", Key: realKey}
	r.route = must(r.meter.Route(must(endpoint.NewEndpoint(address)), false))
	for _, api := range protocols {
		r.route.checked[api] = nil // probes have their own tests
	}
	if options.Retries == nil {
		options.Retries = new(0)
	}
	r.client = must(endpoint.NewClient(must(endpoint.NewEndpoint(endpoint.Address{URL: front.URL})), options))
	return r
}

// post calls the meter as a proxy would. A broken response has the status 502.
func (r *fixture) post(path, body string, header ...string) (int, string) {
	request := must(http.NewRequest(http.MethodPost, r.meter.URL()+path, strings.NewReader(body)))
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return http.StatusBadGateway, ""
	}
	return response.StatusCode, string(data)
}

func (r *fixture) ask(question string) (core.Reply, error) {
	return r.route.Complete(r.Context(), r.client, core.Request{Question: question})
}

// checkOneCall asks, and checks that the question was seen and billed once.
func (r *fixture) checkOneCall(question string) {
	r.Helper()
	reply, err := r.ask(question)
	want := []core.Call{{
		Messages: []core.Message{prompt.NewMessage("user", question)},
		Usage:    &core.Usage{PromptTokens: len(question), CompletionTokens: 1},
		Answered: true,
	}}
	if diff := cmp.Diff(want, reply.Forwarded, cmpopts.IgnoreFields(core.Call{}, "Params", "Receipt")); err != nil || diff != "" {
		r.Errorf("%v %s", err, diff)
	}
}

func (r *fixture) checkNotes(want ...string) {
	r.Helper()
	got := r.meter.Notes()
	if !slices.EqualFunc(got, want, strings.Contains) {
		r.Errorf("notes are %q, want %q", got, want)
	}
}

func TestCallsFindTheirRequests(t *testing.T) {
	gateway := func(r *fixture, _, body string) (int, string) {
		return r.post(chatPath, body, "Authorization", "Bearer own")
	}
	for key, proxy := range map[string]behaviour{realKey: relays, "own": gateway} {
		for _, stream := range []bool{false, true} {
			r := newFixture(t, func(w http.ResponseWriter, request *http.Request) {
				if got := request.Header.Get("Authorization"); got != "Bearer "+key {
					t.Errorf("the upstream got %q, want %q", got, key)
				}
				model(w, request)
			}, proxy, endpoint.Options{Stream: stream})
			var workers sync.WaitGroup
			for i := range 64 {
				workers.Go(func() { r.checkOneCall(strings.Repeat("q", i+1)) })
			}
			workers.Wait()
			r.checkNotes()
		}
	}
}

func TestOnlyAValidRequestKeySpendsTheRealKey(t *testing.T) {
	const body = `{"messages":[{"role":"user","content":"four"}]}`
	var requestKey string
	var seen []string
	r := newFixture(t, func(w http.ResponseWriter, request *http.Request) {
		seen = append(seen, request.URL.String()+" "+request.Header.Get("Authorization"))
		model(w, request)
	}, func(r *fixture, key, body string) (int, string) {
		requestKey = key
		if status, _ := r.post("/v1/files", body, "Authorization", key); status != http.StatusNotFound {
			t.Errorf("a request key opened /files: %d", status)
		}
		return relays(r, key, body)
	}, endpoint.Options{})
	r.meter.keyLifetime = 0
	r.checkOneCall("q")
	if status, _ := relays(r, requestKey, body); status != http.StatusUnauthorized || !strings.HasPrefix(requestKey, "Bearer sk-") {
		t.Errorf("the expired key %q got %d", requestKey, status)
	}
	r.post(chatPath, body)
	want := []string{"/api/chat/completions?api-version=1&code=hidden Bearer " + realKey, "/api/chat/completions?api-version=1 "}
	if diff := cmp.Diff(want, seen); diff != "" {
		t.Error(diff)
	}
	r.route.Settle(t.Context())
	r.checkNotes("1 call to the meter "+outside, "1 call to the meter "+expired)
}

func TestAnEchoedKeyDoesNotReachTheProxy(t *testing.T) {
	r := newFixture(t, func(w http.ResponseWriter, request *http.Request) {
		http.Error(w, "bad "+request.Header.Get("Authorization"), http.StatusUnauthorized)
	}, func(r *fixture, key, body string) (int, string) {
		if _, said := relays(r, key, body); said != "bad Bearer ***\n" {
			t.Errorf("the proxy saw %q", said)
		}
		return http.StatusBadGateway, "upstream failed"
	}, endpoint.Options{})
	if _, err := r.ask("q"); !errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), "/api/chat/completions answered 401") {
		t.Errorf("got %v", err)
	}
}

func TestPathsAndEncodings(t *testing.T) {
	encoders := map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) },
	}
	encoded := func(encoding, text string) string {
		var out bytes.Buffer
		w := encoders[encoding](&out)
		_, _ = io.WriteString(w, text)
		w.Close()
		return out.String()
	}
	zipped := func(w http.ResponseWriter, r *http.Request) {
		recorder := httptest.NewRecorder()
		model(recorder, r)
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, encoded("gzip", recorder.Body.String()))
	}
	for encoding, path := range map[string]string{
		"gzip": "/chat/completions", "deflate": "/v1/v1/chat/completions", "br": "/route/1/v1/chat/completions/", "zstd": chatPath,
	} {
		newFixture(t, zipped, func(r *fixture, key, body string) (int, string) {
			return r.post(path, encoded(encoding, body), "Authorization", key, "Content-Encoding", encoding, "Accept-Encoding", "br")
		}, endpoint.Options{}).checkOneCall("q")
	}
}

func TestStreamsAreBilledUnasked(t *testing.T) {
	const plain = `data: {"id":"same","choices":[{"delta":{"content":"ok"}}]}` + "\n\ndata: [DONE]\n\n"
	proxy := func(r *fixture, key, body string) (int, string) {
		status, stream := relays(r, key, `{"stream": true,`+body[1:])
		if stream != plain {
			t.Errorf("the proxy saw %q", stream)
		}
		return status, stream
	}
	newFixture(t, model, proxy, endpoint.Options{}).checkOneCall("q")

	reply, err := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		if bytes.Contains(must(io.ReadAll(r.Body)), []byte("stream_options")) {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
		_, _ = io.WriteString(w, plain)
	}, proxy, endpoint.Options{}).ask("q")
	if err != nil || len(reply.Forwarded) != 1 || reply.Forwarded[0].Usage != nil || reply.Forwarded[0].Refused {
		t.Errorf("an upstream without stream_options gave %+v, %v", reply, err)
	}
}

func TestStreamsAreNotHeldBack(t *testing.T) {
	arrived := make(chan struct{})
	r := newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "data: {}\n\n")
		w.(http.Flusher).Flush()
		<-arrived
		panic(http.ErrAbortHandler)
	}, relays, endpoint.Options{})
	response, err := http.Post(r.meter.URL()+chatPath, "", strings.NewReader("{}"))
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	must(io.ReadFull(response.Body, make([]byte, 10)))
	close(arrived)
	if _, err := io.ReadAll(response.Body); err == nil {
		t.Error("a broken stream ended well for the proxy")
	}
}

func TestACachedReplyHasNoCall(t *testing.T) {
	var cached string
	r := newFixture(t, model, func(r *fixture, _, body string) (int, string) {
		if cached == "" {
			_, cached = r.post(chatPath, body)
		}
		return http.StatusOK, cached
	}, endpoint.Options{})
	r.checkOneCall("q")
	if reply, err := r.ask("q"); err != nil || reply.Forwarded != nil || reply.Usage == nil {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestEveryBilledCallCounts(t *testing.T) {
	var calls, attempts atomic.Int32
	r := newFixture(t, func(w http.ResponseWriter, request *http.Request) {
		if calls.Add(1)%2 == 1 {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		model(w, request)
	}, func(r *fixture, key, body string) (int, string) {
		relays(r, key, body)
		status, reply := relays(r, key, body)
		if attempts.Add(1) == 1 {
			return http.StatusInternalServerError, ""
		}
		return status, reply
	}, endpoint.Options{Retries: new(1)})
	reply, err := r.ask("q")
	var refused []bool
	for _, call := range reply.Forwarded {
		refused = append(refused, call.Refused)
	}
	if err != nil || !slices.Equal(refused, []bool{false, true, false}) {
		t.Errorf("refused: %v, %v", refused, err)
	}
}

func TestAProxyCannotHideTheUpstreamsError(t *testing.T) {
	for body, status := range map[string]int{
		"":                 http.StatusInternalServerError,
		"data: [DONE]\n\n": http.StatusOK,
		`{"choices":[{"message":{"content":"Sorry."}}]}`: http.StatusOK,
	} {
		behind := func(refusal string) (core.Reply, error) {
			return newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, refusal, http.StatusBadRequest)
			}, func(r *fixture, key, request string) (int, string) {
				relays(r, key, request)
				return status, body
			}, endpoint.Options{}).ask("q")
		}
		reply, err := behind("prompt is too long")
		if err != nil || reply.Outcome != core.Overflow || reply.Text != "" ||
			len(reply.Forwarded) != 1 || !reply.Forwarded[0].Refused {
			t.Errorf("%q: got %+v, %v", body, reply, err)
		}
		if _, err := behind("wrong roles"); err == nil || !strings.Contains(err.Error(), "wrong roles") {
			t.Errorf("%q: got %v", body, err)
		}
	}
}

func TestOwnCredentialsNeverGoToAGuessedHost(t *testing.T) {
	r := newFixture(t, model, relays, endpoint.Options{})
	other := httptest.NewServer(nil)
	defer other.Close()
	must(r.meter.Route(must(endpoint.NewEndpoint(endpoint.Address{URL: other.URL})), false))
	for path, want := range map[string]int{chatPath: 400, "/route/1" + chatPath: 200} {
		if status, _ := r.post(path, `{"messages":[{}]}`, "Authorization", "own"); status != want {
			t.Errorf("%s: %d, want %d", path, status, want)
		}
	}
}

func TestBadAddresses(t *testing.T) {
	m := must(Start(""))
	defer m.Close()
	for _, addr := range []string{"0.0.0.0:0", "9900", m.URL()} {
		if _, err := Start(addr); !errors.Is(err, core.ErrBadInput) {
			t.Errorf("%s: %v", addr, err)
		}
	}
	if _, err := m.Route(must(endpoint.NewEndpoint(endpoint.Address{URL: m.URL()})), false); !errors.Is(err, core.ErrBadInput) {
		t.Errorf("the meter as its own upstream: %v", err)
	}
}

// BenchmarkRelay times the same call with and without the meter, in turns, and reports the difference of the medians.
func BenchmarkRelay(b *testing.B) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"ok"}}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`)
	}))
	defer upstream.Close()
	m := must(Start(""))
	defer m.Close()
	route := must(m.Route(must(endpoint.NewEndpoint(endpoint.Address{URL: upstream.URL, Key: realKey})), false))
	for _, size := range []int{6_000, 100_000, 500_000} {
		text := strings.Repeat(`The rays which differ in \"colour\" bend apart.\n `, size/50)
		body := []byte(`{"messages":[{"role":"user","content":"` + text + `"}],"stream":false}`)
		timed := func(url, key string) time.Duration {
			request := must(http.NewRequest(http.MethodPost, url+chatPath, bytes.NewReader(body)))
			request.Header.Set("Authorization", "Bearer "+key)
			start := time.Now()
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				panic(err)
			}
			defer response.Body.Close()
			must(io.Copy(io.Discard, response.Body))
			return time.Since(start)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var direct, metered []time.Duration
			for b.Loop() {
				direct = append(direct, timed(upstream.URL, ""))
				group := route.Open(b.Context(), core.Request{})
				metered = append(metered, timed(m.URL(), group.key))
				group.Close(nil)
			}
			slices.Sort(direct)
			slices.Sort(metered)
			b.ReportMetric((metered[b.N/2]-direct[b.N/2]).Seconds()*1000, "added-ms/call")
		})
	}
}
