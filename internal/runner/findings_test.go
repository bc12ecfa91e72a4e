package runner_test

import (
	"fmt"
	"strings"
	"testing"

	cb "contextbench"
)

// edited forwards the request once, after edit.
func edited(edit func(*cb.Call)) func(cb.Request) []cb.Call {
	return func(r cb.Request) []cb.Call {
		call := cb.Call{Messages: r.Messages(), Tools: r.Tools, Usage: usage(100)}
		edit(&call)
		return []cb.Call{call}
	}
}

func TestFindings(t *testing.T) {
	shorten := func(c *cb.Call) { c.Messages[0] = c.Messages[0].WithText("Ghent.") }
	for wanted, forward := range map[string]func(cb.Request) []cb.Call{
		"[]":                        edited(shorten),
		"[unchanged]":               edited(func(*cb.Call) {}),
		"[roles_changed unchanged]": edited(func(c *cb.Call) { c.Messages[0].Role = "user" }),
		"[tools_added]":             edited(func(c *cb.Call) { c.Tools = []byte(`[{"function":{"name":"retrieve"}}]`) }),
		"[model_swapped]":           edited(func(c *cb.Call) { shorten(c); c.Model = "gpt-4o-mini" }),
		"[usage_misreported]":       edited(func(c *cb.Call) { shorten(c); c.Usage = usage(300) }),
		"[no_upstream_call]":        func(cb.Request) []cb.Call { return nil },
		"[extra_calls usage_misreported]": func(r cb.Request) []cb.Call {
			return append(edited(shorten)(r), edited(shorten)(r)...)
		},
	} {
		want(t, "findings", fmt.Sprint(evaluate(t, newRun(depots(1), metered("p", forward))).Rows[0].Findings), wanted)
	}
}

func TestSharedCacheIsFoundOnTheSystemThatGained(t *testing.T) {
	gained := edited(func(c *cb.Call) { c.Usage.CacheReadTokens = 90 })
	rows := evaluate(t, newRun(depots(1), metered("first", edited(func(*cb.Call) {})), metered("second", gained))).Rows
	want(t, "first", fmt.Sprint(rows[0].Findings), "[unchanged]")
	want(t, "second", fmt.Sprint(rows[1].Findings), "[unchanged shared_cache]")
}

func TestRetentionIgnoresTheQuestion(t *testing.T) {
	result := evaluate(t, newRun(depots(2),
		metered("keeps", edited(func(c *cb.Call) { c.Messages[0] = c.Messages[0].WithText("in Ghent") })),
		metered("drops", edited(func(c *cb.Call) { c.Messages = c.Messages[1:] })),
	))
	want(t, "kept", result.Summary["keeps"]["answer_retention"], 1)
	want(t, "dropped", result.Summary["drops"]["answer_retention"], 0)

	absent := cb.NewDataset("d", cb.Example{Context: "Nothing here.", Question: "Ghent?", Answers: []string{"Ghent"}})
	want(t, "never there", evaluate(t, newRun(absent, metered("p", edited(func(*cb.Call) {})))).Rows[0].Retained, nil)
}

func TestContextsAreKeptForTheExamplesThatLostMost(t *testing.T) {
	lossy := metered("lossy", edited(func(c *cb.Call) { c.Messages[0] = c.Messages[0].WithText("cut") }))
	right := lossy.reply
	lossy.reply = func(r cb.Request) (cb.Reply, error) {
		reply, err := right(r)
		if strings.HasPrefix(r.Context, "Depot 95 ") {
			reply.Text = "Lyon"
		}
		return reply, err
	}
	run := newRun(depots(100), proxy("baseline", "gpt-4o", 100), lossy)
	run.Workers = 8
	var kept []int
	for _, example := range evaluate(t, run).Examples {
		if len(example.Transcripts) == 1 && example.Transcripts[0].Forwarded["lossy"][0].Text == "cut" {
			kept = append(kept, example.Position)
		}
	}
	want(t, "count", len(kept), 40)
	want(t, "last two", fmt.Sprint(kept[38:]), "[38 95]")
}

func TestGatedTextStaysOutOfTheResult(t *testing.T) {
	gated := cb.NewDataset("d", cb.Example{Context: "secret", Question: "secret?", Answers: []string{"secret"}, Gated: true})
	result := evaluate(t, newRun(gated, metered("p", edited(func(*cb.Call) {}))))
	want(t, "text found", strings.Contains(fmt.Sprint(result.Examples), "secret"), false)
}
