package replay_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	cb "contextbench"
	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/mockprovider"
	"contextbench/metric"
	"contextbench/prompt"
	"contextbench/runs"
	"contextbench/system"
)

// A session is an agent's conversation with the mock provider, whose ledger says what each system would really have paid.
type session struct {
	model string
	mark  prompt.Mark
	rules mockprovider.Rules
	// pauses come before some steps. The provider's clock follows them, unless its cache outlives them.
	pauses   map[int]time.Duration
	outlives bool
	images   bool
	steps    int // 0 means 30
	// agents, if set, is how many conversations with the same instructions take turns. They share the steps.
	agents int
	// inSequence has each conversation end before the next begins.
	inSequence bool
	// rebuilt has the session logged as by Claude Code, without its instructions and its marks.
	rebuilt bool
	// thinks has the model think at each step. That text is billed and sent again, but the log lacks it.
	thinks bool
	// forgetsAt, if set, is the step at which the agent drops the thinking of its last ten turns.
	forgetsAt int
	// shortFrom, if set, is the step from which the marks are for five minutes.
	shortFrom int
	// compactsAt, if set, is the billed size of a prompt after which the agent replaces its history with a summary.
	compactsAt int
}

const thought = "hmm "

func (s session) thinking(turn int) string {
	if !s.thinks {
		return ""
	}
	return strings.Repeat(thought, 100+turn*370%900)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A wrap makes a system of a model.
type wrap func(cb.System) cb.System

func unchanged(model cb.System) cb.System { return model }

func reducer(spec string) wrap {
	return func(model cb.System) cb.System { return system.NewReducer(must(system.ParseReducers(spec))[0], model) }
}

// logging passes each call to the provider, and then to log.
func logging(provider http.Handler, log func(path string, body, response []byte)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, response := must(io.ReadAll(r.Body)), httptest.NewRecorder()
		r.Body = io.NopCloser(bytes.NewReader(body))
		provider.ServeHTTP(response, r)
		log(r.URL.Path, body, bytes.TrimSpace(response.Body.Bytes()))
		w.WriteHeader(response.Code)
		_, _ = w.Write(response.Body.Bytes())
	}
}

// hold has the conversation through a system, and returns its log and its bill.
func (s session) hold(t *testing.T, through wrap) (path string, usd float64) {
	var answer atomic.Value
	mock := mockprovider.New(mockprovider.Options{Rules: s.rules, Reply: func(mockprovider.Prompt) mockprovider.Reply {
		return answer.Load().(mockprovider.Reply)
	}})
	now, log := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC), new(bytes.Buffer)
	server := httptest.NewServer(logging(mock, func(path string, body, response []byte) {
		if log.WriteString("{"); s.compactsAt > 0 { // only a header shows that the conversation goes on
			log.WriteString(`"headers":{"x-session-id":"one"},`)
		}
		fmt.Fprintf(log, `"path":%q,"timestamp":%q,"body":%s,"response":%s}`+"\n", path, now.Format(time.RFC3339), bytes.ReplaceAll(body, []byte(thought), nil), response)
	}))
	defer server.Close()
	api := map[bool]prompt.API{true: prompt.Messages, false: prompt.Chat}[s.mark != prompt.Unmarked]
	agent := through(must(system.NewDirect("model", system.Endpoint{URL: server.URL, Model: s.model, API: api, APIKey: "made-up"})))

	random, words := rand.New(rand.NewPCG(25, 1)), strings.Fields("depot grain rain river crate ledger harbour winter lorry invoice the of")
	prose := func(n int) string {
		var text strings.Builder
		for range n {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		return text.String()
	}
	requests, instructions, steps := make([]cb.Request, max(s.agents, 1)), prose(2000*min(max(s.agents, 1), 3)), cmp.Or(s.steps, 30)
	for i := range requests {
		requests[i] = cb.Request{API: api, Model: s.model, Mark: s.mark, SystemPrompt: instructions, Question: fmt.Sprint("Count the crates in bay ", i)}
	}
	transcripts := make([]transcript, len(requests))
	for step := range steps {
		which := step % len(requests)
		if s.inSequence {
			which = step * len(requests) / steps
		}
		request := &requests[which]
		pause := max(s.pauses[step], 20*time.Second)
		if now = now.Add(pause); !s.outlives {
			mock.Advance(pause)
		}
		if step > 0 && step == s.shortFrom {
			request.Mark = prompt.ShortMark
		}
		if step > 0 && step == s.forgetsAt {
			request.FollowUps = slices.Clone(request.FollowUps)
			for i := len(request.FollowUps) - 20; i < len(request.FollowUps); i++ {
				request.FollowUps[i] = request.FollowUps[i].Without(prompt.Text)
			}
		}
		answer.Store(mockprovider.Reply{Text: "ok", Thinking: s.thinking(step)})
		reply := must(agent.Process(t.Context(), *request))
		call := cb.ToolCall{ID: fmt.Sprint("call", step), Type: "function", Function: cb.FunctionCall{Name: "read", Arguments: "{}"}}
		result := prose(100 + random.IntN(900))
		request.FollowUps = append(slices.Clip(request.FollowUps), prompt.NewReply(s.thinking(step), call), prompt.NewResult(call.ID, result))
		transcripts[which].add(request, now, call.ID, *reply.Usage, result)
		if s.compactsAt > 0 && reply.Usage.PromptTokens >= s.compactsAt {
			answer.Store(mockprovider.Reply{Text: strings.Repeat(fmt.Sprint("crates counted up to step ", step, ". "), 40)})
			request.FollowUps = append(request.FollowUps, prompt.NewMessage("user", "Summarise."))
			request.FollowUps = []cb.Message{prompt.NewMessage("user", must(agent.Process(t.Context(), *request)).Text)}
		}
		if s.images && step%3 > 0 {
			request.FollowUps = append(request.FollowUps, must(prompt.ParseMessage(fmt.Sprintf(
				`{"role":"user","content":[{"type":"text","text":"Look."},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA%04d"}}]}`, step))))
		}
	}
	path = t.TempDir()
	if !s.rebuilt {
		transcripts = []transcript{{Buffer: *log}}
	}
	for i := range transcripts {
		if err := os.WriteFile(filepath.Join(path, fmt.Sprint(i, ".jsonl")), transcripts[i].Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return path, mock.Total()
}

// A transcript is one conversation in the format of Claude Code.
type transcript struct {
	bytes.Buffer
	lines int
	// result answers the last call. It is logged when the next call is sent.
	result string
}

func (log *transcript) add(request *cb.Request, at time.Time, id string, u cb.Usage, result string) {
	write := func(role, members string) {
		log.lines++
		fmt.Fprintf(log, `{"type":%q,"sessionId":%q,"uuid":"%[2]s %[3]d","parentUuid":"%[2]s %[4]d","timestamp":%q,"message":{"role":%[1]q,%[6]s}}`+"\n",
			role, request.Question, log.lines, log.lines-1, at.Format(time.RFC3339), members)
	}
	write("user", cmp.Or(log.result, fmt.Sprintf(`"content":%q`, request.Question)))
	write("assistant", fmt.Sprintf(`"id":%q,"model":%q,"content":[{"type":"tool_use","id":%[1]q,"name":"read","input":{}}],"usage":{"input_tokens":%[3]d,`+
		`"output_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"cache_creation":{"ephemeral_1h_input_tokens":%d}}`,
		id, request.Model, u.PromptTokens-u.CacheReadTokens-u.CacheWriteTokens, u.CompletionTokens, u.CacheReadTokens, u.CacheWriteTokens, u.LongCacheWriteTokens))
	log.result = fmt.Sprintf(`"content":[{"type":"tool_result","tool_use_id":%q,"content":%q}]`, id, result)
}

// replay replays a log through the baseline and then some systems.
func replay(t *testing.T, path, model string, systems ...wrap) *cb.Result {
	t.Helper()
	offline, logs := must(system.StartOffline("")), must(dataset.Open(t.Context(), path, dataset.Options{}))
	defer offline.Close()
	defer logs.Close()
	run := cb.Run{Datasets: []cb.Dataset{logs}, Metrics: metric.Standard(), Prices: cb.ListPrices()}
	if err := run.Prices.Set(model, "1,5,0.1,1.25,2"); err != nil {
		t.Fatal(err)
	}
	for i, wrap := range systems {
		name := cmp.Or(strings.Repeat("other", i), "baseline")
		run.Systems = append(run.Systems, wrap(must(system.NewDirect(name, offline.Endpoint(name, system.Endpoint{})))))
	}
	return must(cb.Evaluate(t.Context(), run))
}

func cost(r *cb.Result, system int) float64 {
	return r.Summary[r.Config.Systems[system].Name]["cost_usd"]
}

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s = %.5f, want %.5f within %g", what, got, want, share)
	}
}

const claude = "claude-sonnet-4-6"

var pauses = map[int]time.Duration{6: 10 * time.Minute, 13: 40 * time.Minute, 21: 3 * time.Hour, 26: 7 * time.Minute}

func withoutImages(model cb.System) cb.System {
	return system.Rewriter("no images", func(_ context.Context, r cb.Request) (cb.Request, error) {
		r.History, r.FollowUps = slices.Clone(r.History), slices.Clone(r.FollowUps)
		for _, messages := range [][]cb.Message{r.History, r.FollowUps} {
			for i := range messages {
				messages[i] = messages[i].Without(prompt.Opaque)
			}
		}
		return r, nil
	}, model)
}

func TestAReplayPredictsWhatTheProviderWouldBill(t *testing.T) {
	for name, s := range map[string]session{
		"marks":                 {model: claude, mark: prompt.ShortMark, pauses: pauses},
		"marks for an hour":     {model: claude, mark: prompt.LongMark, pauses: pauses},
		"outlived its pauses":   {model: claude, mark: prompt.ShortMark, pauses: pauses, outlives: true},
		"no cache":              {model: claude, mark: prompt.ShortMark, rules: mockprovider.NoCache},
		"any prefix":            {model: "gpt-5.4", pauses: pauses},
		"any prefix, lasting":   {model: "gpt-5.4", pauses: pauses, outlives: true},
		"chat with no cache":    {model: "gpt-5.4", rules: mockprovider.NoCache},
		"ends of turns":         {model: "gpt-6-luna", pauses: pauses},
		"Claude Code":           {model: claude, mark: prompt.ShortMark, pauses: pauses, rebuilt: true, agents: 2},
		"thinking at marks":     {model: claude, mark: prompt.ShortMark, rebuilt: true, thinks: true},
		"thinking, any prefix":  {model: "gpt-5.4", thinks: true},
		"thinking, screenshots": {model: "gpt-5.4", thinks: true, images: true},
		"screenshots":           {model: "gpt-5.4", images: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			systems := []wrap{unchanged, reducer("cap:300"), reducer("mask:4"), reducer("cap:300+mask:4"), withoutImages}
			path, _ := s.hold(t, unchanged)
			result := replay(t, path, s.model, systems...)
			for i, wrap := range systems {
				_, billed := s.hold(t, wrap)
				near(t, result.Config.Systems[i].Name, cost(result, i), billed, []float64{0.002, 0.03}[min(i, 1)])
			}
		})
	}
}

func TestAnAgentCompactsLaterWithShorterPrompts(t *testing.T) {
	for name, s := range map[string]session{
		"once":       {model: claude, mark: prompt.ShortMark, steps: 50},
		"pauses":     {model: claude, mark: prompt.ShortMark, steps: 100, pauses: map[int]time.Duration{45: time.Hour, 80: time.Hour}},
		"any prefix": {model: "gpt-5.4", steps: 100},
		"no cache":   {model: "gpt-5.4", steps: 100, rules: mockprovider.NoCache},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.compactsAt = 20_000
			path, _ := s.hold(t, unchanged)
			_, billed := s.hold(t, reducer("cap:300"))
			result := replay(t, path, s.model, unchanged, reducer("cap:300"), reducer("cap:300+compact:8k"), reducer("cap:5000"))
			late := func(system int) float64 {
				return result.Summary[result.Config.Systems[system].Name].Get("late_compaction_usd")
			}
			if cost(result, 1) > 0.9*billed {
				t.Fatalf("the replay alone gives %v, which is too close to the bill of %v", cost(result, 1), billed)
			}
			near(t, "with later compactions", cost(result, 1)+late(1), billed, 0.05)
			if late(0) != 0 || late(2) != 0 || late(3) != 0 {
				t.Errorf("systems that do not delay a compaction pay %v, %v and %v for that", late(0), late(2), late(3))
			}
			if result.Recommendation.Try == "cap:300" || !slices.ContainsFunc(result.Caveats, func(c core.Caveat) bool {
				return c.Code == core.CaveatLateCompaction && c.System == "cap:300"
			}) {
				t.Errorf("the advice is %+v, with the caveats %+v", result.Recommendation, result.Caveats)
			}
		})
	}
}

func TestLogsThatDifferInLifetimePredictEachOther(t *testing.T) {
	every := func(n, from int, pause time.Duration) map[int]time.Duration {
		pauses := map[int]time.Duration{}
		for step := from; step < 30; step += n {
			pauses[step] = pause
		}
		return pauses
	}
	for name, s := range map[string]session{
		"one conversation":                      {pauses: pauses},
		"others keep the instructions cached":   {agents: 3, pauses: every(1, 0, 2*time.Minute)},
		"each conversation follows a long wait": {agents: 6, inSequence: true, pauses: every(5, 0, 20*time.Minute)},
		"Claude Code, side by side":             {rebuilt: true, agents: 3, pauses: every(1, 0, 2*time.Minute)},
		"Claude Code, mostly after a wait":      {rebuilt: true, agents: 6, inSequence: true, pauses: every(5, 10, 20*time.Minute)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.model, s.mark = claude, prompt.LongMark
			long, longBill := s.hold(t, unchanged)
			s.mark = prompt.ShortMark
			short, shortBill := s.hold(t, unchanged)
			if math.Abs(longBill/shortBill-1) < 0.04 {
				t.Fatalf("the bills, %v and %v, are too close to tell apart", shortBill, longBill)
			}
			longer, shorter := replay(t, short, claude, unchanged, reducer("ttl:1h")), replay(t, long, claude, unchanged, reducer("ttl:5m"))
			near(t, "the short log", cost(longer, 0), shortBill, 0.002)
			near(t, "the long log", cost(shorter, 0), longBill, 0.002)
			near(t, "ttl:1h", cost(longer, 1), longBill, 0.01)
			near(t, "ttl:5m", cost(shorter, 1), shortBill, 0.01)
			_, billed := s.hold(t, reducer("ttl:1h"))
			near(t, "ttl:1h with a real provider", billed, longBill, 1e-9)
		})
	}
}

func TestAnEntryForAnHourDoesNotShowThatAShorterOneLasted(t *testing.T) {
	s := session{model: claude, mark: prompt.LongMark, rebuilt: true, shortFrom: 20, pauses: map[int]time.Duration{22: 10 * time.Minute}}
	path, _ := s.hold(t, unchanged)
	_, billed := s.hold(t, reducer("ttl:5m"))
	near(t, "ttl:5m", cost(replay(t, path, claude, unchanged, reducer("ttl:5m")), 1), billed, 0.01)
}

func TestAPromptThatShrankUnseenCostsWhatWasBilled(t *testing.T) {
	for _, s := range []session{{model: claude, mark: prompt.ShortMark, rebuilt: true}, {model: "gpt-5.4"}} {
		s.thinks, s.forgetsAt = true, 20
		path, billed := s.hold(t, unchanged)
		result := replay(t, path, s.model, unchanged)
		near(t, s.model, cost(result, 0), billed, 0.002)
		if misses := result.Spend["baseline"].CacheMisses; len(misses) != 1 || misses[core.MissHistoryChanged] == 0 {
			t.Errorf("%s: the misses are %v", s.model, misses)
		}
	}
}

func TestAReplayDoesNotDependOnHowASystemAsksTheModel(t *testing.T) {
	path, _ := session{model: claude, mark: prompt.ShortMark, pauses: pauses}.hold(t, unchanged)
	plain := replay(t, path, claude, unchanged, reducer("mask:4"))
	hidden := func(model cb.System) cb.System { return struct{ cb.System }{model} }
	detached := func(model cb.System) cb.System {
		return cb.SystemFunc("detached", func(_ context.Context, r cb.Request) (cb.Reply, error) { return model.Process(context.Background(), r) })
	}
	result := replay(t, path, claude, hidden, reducer("mask:4"), detached)
	if !result.Replayed() {
		t.Error("the run is no longer a replay")
	}
	near(t, "a wrapped baseline", cost(result, 0), cost(plain, 0), 1e-9)
	near(t, "the system beside it", cost(result, 1), cost(plain, 1), 1e-9)
	near(t, "a pass-through with a context of its own", cost(result, 2), cost(plain, 0), 1e-9)

	saved := filepath.Join(t.TempDir(), "run.json")
	if err := os.WriteFile(saved, bytes.ReplaceAll(must(json.Marshal(plain)), []byte(cb.Replayed), []byte("reworded")), 0o600); err != nil {
		t.Fatal(err)
	}
	if !must(runs.Load(saved)).Replayed() {
		t.Error("a saved replay depends on a sentence")
	}
}

func TestMissesHaveTheirCauses(t *testing.T) {
	path, _ := session{model: claude, mark: prompt.ShortMark, pauses: pauses}.hold(t, unchanged)
	unmarked := func(model cb.System) cb.System {
		return system.Rewriter("unmarked", func(_ context.Context, r cb.Request) (cb.Request, error) {
			r.History = slices.Clone(r.History)
			for i := range r.History {
				r.History[i].Parts = slices.Clone(r.History[i].Parts)
				for j, part := range r.History[i].Parts {
					r.History[i].Parts[j] = part.WithMark(prompt.Unmarked)
				}
			}
			return r, nil
		}, model)
	}
	result := replay(t, path, claude, unchanged, reducer("mask:10"), unmarked)
	for name, want := range map[string]string{"baseline": "map[expired:4]", "mask:10": "map[expired:4 history_changed:1]", "unmarked": "map[marks_dropped:29]"} {
		causes := map[core.MissCause]int{}
		for _, row := range result.BySystem()[name] {
			if miss := row.Metadata.Charges[0].Miss; miss != nil {
				causes[miss.Cause]++
			}
		}
		if got := fmt.Sprint(causes); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	spend := result.Spend["baseline"].ByContent
	if results, instructions := spend["tool_result:read"], spend[core.ContentInstructions]; !(results > 2*instructions && instructions > 5*spend[core.ContentToolCall]) {
		t.Errorf("by content: %v", spend)
	}
}

func TestCompactionInAReplayIsBilledAndWaitsForGrowth(t *testing.T) {
	path, _ := session{model: claude, mark: prompt.ShortMark, steps: 60}.hold(t, unchanged)
	result := replay(t, path, claude, unchanged, reducer("compact:24k"), reducer("compact:100k"))
	summaries := 0
	for _, row := range result.BySystem()["compact:24k"] {
		for _, charge := range row.Metadata.Charges {
			if charge.Summary && charge.CompletionTokens == 4000 && charge.CacheReadTokens > charge.PromptTokens/2 {
				summaries++
			}
		}
	}
	growth := int(result.Summary["baseline"]["peak_tokens"]) - 24_000
	if summaries == 0 || summaries > 1+growth/6000 || !strings.Contains(fmt.Sprint(result.Notes), "20,000 tokens of history") {
		t.Errorf("%d summaries, with the notes %q", summaries, result.Notes)
	}
	near(t, "a limit that is never reached", cost(result, 2), cost(result, 0), 1e-9)
}

func TestASummaryReadsTheCacheThatLaterReducersWrote(t *testing.T) {
	path, _ := session{model: claude, mark: prompt.ShortMark, steps: 60}.hold(t, unchanged)
	result, summaries := replay(t, path, claude, unchanged, reducer("compact:28k+cap:300")), 0
	for _, row := range result.BySystem()["compact:28k+cap:300"] {
		if charge := row.Metadata.Charges[0]; charge.Summary {
			if summaries++; charge.CacheReadTokens < charge.PromptTokens*9/10 {
				t.Errorf("step %d: the summary read %d of %d tokens", row.Step, charge.CacheReadTokens, charge.PromptTokens)
			}
		}
	}
	if summaries == 0 {
		t.Error("nothing was summarised")
	}
}

func TestTheAgentsOwnSummaryIsPricedLikeItsOtherCalls(t *testing.T) {
	step := func(n int, text string, compaction *core.Compaction) cb.Example {
		reply := &cb.Reply{Text: "Done.", Usage: &cb.Usage{PromptTokens: 10, CompletionTokens: 2}, Receipt: core.Receipt{Tier: "priority", WebSearches: 1}}
		return cb.Example{
			ID: text, Group: "one", Step: n, Messages: []cb.Message{prompt.NewMessage("user", text)},
			Envelope: &core.Envelope{API: prompt.Chat, Model: "gpt-5.4"}, Logged: &core.Logged{Reply: reply, Compaction: compaction},
		}
	}
	offline := must(system.StartOffline(""))
	defer offline.Close()
	model := must(system.NewDirect("baseline", offline.Endpoint("baseline", system.Endpoint{})))
	result := must(cb.Evaluate(t.Context(), cb.Run{
		Datasets: []cb.Dataset{cb.NewDataset("log", step(1, "A task.", nil), step(2, "A summary.", &core.Compaction{SummaryTokens: 100}))},
		Systems:  []cb.System{model, reducer("cap:300")(model)},
	}))
	if result.Examples[0].Compaction != nil || result.Examples[1].Compaction == nil {
		t.Errorf("the examples are %+v", result.Examples)
	}
	charges := result.BySystem()["baseline"][1].Metadata.Charges
	if i := slices.IndexFunc(charges, func(c core.Charge) bool { return c.Summary }); i < 0 || charges[i].Tier != "priority" || charges[i].WebSearches != 0 {
		t.Errorf("the charges are %+v", charges)
	}
}

func TestARefetchedResultIsCachedLikeTheHistoryAroundIt(t *testing.T) {
	const needed, neededAt, branchAt, last = "depot/bay_417/crates.go", 9, 5, 24
	var steps []cb.Example
	history := []cb.Message{prompt.NewMessage("user", strings.Repeat("Count the crates. ", 500))}
	step := func(messages []cb.Message, arguments string) cb.ToolCall {
		id := fmt.Sprint("call", len(steps))
		call := cb.ToolCall{ID: id, Type: "function", Function: cb.FunctionCall{Name: "read", Arguments: arguments}}
		steps = append(steps, cb.Example{
			ID: id, Group: "one", Step: len(steps) + 1, Messages: slices.Clip(messages),
			Envelope: &core.Envelope{API: prompt.Chat, Model: "gpt-5.4"}, Logged: &core.Logged{Reply: &cb.Reply{ToolCalls: []cb.ToolCall{call}}},
		})
		return call
	}
	for i := range last {
		call := step(history, cmp.Or(map[int]string{neededAt: `{"path":"` + needed + `"}`}[i], "{}"))
		result := map[int]string{0: needed}[i] + strings.Repeat(" grain", 900+i)
		history = append(history, prompt.NewReply(strings.Repeat(" Next.", 100), call), prompt.NewResult(call.ID, result))
	}
	step(append(slices.Clip(steps[branchAt].Messages), prompt.NewMessage("user", "Try another way.")), "{}")
	step(history, "{}")

	offline := must(system.StartOffline(""))
	defer offline.Close()
	rows := must(cb.Evaluate(t.Context(), cb.Run{
		Datasets: []cb.Dataset{cb.NewDataset("log", steps...)},
		Systems:  []cb.System{reducer("mask:3")(must(system.NewDirect("model", offline.Endpoint("model", system.Endpoint{}))))},
	})).Rows
	// Step 12 masks results from before the fetch, and step 18 only later ones.
	for i, wantRead := range map[int]bool{10: true, 12: false, 18: true, last + 1: true} {
		if charges := rows[i].Metadata.Refetch; len(charges) != 1 || charges[0].PromptTokens < 900 || (charges[0].CacheReadTokens > 0) != wantRead {
			t.Errorf("step %d pays %+v", i, charges)
		}
	}
	if rows[18].Metadata.Charges[0].Miss == nil {
		t.Error("step 18 is no miss")
	}
	if charges := rows[last].Metadata.Refetch; charges != nil {
		t.Errorf("a branch from before the fetch pays %+v", charges)
	}
}

// edit changes the first of the logs in a folder.
func edit(t *testing.T, folder string, change func(lines []string) []string) {
	path := filepath.Join(folder, "0.jsonl")
	lines := change(strings.SplitAfter(string(must(os.ReadFile(path))), "\n"))
	if err := os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTurnsFromBeforeALogBeganAreUnloggedAndCanBeSummarised(t *testing.T) {
	path, _ := session{model: claude, mark: prompt.ShortMark, steps: 90, rebuilt: true}.hold(t, unchanged)
	edit(t, path, func(lines []string) []string { return lines[2*80:] })
	result := replay(t, path, claude, unchanged, reducer("compact:70k"))
	near(t, "the baseline", cost(result, 0), result.Summary["baseline"]["logged_usd"], 1e-9)
	if spend := result.Spend["baseline"].ByContent; spend[core.ContentUnlogged] < spend[core.ContentInstructions] {
		t.Errorf("by content: %v", spend)
	}
	rows := result.BySystem()["compact:70k"]
	if last := rows[len(rows)-1].Metadata.Charges[0]; last.PromptTokens > 65_000 || result.Spend["compact:70k"].Summaries != 1 {
		t.Errorf("%d tokens after %d summaries", last.PromptTokens, result.Spend["compact:70k"].Summaries)
	}
	if !strings.Contains(fmt.Sprint(result.Notes), "begin in the middle") {
		t.Errorf("the notes are %q", result.Notes)
	}
}

func TestASummaryReadsAnInheritedHistoryThatWasCached(t *testing.T) {
	path, _ := session{model: claude, mark: prompt.ShortMark, steps: 70}.hold(t, unchanged)
	edit(t, path, func(lines []string) []string { return lines[65:] })
	charges := replay(t, path, claude, unchanged, reducer("compact:30k")).BySystem()["compact:30k"][0].Metadata.Charges
	if summary, step := charges[0], charges[1]; summary.CacheReadTokens < summary.PromptTokens*9/10 || step.CacheReadTokens > 4000 {
		t.Errorf("the summary was billed %+v, and the step %+v", summary.Usage, step.Usage)
	}
}

func TestASystemHadCachedTheHistoryFromBeforeALogBegan(t *testing.T) {
	withTool := func(model cb.System) cb.System {
		return system.Rewriter("one more tool", func(_ context.Context, r cb.Request) (cb.Request, error) {
			r.Tools = []byte(`[{"type":"function","function":{"name":"retrieve","parameters":{"type":"object"}}}]`)
			return r, nil
		}, model)
	}
	early, whole := session{model: claude, mark: prompt.ShortMark, steps: 80}, session{model: claude, mark: prompt.ShortMark, steps: 90, rebuilt: true}
	_, before := early.hold(t, withTool)
	_, after := whole.hold(t, withTool)
	path, _ := whole.hold(t, unchanged)
	edit(t, path, func(lines []string) []string { return lines[2*early.steps:] })
	near(t, "the last steps", cost(replay(t, path, claude, unchanged, withTool), 1), after-before, 0.02)
}

// Each request is a conversation of one step, which in the log reads a document that the others left in the cache.
func TestASystemThatVariesASharedDocumentPaysToCacheItEachTime(t *testing.T) {
	byQuestion := func(model cb.System) cb.System {
		var calls atomic.Int32
		return system.Rewriter("by question", func(_ context.Context, r cb.Request) (cb.Request, error) {
			r.History = slices.Clone(r.History)
			first := slices.IndexFunc(r.History, func(m cb.Message) bool { return m.Role == "user" })
			text := r.History[first].Text()
			r.History[first] = prompt.NewMessage("user", fmt.Sprint(calls.Add(1), " ", text[:len(text)/2]))
			return r, nil
		}, model)
	}
	history := []cb.Message{
		prompt.NewMessage("user", strings.Repeat("depot grain rain river crate ", 4000)),
		must(prompt.ParseMessage(`{"role":"assistant","content":[{"type":"text","text":"I have read it.","cache_control":{"type":"ephemeral"}}]}`)),
	}
	for model, api := range map[string]prompt.API{claude: prompt.Messages, "gpt-5": prompt.Chat} {
		ask := func(through wrap) (path string, usd float64) {
			mock, log := mockprovider.New(mockprovider.Options{Reply: func(mockprovider.Prompt) mockprovider.Reply {
				return mockprovider.Reply{Text: "ok"}
			}}), new(bytes.Buffer)
			server := httptest.NewServer(logging(mock, func(path string, body, response []byte) {
				fmt.Fprintf(log, `{"path":%q,"body":%s,"response":%s}`+"\n", path, body, response)
			}))
			defer server.Close()
			asked := through(must(system.NewDirect("model", system.Endpoint{URL: server.URL, Model: model, API: api, APIKey: "made-up"})))
			for i := range 20 {
				must(asked.Process(t.Context(), cb.Request{API: api, Model: model, History: history, Question: fmt.Sprint("Question ", i)}))
			}
			path = filepath.Join(t.TempDir(), "log.jsonl")
			if err := os.WriteFile(path, log.Bytes(), 0o600); err != nil {
				t.Fatal(err)
			}
			return path, mock.Total()
		}
		path, logged := ask(unchanged)
		_, varied := ask(byQuestion)
		result := replay(t, path, model, unchanged, byQuestion)
		near(t, "the baseline of "+model, cost(result, 0), logged, 0.01)
		near(t, "the system on "+model, cost(result, 1), varied, 0.02)
	}
}
