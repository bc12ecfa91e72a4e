package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/prompt"
)

func item(payload string) string { return `{"type":"response_item","payload":` + payload + `}` }

func spoken(role, text string) string {
	return item(fmt.Sprintf(`{"type":"message","role":%q,"content":[{"type":"input_text","text":%q}]}`, role, text))
}

func tokenCount(last, total int) string {
	return fmt.Sprintf(`{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},`+
		`"last_token_usage":{"input_tokens":%d,"output_tokens":1}}}}`, total, last)
}

const (
	codexHead   = `{"type":"session_meta","payload":{"id":"s","base_instructions":{"text":"rules"}}}` + "\n" + `{"type":"turn_context","payload":{"model":"gpt-5.3-codex"}}`
	codexCall1  = `{"type":"function_call","name":"shell","call_id":"a","arguments":"{}"}`
	codexResult = `{"type":"function_call_output","call_id":"a","output":"A"}`
)

func TestCodexGivesEachCallItsUsageWhereverThatIsLogged(t *testing.T) {
	for _, body := range []string{
		lines(item(codexCall1), item(codexResult), tokenCount(100, 100), tokenCount(100, 100), spoken("assistant", "done"), tokenCount(200, 300)),
		lines(tokenCount(100, 100), item(codexCall1), item(codexResult), tokenCount(100, 100), tokenCount(200, 300), spoken("assistant", "done")),
	} {
		log := folder(t, "r.jsonl", lines(codexHead, spoken("user", "go"))+body)
		wantSteps(t, log, "rules | go > a", "rules | go | a | a=A > done")
		wantSkipped(t, log)
		for i, step := range stepsOf(t, log) {
			if usage := step.Logged.Reply.Usage; usage.PromptTokens != 100*(i+1) || step.Envelope.Model != "gpt-5.3-codex" || step.Tools == nil {
				t.Errorf("step %d: %+v, %+v, tools %s", i, usage, step.Envelope, step.Tools)
			}
		}
	}
}

func TestCodexRollsBackCompactsAndForks(t *testing.T) {
	start := lines(codexHead, spoken("user", "go"), spoken("assistant", "one"), tokenCount(10, 10))
	log := folder(t, "1.jsonl", start+lines(
		spoken("user", "oops"), spoken("assistant", "two"), tokenCount(20, 30),
		`{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}}`,
		spoken("user", "better"), spoken("assistant", "three"), tokenCount(20, 50),
		tokenCount(30, 80), `{"type":"compacted","payload":{"message":"so far"}}`, spoken("assistant", "four"), tokenCount(15, 95),
		spoken("user", "last"), spoken("assistant", "cut"),
	), "2.jsonl", lines(`{"type":"session_meta","payload":{"id":"f","forked_from_id":"s"}}`)+start+lines(spoken("user", "fork"), spoken("assistant", "five"), tokenCount(21, 31)))
	wantSteps(t, log, "rules | go > one", "rules | go | one | oops > two", "rules | go | one | better > three",
		"rules | go | one | better | three | "+askForSummary+" > so far", "rules | go | better | so far > four", "", "rules | go | one | fork > five")
	wantSkipped(t, log, interrupted)
	if made := stepsOf(t, log)[4].Logged.Compaction; made == nil || !made.IsStep || made.PromptTokens != 30 {
		t.Errorf("the compaction is %+v", made)
	}
}

func TestATIF(t *testing.T) {
	log := folder(t, "t.json", `{
  "schema_version": "ATIF-v1.7", "agent": {"model_name": "anthropic/claude-sonnet-4-6"},
  "steps": [
    {"source": "system", "message": "rules"},
    {"source": "user", "message": "before"}, {"source": "agent", "message": "copied", "is_copied_context": true},
    {"source": "user", "message": [{"type": "text", "text": "go"}]},
    {"source": "agent", "message": "", "metrics": {"prompt_tokens": 90, "cached_tokens": 10, "completion_tokens": 5},
     "tool_calls": [{"tool_call_id": "a", "function_name": "f", "arguments": {"n": 1}}], "observation": {"results": [{"content": "A"}]}},
    {"source": "agent", "message": "one"},
    {"source": "system", "message": "so far", "extra": {"context_management": {"type": "compaction", "boundary": "replace"}}},
    {"source": "agent", "message": "two"}
  ],
  "subagent_trajectories": [{"steps": [{"source": "user", "message": "help"}, {"source": "agent", "message": "aside"}]}]
}`)
	const start = "rules | before | copied | go"
	wantSteps(t, log, start+" > a", start+" | a | a=A > one", "rules | so far > two", "", "help > aside")
	if step := stepsOf(t, log)[0]; step.Envelope.API != prompt.Messages || step.Envelope.Model != "claude-sonnet-4-6" || step.Logged.Reply.Usage.CacheReadTokens != 10 {
		t.Errorf("%+v, %+v", step.Envelope, step.Logged.Reply.Usage)
	}
}

// chat writes a body whose turns are the user's and the assistant's in turn.
func chat(texts ...string) string {
	var messages []string
	for i, text := range texts {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%q}`, []string{"user", "assistant"}[i%2], text))
	}
	return `{"model":"gpt-5.4","messages":[` + strings.Join(messages, ",") + `]}`
}

const completion = `{"model":"gpt-5.4","choices":[{"message":{"content":"said"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":2}}`

func TestBodiesChainByTheirPrefixes(t *testing.T) {
	marked := strings.Replace(chat("b"), `"b"`, `[{"type":"text","text":"b","cache_control":{"type":"ephemeral"}}]`, 1)
	log := folder(t, "r.jsonl", lines(
		chat("a"), marked, chat("a"), `{"type":"heartbeat"}`, chat("b", "B", "b2"), chat("a", "A", "a2"), chat("a", "X", "x2"), chat("alone"),
	))
	wantSteps(t, log, "a > A", "a | A | a2", "", "b > B", "b | B | b2", "", "a > X", "a | X | x2", "", "alone")
}

func TestBodiesWhoseHistoryWasRewrittenChainByTheirCalls(t *testing.T) {
	turn := func(id, text string) string {
		return `,{"role":"assistant","tool_calls":[{"id":"` + id + `","function":{"name":"f"}}]},{"role":"tool","tool_call_id":"` + id + `","content":"` + text + `"}`
	}
	body := func(turns string) string { return strings.TrimSuffix(chat("go"), "]}") + turns + "]}" }
	log := folder(t, "r.jsonl", lines(body(turn("a", "A")), body(turn("a", "gone")+turn("b", "B"))))
	wantSteps(t, log, "go | a | a=A", "go | a | a=gone | b | b=B")
}

func TestWhatIsNoRequestIsCounted(t *testing.T) {
	log := folder(t, "r.jsonl", lines(
		`{"model":"m","prompt":"an older protocol"}`,
		`{"method":"GET","path":"/v1/responses","body":null}`,
		`{"method":"WS","path":"/v1/responses","body":{"type":"response.create","model":"m","input":"go"}}`,
		`{"method":"WS","path":"/v1/responses","body":{"type":"response.create","previous_response_id":"r","input":[]}}`,
		`{"method":"POST","path":"/v1/messages/count_tokens","body":`+chat("n")+`}`,
	))
	if wantSteps(t, log, "go"); len(log.Skipped) != 3 || stepsOf(t, log)[0].Envelope.Params != nil {
		t.Errorf("skipped %v, sent %s", log.Skipped, stepsOf(t, log)[0].Envelope.Params)
	}
}

func TestBatchesAreJoinedWithTheirOwnResults(t *testing.T) {
	request := func(id, body string) string {
		return `{"custom_id":"` + id + `","method":"POST","url":"/v1/chat/completions","body":` + body + `}`
	}
	answer := func(id, text string) string {
		return `{"custom_id":"` + id + `","response":{"status_code":200,"body":` + strings.Replace(completion, "said", text, 1) + `}}`
	}
	log := folder(t,
		"jan.jsonl", lines(request("1", chat("a")), request("2", chat("a", "A", "b"))), "jan_output.jsonl", lines(answer("2", "J2"), answer("1", "J1")),
		"may.jsonl", lines(request("1", chat("c"))), "may_output.jsonl", lines(answer("1", "M1")),
		"x/in.json", "{\n"+`"requests":[{"custom_id":"1","params":{"model":"m","system":"s","messages":[{"role":"user","content":"d"}]}}]}`,
		"x/out.jsonl", lines(`{"custom_id":"1","result":{"type":"succeeded","message":{"content":[{"type":"text","text":"D"}],"usage":{"input_tokens":3,"output_tokens":1}}}}`),
	)
	wantSteps(t, log, "a > J1", "", "a | A | b > J2", "", "c > M1", "", "s | d > D")
	for _, step := range stepsOf(t, log) {
		if step.Logged.Reply.Receipt.Tier != "batch" || step.Step != 1 {
			t.Errorf("%s: step %d, %+v", step.ID, step.Step, step.Logged.Reply.Receipt)
		}
	}
}

func TestABatchCountsOnceUnlessItWasAnsweredTwice(t *testing.T) {
	request := func(text string) string {
		return lines(`{"custom_id":"1","method":"POST","url":"/v1/chat/completions","body":` + chat(text) + `}`)
	}
	answer := func(id string) string {
		return lines(`{"custom_id":"1","response":{"status_code":200,"body":{"id":"` + id + `",` + completion[1:] + `}}`)
	}
	log := folder(t, "a/in.jsonl", request("a"), "b/in.jsonl", request("a"), "b/in copy.jsonl", request("a"), "b/out.jsonl", answer("x"),
		"c/in.jsonl", request("a"), "c/out.jsonl", answer("x"), "d/in.jsonl", request("a"), "d/out.jsonl", answer("y"),
		"e/jan.jsonl", request("b"), "e/may.jsonl", request("c"), "e/may_output.jsonl", answer("z"))
	wantSteps(t, log, "a > said", "", "a > said", "", "b", "", "c > said")
}

func BenchmarkManyBatchFiles(b *testing.B) {
	for _, files := range []int{200, 2000} {
		dir := b.TempDir()
		for i := range files {
			var requests, results string
			for id := range 10 {
				requests += fmt.Sprintf(`{"custom_id":"%d","url":"/v1/chat/completions","body":%s}`+"\n", id, chat(fmt.Sprint(i, " ", id)))
				results += fmt.Sprintf(`{"custom_id":"%d","response":{"status_code":200,"body":%s}}`+"\n", id, completion)
			}
			for name, text := range map[string]string{"%04d.jsonl": requests, "%04d_output.jsonl": results} {
				if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf(name, i)), []byte(text), 0o600); err != nil {
					b.Fatal(err)
				}
			}
		}
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			for b.Loop() {
				log, err := ReadAll(b.Context(), time.Time{}, dir)
				if err != nil {
					b.Fatal(err)
				}
				log.Close()
			}
		})
	}
}

func TestARecordedSessionIsOneConversation(t *testing.T) {
	call := func(second int, headers, text string) string {
		return fmt.Sprintf(`{"time":"2026-03-01T12:00:0%dZ","path":"/chat/completions","api":"chat","session":{%s},`+
			`"known":0,"prompt":[{"new":null},{"new":{}},{"new":{"role":"user","content":%q}}]}`, second, headers, text)
	}
	const a, b, agent = `"x-session-id":"a"`, `"x-session-id":"b"`, `"x-agent-id":"1"`
	log := folder(t, "r.jsonl", lines(`{"format":"context-bench reco`, call(1, a, "go"), call(2, b, "go"), `{"time":"20`, call(3, a+","+agent, "help"),
		call(4, a, "so far"), call(5, agent, "one"), call(6, agent, "other")))
	wantSteps(t, log, "go > ", "so far > ", "", "go > ", "", "help > ", "", "one > ", "", "other > ")
	if all := log.Conversations; all[2].Origin.Parent != all[0].ID || log.Damaged != 2 {
		t.Errorf("the subagent is %+v, and %d lines are damaged", all[2].Origin, log.Damaged)
	}
}

func TestLiteLLMCallsThatShareAnIDCountTwice(t *testing.T) {
	payload := func(second int, text string) string {
		return fmt.Sprintf(`{"id":"same","call_type":"completion","model":"m","startTime":%d,"messages":[{"role":"user","content":%q}]}`, second, text)
	}
	text := lines(payload(1, "a"), payload(1, "b"), payload(2, "a"))
	wantSteps(t, folder(t, "a.jsonl", text, "b.jsonl", text), "a > ", "", "b > ", "", "a > ")
}

func TestLiteLLMParametersThatAreNoObjectAreIgnored(t *testing.T) {
	payload := `{"id":"1","call_type":"completion","model":"m","model_parameters":[],"messages":[{"role":"user","content":"a"}]}`
	wantSteps(t, folder(t, "a.jsonl", payload), "a > ")
}

const atifBlocks = `{"schema_version":"ATIF-v1.2","session_id":"s","agent":{"name":"claude-code","model_name":"claude-sonnet-4-6"},"steps":[` +
	`{"source":"user","message":"go"},` +
	`{"source":"agent","message":"look","metrics":{"prompt_tokens":4,"completion_tokens":1,"extra":{"cache_creation_input_tokens":90}}},` +
	`{"source":"user","message":"help","extra":{"is_sidechain":true,"agent_id":"x"}},` +
	`{"source":"agent","message":"aside","metrics":{"prompt_tokens":7},"extra":{"is_sidechain":true,"agent_id":"x"}},` +
	`{"source":"agent","message":"Executed f a","tool_calls":[{"tool_call_id":"a","function_name":"f"}],` +
	`"observation":{"results":[{"source_call_id":"a","content":"A [stdout] A","subagent_trajectory_ref":[{"session_id":"gone"}]}]},` +
	`"extra":{"tool_result_metadata":{"raw_tool_result":{"tool_use_id":"a","content":"A"}}},` +
	`"metrics":{"prompt_tokens":4,"completion_tokens":9,"extra":{"cache_creation_input_tokens":90}}},` +
	`{"source":"agent","message":"done","metrics":{"prompt_tokens":95,"cached_tokens":90,"extra":{"cache_write_tokens":3}}}]}`

func TestATIFJoinsTheBlocksOfAReplyAndPartsSubagents(t *testing.T) {
	log := folder(t, "t.json", atifBlocks)
	wantSteps(t, log, "go > look a", "go | look a | a=A > done", "", "help > aside")
	wantUsage(t, log, core.Usage{PromptTokens: 94, CompletionTokens: 9, CacheWriteTokens: 90},
		core.Usage{PromptTokens: 98, CacheReadTokens: 90, CacheWriteTokens: 3}, core.Usage{PromptTokens: 7})
	if wantSkipped(t, log, missingSubagents); log.Conversations[1].Origin.Parent != log.Conversations[0].ID {
		t.Errorf("the subagent is %+v", log.Conversations[1].Origin)
	}
}

func TestACallThatItsProtocolCannotExpressIsSkipped(t *testing.T) {
	log := folder(t, "t.json", `{"schema_version":"ATIF-v1.7","agent":{"tool_definitions":[{"type":"custom","custom":{"name":"f"}}]},"steps":[`+
		`{"source":"user","message":"go"},{"source":"agent","model_name":"claude-sonnet-4-6","message":"one"},`+
		`{"source":"user","message":"on"},{"source":"agent","model_name":"gpt-5.4","message":"two"}]}`)
	wantSteps(t, log, "go | one | on > two")
	wantSkipped(t, log, inexpressible)
}

func TestLiteLLM(t *testing.T) {
	payload := func(id, text, more string) string {
		return `{"id":"` + id + `","call_type":"acompletion","model":"openai/gpt-5.4","startTime":1772366400.5,"response_cost":0.25,` + more +
			`"model_parameters":{"temperature":0,"api_key":"k"},"messages":[{"role":"user","content":"` + text + `"}],"response":` + completion + `}`
	}
	row := func(id, body string) string {
		return `{"request_id":"` + id + `","call_type":"acompletion","spend":0.5,"startTime":"2026-03-01 12:00:09","model":"gpt-5.4","cache_hit":"None",` +
			`"prompt_tokens":20,"completion_tokens":1,"messages":{},"response":{},"proxy_server_request":` + body + `}`
	}
	same := strings.NewReplacer("12:00:09", "12:00:00", `"prompt_tokens":20,"completion_tokens":1,`, "").Replace // as the payload
	log := folder(t, "a.jsonl", lines(
		payload("1", "go", ""), payload("2", "lo... (litellm_truncated 9 chars)", ""), payload("3", "go", `"cache_hit":true,`), payload("4", "go", `"status":"failure",`),
	), "b.json", "["+same(row("1", chat("go")))+","+same(row("1", "{}"))+","+row("5", fmt.Sprintf("%q", chat("go", "said", "on")))+","+row("6", "{}")+"]")
	wantSteps(t, log, "go > said", "go | said | on > ")
	wantSkipped(t, log, "calls whose prompt LiteLLM truncated or redacted", "calls that LiteLLM answered from its own cache", failed,
		"calls whose prompt LiteLLM did not store")
	steps := stepsOf(t, log)
	if e := steps[0].Envelope; e.Model != "gpt-5.4" || string(e.Params) != `{"temperature":0}` || *steps[1].Logged.Reply.Receipt.USD != 0.5 {
		t.Errorf("%+v, %+v", e, steps[1].Logged.Reply)
	}
}

func TestACompactionIsFoundAmongLoggedRequests(t *testing.T) {
	const summary = "The user wants the totals in cart/total.go rounded to whole cents."
	call := func(reply string, texts ...string) string {
		return `{"path":"/v1/chat/completions","headers":{"x-session-id":"s"},"body":` + chat(texts...) +
			`,"response":` + strings.Replace(completion, "said", reply, 1) + `}`
	}
	log := folder(t, "r.jsonl", lines(
		call(`<analysis>\nWe read the cart, its tests and the notes on rounding, and then changed nothing at all.\n</analysis>\n<summary>\n`+summary+`</summary>`, "a", "A", "Summarise."),
		call("A title", "Name this session."),
		call("B", "Here is what came before:\n"+summary+"\nGo on."),
		call("C", "Here is what came before:\n"+summary+"\nGo on.", "B", "b"),
		call("D", "Something else."),
	))
	wantCompactions(t, log, nil, nil, &core.Compaction{PromptTokens: 9, SummaryTokens: 2, IsStep: true}, nil, nil)
}
