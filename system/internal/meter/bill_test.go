package meter

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/inflight"
	"contextbench/internal/mockprovider"
	"contextbench/prompt"
)

func chat(text string) string {
	return fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":%q}]}`, text)
}

func says(text string) (int, string) {
	return http.StatusOK, fmt.Sprintf(`{"id":"own","choices":[{"message":{"content":%q}}]}`, text)
}

func echo() *mockprovider.Provider {
	return mockprovider.New(mockprovider.Options{Reply: func(p mockprovider.Prompt) mockprovider.Reply {
		if p.Last().Text == "fail" {
			return mockprovider.Reply{Status: http.StatusInternalServerError}
		}
		return mockprovider.Reply{Text: "re " + p.Last().Text}
	}})
}

// A run asks as the engine does, and gathers the late calls.
type run struct {
	*fixture
	mu   sync.Mutex
	late []core.Call
}

func (r *run) context() context.Context {
	return inflight.With(r.Context(), &inflight.Scope{Late: func(call core.Call) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.late = append(r.late, call)
	}})
}

func (r *run) ask(question string) core.Reply {
	return must(r.route.Complete(r.context(), r.client, core.Request{Question: question}))
}

func (r *run) settle() []core.Call {
	r.route.Settle(r.Context())
	return r.late
}

func tokens(calls ...core.Call) (n int) {
	for _, call := range calls {
		if call.Usage != nil {
			n += call.Usage.Total()
		}
	}
	return n
}

func ledgerTokens(provider *mockprovider.Provider) (n int) {
	for _, call := range provider.Ledger() {
		n += call.PromptTokens() + call.Output
	}
	return n
}

func TestEveryProtocolIsCounted(t *testing.T) {
	const messages = `{"model":"other","max_tokens":9,"system":"S","messages":[{"role":"user","content":"side"}]`
	for _, test := range []struct {
		path, body string
		api        prompt.API
	}{
		{"/messages", messages + `}`, prompt.Messages},
		{"/messages", messages + `,"stream":true}`, prompt.Messages},
		{"/responses", `{"model":"other","input":"side"}`, prompt.Responses},
		{"/responses", `{"model":"other","input":"side","stream":true}`, prompt.Responses},
		{"/responses/compact", `{"model":"other","input":"side"}`, prompt.Responses},
		{"/embeddings", `{"model":"other","input":["first","side"]}`, ""},
	} {
		provider := echo()
		reply := (&run{fixture: newFixture(t, provider.ServeHTTP, func(r *fixture, key, body string) (int, string) {
			r.post("/v1"+test.path, test.body, "Authorization", key, "Anthropic-Version", "2023-06-01", "Anthropic-Beta", "b")
			return relays(r, key, body)
		}, endpoint.Options{Model: "m"})}).ask("q")
		if len(reply.Forwarded) != 2 || tokens(reply.Forwarded...) != ledgerTokens(provider) {
			t.Fatalf("%s: %+v, and the ledger has %d tokens", test.body, reply.Forwarded, ledgerTokens(provider))
		}
		side, header := reply.Forwarded[0], provider.Ledger()[0].Header
		if side.API != test.api || side.Model != "other" || side.Messages[len(side.Messages)-1].Text() != "side" || side.Answered ||
			side.Embedding != (test.path == "/embeddings") || side.Receipt.Time.IsZero() || side.Uncounted != "" {
			t.Errorf("%s: %+v", test.body, side)
		}
		if onMessages := test.api == prompt.Messages; (header.Get("X-Api-Key") == realKey) != onMessages ||
			(header.Get("Authorization") == "") != onMessages || header.Get("Anthropic-Beta") != "b" {
			t.Errorf("%s came with %v", test.path, header)
		}
	}
}

func TestWhatCannotBeCountedIsSaid(t *testing.T) {
	const start = `data: {"type":"message_start","message":{"usage":{"input_tokens":7,"output_tokens":1}}}` + "\n\n"
	for _, test := range []struct {
		path, body, response, why string
		tokens                    int
	}{
		{"/images/generations", `{}`, `{"data":[]}`, "/v1/images/generations", 0},
		{"/responses", `{"input":"a","background":true}`, `{"id":"r","status":"queued","output":[]}`, "background", 0},
		{"/responses", `{"prompt":{"id":"p"}}`, `{"status":"completed","output":[]}`, "no usage", 0},
		{"/messages", chat("a"), start, "broke off", 8},
		{"/chat/completions", chat("a"), `data: {"choices":[{"delta":{"content":"o"}}]}` + "\n\n", "broke off", 0},
		{"/embeddings", `{"input":[[1,2]]}`, `{"data":[],"usage":{"prompt_tokens":2}}`, "", 2},
		{"/completions", `{"prompt":"a"}`, `{"choices":[{"text":"b"}],"usage":{"prompt_tokens":2,"completion_tokens":1}}`, "", 3},
	} {
		r := &run{fixture: newFixture(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Side") == "" {
				model(w, r)
				return
			}
			_, _ = io.WriteString(w, test.response)
		}, func(r *fixture, key, body string) (int, string) {
			defer r.post("/v1"+test.path, test.body, "Authorization", key, "X-Side", "1")
			return relays(r, key, body)
		}, endpoint.Options{})}
		calls := r.ask("q").Forwarded
		if side := calls[1]; !calls[0].Answered || side.Refused || tokens(side) != test.tokens ||
			!strings.Contains(side.Uncounted, test.why) || (side.Uncounted == "") != (test.why == "") {
			t.Errorf("%s %s: %+v", test.path, test.body, calls)
		}
	}
}

func TestTheCallThatAnsweredIsMarked(t *testing.T) {
	const question = "which order went to Lyon"
	for name, respond := range map[string]func(int, string) (int, string){
		"by id":         func(status int, body string) (int, string) { return status, strings.ReplaceAll(body, "re ", "so ") },
		"by text":       func(int, string) (int, string) { return says("re short") },
		"by a quote":    func(int, string) (int, string) { return says("Answer: re short.") },
		"by similarity": func(int, string) (int, string) { return says("other words") },
	} {
		reply := (&run{fixture: newFixture(t, echo().ServeHTTP, func(r *fixture, key, _ string) (int, string) {
			relays(r, key, chat("summarise the order"))
			status, body := relays(r, key, chat(map[bool]string{false: "short", true: question}[name == "by similarity"]))
			relays(r, key, chat("take notes on "+question))
			relays(r, key, chat("fail"))
			return respond(status, body)
		}, endpoint.Options{})}).ask(question)
		var marked []bool
		for _, call := range reply.Forwarded {
			marked = append(marked, call.Answered)
		}
		if diff := cmp.Diff([]bool{false, true, false, false}, marked); diff != "" {
			t.Error(name, diff)
		}
	}
}

func TestAReplyDoesNotWaitForLateCalls(t *testing.T) {
	provider, begun, replied := echo(), make(chan struct{}), make(chan struct{})
	var requestKey string
	r := &run{fixture: newFixture(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("X-Slow") != "" {
			close(begun)
			<-replied
		}
		provider.ServeHTTP(w, request)
	}, func(r *fixture, key, body string) (int, string) {
		requestKey = key
		go r.post(chatPath, chat("under way"), "Authorization", key, "X-Slow", "1")
		<-begun
		return relays(r, key, body)
	}, endpoint.Options{Model: "m"})}
	reply := r.ask("q")
	relays(r.fixture, requestKey, chat("afterwards"))
	r.post(chatPath, chat("with a key of its own"), "Authorization", "Bearer own")
	close(replied)
	late := r.settle()
	if len(reply.Forwarded) != 1 || len(late) != 3 || tokens(append(late, reply.Forwarded...)...) != ledgerTokens(provider) {
		t.Errorf("with the reply: %+v; late: %+v", reply.Forwarded, late)
	}
	if status, _ := relays(r.fixture, requestKey, chat("after the run")); status != http.StatusUnauthorized {
		t.Errorf("a request key was valid after its run: %d", status)
	}
}

func TestASystemThatNeverRestsIsCutOffAndMarked(t *testing.T) {
	var requestKey string
	r := &run{fixture: newFixture(t, model, func(r *fixture, key, body string) (int, string) {
		requestKey = key
		return relays(r, key, body)
	}, endpoint.Options{})}
	r.meter.keyLifetime = 2 * r.meter.quiet
	r.meter.quiet *= 20
	r.ask("q")
	go func() {
		for status := http.StatusOK; status == http.StatusOK; {
			status, _ = relays(r.fixture, requestKey, chat("more"))
		}
	}()
	if late := r.settle(); !strings.Contains(fmt.Sprint(late), "after its reply") {
		t.Errorf("late: %+v", late)
	}
}

func TestAGatewayThatDropsEveryCallID(t *testing.T) {
	for text, tied := range map[string]bool{"re q": true, "other words": false} {
		provider := echo()
		r := &run{fixture: newFixture(t, provider.ServeHTTP, func(r *fixture, _, body string) (int, string) {
			r.post(chatPath, body)
			return says(text)
		}, endpoint.Options{Model: "m"})}
		calls := r.ask("q").Forwarded
		if len(calls) != 1 || calls[0].Answered != tied || (calls[0].Uncounted == "") != tied ||
			tokens(append(calls, r.settle()...)...) != ledgerTokens(provider) {
			t.Errorf("%q: %+v, and late %+v", text, calls, r.late)
		}
	}
}

func TestIDsThatAClientMayChainOnStay(t *testing.T) {
	for _, api := range []prompt.API{prompt.Messages, prompt.Responses} {
		for _, stream := range []bool{false, true} {
			reply := (&run{fixture: newFixture(t, echo().ServeHTTP, func(r *fixture, _, body string) (int, string) {
				status, response := r.post("/v1/"+string(api), body, "Authorization", "Bearer own", "Anthropic-Version", "2023-06-01")
				if !regexp.MustCompile(`"id":"(msg|resp)_mock`).MatchString(response) || strings.Contains(response, callIDPrefix) {
					t.Errorf("the gateway saw %s", response)
				}
				return status, strings.ReplaceAll(response, "re q", "other words")
			}, endpoint.Options{Model: "m", API: api, Stream: stream})}).ask("q")
			if len(reply.Forwarded) != 1 || !reply.Forwarded[0].Answered {
				t.Errorf("%s: %+v", api, reply.Forwarded)
			}
		}
	}
}

func TestAWebSocketIsSentToHTTP(t *testing.T) {
	r := newFixture(t, model, relays, endpoint.Options{})
	request := must(http.NewRequest(http.MethodGet, r.meter.URL()+"/v1/responses", nil))
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusUpgradeRequired {
		t.Error(response, err)
	}
}

type spy func(*http.Request) (*http.Response, error)

func (s spy) RoundTrip(r *http.Request) (*http.Response, error) { return s(r) }

func TestTheUpstreamGetsTheRequestsValues(t *testing.T) {
	var requestKey string
	r := &run{fixture: newFixture(t, model, func(r *fixture, key, body string) (int, string) {
		requestKey = key
		return relays(r, key, body)
	}, endpoint.Options{})}
	client := r.route.upstream.HTTP
	next, carried := client.Transport, make(chan string, 2)
	client.Transport = spy(func(request *http.Request) (*http.Response, error) {
		scope := inflight.From(request.Context())
		carried <- fmt.Sprintf("%v %d %d", scope.Request != nil, scope.Log.Hidden, scope.Log.Time.Unix())
		return next.RoundTrip(request)
	})
	request := core.Request{Question: "q"}
	ctx := r.context()
	inflight.From(ctx).Request, inflight.From(ctx).Log = &request, &core.Logged{Hidden: 5, Time: time.Unix(7, 0)}
	must(r.route.Complete(ctx, r.client, request))
	relays(r.fixture, requestKey, chat("notes"))
	if first, late := <-carried, <-carried; first != "true 5 7" || late != "false 0 7" {
		t.Errorf("the call had %s, and the late one %s", first, late)
	}
}

func TestAProgramsCallsFindTheirRequests(t *testing.T) {
	provider := echo()
	var together sync.WaitGroup
	r := &run{fixture: newFixture(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("X-Together") != "" {
			together.Done()
			together.Wait()
		}
		provider.ServeHTTP(w, request)
	}, relays, endpoint.Options{})}
	requestKey := "Bearer " + r.route.ProgramKey()
	relays(r.fixture, requestKey, chat("while it starts"))

	var all []core.Call
	open := func(question string) *CallGroup { return r.route.Open(r.context(), core.Request{Question: question}) }
	check := func(group *CallGroup, want string) {
		calls := group.Close(nil)
		if all = append(all, calls...); len(calls) != 1 || calls[0].Messages[0].Text() != want || calls[0].Answered {
			t.Errorf("want %q, got %+v", want, calls)
		}
	}
	a, b := open("apples"), open("beans")
	relays(r.fixture, requestKey, chat("first"))
	check(a, "first")
	relays(r.fixture, requestKey, chat("second"))
	check(b, "second")

	a, b = open("apples"), open("beans")
	var calling sync.WaitGroup
	together.Add(2)
	for _, text := range []string{"about apples", "about beans"} {
		calling.Go(func() { r.post(chatPath, chat(text), "Authorization", requestKey, "X-Together", "1") })
	}
	calling.Wait()
	check(b, "about beans")
	check(a, "about apples")

	relays(r.fixture, requestKey, chat("afterwards"))
	if late := r.settle(); len(late) != 2 || tokens(append(all, late...)...) != ledgerTokens(provider) {
		t.Errorf("late: %+v", late)
	}
}

func TestAProgramsOwnKeyStaysFromAStranger(t *testing.T) {
	m := must(Start(""))
	defer m.Close()
	upstream := must(endpoint.NewEndpoint(endpoint.Address{URL: "https://gateway.invalid"}))
	upstream.HTTP.Transport = spy(func(*http.Request) (*http.Response, error) {
		t.Error("the key went upstream")
		return nil, io.EOF
	})
	must(m.Route(upstream, false)).ProgramKey()
	if status, _ := relays(&fixture{meter: m}, "Bearer own", chat("q")); status != http.StatusUnauthorized {
		t.Error(status)
	}
}
