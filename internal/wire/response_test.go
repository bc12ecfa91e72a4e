package wire

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"contextbench/core"
	"contextbench/internal/mockprovider"
	"contextbench/prompt"
)

var protocols = []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses}

func stream(payloads ...string) string {
	return "data: " + strings.Join(payloads, "\n\ndata: ") + "\n\n"
}

func call(id, typ, name, arguments string) core.ToolCall {
	return core.ToolCall{ID: id, Type: typ, Function: core.FunctionCall{Name: name, Arguments: arguments}}
}

func turn(messages ...string) (parsed []core.Message) {
	for _, raw := range messages {
		m, err := prompt.ParseMessage(raw)
		if err != nil {
			panic(err)
		}
		parsed = append(parsed, m)
	}
	return parsed
}

const (
	thinking   = `{"type":"thinking","thinking":"hm","signature":"sig"}`
	toolUse    = `{"type":"tool_use","id":"1","name":"f","input":{"a":1}}`
	reasoning  = `{"type":"reasoning","id":"rs","summary":[],"encrypted_content":"sealed"}`
	commentary = `{"type":"message","id":"m1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Looking."}]}`
	final      = `{"type":"message","id":"m2","role":"assistant","phase":"final_answer","content":[{"type":"output_text","text":"Oslo"}]}`
	customCall = `{"type":"custom_tool_call","id":"c","call_id":"1","name":"patch","input":"+x"}`
	refusal    = `{"type":"message","role":"assistant","content":[{"type":"refusal","refusal":"no"}]}`
)

func TestReplies(t *testing.T) {
	start := func(index, block string) string {
		return `{"type":"content_block_start","index":` + index + `,"content_block":` + block + `}`
	}
	delta := func(index, delta string) string {
		return `{"type":"content_block_delta","index":` + index + `,"delta":{"type":"any_delta",` + delta + `}}`
	}
	chunk := func(delta string) string { return `{"choices":[{"delta":{` + delta + `}}]}` }
	item := func(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
	const chatCall = `"tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]`
	for name, test := range map[string]struct {
		body string
		want core.Reply
	}{
		"chat, filtered": {`{"choices":[{"message":{},"finish_reason":"content_filter: SAFETY"}]}`, core.Reply{Declined: core.FoundFiltered}},
		"chat, custom call": {
			`{"choices":[{"message":{"tool_calls":[{"id":"1","type":"custom","custom":{"name":"patch","input":"+x"}}]}}]}`,
			core.Reply{ToolCalls: []core.ToolCall{call("1", "custom", "patch", "+x")}},
		},
		"chat, reasoning that must go back": {
			stream(chunk(`"reasoning_content":"h","reasoning_details":[{"type":"t","index":0,"text":"h"}]`),
				chunk(`"reasoning_content":"m","reasoning_details":[{"type":"t","index":0,"text":"m","signature":"s"}]`), chunk(chatCall), done),
			core.Reply{ToolCalls: []core.ToolCall{call("1", "function", "f", "{}")}, Messages: turn(`{"role":"assistant","content":null,` + chatCall +
				`,"reasoning_content":"hm","reasoning_details":[{"type":"t","index":0,"text":"hm","signature":"s"}]}`)},
		},
		"Messages, streamed": {
			stream(`{"type":"ping"}`, `{"type":"message_start","message":{"model":"m","usage":{"input_tokens":9,"cache_read_input_tokens":1,"output_tokens":1}}}`,
				start("0", `{"type":"thinking","thinking":""}`), delta("0", `"thinking":"h"`), delta("0", `"thinking":"m"`), delta("0", `"signature":"sig"`),
				start("1", `{"type":"compaction","content":null}`), delta("1", `"content":"so far"`),
				start("2", `{"type":"text","text":""}`), delta("2", `"text":"a"`), delta("2", `"citation":{"n":1}`), start("3", `{"type":"text","text":""}`),
				start("4", `{"type":"tool_use","id":"1","name":"f","input":{}}`), delta("4", `"partial_json":"{\"a\""`), delta("4", `"partial_json":":1}"`),
				`{"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"input_tokens":null,"output_tokens":7}}`, `{"type":"message_stop"}`),
			core.Reply{
				Text: "a", ToolCalls: []core.ToolCall{call("1", "function", "f", `{"a":1}`)}, Outcome: core.Truncated,
				Usage: &core.Usage{PromptTokens: 10, CompletionTokens: 7, CacheReadTokens: 1}, Receipt: core.Receipt{Model: "m"},
				Messages: turn(`{"role":"assistant","content":[` + thinking + `,{"type":"compaction","content":"so far"},` +
					`{"type":"text","text":"a","citations":[{"n":1}]},` + toolUse + `]}`),
			},
		},
		"Messages, refused": {`{"type":"message","content":[],"stop_reason":"refusal"}`, core.Reply{Declined: core.FoundRefused}},
		"Responses, phases": {
			`{"status":"completed","service_tier":"flex","output":[` + reasoning + `,` + commentary + `,` + final + `]}`,
			core.Reply{Text: "Oslo", Messages: turn(reasoning, commentary, final), Receipt: core.Receipt{Tier: "flex"}},
		},
		"Responses, items only in events": {
			stream(item(commentary), item(customCall), `{"type":"response.completed","response":{"output":[]}}`),
			core.Reply{Text: "Looking.", ToolCalls: []core.ToolCall{call("1", "custom", "patch", "+x")}, Messages: turn(commentary, customCall)},
		},
		"Responses, refused": {`{"output":[` + refusal + `]}`, core.Reply{Declined: core.FoundRefused, Extra: []byte(`{"refusal":"no"}`), Messages: turn(refusal)}},
		"compaction": {
			`{"object":"response.compaction","output":[],"usage":{"input_tokens":9,"output_tokens":2}}`,
			core.Reply{Usage: &core.Usage{PromptTokens: 9, CompletionTokens: 2}},
		},
		"embeddings": {`{"data":[{"embedding":[1]}],"usage":{"total_tokens":4}}`, core.Reply{Usage: &core.Usage{PromptTokens: 4}}},
	} {
		got, err := ParseResponse([]byte(test.body))
		if diff := cmp.Diff(test.want, got.Reply); diff != "" || err != nil {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestUsage(t *testing.T) {
	billed := func(prompt, completion, read, write, long int) *core.Usage {
		return &core.Usage{
			PromptTokens: prompt, CompletionTokens: completion,
			CacheReadTokens: read, CacheWriteTokens: write, LongCacheWriteTokens: long,
		}
	}
	const plain, input = `"prompt_tokens":100,"completion_tokens":5`, `"input_tokens":100,"output_tokens":5`
	writes := core.Receipt{Writes: true}
	for fields, want := range map[string]struct {
		usage   *core.Usage
		receipt core.Receipt
	}{
		``: {}, `"prompt_tokens":0,"completion_tokens":0`: {}, `"prompt_tokens":100`: {}, `"total_tokens":100`: {}, `"prompt_tokens":"many"`: {},

		`"prompt_tokens":100.0,"total_tokens":105`:                 {usage: billed(100, 5, 0, 0, 0)},
		plain + `,"prompt_tokens_details":null`:                    {usage: billed(100, 5, 0, 0, 0)},
		plain + `,"total_tokens":150`:                              {usage: billed(100, 50, 0, 0, 0)},
		plain + `,"prompt_cache_hit_tokens":64`:                    {usage: billed(100, 5, 64, 0, 0)},
		plain + `,"cached_tokens":64`:                              {usage: billed(100, 5, 64, 0, 0)},
		plain + `,"cache_read_input_tokens":80`:                    {usage: billed(100, 5, 80, 0, 0)},
		plain + `,"cache_read_input_tokens":900`:                   {usage: billed(1000, 5, 900, 0, 0)},
		plain + `,"cache_read_input_tokens":80,"total_tokens":185`: {usage: billed(180, 5, 80, 0, 0)},
		input + `,"input_tokens_details":{"cached_tokens":8}`:      {usage: billed(100, 5, 8, 0, 0)},
		input + `,"cache_creation_input_tokens":null`:              {usage: billed(100, 5, 0, 0, 0)},

		input + `,"cache_creation_input_tokens":0`:                                      {billed(100, 5, 0, 0, 0), writes},
		plain + `,"prompt_tokens_details":{"cached_tokens":80,"cache_write_tokens":10}`: {billed(100, 5, 80, 10, 0), writes},
		input + `,"cache_read_input_tokens":60,"cache_creation_input_tokens":30,` +
			`"cache_creation":{"ephemeral_1h_input_tokens":20}`: {billed(190, 5, 60, 30, 20), writes},
		plain + `,"prompt_tokens_details":{"cache_creation_tokens":30,` +
			`"cache_creation_token_details":{"ephemeral_1h_input_tokens":20}}`: {billed(100, 5, 0, 30, 20), writes},

		plain + `,"cost":0.5`: {billed(100, 5, 0, 0, 0), core.Receipt{USD: new(0.5)}},
		plain + `,"cost":0.5,"is_byok":true,"cost_details":{"upstream_inference_cost":2}`: {billed(100, 5, 0, 0, 0), core.Receipt{USD: new(2.5)}},
		input + `,"service_tier":"standard","speed":"fast"`:                               {billed(100, 5, 0, 0, 0), core.Receipt{Tier: "fast"}},
		input + `,"service_tier":"batch","speed":"standard"`:                              {billed(100, 5, 0, 0, 0), core.Receipt{Tier: "batch"}},
		input + `,"iterations":[{"type":"compaction","model":"m","input_tokens":900,"output_tokens":30},{"type":"message",` + input + `}]`: {
			billed(1000, 35, 0, 0, 0), core.Receipt{Passes: []core.Pass{{Model: "m", Usage: *billed(900, 30, 0, 0, 0)}, {Usage: *billed(100, 5, 0, 0, 0)}}},
		},
	} {
		usage, receipt := ParseUsage([]byte("{" + fields + "}"))
		if diff := cmp.Diff(want.usage, usage) + cmp.Diff(want.receipt, receipt); diff != "" {
			t.Errorf("%s: %s", fields, diff)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	usage := &core.Usage{PromptTokens: 100, CompletionTokens: 5, CacheReadTokens: 60, CacheWriteTokens: 30, LongCacheWriteTokens: 20}
	calls := []core.ToolCall{call("1", "function", "f", `{"a":1}`), call("2", "function", "g", `{}`)}
	own := map[prompt.API]core.Reply{
		prompt.Chat:      {ToolCalls: []core.ToolCall{call("1", "custom", "patch", "+x")}},
		prompt.Messages:  {ToolCalls: calls[:1], Messages: turn(`{"role":"assistant","content":[` + thinking + ",\n" + toolUse + `]}`)},
		prompt.Responses: {Text: "Oslo", ToolCalls: []core.ToolCall{call("1", "custom", "patch", "+x")}, Messages: turn(reasoning, commentary, customCall, final)},
	}
	for _, api := range protocols {
		for _, reply := range []core.Reply{
			{}, {Text: "a \"b\"\n<c>", ToolCalls: calls}, {Text: "a", Outcome: core.Truncated}, {Outcome: core.Overflow},
			{Declined: core.FoundRefused}, own[api], own[prompt.Messages],
		} {
			reply.Usage, reply.Receipt = usage, core.Receipt{Model: "m", Tier: "flex", Region: "us", WebSearches: 2, Writes: true}
			ignored := []string{"Began", "Reply.Extra"}
			if reply.Messages == nil || !cmp.Equal(reply.Messages, own[api].Messages) {
				ignored = append(ignored, "Reply.Messages")
			}
			for _, streamed := range []bool{false, true} {
				want := Response{Reply: reply, ID: "id", API: api}
				got, err := ParseResponse(EncodeResponse(want, streamed))
				if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(got, ignored...)); diff != "" || err != nil {
					t.Errorf("%s, streamed %v: %v %s", api, streamed, err, diff)
				}
			}
		}
	}
}

func TestAWrittenRefusalKeepsItsBill(t *testing.T) {
	for _, unbilled := range []bool{false, true} {
		for _, streamed := range []bool{false, true} {
			reply := core.Reply{Declined: core.FoundRefused, Usage: &core.Usage{PromptTokens: 9}, Receipt: core.Receipt{Unbilled: unbilled}}
			got, err := ParseResponse(EncodeResponse(Response{API: prompt.Messages, Reply: reply}, streamed))
			if err != nil || got.Receipt.Unbilled != unbilled {
				t.Errorf("unbilled %v, streamed %v: %+v, %v", unbilled, streamed, got.Receipt, err)
			}
		}
	}
}

func TestAStreamThatIsCutAnywhereIsNoReply(t *testing.T) {
	for _, api := range []prompt.API{prompt.Messages, prompt.Responses} {
		whole := strings.TrimSpace(string(EncodeResponse(Response{API: api, Reply: core.Reply{Text: "a"}}, true)))
		for end := range len(whole) {
			for _, after := range []string{"", "\n\n" + stream(done)} {
				if got, err := ParseResponse([]byte(whole[:end] + after)); err == nil || got.Text != "" {
					t.Fatalf("%s: got %+v from %s", api, got, whole[:end]+after)
				}
			}
		}
	}
}

func TestAFailedReplyKeepsItsUsage(t *testing.T) {
	got, err := ParseResponse([]byte(stream(
		`{"type":"response.failed","response":{"id":"r","error":{"code":"server_error"},"usage":{"input_tokens":9,"output_tokens":2}}}`)))
	if body, _ := errors.AsType[ErrorBody](err); !strings.Contains(string(body), "server_error") || got.ID != "r" || got.Usage.Total() != 11 {
		t.Errorf("got %+v, %v", got, err)
	}
}

// The mock provider writes its replies, and checks what is echoed, with code of its own.
func TestAConversationMatchesTheProvidersLedger(t *testing.T) {
	for _, api := range protocols {
		for _, streamed := range []string{"false", "true"} {
			provider := mockprovider.New(mockprovider.Options{BindThinking: true, Reply: func(mockprovider.Prompt) mockprovider.Reply {
				reply := mockprovider.Reply{Text: "On it.", Thinking: "hm", Calls: []mockprovider.ToolCall{{Name: "f", Arguments: `{"a":1}`}}}
				if api == prompt.Messages {
					reply.Iterations = []mockprovider.Iteration{{Type: "compaction", Input: 500, Output: 50}}
				}
				return reply
			}})
			request := core.Request{
				API: api, Mark: prompt.LongMark, Context: strings.Repeat("word ", 2000), Question: "Why?",
				Tools: []byte(`[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}]`),
			}
			for step := range 3 {
				p, err := request.Prompt()
				p.Params = []byte(`{"stream":` + streamed + map[prompt.API]string{
					prompt.Chat:      `,"model":"gpt-4o"` + map[string]string{"true": `,"stream_options":{"include_usage":true}`}[streamed] + `}`,
					prompt.Messages:  `,"model":"claude-sonnet-4-6","max_tokens":99}`,
					prompt.Responses: `,"model":"gpt-5.6","store":false,"include":["reasoning.encrypted_content"],"prompt_cache_options":{"ttl":"12h"}}`,
				}[api])
				response, call := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, Path(api), strings.NewReader(string(EncodeRequest(p, nil))))
				call.Header.Set("Anthropic-Version", "2023-06-01")
				provider.ServeHTTP(response, call)
				got, readErr := ReadResponse(response.Body)
				if err != nil || readErr != nil || got.Text != "On it." || len(got.ToolCalls) != 1 || got.ID == "" {
					t.Fatalf("%s, step %d: %+v, %v, %#v", api, step, got, err, readErr)
				}
				billed := provider.Ledger()[step].Usage
				want := core.Usage{
					PromptTokens: billed.PromptTokens(), CompletionTokens: billed.Output, CacheReadTokens: billed.Read,
					CacheWriteTokens: billed.Write + billed.LongWrite, LongCacheWriteTokens: billed.LongWrite,
				}
				if *got.Usage != want || (billed.Read > 0) != (step > 0) {
					t.Errorf("%s, step %d: read %+v, billed %+v", api, step, got.Usage, want)
				}
				request.FollowUps = append(append(request.FollowUps, got.Turn()...), prompt.NewResult(got.ToolCalls[0].ID, "done"))
			}
		}
	}
}

func FuzzResponse(f *testing.F) {
	for _, api := range protocols {
		f.Add(EncodeResponse(Response{API: api, Reply: core.Reply{Text: "a", ToolCalls: []core.ToolCall{call("1", "function", "f", "{}")}}}, true))
	}
	f.Add([]byte(`{"content":[1,null,{"type":"tool_use"}],"output":[{"type":"x"}],"usage":{"iterations":[3,4]}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if got, err := ParseResponse(body); err == nil && got.API != "" {
			if _, err := ParseResponse(EncodeResponse(got, false)); err != nil {
				t.Errorf("%#v", err)
			}
		}
	})
}
