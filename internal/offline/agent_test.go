package offline_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	cb "contextbench"
	"contextbench/dataset"
	"contextbench/prompt"
	"contextbench/system"
)

// play runs nine agent tasks through a system in front of the offline model. It counts the tasks solved, the answers
// that are wrong, and the requests for each task.
func play(t *testing.T, api prompt.API, front func(model cb.System) cb.System) (solved, wrong int, steps float64) {
	t.Helper()
	offline, err := system.StartOffline("")
	if err != nil {
		t.Fatal(err)
	}
	defer offline.Close()
	model, err := system.NewDirect("model", offline.Endpoint("model", system.Endpoint{API: api}))
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	tasks, err := dataset.Open(t.Context(), "agent-tasks:4k", dataset.Options{Limit: 9})
	if err != nil {
		t.Fatal(err)
	}
	tested, requests := front(model), 0
	counted := cb.SystemFunc("counted", func(ctx context.Context, r cb.Request) (cb.Reply, error) {
		requests++
		r.API = api
		return tested.Process(ctx, r)
	})
	result, err := cb.Evaluate(t.Context(), cb.Run{Systems: []cb.System{counted}, Datasets: []cb.Dataset{tasks}})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range result.Rows {
		switch {
		case row.Error != "":
			t.Fatal(row.Error)
		case row.Scores["success"] == 1:
			solved++
		case row.Outcome == cb.Answered && !strings.HasPrefix(row.Response, "I cannot finish"):
			wrong++
		}
	}
	return solved, wrong, float64(requests) / 9
}

func reducer(method string, keep float64) func(cb.System) cb.System {
	return func(model cb.System) cb.System {
		return system.NewReducer(system.Reduction{Method: method, Keep: keep}, model)
	}
}

func rewriting(change func(*cb.Request)) func(cb.System) cb.System {
	return func(model cb.System) cb.System {
		return system.Rewriter("rewriter", func(_ context.Context, r cb.Request) (cb.Request, error) {
			r.FollowUps = slices.Clone(r.FollowUps)
			change(&r)
			return r, nil
		}, model)
	}
}

func eachResult(change func(text string) string) func(*cb.Request) {
	return func(r *cb.Request) {
		for i, m := range r.FollowUps {
			if m.Has(prompt.Result) {
				r.FollowUps[i] = m.WithText(change(m.Text()))
			}
		}
	}
}

func TestTheAgentSolvesWhatItCanSee(t *testing.T) {
	names := regexp.MustCompile(`"\w+": |["{}]`)
	for name, change := range map[string]func(*cb.Request){
		"unchanged": func(*cb.Request) {},
		"tables":    eachResult(func(text string) string { return names.ReplaceAllString(text, "") }),
		"minified":  eachResult(func(text string) string { return reformat(text, "@ugly") }),
		"indented":  eachResult(func(text string) string { return reformat(text, "@pretty") }),
		"all said by the user": func(r *cb.Request) {
			for i, m := range r.FollowUps {
				r.FollowUps[i] = prompt.NewMessage("user", m.Text()+"\n.")
			}
		},
	} {
		for _, api := range []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses} {
			if solved, _, steps := play(t, api, rewriting(change)); solved != 9 || steps != 6 {
				t.Errorf("%s on %s: %d of 9 solved, in %v steps", name, api, solved, steps)
			}
		}
	}
}

func reformat(text, modifier string) string {
	if !gjson.Valid(text) {
		return text
	}
	return gjson.Get(text, modifier).Raw
}

func TestTheAgentFetchesAgainWhatWasCut(t *testing.T) {
	if solved, _, steps := play(t, prompt.Messages, reducer("cap", 500)); solved != 9 || steps <= 6 {
		t.Errorf("%d of 9 solved, in %v steps", solved, steps)
	}
}

func TestTheAgentGivesUpRatherThanGuess(t *testing.T) {
	for _, r := range []system.Reduction{{Method: "none"}, {Method: "mask", Keep: 1}, {Method: "mask", Keep: 2}, {Method: "cap", Keep: 100},
		{Method: "truncate", Keep: 0.5}, {Method: "middle", Keep: 0.25}, {Method: "bm25", Keep: 0.25}} {
		if solved, wrong, _ := play(t, prompt.Chat, reducer(r.Method, r.Keep)); solved == 9 || wrong > 0 {
			t.Errorf("%s: %d of 9 solved, and %d answered wrongly", r, solved, wrong)
		}
	}
}

func TestEveryAnswerDependsOnTheStandingRule(t *testing.T) {
	rule := regexp.MustCompile(`Standing rule.*`)
	if _, wrong, _ := play(t, prompt.Chat, rewriting(func(r *cb.Request) { r.Question = rule.ReplaceAllString(r.Question, "") })); wrong != 9 {
		t.Errorf("%d of 9 answers are wrong without the rule", wrong)
	}
}

// A proxy that leaves only markers, and answers the calls of its own tool, loses nothing: not even what is shown once.
func TestTheAgentRetrievesWhatAMarkerOffers(t *testing.T) {
	kept := map[string]string{}
	hide := eachResult(func(text string) string {
		hash := fmt.Sprintf("%.12x", sha256.Sum256([]byte(text)))
		kept[hash] = text
		return "[Compressed. Retrieve more: hash=" + hash + "]"
	})
	proxy := func(model cb.System) cb.System {
		return cb.SystemFunc("proxy", func(ctx context.Context, r cb.Request) (cb.Reply, error) {
			r.FollowUps = slices.Clone(r.FollowUps)
			hide(&r)
			r.Tools = json.RawMessage(`[{"type":"function","function":{"name":"proxy_retrieve"}},` + string(r.Tools[1:]))
			for {
				reply, err := model.Process(ctx, r)
				if err != nil || len(reply.ToolCalls) == 0 || reply.ToolCalls[0].Function.Name != "proxy_retrieve" {
					return reply, err
				}
				r.FollowUps = append(r.FollowUps, reply.Turn()...)
				for _, call := range reply.ToolCalls {
					wrapped, _ := json.Marshal(map[string]string{"original_content": kept[gjson.Get(call.Function.Arguments, "hash").Str]})
					r.FollowUps = append(r.FollowUps, prompt.NewResult(call.ID, string(wrapped)))
				}
			}
		})
	}
	if solved, _, steps := play(t, prompt.Chat, proxy); solved != 9 || steps != 6 {
		t.Errorf("%d of 9 solved, in %v steps", solved, steps)
	}
}
