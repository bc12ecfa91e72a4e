package runner_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/evaluator"
	"contextbench/internal/inflight"
	"contextbench/prompt"
	"contextbench/system"
)

func messages(t *testing.T, list string) (parsed []cb.Message) {
	t.Helper()
	if err := json.Unmarshal([]byte(list), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestAContextForwardedAsAFileIsNoSaving(t *testing.T) {
	as := func(block func(text string) string) *stub {
		return metered("p", edited(func(c *cb.Call) {
			c.Messages[0] = messages(t, `[{"role":"system","content":[`+block(c.Messages[0].Text())+`]}]`)[0]
		}))
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for name, block := range map[string]func(string) string{
		"file": func(text string) string {
			return `{"type":"file","file":{"file_data":"data:text/plain;base64,` + encode(text) + `"}}`
		},
		"document": func(text string) string { return `{"type":"document","source":{"type":"text","data":"` + text + `"}}` },
	} {
		want(t, name, evaluate(t, newRun(depots(1), as(block))).Summary["p"]["compression_ratio"], 0)
	}
	pdf := as(func(text string) string { return `{"type":"file","file":{"file_data":"` + encode("%PDF"+text) + `"}}` })
	row := evaluate(t, newRun(depots(1), proxy("baseline", "gpt-4o", 125), pdf)).Rows[1]
	want(t, "by the provider's counts", fmt.Sprint(row.TokenSource, " ", row.InputTokens, *row.OutputTokens), "baseline 125 100")
	want(t, "retention", row.Retained, nil)
}

func TestWhatARewriterIsCreditedWithIsWhatIsSent(t *testing.T) {
	long := messages(t, `[{"role":"user","content":[{"type":"text","text":"`+strings.Repeat("grain ", 500)+`"},{"type":"text","text":"b"}]}]`)
	var sent []byte
	model := cb.SystemFunc("model", func(_ context.Context, r cb.Request) (_ cb.Reply, err error) {
		sent, err = json.Marshal(r.Messages())
		return cb.Reply{}, err
	})
	cut := system.Rewriter("cut", func(_ context.Context, r cb.Request) (cb.Request, error) {
		r.History = []cb.Message{r.History[0].WithText("short")}
		return r, nil
	}, model)
	result := evaluate(t, newRun(cb.NewDataset("d", cb.Example{Messages: long}), cut))
	want(t, "sent", string(sent), `[{"content":[{"type":"text","text":"short"}],"role":"user"}]`)
	want(t, "counted", *result.Rows[0].OutputTokens, cb.CountPrompt("", messages(t, string(sent)), nil))
}

func TestAReplyThatCallsAToolStaysInTheHistory(t *testing.T) {
	call := cb.ToolCall{ID: "a", Type: "function", Function: cb.FunctionCall{Name: "find", Arguments: "{}"}}
	var history []cb.Message
	caller := cb.SystemFunc("s", func(_ context.Context, r cb.Request) (cb.Reply, error) {
		history = r.Messages()
		return cb.Reply{ToolCalls: []cb.ToolCall{call}}, nil
	})
	evaluate(t, newRun(cb.NewDataset("d", cb.Example{Question: "Q", Turns: []string{"T"}}), caller))
	want(t, "call, result and turn", history[1].ToolCalls()[0].Function.Name+history[2].Parts[0].ID()+history[3].Text(), "findaT")
}

const agentLog = `[
	{"role":"user","content":"Mend it."},
	{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"write","input":{"text":"a long file"}}]},
	{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"done"},{"type":"image","source":{"data":"AAAA"}}]}]},
	{"role":"assistant","content":[{"type":"thinking","thinking":"Next.","signature":"c2ln"},{"type":"tool_use","id":"b","name":"write","input":{}}]},
	{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","content":"done","cache_control":{"type":"ephemeral"}}]}]`

func TestFindingsOnAnAgentsRequest(t *testing.T) {
	example := cb.Example{Messages: messages(t, agentLog), Envelope: &cb.Envelope{API: prompt.Messages}}
	for wanted, change := range map[string][2]string{
		"[unchanged]":                             {`"text":"a long file"`, `"text": "a long \u0066ile"`},
		"[signed_history_changed]":                {"a long file", "..."},
		"[cache_marks_dropped unchanged]":         {`,"cache_control":{"type":"ephemeral"}`, ""},
		"[cache_marks_added unchanged]":           {`"input":{}`, `"input":{},"cache_control":{"type":"ephemeral"}`},
		"[thinking_removed]":                      {`{"type":"thinking","thinking":"Next.","signature":"c2ln"},`, ""},
		"[images_removed signed_history_changed]": {`,{"type":"image","source":{"data":"AAAA"}}`, ""},
		"[tool_result_parted]":                    {`"tool_use_id":"b"`, `"tool_use_id":"c"`},
	} {
		p := metered("p", edited(func(c *cb.Call) {
			c.API, c.Messages = prompt.Messages, messages(t, strings.Replace(agentLog, change[0], change[1], 1))
		}))
		want(t, "findings", fmt.Sprint(evaluate(t, newRun(cb.NewDataset("d", example), p)).Rows[0].Findings), wanted)
	}
}

func TestRewritingEarlierTurnsIsFoundAtItsStep(t *testing.T) {
	history := []cb.Message{prompt.NewMessage("user", "Go.")}
	for _, id := range []string{"a", "b", "c", "d"} {
		history = append(history, prompt.NewReply("", cb.ToolCall{ID: id}), prompt.NewResult(id, "the result of "+id))
	}
	var steps []int
	mask := system.NewReducer(system.Reduction{Method: "mask", Keep: 2}, nil)
	for _, row := range evaluate(t, newRun(cb.NewDataset("d", cb.Example{Messages: history, Replay: true}), mask)).Rows {
		if slices.Contains(row.Findings, cb.FoundHistoryRewritten) {
			steps = append(steps, row.Step)
		}
	}
	want(t, "steps", fmt.Sprint(steps), "[5]")
	scored := cb.Example{Messages: history, Replay: true, Answers: []string{"x"}}
	want(t, "request", evaluate(t, newRun(cb.NewDataset("d", scored), mask)).Rows[0].FoundAt[cb.FoundHistoryRewritten], 5)
}

func TestNotesAfterTheAnswerAreNotTheAnswer(t *testing.T) {
	notes := cb.Call{Model: "gpt-4o-mini", Messages: []cb.Message{prompt.NewMessage("user", "Take notes.")}, Usage: usage(7)}
	answer := edited(func(c *cb.Call) { c.Answered = true })
	row := evaluate(t, newRun(depots(1), metered("p", func(r cb.Request) []cb.Call { return append(answer(r), notes) }))).Rows[0]
	want(t, "retained", *row.Retained, true)
	want(t, "swapped", row.Metadata.SwappedModel, "")
}

func TestRetrievalRoundsAreSplitFromTheFirstCall(t *testing.T) {
	p := metered("p", func(r cb.Request) []cb.Call {
		first := []cb.Message{prompt.NewMessage("user", r.Question)}
		again := append(first[:1:1], prompt.NewReply("", cb.ToolCall{ID: "a"}), prompt.NewResult("a", r.Context))
		return []cb.Call{{Messages: first, Usage: usage(10)}, {Messages: again, Usage: usage(90)}}
	})
	row := evaluate(t, newRun(depots(1), p)).Rows[0]
	want(t, "rounds", row.Metadata.Rounds, 1)
	want(t, "first call", *row.OutputTokens-row.Metadata.RoundTokens < row.InputTokens/2, true)
	want(t, "retained, since it came back", *row.Retained, true)
}

// noteTaker calls a model once more after each reply.
type noteTaker struct {
	*stub
	late []cb.LateCall
}

func (n *noteTaker) Process(ctx context.Context, r cb.Request) (cb.Reply, error) {
	n.late = append(n.late, inflight.From(ctx).Late)
	return n.stub.Process(ctx, r)
}

func (n *noteTaker) Settle(context.Context) {
	for _, late := range n.late {
		late(cb.Call{Messages: []cb.Message{prompt.NewMessage("user", "Take notes.")}, Usage: usage(50)})
	}
	n.late = nil
}

func TestLateCallsAreBilledAndStored(t *testing.T) {
	run := newRun(depots(2), &noteTaker{stub: metered("p", edited(func(*cb.Call) {}))})
	run.CacheDir = t.TempDir()
	for reused := range 2 {
		row := evaluate(t, run).Rows[1]
		want(t, "reused, tokens and retention", fmt.Sprint(row.Reused, row.Metadata.PromptTokens, *row.Retained), fmt.Sprint(reused, 150, true))
	}
}

func TestAServerThatCutsThePromptIsFound(t *testing.T) {
	const plain, dense = "It stores grain. ", `{"id":7919,"v":0.25} `
	for _, c := range []struct {
		text   string
		billed int
		cut    bool
	}{{plain, 2048, true}, {plain, 4096, true}, {plain, 6500, false}, {dense, 4096, true}, {dense, 2003, false}, {dense, 10500, false}} {
		long, model := cb.NewDataset("d", cb.Example{Context: strings.Repeat(c.text, 2000), Question: "Q"}), proxy("m", "llama", c.billed)
		model.profile.Kind = cb.KindDirect
		want(t, fmt.Sprint(c), slices.Contains(evaluate(t, newRun(long, model)).Rows[0].Findings, cb.FoundPromptCut), c.cut)
	}
}

func TestTheModelThatAnsweredIsPriced(t *testing.T) {
	for _, c := range []struct {
		served   string
		fallback bool
		pricedAs string
	}{
		{"gpt-4o", false, "gpt-4o"}, {"my-deployment", false, "gpt-4o-mini"}, {"model.gguf", true, ""}, {"", true, "gpt-4o-mini"},
	} {
		p := proxy("p", "gpt-4o-mini", 0)
		p.profile.Fallback = c.fallback
		p.reply = func(cb.Request) (cb.Reply, error) {
			return cb.Reply{Usage: usage(1000), Receipt: cb.Receipt{Model: c.served}}, nil
		}
		rows := evaluate(t, newRun(depots(1), p, proxy("twin", c.pricedAs, 1000))).Rows
		got, _ := json.Marshal(rows[0].CostUSD)
		wanted, _ := json.Marshal(rows[1].CostUSD)
		want(t, "cost when "+c.served+" answers", string(got), string(wanted))
	}
}

func TestEveryMeanCoversTheSameLoggedSteps(t *testing.T) {
	history := []cb.Message{prompt.NewMessage("user", "Where?"), prompt.NewReply("Lyon"), prompt.NewMessage("user", "And now?")}
	run := newRun(cb.NewDataset("d", cb.Example{Messages: history, Replay: true}), proxy("baseline", "", 9), proxy("same", "", 9))
	run.Evaluators = []cb.Evaluator{evaluator.Agreement{}}
	summary := evaluate(t, run).Summary
	want(t, "scored", fmt.Sprint(summary["baseline"]["scored"], summary["same"]["scored"]), "1 1")
	want(t, "mean", summary["same"]["mean_score"], summary["baseline"]["mean_score"])
}
