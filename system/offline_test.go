package system_test

import (
	"context"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/evaluator"
	"contextbench/prompt"
	"contextbench/system"
)

// A detour asks its model another prompt: before the request, or in its place.
type detour struct {
	*system.Proxy
	instead bool
}

func (d detour) Process(ctx context.Context, request cb.Request) (cb.Reply, error) {
	requests := []cb.Request{{API: request.API, Question: strings.Repeat("Summarize. ", 900), Mark: prompt.ShortMark}, request}
	if d.instead {
		requests = requests[:1]
	}
	var calls []cb.Call
	var reply cb.Reply
	for _, r := range requests {
		p, err := r.Prompt()
		if err == nil {
			reply, err = d.Proxy.Process(ctx, r)
		}
		if err != nil {
			return reply, err
		}
		call := cb.NewCall(p)
		call.Usage, call.Receipt = reply.Usage, reply.Receipt
		calls = append(calls, call)
	}
	reply.Forwarded = calls
	return reply, nil
}

func TestTheOfflineModelReplaysOnlySteps(t *testing.T) {
	offline, err := system.StartOffline("")
	if err != nil {
		t.Fatal(err)
	}
	defer offline.Close()
	model := func(name string) *system.Proxy {
		direct, err := system.NewDirect(name, offline.Endpoint(name, system.Endpoint{API: prompt.Messages, Model: "claude-sonnet-4-6"}))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { direct.Close() })
		return direct
	}
	const hidden = 20_000
	history := []cb.Message{prompt.NewMessage("user", "Mend it."), prompt.NewReply("Which?"), prompt.NewMessage("user", "That one.")}
	logged := &cb.Logged{Reply: &cb.Reply{Text: "As logged."}, Hidden: hidden}
	result, err := cb.Evaluate(t.Context(), cb.Run{
		Systems: []cb.System{model("baseline"), detour{model("aside"), false}, detour{model("instead"), true}},
		Datasets: []cb.Dataset{cb.NewDataset("log",
			cb.Example{ID: "step", Group: "g", Step: 1, Messages: history, Logged: logged},
			cb.Example{ID: "next", Group: "g", Step: 2, Messages: append(history, history[1:]...), Logged: &cb.Logged{Hidden: hidden}},
			cb.Example{ID: "question", Question: "Why?", Answers: []string{"As logged."}, Logged: &cb.Logged{Reply: logged.Reply}},
		)},
		Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}}, Prices: cb.ListPrices(),
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range result.Rows {
		want, step := map[string]string{"step": "As logged.", "next": "Done.", "question": "unknown"}[row.ExampleID], row.Step > 0
		if step && row.Metadata.PromptTokens < hidden {
			t.Errorf("%s, %s: spared the tokens that the log lacks, with %d", row.System, row.ExampleID, row.Metadata.PromptTokens)
		} else if row.System != "instead" && (row.Response != want || row.Metadata.PromptTokens/hidden != min(row.Step, 1) || *row.CostUSD != *row.BilledUSD) {
			t.Errorf("%s, %s: %q for $%v, billed %+v", row.System, row.ExampleID, row.Response, *row.CostUSD, row.Metadata)
		}
	}
}
