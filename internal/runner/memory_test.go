package runner_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	cb "contextbench"
	"contextbench/internal/mockprovider"
	"contextbench/metric"
	"contextbench/prompt"
	"contextbench/runs"
	"contextbench/system"
)

// A notebook is a memory layer that has a model of its own read all that it is given, and makes up its memories.
type notebook struct {
	model  cb.System
	fail   func(text string) error
	adds   map[string][]string // by scope, the start of each part
	ended  int
	lostAt int // the scopes that there were when it last forgot
	scopes []string
}

func (n *notebook) Connect(_ context.Context, url, key string) (err error) {
	n.model, err = system.NewDirect("scribe", system.Endpoint{URL: url, APIKey: key, Model: "scribe"})
	return err
}

func (n *notebook) read(ctx context.Context, scope, text string) error {
	if !slices.Contains(n.scopes, scope) {
		n.scopes = append(n.scopes, scope)
	}
	if slices.Index(n.scopes, scope) < n.lostAt {
		return cb.ErrForgotten
	}
	if _, err := n.model.Process(context.Background(), cb.Request{Question: text}); err != nil || n.fail == nil { //nolint:contextcheck // not the run's
		return errors.Join(err, ctx.Err())
	}
	return n.fail(text)
}

func (n *notebook) Add(ctx context.Context, scope string, turns []system.Turn, _ time.Time) (int, error) {
	n.adds[scope] = append(n.adds[scope], turns[0].Content[:len("history 0, part 0")])
	return len(n.adds[scope]) - 1, n.read(ctx, scope, turns[0].Content)
}

func (n *notebook) Search(ctx context.Context, scope, query string) ([]string, error) {
	return []string{n.adds[scope][0]}, n.read(ctx, scope, query)
}

func (n *notebook) End(context.Context, string) error {
	n.ended++
	return nil
}

const histories, parts, questions = 6, 3, 4

// chats has the questions of all histories in a random order.
func chats() cb.Dataset {
	random := rand.New(rand.NewPCG(1, 2))
	var examples []cb.Example
	for h := range histories {
		e := cb.Example{Group: fmt.Sprint(h), Answers: []string{"ok"}}
		for p := range parts {
			said := []cb.Message{
				prompt.NewMessage("user", fmt.Sprintf("history %d, part %d %s", h, p, prose(random, 500))), prompt.NewReply("Noted."),
			}
			e.Messages, e.Sessions = append(e.Messages, said...), append(e.Sessions, cb.Session{Messages: said})
		}
		for q := range questions {
			e.ID, e.Question = fmt.Sprintf("%d/%d", h, q), fmt.Sprintf("history %d, question %d?", h, q)
			examples = append(examples, e)
		}
	}
	random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
	return cb.NewDataset("chats", examples...)
}

// remembering returns a run of the baseline and a new notebook.
func (m *market) remembering() (cb.Run, *notebook) {
	run, book := m.run(chats(), "baseline"), &notebook{adds: map[string][]string{}}
	layer, err := system.NewMemory(m.t.Context(), "layer", book, m.system("baseline"), 0)
	if err = errors.Join(err, run.Prices.Set("scribe", "1,5,0.1,1.25,2")); err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { layer.Close() })
	run.Systems = append(run.Systems, unhurried{layer})
	return run, book
}

// ledger returns what the provider billed for the parts that were read, for all of the layer's calls, and for the baseline's.
func (m *market) ledger() (ingest, layer, baseline float64) {
	for _, call := range m.Ledger() {
		switch {
		case call.Model == "scribe" && strings.Contains(call.Body, ", part "):
			ingest, layer = ingest+call.USD, layer+call.USD
		case call.Model == "scribe", strings.Contains(call.Body, "What you remember"):
			layer += call.USD
		default:
			baseline += call.USD
		}
	}
	return ingest, layer, baseline
}

func wantUSD(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-9) || want == 0 {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (m *market) wantBilled(result *cb.Result) {
	m.t.Helper()
	_, layer, baseline := m.ledger()
	wantUSD(m.t, "the layer's bill", result.Summary["layer"]["billed_usd"], layer)
	wantUSD(m.t, "the baseline's bill", result.Summary["baseline"]["billed_usd"], baseline)
}

func (n *notebook) wantIngests(t *testing.T, ingests int) {
	t.Helper()
	want(t, "ingests", len(n.adds), ingests)
	want(t, "ends", n.ended, ingests)
	for _, adds := range n.adds {
		if len(adds) != parts || !slices.IsSorted(adds) || adds[0][:9] != adds[parts-1][:9] {
			t.Errorf("a scope was given %q", adds)
		}
	}
}

func failures(result *cb.Result) (ids []string) {
	for _, row := range result.Rows {
		if row.Outcome == cb.Failed {
			ids = append(ids, row.ExampleID)
		}
	}
	slices.Sort(ids)
	return ids
}

func TestEachHistoryIsIngestedOnceAndBilled(t *testing.T) {
	for i, workers := range []int{1, 1, 3, 32, 32, cb.AutoWorkers} {
		m := providers[i%3].open(t)
		run, book := m.remembering()
		run.Workers = workers
		result := evaluate(t, run)
		book.wantIngests(t, histories)
		m.wantBilled(result)
		ingest, layer, baseline := m.ledger()
		figures := result.Summary["layer"]
		wantUSD(t, "ingest_usd", figures["ingest_usd"], ingest)
		wantUSD(t, "question_usd", figures["question_usd"], (layer-ingest)/(histories*questions))
		wantUSD(t, "usd_per_pass", figures["usd_per_pass"], layer/(histories*questions))
		wantUSD(t, "cost_saving", figures["cost_saving"], 1-layer/baseline)
		if cached := result.BySystem()["baseline"][histories*questions-1]; workers == 1 && math.Abs(*cached.CachedUSD / *cached.CostUSD - 1) > 0.02 {
			t.Errorf("a later question cost $%v, and its cached_usd is %v", *cached.CostUSD, *cached.CachedUSD)
		}
		want(t, "empty_adds", figures["empty_adds"], histories)
		if saving := figures["token_saving"]; !(saving > 0.65 && saving < 0.75) {
			t.Errorf("token_saving is %v, where the history is read once instead of four times", saving)
		}
		for _, row := range result.BySystem()["layer"] {
			if len(row.Findings) > 0 {
				t.Errorf("%s has the findings %v", row.ExampleID, row.Findings)
			}
		}
	}
}

// A dreamer goes on reading after a history has ended.
type dreamer struct{ *notebook }

func (d dreamer) End(context.Context, string) error {
	time.AfterFunc(50*time.Millisecond, func() { _, _ = d.model.Process(context.Background(), cb.Request{Question: "a last, part dream"}) })
	return nil
}

func TestCallsAfterAHistoryAreBilled(t *testing.T) {
	t.Parallel()
	m := providers[1].open(t)
	run, book := m.remembering()
	layer := m.must(system.NewMemory(t.Context(), "layer", dreamer{book}, m.system("baseline"), 0))
	defer layer.(*system.Layer).Close()
	run.Systems[1], run.MaxExamples = layer, 1
	m.wantBilled(evaluate(t, run))
	want(t, "calls", len(m.Ledger()), parts+4)
}

func TestRepeatsIngestAfresh(t *testing.T) {
	m := providers[1].open(t)
	run, book := m.remembering()
	run.Repeats, run.Workers, run.CacheDir = 2, 4, t.TempDir()
	m.wantBilled(evaluate(t, run))
	book.wantIngests(t, 2*histories)
}

func TestShardsKeepAHistoryWhole(t *testing.T) {
	m := providers[1].open(t)
	var shards []*cb.Result
	for index := range 3 {
		run, book := m.remembering()
		run.Shard = &cb.Shard{Index: index, Count: 3}
		shards = append(shards, evaluate(t, run))
		book.wantIngests(t, histories/3)
	}
	merged, err := runs.Merge(shards...)
	if err != nil {
		t.Fatal(err)
	}
	merged.Summarize(metric.Standard()...)
	m.wantBilled(merged)
}

func TestRestartsFailOnlyTheHistoriesThatCausedThem(t *testing.T) {
	for _, workers := range []int{1, 32} {
		m := providers[1].open(t)
		run, book := m.remembering()
		run.Workers = workers
		book.fail = func(text string) error {
			if strings.HasPrefix(text, "history 3") || !strings.Contains(text, "part 1") {
				return nil
			}
			book.lostAt = len(book.scopes)
			return errors.New("crashed")
		}
		result := evaluate(t, run)
		m.wantBilled(result)
		failed := failures(result)
		if len(failed) != (histories-1)*questions || slices.ContainsFunc(failed, func(id string) bool { return id[0] == '3' }) {
			t.Errorf("with %d workers, %v failed", workers, failed)
		}
	}
}

func TestALayerThatAlwaysForgetsIsGivenUp(t *testing.T) {
	run, book := providers[1].open(t).remembering()
	book.lostAt = math.MaxInt
	want(t, "failures", len(failures(evaluate(t, run))), histories*questions)
}

func TestTheBudgetStopsAnIngest(t *testing.T) {
	m := providers[1].open(t)
	run, book := m.remembering()
	run.Systems, run.BudgetUSD = run.Systems[1:], 1e-6
	result, err := cb.Evaluate(t.Context(), run)
	if err == nil || !strings.Contains(err.Error(), "budget") || len(m.Ledger()) != 1 || book.ended != 1 {
		t.Fatalf("%d calls and %d ends, and the error %v", len(m.Ledger()), book.ended, err)
	}
	if spent := fmt.Sprintf("$%.4g ", m.Total()); len(result.Rows) > 0 || !strings.Contains(fmt.Sprint(result.Notes), spent) {
		t.Errorf("%d rows, and notes that lack %s: %q", len(result.Rows), spent, result.Notes)
	}
}

func TestOtherSystemsAreToldTheDates(t *testing.T) {
	m := providers[0].open(t)
	run, _ := m.remembering()
	run.Datasets = []cb.Dataset{cb.NewDataset("diary", cb.Example{Question: "When?", Answers: []string{"ok"}, Messages: messages(t, `[
		{"role":"user","content":"history 0, part 0","timestamp":"2031-03-04T09:00:00Z"},
		{"role":"assistant","content":"Noted.","timestamp":"2031-03-04T09:01:00Z"},
		{"role":"user","content":"history 0, part 1","date":"2031-03-06"}]`)})}
	evaluate(t, run)
	want(t, "dated prompts", len(slices.DeleteFunc(m.Ledger(), func(call mockprovider.Call) bool {
		return !strings.Contains(call.Body, `"[2031-03-04] history 0, part 0"`) || !strings.Contains(call.Body, `"Noted."`) ||
			!strings.Contains(call.Body, `"[2031-03-06] history 0, part 1"`)
	})), 1)
}

func TestFollowUpsKeepTheMarkOnASharedHistory(t *testing.T) {
	m := providers[0].open(t)
	run, _ := m.remembering()
	var examples []cb.Example
	for e := range chats().Examples {
		e.Turns = []string{"Are you sure?"}
		examples = append(examples, e)
	}
	run.Datasets = []cb.Dataset{cb.NewDataset("chats", examples...)}
	if rate := evaluate(t, run).Summary["baseline"]["cache_hit_rate"]; rate < 0.8 {
		t.Errorf("cache_hit_rate is %v, where seven requests in eight find the history", rate)
	}
}

func TestNoGatePassesAgainstABaselineThatCannotCacheItsHistory(t *testing.T) {
	for i, refused := range []bool{false, false, true} {
		run, _ := providers[i].open(t).remembering()
		run.MinSaving = new(0.0)
		failures := fmt.Sprint(metric.Gates(evaluate(t, run)))
		want(t, providers[i].model+": "+failures, strings.Contains(failures, "did not read the shared history"), refused)
	}
}

func TestAMemoryLayerIsReusedOnlyToResume(t *testing.T) {
	m, dir := providers[1].open(t), t.TempDir()
	try := func(fail error) (*cb.Result, *notebook, error) {
		run, book := m.remembering()
		var last cb.Example
		for last = range chats().Examples {
		}
		run.CacheDir, book.fail = dir, func(text string) error { return map[string]error{last.Question: fail}[text] }
		result, err := cb.Evaluate(t.Context(), run)
		return result, book, err
	}
	_, _, err := try(cb.Fatal("down"))
	want(t, "stopped", errors.Is(err, cb.ErrFatal), true)
	resumed, book, err := try(nil)
	want(t, "error", err, nil)
	book.wantIngests(t, 1)

	answers := func() int {
		return len(slices.DeleteFunc(m.Ledger(), func(c mockprovider.Call) bool { return c.Model == "scribe" }))
	}
	before := answers()
	again, book, _ := try(nil)
	book.wantIngests(t, histories)
	want(t, "answers that were paid for again", answers()-before, 0)
	want(t, "mean_score", again.Summary["layer"]["mean_score"], resumed.Summary["layer"]["mean_score"])
}
