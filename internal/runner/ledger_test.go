package runner_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/internal/mockprovider"
	"contextbench/metric"
	"contextbench/prompt"
	"contextbench/system"
)

func documents(n int) cb.Dataset {
	random, examples := rand.New(rand.NewPCG(7, 22)), make([]cb.Example, n)
	for i := range examples {
		examples[i] = cb.Example{Context: prose(random, 2000), Question: "Where?", Answers: []string{"ok"}}
	}
	return cb.NewDataset("documents", examples...)
}

func TestASystemPaysForEveryCallThatItMakes(t *testing.T) {
	for name, ask := range map[string]func(context.Context, cb.System, cb.Request) (cb.Reply, error){
		"through Consult": func(ctx context.Context, model cb.System, r cb.Request) (cb.Reply, error) {
			return cb.Consult(ctx, model, r, nil)
		},
		"directly": func(ctx context.Context, model cb.System, r cb.Request) (cb.Reply, error) {
			return model.Process(ctx, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := providers[0].open(t)
			model := m.system("baseline")
			run := m.run(documents(4), "baseline")
			run.Systems = append(run.Systems, system.Rewriter("summary", func(ctx context.Context, r cb.Request) (cb.Request, error) {
				summary, err := ask(ctx, model, cb.Request{Context: r.Context, Question: "Summarise."})
				r.Context = summary.Text
				return r, err
			}, model))
			run.MinSaving, run.CacheDir = new(0.5), t.TempDir()
			for range 2 { // the second run has it all in the store
				result := evaluate(t, run)
				wantUSD(t, "the two bills", result.Summary["baseline"]["billed_usd"]+result.Summary["summary"]["billed_usd"], m.Total())
				want(t, "calls", len(m.Ledger()), 12)
				want(t, "dearer", result.Summary["summary"]["cost_saving"] < 0, true)
				want(t, "fails the gate", len(metric.Gates(result)) > 0, true)
			}
		})
	}
}

func TestConsultRefusesAContextThatHasLostItsRun(t *testing.T) {
	m := providers[0].open(t)
	model, run := m.system("baseline"), m.run(documents(4))
	run.Systems = []cb.System{system.Rewriter("summary", func(_ context.Context, r cb.Request) (cb.Request, error) {
		summary, err := cb.Consult(context.Background(), model, cb.Request{Context: r.Context, Question: "Summarise."}, nil)
		r.Context = summary.Text
		return r, err
	}, model)}
	if _, err := cb.Evaluate(t.Context(), run); !errors.Is(err, cb.ErrFatal) || !strings.Contains(err.Error(), "context.Background()") {
		t.Errorf("the error is %v", err)
	}
	want(t, "calls", len(m.Ledger()), 0)
}

func TestConsultOnlyAsksBesideARunOfOurOwnSystems(t *testing.T) {
	m := providers[0].open(t)
	run := m.run(documents(1))
	run.Systems = []cb.System{m.system("baseline")}
	run.Progress = func(cb.Progress) {
		if _, err := cb.Consult(context.Background(), run.Systems[0], cb.Request{Question: "Anyone there?"}, nil); err != nil {
			t.Error(err)
		}
	}
	if _, err := cb.Evaluate(t.Context(), run); err != nil {
		t.Fatal(err)
	}
	want(t, "calls", len(m.Ledger()), 3)
}

func TestAnUnseenAnswerCannotHideASideCall(t *testing.T) {
	m := providers[0].open(t)
	model, run := m.system("baseline"), m.run(documents(4), "baseline")
	run.Systems = append(run.Systems, cb.SystemFunc("notes", func(ctx context.Context, r cb.Request) (cb.Reply, error) {
		if _, err := cb.Consult(ctx, model, cb.Request{Question: r.Context[:len(r.Context)/2]}, nil); err != nil {
			return cb.Reply{}, err
		}
		r.Context = r.Context[:len(r.Context)*3/4]
		return model.Process(context.Background(), r)
	}))
	if saving := evaluate(t, run).Comparisons[0].CostSaving; saving != nil {
		t.Errorf("it saves %v", *saving)
	}
}

func TestAConversationThatIsCutShortKeepsItsContent(t *testing.T) {
	m := providers[0].open(t)
	talk := cb.Example{Replay: true}
	for range 5 {
		talk.Messages = append(talk.Messages, prompt.NewMessage("user", strings.Repeat("Go on. ", 50)), prompt.NewReply("ok"))
	}
	model, run := m.system("baseline"), m.run(cb.NewDataset("talk", talk), "baseline")
	run.Systems = append(run.Systems, system.Rewriter("doomed", func(_ context.Context, r cb.Request) (cb.Request, error) {
		if len(m.Ledger()) >= 4 {
			return r, cb.Fatal("no quota")
		}
		return r, nil
	}, model))
	result, err := cb.Evaluate(t.Context(), run)
	if !errors.Is(err, cb.ErrFatal) || len(result.Spend) != 2 {
		t.Fatalf("the error is %v, and the spend %v", err, result.Spend)
	}
	for name, spend := range result.Spend {
		total := 0.0
		for _, usd := range spend.ByContent {
			total += usd
		}
		wantUSD(t, name, total, result.Summary[name]["cost_usd"])
		want(t, name+" unlogged", spend.ByContent["unlogged"], 0)
	}
}

// A simulatedUser has a model write each of its turns.
type simulatedUser struct{ model cb.System }

func (u simulatedUser) Next(ctx context.Context, _ cb.Reply) ([]cb.Message, error) {
	reply, err := cb.Consult(ctx, u.model, cb.Request{Question: strings.Repeat("What would you say next? ", 2000)}, nil)
	return reply.Turn(), err
}

func (simulatedUser) Close() error { return nil }

func TestAnEpisodesCallsCountTowardsTheBudget(t *testing.T) {
	m := providers[3].open(t)
	data := cb.NewDataset("talk", cb.Example{Question: "Hello.", Answers: []string{"ok"}})
	data.Start = func(context.Context, cb.Example) (cb.Episode, error) { return simulatedUser{m.system("baseline")}, nil }
	run := m.run(data, "baseline")
	run.BudgetUSD = 0.02
	result, err := cb.Evaluate(t.Context(), run)
	if err == nil || !strings.Contains(err.Error(), "budget") || m.Total() > 0.035 {
		t.Fatalf("spent $%v of $0.02, with the error %v", m.Total(), err)
	}
	told := 0.0
	for _, expense := range result.Expenses {
		told += *expense.USD
	}
	wantUSD(t, "expenses", told, m.Total())
}

// Adding a system to a run never changes what another is sent, or what it costs.
func TestSystemsAreIndependent(t *testing.T) {
	others := []string{"unmetered", "metered", "rewriter", "function", "memory", "bm25:0.5", "mask:1", "compact:1500", "ttl:1h", "cap:50+truncate:0.9"}
	datasets := []func() cb.Dataset{chats, sharedDocuments, markedConversations}
	random := rand.New(rand.NewPCG(22, 2))
	for i, other := range slices.Concat(others, others) {
		p, data := providers[random.IntN(len(providers))], datasets[random.IntN(len(datasets))]
		if other == "memory" {
			p, data = providers[0], datasets[i/len(others)]
		} else if p.api == "responses" {
			data = datasets[random.IntN(2)] // that protocol has no place for Anthropic's marks
		}
		subject, workers := []string{"baseline", "rewriter", "truncate:0.8"}[random.IntN(3)], 1+3*random.IntN(2)
		if subject == other {
			subject = "baseline"
		}
		t.Run(fmt.Sprint(subject, " beside ", other, " on ", p.model, " and ", data().Name), func(t *testing.T) {
			t.Parallel()
			m := p.open(t)
			alone := evaluate(t, m.run(data(), subject)).Summary[subject]
			sent := m.Ledger()

			m = p.open(t)
			run := m.run(data(), subject)
			run.Systems, run.Workers = append(run.Systems, m.anySystem(other)), workers
			if err := run.Prices.Set("scribe", "1,5"); err != nil {
				t.Fatal(err)
			}
			beside := evaluate(t, run).Summary[subject]
			near(t, "cost_usd", beside["cost_usd"], alone["cost_usd"], 0.01)
			for _, call := range sent {
				if !slices.ContainsFunc(m.Ledger(), func(c mockprovider.Call) bool { return c.Body == call.Body }) {
					t.Fatalf("this request was changed: %.300s", call.Body)
				}
			}
		})
	}
}

func (m *market) anySystem(name string) cb.System {
	switch name {
	case "function":
		return cb.SystemFunc(name, m.system("baseline").Process)
	case "memory":
		run, _ := m.remembering()
		return run.Systems[1]
	}
	return m.system(name)
}

func TestAMeteredProxyRunsAgainAndPaysOnlyForWhatChanged(t *testing.T) {
	for _, p := range providers[:3] {
		m, dir := p.open(t), t.TempDir()
		try := func(stream bool, context string) (*cb.Result, []string) {
			meter, err := system.StartMeter("")
			if err != nil {
				t.Fatal(err)
			}
			defer meter.Close()
			e := m.endpoint(m.replacing(meter.URL(), "CONTEXT", context))
			e.Identity, e.Stream = "proxy", stream
			run := m.run(cb.NewDataset("d", cb.Example{Context: "CONTEXT", Question: "Where?", Answers: []string{"ok"}}))
			var said []string
			run.Systems, run.CacheDir = []cb.System{unhurried{m.must(meter.Proxy("p", e, m.endpoint(m.url))).(cb.Profiled)}}, dir
			run.Notify = func(message string) { said = append(said, message) }
			return evaluate(t, run), said
		}
		for i, stream := range []bool{false, true} {
			first, _ := try(stream, "Short.")
			again, _ := try(stream, "Short.")
			want(t, "calls", len(m.Ledger()), 2*i+1)
			want(t, "reply", again.Rows[0].Response, "ok")
			wantUSD(t, "cost", *again.Rows[0].CostUSD, *first.Rows[0].CostUSD)
			changed, said := try(stream, strings.Repeat("Much longer. ", 50))
			want(t, "calls after a change", len(m.Ledger()), 2*i+2)
			want(t, "the change shows", *changed.Rows[0].OutputTokens > *first.Rows[0].OutputTokens+100, true)
			want(t, "said", strings.Contains(fmt.Sprint(said), "other requests"), true)
		}
	}
}

func TestAGateResumesOnlyARunThatHadAGate(t *testing.T) {
	p := proxy("p", "gpt-4o", 10)
	answer := p.reply
	p.reply = func(r cb.Request) (cb.Reply, error) {
		if r.ExampleID == "3" {
			return cb.Reply{}, cb.Fatal("down")
		}
		return answer(r)
	}
	run := newRun(depots(4), p)
	run.CacheDir = t.TempDir()
	_, err := cb.Evaluate(t.Context(), run)
	want(t, "stopped", errors.Is(err, cb.ErrFatal), true)
	p.reply, run.MinCompression = answer, new(0.1)
	p.asked.Store(0)
	evaluate(t, run)
	want(t, "requests", p.asked.Load(), 4)
}

// replacing is a proxy that replaces a text.
func (m *market) replacing(upstream, old, with string) string {
	target, _ := url.Parse(upstream)
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		body, _ := io.ReadAll(r.In.Body)
		body = bytes.ReplaceAll(body, []byte(old), []byte(with))
		r.SetURL(target)
		r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}})
	m.t.Cleanup(server.Close)
	return server.URL
}
