package meter

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/inflight"
	"contextbench/internal/mockprovider"
	"contextbench/prompt"
)

var protocols = []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses}

// A probed proxy has not been checked yet. It records the bodies that it gets.
type probed struct {
	*fixture
	provider *mockprovider.Provider
	mu       sync.Mutex
	bodies   []string
}

func newProbed(t *testing.T, options endpoint.Options, handle func(p *probed, r *http.Request, body string) (int, string)) *probed {
	p := &probed{provider: echo()}
	p.fixture = newFixture(t, p.provider.ServeHTTP, nil, options)
	clear(p.route.checked)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		p.mu.Lock()
		p.bodies = append(p.bodies, body)
		p.mu.Unlock()
		status, response := handle(p, r, body)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, response)
	}))
	t.Cleanup(front.Close)
	options.Retries = new(0)
	p.client = must(endpoint.NewClient(must(endpoint.NewEndpoint(endpoint.Address{URL: front.URL})), options))
	return p
}

func (p *probed) relay(r *http.Request, body string) (int, string) {
	return p.post(r.URL.Path, body, "Authorization", r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), "Anthropic-Version", "2023-06-01")
}

func (p *probed) askLogged(api prompt.API) (core.Reply, error) {
	return p.route.Complete(p.Context(), p.client, core.Request{
		History:  []core.Message{prompt.NewMessage("user", "private in "+string(api))},
		Envelope: &core.Envelope{API: api, Model: "m", Params: []byte(`{"metadata":{"user_id":"private in ` + api + `"}}`)},
	})
}

func (p *probed) got(text string) bool { return strings.Contains(strings.Join(p.bodies, ""), text) }

func TestEachProtocolIsProbedOnceAndForFree(t *testing.T) {
	for name, handle := range map[string]func(*probed, *http.Request, string) (int, string){
		"relays": (*probed).relay,
		"gateway": func(p *probed, r *http.Request, body string) (int, string) {
			return p.post(r.URL.Path, body, "Authorization", "Bearer own", "Anthropic-Version", "2023-06-01")
		},
		"makes other calls": func(p *probed, r *http.Request, body string) (int, string) {
			key := r.Header.Get("Authorization") + r.Header.Get("X-Api-Key")
			if status, said := p.post("/v1/embeddings", `{"model":"m","input":"a"}`, "Authorization", key); status != http.StatusOK {
				t.Errorf("embeddings: %s", said)
			}
			p.post(chatPath, chat("summarise"), "Authorization", key)
			return p.relay(r, body)
		},
	} {
		for _, stream := range []bool{false, true} {
			p := newProbed(t, endpoint.Options{Stream: stream}, handle)
			replies := make([]core.Reply, 4*len(protocols))
			var workers sync.WaitGroup
			for i := range replies {
				workers.Go(func() {
					var err error
					if replies[i], err = p.askLogged(protocols[i%3]); err != nil {
						t.Errorf("%s: %v", name, err)
					}
				})
			}
			workers.Wait()
			billed := 0
			for _, reply := range replies {
				billed += tokens(reply.Forwarded...)
			}
			if len(p.bodies) != len(replies)+len(protocols) || billed == 0 || billed != ledgerTokens(p.provider) {
				t.Errorf("%s got %d requests and was billed %d tokens; the ledger has %d", name, len(p.bodies), billed, ledgerTokens(p.provider))
			}
			if first := p.bodies[0]; strings.Contains(first, "private") || len(first)/4 < 1000 {
				t.Errorf("%s was first sent %s", name, first)
			}
			p.checkNotes()
		}
	}
}

func TestAProtocolThatGoesElsewhereStopsTheRun(t *testing.T) {
	for name, elsewhere := range map[string]func(*probed, *http.Request) (int, string){
		"answers":         func(*probed, *http.Request) (int, string) { return says("Yes.") },
		"refuses":         func(*probed, *http.Request) (int, string) { return http.StatusUnauthorized, "bad key" },
		"cannot be found": func(*probed, *http.Request) (int, string) { return http.StatusBadGateway, "no such host" },
		"beside a call to the meter": func(p *probed, r *http.Request) (int, string) {
			p.post("/v1/responses", `{"model":"m","input":"notes"}`, "Authorization", r.Header.Get("Authorization"))
			return says("Yes.")
		},
	} {
		p := newProbed(t, endpoint.Options{}, func(p *probed, r *http.Request, body string) (int, string) {
			if strings.HasSuffix(r.URL.Path, "/responses") {
				return elsewhere(p, r)
			}
			return p.relay(r, body)
		})
		must(p.askLogged(prompt.Messages))
		for range 2 {
			if _, err := p.askLogged(prompt.Responses); !errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), "protocol responses") {
				t.Errorf("%s: %v", name, err)
			}
		}
		if p.got("private in responses") || len(p.provider.Ledger()) != 1 {
			t.Errorf("%s: the proxy got %q", name, p.bodies)
		}
	}
}

func TestAllProtocolsOfARunAreProbedBeforeAnyText(t *testing.T) {
	for status, stops := range map[int]bool{http.StatusUnauthorized: true, http.StatusNotFound: false} {
		p := newProbed(t, endpoint.Options{}, func(p *probed, r *http.Request, body string) (int, string) {
			if strings.HasSuffix(r.URL.Path, "/responses") {
				return status, "no"
			}
			return p.relay(r, body)
		})
		later := core.Request{Envelope: &core.Envelope{API: prompt.Responses, Model: "m"}}
		ctx := inflight.With(p.Context(), &inflight.Scope{Protocols: []core.Request{later}})
		_, err := p.route.Complete(ctx, p.client, core.Request{Question: "private", Envelope: &core.Envelope{API: prompt.Chat, Model: "m"}})
		if errors.Is(err, core.ErrFatal) != stops || (err != nil) != stops || p.got("private") == stops {
			t.Errorf("after a %d, the error is %v and the proxy got %d requests", status, err, len(p.bodies))
		}
	}
}

func TestAMissingRouteFailsOnlyItsSteps(t *testing.T) {
	p := newProbed(t, endpoint.Options{}, func(p *probed, r *http.Request, body string) (int, string) {
		if strings.HasSuffix(r.URL.Path, "/responses") {
			return http.StatusNotFound, `{"detail":"Not Found"}`
		}
		return p.relay(r, body)
	})
	for range 100 {
		if _, err := p.askLogged(prompt.Responses); err == nil || errors.Is(err, core.ErrFatal) {
			t.Fatal(err)
		}
	}
	if _, err := p.askLogged(prompt.Messages); err != nil || p.got("private in responses") {
		t.Errorf("%v; the proxy got %q", err, p.bodies)
	}
}

func TestAGatewayMayCutTheWholeProbe(t *testing.T) {
	p := newProbed(t, endpoint.Options{}, func(p *probed, _ *http.Request, _ string) (int, string) {
		return p.post(chatPath, chat("short"), "Authorization", "Bearer own")
	})
	if _, err := p.askLogged(prompt.Chat); err != nil || len(p.provider.Ledger()) != 1 {
		t.Errorf("%v; the model had %d calls", err, len(p.provider.Ledger()))
	}
}

func TestAProbeIsNoPartOfTheLatency(t *testing.T) {
	const slow = 500 * time.Millisecond
	p := newProbed(t, endpoint.Options{}, func(p *probed, r *http.Request, body string) (int, string) {
		if !strings.Contains(body, "private") {
			time.Sleep(slow)
		}
		return p.relay(r, body)
	})
	if reply := must(p.askLogged(prompt.Chat)); reply.Latency >= slow {
		t.Errorf("the latency is %v", reply.Latency)
	}
}
