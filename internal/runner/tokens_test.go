package runner_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"testing"

	"contextbench/prompt"

	cb "contextbench"
)

func firstRequest(t *testing.T) cb.Request {
	for example := range depots(1).Examples {
		return cb.Request{Context: example.Context, Question: example.Question}
	}
	t.Fatal("no example")
	return cb.Request{}
}

func TestCountPromptHasOpenAIsFraming(t *testing.T) {
	hello := []cb.Message{prompt.NewMessage("user", "hello")}
	want(t, "tokens", cb.CountPrompt("gpt-4o", hello, nil), 8)
	compact, spaced := `[{"a":"é<","b":1}]`, `[ {"b": 1, "a": "\u00e9\u003c"} ]`
	want(t, "tokens of respelt tools", cb.CountPrompt("", hello, []byte(spaced)), cb.CountPrompt("", hello, []byte(compact)))
}

func TestTokenSources(t *testing.T) {
	ours := cb.CountPrompt("gpt-4o", firstRequest(t).Messages(), nil)
	question := []cb.Message{prompt.NewMessage("user", "Is the depot in Lyon or Ghent?")}
	failing := proxy("baseline", "claude", 0)
	failing.reply = func(cb.Request) (cb.Reply, error) { return cb.Reply{}, errors.New("busy") }
	overflowing := proxy("baseline", "claude", 0)
	overflowing.reply = func(cb.Request) (cb.Reply, error) { return cb.Reply{Outcome: cb.Overflow}, nil }
	for name, c := range map[string]struct {
		systems []cb.System
		want    string
	}{
		"seen": {
			[]cb.System{metered("p", func(cb.Request) []cb.Call { return []cb.Call{{Messages: question}} }), proxy("baseline", "gpt-4o", 500)},
			fmt.Sprint("measured ", ours, cb.CountPrompt("gpt-4o", question, nil)),
		},
		"baseline in any case":      {[]cb.System{proxy("p", "claude", 200), proxy("BaseLine", "claude", 500)}, "baseline 500 200"},
		"baseline of another model": {[]cb.System{proxy("p", "claude", 20), proxy("baseline", "gpt-4o", 500)}, fmt.Sprint("estimated ", ours, 20)},
		"known tokenizer":           {[]cb.System{proxy("p", "gpt-4o", 20)}, fmt.Sprint("usage ", ours, 20)},
		"other tokenizer":           {[]cb.System{proxy("p", "claude", 20)}, fmt.Sprint("estimated ", ours, 20)},
		"no usage":                  {[]cb.System{proxy("p", "gpt-4o", 0)}, fmt.Sprint(" ", ours, -1)},
		"baseline failed":           {[]cb.System{proxy("p", "claude", 20), failing}, fmt.Sprint(" ", ours, -1)},
		"baseline overflowed":       {[]cb.System{proxy("p", "claude", 20), overflowing}, fmt.Sprint("estimated ", ours, 20)},
		"went round the meter":      {[]cb.System{metered("p", func(cb.Request) []cb.Call { return nil })}, fmt.Sprint(" ", ours, -1)},
	} {
		row, output := evaluate(t, newRun(depots(1), c.systems...)).Rows[0], -1
		if row.OutputTokens != nil {
			output = *row.OutputTokens
		}
		want(t, name, fmt.Sprint(string(row.TokenSource)+" ", row.InputTokens, output), c.want)
	}
}

func TestToolSchemasMakeUsageAnEstimate(t *testing.T) {
	tools := cb.NewDataset("tools", cb.Example{Question: "Q", Tools: json.RawMessage(`[{"type":"function"}]`)})
	want(t, "source", evaluate(t, newRun(tools, proxy("p", "gpt-4o", 20))).Rows[0].TokenSource, cb.SourceEstimated)
}

func TestLongerRepliesInEarlierTurnsAreNotNegativeCompression(t *testing.T) {
	passThrough := func(name, text string) cb.System {
		return &stub{profile: cb.Profile{Name: name, Kind: cb.KindProxy}, reply: func(r cb.Request) (cb.Reply, error) {
			return cb.Reply{Text: text, Usage: usage(cb.CountPrompt("", r.Messages(), nil) + 7)}, nil
		}}
	}
	chat := cb.NewDataset("chat", cb.Example{Question: "Write.", Turns: []string{"Again."}})
	result := evaluate(t, newRun(chat, passThrough("baseline", "No."), passThrough("p", "Here is a much longer reply.")))
	want(t, "ratio", result.Summary["p"]["compression_ratio"], 0)
}

func TestBill(t *testing.T) {
	haiku := proxy("p", "claude-haiku-4-5-20251001", 0)
	haiku.reply = func(cb.Request) (cb.Reply, error) {
		return cb.Reply{Usage: &cb.Usage{PromptTokens: 10_000, CacheReadTokens: 8_000, CompletionTokens: 100}}, nil
	}
	rows := evaluate(t, newRun(depots(1), haiku, proxy("unpriced", "local", 9), proxy("silent", "gpt-4o", 0))).Rows
	want(t, "cost within a rounding error", math.Abs(*rows[0].BilledUSD-0.0033) < 1e-12, true)
	want(t, "cost without a read that nothing explains", math.Abs(*rows[0].CostUSD-0.0105) < 1e-12, true)
	want(t, "cost of an unknown model", rows[1].CostUSD, nil)
	want(t, "estimated without usage", rows[2].Metadata.Estimated, true)
	want(t, "estimated tokens", rows[2].Metadata.TotalTokens, rows[2].InputTokens+2)
}

func TestOnlyCallsThatTheModelTookAreCountedAndBilled(t *testing.T) {
	retrying := metered("retrying", func(r cb.Request) []cb.Call {
		return []cb.Call{{Messages: r.Messages(), Refused: true}, {Messages: r.Messages(), Usage: usage(100)}}
	})
	crashing := metered("crashing", nil)
	crashing.reply = func(r cb.Request) (cb.Reply, error) {
		return cb.Reply{Forwarded: []cb.Call{{Messages: r.Messages(), Usage: usage(100)}}}, errors.New("502")
	}
	rows := evaluate(t, newRun(depots(1), retrying, crashing)).Rows
	want(t, "forwarded", *rows[0].OutputTokens, rows[0].InputTokens)
	want(t, "billed", fmt.Sprint(rows[0].Metadata.TotalTokens, rows[1].Metadata.TotalTokens), "102 102")
}

func TestBudget(t *testing.T) {
	run := func(n int, model string) (*cb.Result, error) {
		r := newRun(depots(n), proxy("p", model, 1_000_000)) // $2.50 a request
		r.BudgetUSD = 6
		return cb.Evaluate(t.Context(), r)
	}
	result, err := run(10, "gpt-4o")
	want(t, "rows", len(result.Rows), 3)
	want(t, "stopped", err != nil && result.Config.Incomplete != "", true)
	_, err = run(3, "gpt-4o")
	want(t, "error where the last request spends it", err, nil)
	_, err = run(3, "local")
	want(t, "refusal of an unpriced model", errors.Is(err, cb.ErrBadInput), true)
}

func TestDryRunCountsWhatARunSends(t *testing.T) {
	system := proxy("p", "gpt-4o", 0)
	estimates, err := cb.DryRun(t.Context(), newRun(depots(4), system))
	if err != nil {
		t.Fatal(err)
	}
	want(t, "requests sent", system.asked.Load(), 0)
	sent := 0
	for _, row := range evaluate(t, newRun(depots(4), system)).Rows {
		sent += row.InputTokens
	}
	want(t, "requests", estimates[0].Requests, 4)
	want(t, "tokens", estimates[0].InputTokens, sent)
	want(t, "cost within a rounding error", math.Abs(*estimates[0].InputUSD-2.5e-6*float64(sent)) < 1e-12, true)
}
