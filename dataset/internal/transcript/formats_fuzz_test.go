package transcript

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/encoding/json"

	"contextbench/internal/wire"
	"contextbench/prompt"
)

func fileOf(text string) File {
	return File{Path: "log.jsonl", Data: io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))}
}

// Most changes of bytes only break a line's JSON, so the fuzzer also puts a value in the place of one member's.
var (
	scalars = regexp.MustCompile(`":("[^"]*"|\d+)`)
	odd     = []string{"null", "-1", `""`, "[null]", "{}", "1e30", "true"}
)

// fuzzFormat checks that any text is either refused or gives requests that can be sent, with usage that can be summed.
func fuzzFormat(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, 0, "")
		for place := range len(scalars.FindAllStringIndex(seed, -1)) {
			f.Add(seed, place, odd[place%len(odd)])
		}
	}
	f.Fuzz(func(t *testing.T, text string, place int, value string) {
		if found := scalars.FindAllStringSubmatchIndex(text, -1); value != "" && place >= 0 && place < len(found) {
			text = text[:found[place][2]] + value + text[found[place][3]:]
		}
		log, err := Read(t.Context(), fileOf(text), nil)
		if err != nil {
			return
		}
		defer log.Close()
		for _, step := range stepsOf(t, log) {
			body := wire.EncodeRequest(prompt.Prompt{API: step.Envelope.API, Messages: step.Messages, Tools: step.Tools}, nil)
			if len(step.Messages) == 0 && step.Logged.Rebuilt || !json.Valid(body) {
				t.Errorf("%s is no request: %s", step.ID, body)
			}
			if reply := step.Logged.Reply; reply != nil && reply.Usage != nil {
				if u := reply.Usage; min(u.PromptTokens, u.CompletionTokens, u.CacheReadTokens, u.CacheWriteTokens) < 0 {
					t.Errorf("%s has the usage %+v", step.ID, u)
				}
			}
		}
	})
}

func FuzzPi(f *testing.F)       { fuzzFormat(f, piLog) }
func FuzzOpencode(f *testing.F) { fuzzFormat(f, opencodeExport) }
func FuzzGemini(f *testing.F)   { fuzzFormat(f, geminiDocument, geminiLines) }
func FuzzMini(f *testing.F)     { fuzzFormat(f, miniTrajectory) }
func FuzzATIF(f *testing.F)     { fuzzFormat(f, atifBlocks) }

func FuzzCodex(f *testing.F) {
	fuzzFormat(f, numbered("s", "", 0, slices.Concat(exchange("go", "one"), exchange("on", "two"))...), lines(
		codexHead, item(`{"type":"additional_tools","tools":[]}`), spoken("user", "go"), item(codexCall1), item(codexResult), tokenCount(9, 9),
		`{"type":"world_state","payload":{"state":{"top_level_tools":null}}}`, `{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}}`,
		tokenCount(9, 18), `{"type":"compacted","payload":{"message":"m","replacement_history":[{"type":"compaction"}]}}`, spoken("assistant", "done"),
	))
}

func FuzzRequests(f *testing.F) {
	fuzzFormat(f, lines(chat("a"), `{"path":"/v1/chat/completions","headers":{"session-id":"s"},"body":`+chat("a", "A", "b")+`,"response":`+completion+`}`),
		`{"model":"claude","max_tokens":1,"system":"s","messages":[{"role":"user","content":[{"type":"text","text":"a"}]}]}`,
		`{"model":"m","instructions":"s","input":[{"role":"user","content":"a"}]}`)
}

func FuzzBatch(f *testing.F) {
	fuzzFormat(f, `{"custom_id":"1","url":"/v1/chat/completions","body":`+chat("a")+`}`, `{"requests":[{"custom_id":"1","params":`+chat("a")+`}]}`)
}

func FuzzLiteLLM(f *testing.F) {
	fuzzFormat(f, `{"id":"1","call_type":"completion","startTime":1,"model_parameters":{},"messages":[{"role":"user","content":"a"}],"response":`+completion+`}`,
		`{"request_id":"1","spend":1,"prompt_tokens":9,"completion_tokens":-1,"proxy_server_request":`+chat("a")+`}`)
}

func FuzzRecording(f *testing.F) {
	const call = `{"path":"/messages","api":"messages","reply":{"usage":{"prompt_tokens":9}},`
	fuzzFormat(f, lines(`{"format":"context-bench recording","version":1}`,
		call+`"known":0,"prompt":[{"new":false},{"new":{}},{"new":{"role":"user","content":"a"}}]}`,
		call+`"known":3,"prompt":[{"old":1,"more":2},{"new":{"role":"assistant","content":"b"}},{"old":3}]}`,
		strings.Replace(call, "9", "-1", 1)+`"known":4,"prompt":[{"old":1,"more":2}]}`))
}
