package runner_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	cb "contextbench"
	"contextbench/internal/mockprovider"
	"contextbench/metric"
	"contextbench/prompt"
	"contextbench/runs"
	"contextbench/system"
)

// A provider is a mock with one cache for all callers, by one provider's rules.
type provider struct {
	api   prompt.API
	model string
}

var providers = []provider{
	{prompt.Messages, "claude-sonnet-4-6"}, {prompt.Chat, "gpt-5.4"}, {prompt.Responses, "gpt-6-luna"}, {prompt.Chat, "llama"},
}

// A market is a running provider.
type market struct {
	provider
	*mockprovider.Provider
	t   *testing.T
	url string
}

func (p provider) open(t *testing.T) *market {
	mock := mockprovider.New(mockprovider.Options{})
	server := httptest.NewServer(mock)
	t.Cleanup(server.Close)
	return &market{p, mock, t, server.URL}
}

func (m *market) must(s cb.System, err error) cb.System {
	if err != nil {
		m.t.Fatal(err)
	}
	return s
}

func (m *market) endpoint(url string) system.Endpoint {
	return system.Endpoint{URL: url, Model: m.model, API: m.api, APIKey: "sk-made-up"}
}

// relay is a proxy that does nothing.
func (m *market) relay(upstream string) string {
	target, _ := url.Parse(upstream)
	server := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	m.t.Cleanup(server.Close)
	return server.URL
}

// tamperer is a proxy on Messages that hides old tool results, or has the cache kept for an hour.
func (m *market) tamperer(name string) string {
	target, _ := url.Parse(m.url)
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		body, _ := io.ReadAll(r.In.Body)
		if name == "hidden hour" {
			body = bytes.ReplaceAll(body, []byte(`"type":"ephemeral"`), []byte(`"type":"ephemeral","ttl":"1h"`))
		} else {
			for i := 2; i < int(gjson.GetBytes(body, "messages.#").Int())-1; i += 2 {
				body, _ = sjson.SetBytes(body, fmt.Sprintf("messages.%d.content.0.content", i), "gone")
			}
		}
		r.SetURL(target)
		r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}})
	m.t.Cleanup(server.Close)
	return server.URL
}

// unhurried spares a test the wait for calls after the last reply.
type unhurried struct{ cb.Profiled }

func (m *market) system(name string) cb.System {
	direct := m.must(system.NewDirect(name, m.endpoint(m.url)))
	switch name {
	case "baseline":
		return direct
	case "unmetered":
		e := m.endpoint(m.relay(m.url))
		e.Identity = name
		return m.must(system.NewProxy(name, e))
	case "hidden mask", "hidden hour":
		e := m.endpoint(m.tamperer(name))
		e.Identity = name
		return m.must(system.NewProxy(name, e))
	case "metered":
		meter, err := system.StartMeter("")
		if err != nil {
			m.t.Fatal(err)
		}
		m.t.Cleanup(func() { meter.Close() })
		e := m.endpoint(m.relay(meter.URL()))
		e.Identity = name
		return unhurried{m.must(meter.Proxy(name, e, m.endpoint(m.url))).(cb.Profiled)}
	case "rewriter":
		return system.Rewriter(name, func(_ context.Context, r cb.Request) (cb.Request, error) { return r, nil }, direct)
	}
	reductions, _ := system.ParseReducers(name)
	return system.NewReducer(reductions[0], direct)
}

func (m *market) run(data cb.Dataset, names ...string) cb.Run {
	run := newRun(data)
	for _, name := range names {
		run.Systems = append(run.Systems, m.system(name))
	}
	run.Prices, run.ContextAs = cb.ListPrices(), cb.AsUser
	if err := run.Prices.Set(m.model, "1,5,0.1,1.25,2"); err != nil {
		m.t.Fatal(err)
	}
	return run
}

func prose(random *rand.Rand, words int) string {
	vocabulary := strings.Fields("depot grain rain river crate ledger harbour winter lorry invoice north gate of the and was")
	var text strings.Builder
	for i := range words {
		text.WriteString(vocabulary[random.IntN(len(vocabulary))] + []string{" ", ". "}[i%12/11])
	}
	return text.String()
}

// traffic has questions that share documents, and conversations that share a system prompt.
func traffic(random *rand.Rand) cb.Dataset {
	var examples []cb.Example
	for range 2 {
		document := prose(random, 1500+random.IntN(1000))
		for q := range 3 {
			examples = append(examples, cb.Example{Context: document, Question: fmt.Sprint("Where is crate ", q, "?"), Answers: []string{"ok"}})
		}
	}
	instructions := prompt.NewMessage("system", prose(random, 1200))
	for range 2 {
		messages := []cb.Message{instructions, prompt.NewMessage("user", prose(random, 30))}
		for step := range 4 {
			call := cb.ToolCall{ID: fmt.Sprint("call", step), Type: "function", Function: cb.FunctionCall{Name: "read", Arguments: "{}"}}
			messages = append(messages, prompt.NewReply("", call), prompt.NewResult(call.ID, prose(random, 200+random.IntN(400))))
		}
		examples = append(examples, cb.Example{Messages: messages, Replay: true, Tools: []byte(`[{"type":"function","function":{"name":"read"}}]`)})
	}
	return cb.NewDataset("traffic", examples...)
}

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s = %.6f, want %.6f within %g", what, got, want, share)
	}
}

// alone returns what the provider's ledger has for a system that runs by itself.
func (p provider) alone(t *testing.T, data cb.Dataset, name string) float64 {
	m := p.open(t)
	figures := evaluate(t, m.run(data, name)).Summary[name]
	near(t, name+" alone, cost", figures.Get("cost_usd"), m.Total(), 1e-9)
	return m.Total()
}

func TestASystemCostsWhatItWouldAlone(t *testing.T) {
	passThroughs := []string{"unmetered", "metered", "rewriter"}
	for seed, p := range providers {
		t.Run(p.model, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 14))
			data := traffic(random)
			ledger := map[string]float64{}
			for _, name := range []string{"baseline", "truncate:0.75", "mask:1"} {
				ledger[name] = p.alone(t, data, name)
			}
			check := func(when string, result *cb.Result) {
				t.Helper()
				for name, figures := range result.Summary {
					if name == "unmetered" { // its summary may have no cost, since it could have rewritten the prompts
						figures = cb.Figures{"cost_usd": 0}
						for _, row := range result.BySystem()[name] {
							figures["cost_usd"] += *row.CostUSD
						}
					}
					if usd, reduces := ledger[name]; reduces {
						near(t, when+": "+name, figures.Get("cost_usd"), usd, 0.03)
					} else {
						near(t, when+": "+name, figures.Get("cost_usd"), result.Summary["baseline"].Get("cost_usd"), 0.01)
					}
				}
			}
			lineUp := func() []string {
				names := []string{"truncate:0.75", "mask:1"}[random.IntN(2):]
				names = append(append(names, passThroughs[random.IntN(3):]...), "baseline")
				random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
				return names
			}
			for _, workers := range []int{1, 16} {
				m := p.open(t)
				run := m.run(data, lineUp()...)
				run.Workers = workers
				result, billed := evaluate(t, run), 0.0
				check(fmt.Sprint(workers, " workers"), result)
				for _, row := range result.Rows {
					billed += *row.BilledUSD
				}
				near(t, "billed", billed, m.Total(), 1e-9)
				check("warm", evaluate(t, run))
			}

			m := p.open(t)
			run := m.run(data, lineUp()...)
			run.CacheDir, run.BudgetUSD = t.TempDir(), ledger["baseline"]*(0.3+0.5*random.Float64())
			if _, err := cb.Evaluate(t.Context(), run); err == nil {
				t.Fatal("the budget did not stop the run")
			}
			run.BudgetUSD = 0
			check("resumed", evaluate(t, run))

			merged := sharded(t, p.open(t).run(data, append(passThroughs, "baseline")...), 2)
			delete(ledger, "baseline") // each shard starts cold
			check("sharded", merged)
		})
	}
}

func TestRepeatsDoNotReadEachOthersCache(t *testing.T) {
	data, p := traffic(rand.New(rand.NewPCG(1, 2))), providers[0]
	run := p.open(t).run(data, "baseline")
	run.Repeats = 3
	result := evaluate(t, run)
	near(t, "cost", result.Summary["baseline"].Get("cost_usd"), 3*p.alone(t, data, "baseline"), 0.01)
	groups := map[string]bool{}
	for _, row := range result.Rows {
		groups[row.Group] = true
	}
	want(t, "draws", len(groups), 8)
}

// conversations share a system prompt, and are a few steps long.
func conversations(random *rand.Rand, n int) cb.Dataset {
	instructions, examples := prompt.NewMessage("system", prose(random, 3000)), make([]cb.Example, n)
	for i := range examples {
		messages := []cb.Message{instructions, prompt.NewMessage("user", prose(random, 30))}
		for step := range 4 {
			call := cb.ToolCall{ID: fmt.Sprint("call", step), Type: "function", Function: cb.FunctionCall{Name: "read", Arguments: "{}"}}
			messages = append(messages, prompt.NewReply("", call), prompt.NewResult(call.ID, prose(random, 900)))
		}
		examples[i] = cb.Example{Messages: messages, Replay: true, Answers: []string{"ok"}, Tools: []byte(`[{"type":"function","function":{"name":"read"}}]`)}
	}
	return cb.NewDataset("conversations", examples...)
}

func TestAnUnseenProxyChangesNobodysCost(t *testing.T) {
	data, p := conversations(rand.New(rand.NewPCG(3, 4)), 6), providers[0]
	baseline := p.alone(t, data, "baseline")
	for _, name := range []string{"hidden mask", "hidden hour"} {
		if ledger := p.alone(t, data, name); math.Abs(ledger/baseline-1) < 0.03 {
			t.Fatalf("%s costs what the baseline does", name)
		}
		result := evaluate(t, p.open(t).run(data, "baseline", name))
		near(t, "the baseline beside "+name, result.Summary["baseline"].Get("cost_usd"), baseline, 0.01)
	}
}

// sharded runs each shard, and merges them.
func sharded(t *testing.T, run cb.Run, count int) *cb.Result {
	shards := make([]*cb.Result, count)
	for i := range shards {
		run.Shard = &cb.Shard{Index: i, Count: count}
		shards[i] = evaluate(t, run)
	}
	merged, err := runs.Merge(shards...)
	if err != nil {
		t.Fatal(err)
	}
	merged.Summarize(metric.Standard()...)
	return merged
}

func TestShardsCostWhatOneRunDoes(t *testing.T) {
	random, p := rand.New(rand.NewPCG(5, 6)), providers[1]
	var examples []cb.Example
	for range 3 {
		document := prose(random, 2000)
		for q := range 4 {
			examples = append(examples, cb.Example{Context: document, Question: fmt.Sprint("Where is crate ", q, "?"), Answers: []string{"ok"}})
		}
	}
	random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
	data := cb.NewDataset("documents", examples...)
	merged := sharded(t, p.open(t).run(data, "baseline"), 4)
	near(t, "cost", merged.Summary["baseline"].Get("cost_usd"), p.alone(t, data, "baseline"), 0.01)
	want(t, "notes", len(merged.Notes), 0)

	merged = sharded(t, p.open(t).run(conversations(random, 2), "baseline"), 2)
	want(t, "a note on the shared system prompt", strings.Contains(fmt.Sprint(merged.Notes), "cold cache"), true)
}

func TestAFirstImageBreaksTheCacheOnAWarmRunToo(t *testing.T) {
	random, p := rand.New(rand.NewPCG(7, 8)), providers[0]
	data := cb.NewDataset("screenshot", cb.Example{Replay: true, Answers: []string{"ok"}, Messages: slices.Concat(
		[]cb.Message{prompt.NewMessage("user", prose(random, 3000)), prompt.NewReply("Show me.")},
		messages(t, `[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,iVBORw0K"}}]}]`))})
	ledger, run := p.alone(t, data, "baseline"), p.open(t).run(data, "baseline")
	want(t, "reads", evaluate(t, run).Summary["baseline"].Get("cache_hit_rate"), 0)
	near(t, "warm", evaluate(t, run).Summary["baseline"].Get("cost_usd"), ledger, 0.01)
}
