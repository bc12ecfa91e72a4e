package runner_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	cb "contextbench"
	"contextbench/metric"
	"contextbench/prompt"
)

func TestSystemsTakeTurnsToGoFirst(t *testing.T) {
	var order string
	note := func(name string) cb.System {
		return cb.SystemFunc(name, func(context.Context, cb.Request) (cb.Reply, error) {
			order += name
			return cb.Reply{}, nil
		})
	}
	evaluate(t, newRun(depots(6), note("a"), note("b"), note("c")))
	want(t, "order", order, "abc"+"cba"+"bca"+"acb"+"cab"+"bac")
}

func TestWorkersBoundAllSystemsAndChangeNoRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		inFlight, most, random := 0, 0, rand.New(rand.NewPCG(1, 1))
		slow := func(name string) cb.System {
			return cb.SystemFunc(name, func(_ context.Context, r cb.Request) (cb.Reply, error) {
				mu.Lock()
				inFlight++
				most = max(most, inFlight)
				delay := time.Duration(1+random.IntN(100)) * time.Second
				mu.Unlock()
				time.Sleep(delay)
				mu.Lock()
				defer mu.Unlock()
				inFlight--
				return cb.Reply{Text: r.Context, Latency: time.Second}, nil
			})
		}
		run := newRun(depots(40), slow("a"), slow("b"))
		alone := evaluate(t, run)
		want(t, "most in flight by default", most, 1)
		run.Workers = 5
		want(t, "difference", cmp.Diff(alone.Rows, evaluate(t, run).Rows), "")
		want(t, "most in flight", most, 5)
	})
}

func TestRPMSpacesRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newRun(depots(11), proxy("p", "", 0))
		run.Workers, run.RPM = 8, 30
		start := time.Now()
		result := evaluate(t, run)
		want(t, "time", time.Since(start).Round(time.Second), 20*time.Second)
		want(t, "latency, which leaves out the wait", result.Summary["p"]["latency_p99"], 0)
	})
}

func TestDrainFinishesWhatIsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := cb.SystemFunc("slow", func(ctx context.Context, _ cb.Request) (cb.Reply, error) {
			select {
			case <-time.After(10 * time.Second):
				return cb.Reply{Text: "Ghent"}, nil
			case <-ctx.Done():
				return cb.Reply{}, ctx.Err()
			}
		})
		run := newRun(depots(50), slow)
		soon, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		run.Workers, run.Drain = 3, soon.Done()
		result, err := cb.Evaluate(t.Context(), run)
		want(t, "error", err, cb.ErrInterrupted)
		want(t, "rows", len(result.Rows), 6)

		soon, cancel = context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		run.Drain = nil
		result, err = cb.Evaluate(soon, run)
		want(t, "error after cancelling", err, context.DeadlineExceeded)
		want(t, "rows after cancelling", fmt.Sprint(len(result.Rows), result.Summary["slow"]["errors"]), "3 0")
	})
}

func TestAFatalErrorStopsTheRunAndKeepsWhatWasFinished(t *testing.T) {
	dying := proxy("p", "", 0)
	dying.reply = func(cb.Request) (cb.Reply, error) {
		if dying.asked.Load() > 2 {
			return cb.Reply{}, cb.Fatal("no quota")
		}
		return cb.Reply{}, nil
	}
	result, err := cb.Evaluate(t.Context(), newRun(depots(50), dying))
	want(t, "fatal", errors.Is(err, cb.ErrFatal), true)
	want(t, "rows, requests and cause", fmt.Sprint(len(result.Rows), dying.asked.Load(), " ", result.Config.Incomplete), "2 3 no quota")
}

func TestBadDataIsFoundBeforeAnyRequest(t *testing.T) {
	broken := cb.Dataset{Name: "d", Examples: func(yield func(cb.Example, error) bool) {
		_ = yield(cb.Example{Question: strings.Repeat("Q", 65<<20)}, nil) && yield(cb.Example{}, cb.BadInput("line 2"))
	}}
	twice := cb.NewDataset("d", cb.Example{ID: "x", Question: "Q"}, cb.Example{ID: "x", Question: "R"})
	for _, dataset := range []cb.Dataset{broken, twice, cb.NewDataset("empty")} {
		system := proxy("p", "", 0)
		_, err := cb.Evaluate(t.Context(), newRun(dataset, system))
		want(t, "refused", errors.Is(err, cb.ErrBadInput), true)
		want(t, "requests", system.asked.Load(), 0)
	}
}

func TestALargeDatasetThatCanBeReadOnlyOnceIsAnError(t *testing.T) {
	var spent atomic.Bool
	once := cb.Dataset{Name: "d", Examples: func(yield func(cb.Example, error) bool) {
		if !spent.Swap(true) && yield(cb.Example{Question: strings.Repeat("Q", 65<<20)}, nil) {
			yield(cb.Example{Question: "Q"}, nil)
		}
	}}
	_, err := cb.Evaluate(t.Context(), newRun(once, proxy("p", "", 0)))
	want(t, "error", err != nil && strings.Contains(err.Error(), "read again"), true)
}

func TestConversations(t *testing.T) {
	turn := prompt.NewMessage
	history := []cb.Message{turn("system", "s"), turn("user", "1"), turn("assistant", "2"), turn("tool", "3"), turn("assistant", "4")}
	for wanted, example := range map[string]cb.Example{
		"s1 s123 s1234Q": {Messages: history, Question: "Q", Replay: true},
		"s1 s123":        {Messages: history, Replay: true},
		"s1234Q":         {Messages: history, Question: "Q"},
		"Q QrT QrTrU":    {Question: "Q", Turns: []string{"T", "U"}},
	} {
		var sent []string
		system := cb.SystemFunc("s", func(_ context.Context, r cb.Request) (cb.Reply, error) {
			text := ""
			for _, m := range r.Messages() {
				text += m.Text()
			}
			sent = append(sent, text)
			return cb.Reply{Text: "<think>hm</think>r", Usage: usage(10)}, nil
		})
		billed := 0
		for _, row := range evaluate(t, newRun(cb.NewDataset("d", example), system)).Rows {
			billed += row.Metadata.PromptTokens
		}
		want(t, "requests", strings.Join(sent, " "), wanted)
		want(t, "billed", billed, 10*len(sent))
	}
}

func TestShardsPartitionTheSample(t *testing.T) {
	run := newRun(depots(20), proxy("p", "", 0))
	run.MaxExamples = 7
	var ids []string
	for k := range 3 {
		run.Shard = &cb.Shard{Index: k, Count: 3}
		for _, row := range evaluate(t, run).Rows {
			ids = append(ids, row.ExampleID)
		}
	}
	want(t, "ids", strings.Join(ids, ""), "1472536")
}

func TestEarlyStoppingDoesNotDependOnConcurrency(t *testing.T) {
	half := cb.SystemFunc("half", func(_ context.Context, r cb.Request) (cb.Reply, error) {
		return cb.Reply{Text: []string{"Ghent", "Lyon"}[r.ExampleID[len(r.ExampleID)-1]%2]}, nil
	})
	results := map[int]*cb.Result{}
	for _, workers := range []int{1, 16} {
		run := newRun(depots(1000), proxy("baseline", "", 0), half)
		run.Workers, run.Referee = workers, &metric.Referee{}
		results[workers] = evaluate(t, run)
	}
	want(t, "verdict", results[1].Comparisons[0].Verdict, cb.Worse)
	want(t, "stopped within 100 examples", results[1].Config.NumExamples < 100, true)
	want(t, "shuffled", results[1].Rows[0].ExampleID != "1", true)
	want(t, "difference", cmp.Diff(results[1].Rows, results[16].Rows, cmpopts.IgnoreFields(cb.Row{}, "Latency")), "")
}
