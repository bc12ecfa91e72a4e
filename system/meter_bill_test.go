package system_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	cb "contextbench"
	"contextbench/internal/mockprovider"
	"contextbench/system"
)

// The test binary is also a program that asks the model before it rewrites or answers: as-caller MEMBER.
func init() {
	if len(os.Args) < 3 || os.Args[1] != "as-caller" {
		return
	}
	var request struct{ ID, Context string }
	for in := json.NewDecoder(os.Stdin); in.Decode(&request) == nil; {
		if base := os.Getenv("OPENAI_BASE_URL"); os.Getenv("ANTHROPIC_API_KEY") != "" {
			post(base+"/embeddings", os.Getenv("OPENAI_API_KEY"), map[string]any{"input": request.Context})
			post(os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", os.Getenv("ANTHROPIC_API_KEY"), asking(request.Context))
		}
		fmt.Printf(`{"id": %q, %q: "The code is 7000."}`+"\n", request.ID, os.Args[2])
	}
	os.Exit(0)
}

const haiku = "claude-haiku-4-5" // whose list price is the mock's

func asking(text string) map[string]any {
	return map[string]any{"max_tokens": 99, "messages": []any{map[string]string{"role": "user", "content": text}}}
}

// post calls a model, and returns the body of its response.
func post(url, key string, fields map[string]any) []byte {
	if fields["model"] == nil {
		fields["model"] = haiku
	}
	body, _ := json.Marshal(fields)
	request, _ := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + strings.TrimPrefix(key, "Bearer ")}, "Anthropic-Version": {"2023-06-01"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body)
	return body
}

// A billing is a provider, and a run that is checked against its ledger.
type billing struct {
	*testing.T
	provider *mockprovider.Provider
	upstream system.Endpoint
	run      cb.Run
}

func newBilling(t *testing.T) *billing {
	t.Parallel()
	provider := mockprovider.New(mockprovider.Options{
		Prices: map[string]mockprovider.Price{"claude-sonnet-4-6": {Input: 3, Output: 15}},
		Reply:  func(p mockprovider.Prompt) mockprovider.Reply { return mockprovider.Reply{Text: "7000"} },
	})
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	var examples []cb.Example
	for i := range 10 {
		examples = append(examples, cb.Example{
			Context: "The code is 7000. " + strings.Repeat("Rain fell all week. ", 100+i), Question: "What is the code?", Answers: []string{"7000"},
		})
	}
	return &billing{
		T: t, provider: provider, upstream: system.Endpoint{URL: server.URL, Model: haiku, APIKey: "made-up-key"},
		run: cb.Run{Datasets: []cb.Dataset{cb.NewDataset("codes", examples...)}},
	}
}

// proxy returns a metered system whose behaviour is given the context, and a way to call the model. It gives the response.
func (b *billing) proxy(behave func(context string, call func(path string, fields map[string]any) []byte) []byte) cb.System {
	meter := startMeter(b.T)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []cb.Message }
		_ = json.NewDecoder(r.Body).Decode(&request)
		key := r.Header.Get("Authorization")
		_, _ = w.Write(behave(request.Messages[0].Text(), func(path string, fields map[string]any) []byte {
			return post(meter.URL()+path, key, fields)
		}))
	}))
	b.Cleanup(server.Close)
	proxy, err := meter.Proxy("proxy", system.Endpoint{URL: server.URL, Model: haiku}, b.upstream)
	if err != nil {
		b.Fatal(err)
	}
	return proxy
}

func (b *billing) direct() cb.System {
	direct, err := system.NewDirect("baseline", b.upstream)
	if err != nil {
		b.Fatal(err)
	}
	return direct
}

// evaluate checks that the rows' dollars are the ledger's, and returns each system's.
func (b *billing) evaluate(systems ...cb.System) ([]cb.Row, map[string]float64) {
	b.Helper()
	b.run.Systems = systems
	result, err := cb.Evaluate(b.Context(), b.run)
	if err != nil && b.run.BudgetUSD == 0 {
		b.Fatal(err)
	}
	usd, total := map[string]float64{}, 0.0
	for _, row := range result.Rows {
		usd[row.System], total = usd[row.System]+*row.BilledUSD, total+*row.BilledUSD
	}
	if want := b.provider.Total(); want == 0 || math.Abs(total-want) > 1e-12 {
		b.Errorf("the rows have $%v, and the ledger has $%v", total, want)
	}
	return result.Rows, usd
}

func summarises(context string, call func(string, map[string]any) []byte) []byte {
	call("/v1/responses", map[string]any{"input": "Summarise: " + context})
	return call("/v1/chat/completions", asking("The code is 7000. What is the code?"))
}

func TestAProxyThatSummarisesReadsDearer(t *testing.T) {
	b := newBilling(t)
	if _, usd := b.evaluate(b.direct(), b.proxy(summarises)); usd["proxy"] <= usd["baseline"] {
		t.Errorf("the bills are %v", usd)
	}
}

func TestSummariesCountAgainstTheBudget(t *testing.T) {
	b := newBilling(t)
	b.run.BudgetUSD = 0.002
	rows, usd := b.evaluate(b.proxy(summarises))
	if before := usd["proxy"] - *rows[len(rows)-1].BilledUSD; len(rows) == 10 || before >= b.run.BudgetUSD {
		t.Errorf("%d requests spent $%v", len(rows), usd["proxy"])
	}
}

func TestNotesAfterTheReplyAreBilledAlsoAfterAResume(t *testing.T) {
	b := newBilling(t)
	b.run.CacheDir = t.TempDir()
	proxy := b.proxy(func(context string, call func(string, map[string]any) []byte) []byte {
		notes := asking("Take notes.")
		notes["model"] = "claude-sonnet-4-6"
		defer call("/v1/messages", notes) // before the reply
		defer time.AfterFunc(300*time.Millisecond, func() { call("/v1/embeddings", map[string]any{"input": context}) })
		return call("/v1/chat/completions", asking(context))
	})
	for reused := range 2 {
		rows, _ := b.evaluate(proxy)
		for _, row := range rows {
			if row.Reused != reused || row.Metadata.Calls != 3 || !*row.Retained || slices.Contains(row.Findings, cb.FoundModelSwapped) {
				t.Fatalf("%+v", row)
			}
		}
	}
}

func TestARerunWaitsForTheLateCallsOfTheStoredRun(t *testing.T) {
	b := newBilling(t)
	b.run.CacheDir = t.TempDir()
	var delay atomic.Int64
	proxy := b.proxy(func(context string, call func(string, map[string]any) []byte) []byte {
		defer time.AfterFunc(time.Duration(delay.Load()), func() { call("/v1/messages", asking("Take notes on "+context)) })
		return call("/v1/chat/completions", asking(context))
	})
	// A long run sees such notes while it goes on. Its rerun is over before the first one.
	for _, d := range []time.Duration{300 * time.Millisecond, 3 * time.Second} {
		delay.Store(int64(d))
		b.evaluate(proxy)
	}
}

func (b *billing) caller(variables, member string) cb.System {
	command := fmt.Sprintf(`%s GORACE=atexit_sleep_ms=0 "%s" as-caller %s`, variables, os.Args[0], member)
	c, err := system.StartCommand(b.Context(), member, command, b.direct(), 0)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { c.Close() })
	return c
}

func TestAProgramsOwnCallsAreBilled(t *testing.T) {
	b := newBilling(t)
	b.run.Workers = 4
	rows, _ := b.evaluate(b.caller("HF_TOKEN=made-up", "context"), b.caller("", "response"))
	if calls := len(b.provider.Ledger()); calls != 50 {
		t.Errorf("the model had %d calls", calls)
	}
	for _, row := range rows {
		if row.Metadata.Estimated || row.System == "context" && !*row.Retained {
			t.Errorf("%+v", row)
		}
	}
}

func TestAProgramWithAKeyOfItsOwnIsPartial(t *testing.T) {
	b := newBilling(t)
	rows, _ := b.evaluate(b.caller("OPENAI_API_KEY=made-up", "context"))
	if row := rows[0]; len(row.Metadata.Uncounted) != 1 || row.Metadata.Calls != 1 || len(b.provider.Ledger()) != 10 {
		t.Errorf("%+v", row)
	}
	reply, err := b.caller("OPENAI_BASE_URL=http://127.0.0.1:1", "response").Process(t.Context(), cb.Request{Question: "Why?"})
	if err != nil || reply.Forwarded[0].Uncounted == "" {
		t.Errorf("%+v, %v", reply, err)
	}
}
