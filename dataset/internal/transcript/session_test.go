package transcript

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/prompt"
)

func wantUsage(t *testing.T, log *Log, want ...core.Usage) {
	t.Helper()
	var got []core.Usage
	for _, step := range stepsOf(t, log) {
		if usage := step.Logged.Reply.Usage; usage != nil {
			got = append(got, *usage)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func piEntry(id, parent int, rest string) string {
	return fmt.Sprintf(`{"id":"%d","parentId":"%d","timestamp":"2026-03-01T12:00:%02dZ",%s}`, id, parent, id, rest)
}

func piUser(text string) string {
	return `"type":"message","message":{"role":"user","content":"` + text + `"}`
}

func piReply(block, rest string) string {
	return `"type":"message","message":{"role":"assistant","model":"claude-sonnet-4-6","content":[` + block + `],` + rest + `}`
}

func piWords(text string) string {
	return piReply(`{"type":"text","text":"`+text+`"}`, `"stopReason":"stop"`)
}

var piLog = lines(
	`{"type":"session","id":"s","cwd":"/work/shop"}`,
	piEntry(1, 0, `"type":"message","message":{"role":"system","sections":{"a":"rules"},"toolsAdded":[{"name":"f","parameters":{"type":"object"}}]}`),
	piEntry(2, 1, piUser("go")),
	piEntry(3, 2, piReply(`{"type":"toolCall","id":"a|item","name":"f","arguments":{}}`, `"usage":{"input":1,"output":2,"cacheRead":30,"cacheWrite":400,"cacheWrite1h":400}`)),
	piEntry(4, 3, `"type":"message","message":{"role":"toolResult","toolCallId":"a|item","content":[{"type":"text","text":"A"},{"type":"image","mimeType":"image/png","data":"AAAA"}]}`),
	piEntry(5, 4, piReply(`{"type":"text","text":"cut"}`, `"stopReason":"aborted"`)),
	piEntry(6, 5, piWords("one")),
	piEntry(7, 6, `"type":"context_edit","targetId":"4","replacement":{"content":"short"}`),
	piEntry(8, 7, piUser("on")),
	piEntry(9, 8, piWords("two")),
	piEntry(10, 9, `"type":"compaction","summary":"so far","firstKeptEntryId":"8","tokensBefore":900`),
	piEntry(11, 10, piUser("more")),
	piEntry(12, 11, piWords("three")),
	piEntry(13, 6, piUser("back")),
	piEntry(14, 13, piWords("four")),
)

func TestPi(t *testing.T) {
	fork := strings.Replace(piLog, `"id":"s"`, `"id":"f"`, 1) + lines(piEntry(15, 12, piUser("fork")), piEntry(16, 15, piWords("five")))
	log := folder(t, "1.jsonl", piLog, "2.jsonl", fork)
	wantSteps(t, log, "rules | go > a", "rules | go | a | a=A > one", "rules | go | a | a=short | one | on > two",
		"rules | so far | on | two | more > three", "rules | go | a | a=A | one | back > four", "rules | so far | on | two | more | three | fork > five")
	wantSkipped(t, log, failed)
	wantUsage(t, log, core.Usage{PromptTokens: 431, CompletionTokens: 2, CacheReadTokens: 30, CacheWriteTokens: 400, LongCacheWriteTokens: 400})
	steps := stepsOf(t, log)
	if s := steps[1]; s.Envelope.API != prompt.Messages || !strings.Contains(string(s.Tools), "input_schema") || len(s.Messages[3].Parts[0].Blobs()) != 1 ||
		*s.Logged.Origin != (core.Origin{Agent: "pi", Project: "shop"}) {
		t.Errorf("%+v with the tools %s, from %+v", s.Envelope, s.Tools, s.Logged.Origin)
	}
	if made := steps[3].Logged.Compaction; made == nil || made.PromptTokens != 900 || made.IsStep {
		t.Errorf("the compaction is %+v", made)
	}
}

func TestLoggedSchemasOutlastEarlierStepsThatLackThem(t *testing.T) {
	steps := stepsOf(t, folder(t, "s.jsonl", lines(`{"type":"session","id":"s","cwd":"/"}`, piEntry(1, 0, piUser("go")),
		piEntry(2, 1, piReply(`{"type":"toolCall","id":"a","name":"f","arguments":{}}`, `"stopReason":"toolUse"`)),
		piEntry(3, 2, `"type":"message","message":{"role":"system","toolsAdded":[{"name":"f","description":"as logged"}]}`),
		piEntry(4, 3, piUser("on")), piEntry(5, 4, piWords("done")))))
	if derived, logged := string(steps[0].Tools), string(steps[1].Tools); !strings.Contains(derived, `"f"`) || !strings.Contains(logged, "as logged") {
		t.Errorf("the tools are %s, and then %s", derived, logged)
	}
}

func TestPiOfTheFirstVersionCompactsByLineNumber(t *testing.T) {
	log := folder(t, "s.jsonl", lines(`{"type":"session","id":"s","cwd":"/"}`, "{"+piUser("go")+"}", "{"+piWords("one")+"}", "{"+piUser("on")+"}",
		`{"type":"compaction","summary":"so far","firstKeptEntryIndex":3}`, "{"+piWords("two")+"}"))
	wantSteps(t, log, "go > one", "so far | on > two")
}

func opencodeMessage(n int, info string, parts ...string) string {
	return fmt.Sprintf(`{"info":{"id":"m%d","time":{"created":%d},"modelID":"gpt-5.4",%s},"parts":[%s]}`, n, 1772366400000+1000*n, info, strings.Join(parts, ","))
}

func opencodeText(text string) string { return `{"type":"text","text":"` + text + `"}` }

var opencodeExport = `{"info":{"id":"ses_1","directory":"/work/shop"},"messages":[` + strings.Join([]string{
	opencodeMessage(1, `"role":"user"`, opencodeText("go")),
	opencodeMessage(2, `"role":"assistant","tokens":{"input":10}`,
		`{"type":"tool","tool":"task","callID":"a","state":{"input":{},"output":"A","metadata":{"sessionId":"ses_2"},"time":{"compacted":1772366403500}}}`,
		`{"type":"step-finish","tokens":{"total":45,"input":10,"output":5,"reasoning":3,"cache":{"read":30}}}`),
	opencodeMessage(3, `"role":"assistant"`, opencodeText("one"), `{"type":"step-finish","tokens":{"total":58,"input":50,"output":5,"reasoning":3}}`),
	opencodeMessage(4, `"role":"user"`, opencodeText("on")),
	opencodeMessage(5, `"role":"assistant","error":{"name":"APIError"}`),
	opencodeMessage(6, `"role":"user"`, `{"type":"compaction","tail_start_id":"m4"}`),
	opencodeMessage(7, `"role":"assistant","summary":true`, opencodeText("so far"), `{"type":"step-finish","tokens":{"input":60}}`),
	opencodeMessage(8, `"role":"assistant"`, opencodeText("two"), `{"type":"step-finish"}`),
}, ",") + "]}"

// writeOpencode makes a database of an export, and leaves it open with its changes in the journal, as a running opencode does.
func writeOpencode(t *testing.T, path, export string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	exec := func(statement string, values ...any) {
		if _, err := db.Exec(statement, values...); err != nil {
			t.Fatal(err)
		}
	}
	exec(`PRAGMA journal_mode = WAL; CREATE TABLE session (id, parent_id, directory); CREATE TABLE message (id, session_id, time_created, data);
		CREATE TABLE part (id, message_id, data); INSERT INTO session VALUES ('ses_1', NULL, '/work/shop')`)
	for _, m := range gjson.Get(export, "messages").Array() {
		id := m.Get("info.id").Str
		exec(`INSERT INTO message VALUES (?, 'ses_1', ?, ?)`, id, m.Get("info.time.created").Int(), m.Get("info").Raw)
		for i, part := range m.Get("parts").Array() {
			exec(`INSERT INTO part VALUES (?, ?, ?)`, i, id, part.Raw)
		}
	}
	return db
}

func TestOpencodeIsReadFromItsDatabaseAndItsExports(t *testing.T) {
	dir := t.TempDir()
	db := writeOpencode(t, filepath.Join(dir, "copy #1.db"), opencodeExport)
	logs := []*Log{folder(t, "s.json", opencodeExport), readFolder(t, dir)}
	db.Close()
	if err := os.WriteFile(filepath.Join(dir, "s.json"), []byte(gjson.Get(opencodeExport, "@pretty").Raw), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, log := range append(logs, readFolder(t, dir)) {
		wantSteps(t, log, "go > a", "go | a | a=A > one", "go | a | a=[The agent cleared this result.] | one | on | "+askForSummary+" > so far",
			askForSummary+" | so far | on > two")
		wantUsage(t, log, core.Usage{PromptTokens: 40, CompletionTokens: 5, CacheReadTokens: 30}, core.Usage{PromptTokens: 50, CompletionTokens: 8}, core.Usage{PromptTokens: 60})
		wantSkipped(t, log, failed, missingSubagents)
	}
	if files, _ := os.ReadDir(dir); len(files) != 2 {
		t.Errorf("reading left %v", files)
	}
}

const (
	geminiHead  = `{"sessionId":"s","projectHash":"h"`
	geminiAsk   = `{"id":"1","type":"user","timestamp":"2026-03-01T12:00:01Z","content":[{"text":"go"}]}`
	geminiStart = `{"id":"2","type":"gemini","timestamp":"2026-03-01T12:00:02Z","model":"gemini-2.5-flash","content":"look","tokens":{"input":100,"cached":40,"output":2,"thoughts":3}`
	geminiGot   = `[{"functionResponse":{"id":"a","response":{"output":"A"}}}]`
	geminiCalls = geminiStart + `,"toolCalls":[{"id":"a","name":"f","args":{},"result":` + geminiGot + `}]}`
	geminiEnd   = `{"id":"4","type":"gemini","timestamp":"2026-03-01T12:00:04Z","model":"gemini-2.5-flash","content":"one"}`
)

var (
	geminiDocument = geminiHead + `,"messages":[` + geminiAsk + `,{"type":"info","content":"shown"},` + geminiCalls + "," + geminiEnd + "]}"
	geminiLines    = lines(geminiHead+"}", geminiAsk, geminiStart+"}", `{"$set":{"lastUpdated":"now"}}`, geminiCalls,
		`{"id":"3","type":"user","content":`+geminiGot+`}`, geminiEnd,
		`{"id":"5","type":"user","content":"oops"}`, `{"$rewindTo":"5"}`, `{"id":"6","type":"user","content":"on"}`,
		`{"id":"7","type":"user","content":"so far"}`, `{"id":"8","type":"gemini","content":"ok"}`,
		`{"$patch":{"updates":[{"id":"6","content":"then"}],"removeIds":["1","2","3","4"],"orderIds":["7","8","6"]}}`,
		`{"id":"9","type":"gemini","model":"gemini-2.5-flash","content":"two"}`)
)

func TestGeminiIsReadInBothForms(t *testing.T) {
	start := []string{"go > look a", "go | look a | a=A > one"}
	wantSteps(t, folder(t, "s.json", geminiDocument), start...)
	log := folder(t, "shop/chats/s.json", geminiDocument, "shop/chats/s.jsonl", geminiLines)
	wantSteps(t, log, append(start, "so far | ok | then > two")...)
	wantUsage(t, log, core.Usage{PromptTokens: 100, CompletionTokens: 5, CacheReadTokens: 40})
	if s := stepsOf(t, log)[2]; s.Envelope.API != prompt.Chat || s.Logged.Compaction == nil || s.Logged.Origin.Project != "shop" {
		t.Errorf("%+v, %+v", s.Envelope, s.Logged)
	}
}

const miniTrajectory = `{"trajectory_format":"mini-swe-agent-1.1","info":{"model_stats":{"api_calls":4}},"messages":[` +
	`{"role":"system","content":"rules"},{"role":"user","content":"go"},` +
	`{"role":"assistant","content":null,"tool_calls":[{"id":"a","function":{"name":"bash","arguments":"{}"}}],"extra":{"response":` + completion + `}},` +
	`{"role":"tool","tool_call_id":"a","content":"A"},{"role":"user","content":"wrong form","extra":{"response":` + completion + `}},` +
	`{"role":"assistant","content":"done","extra":{"response":` + completion + `}},{"role":"exit","content":"Submitted"}]}`

func TestMiniSWEAgent(t *testing.T) {
	log := folder(t, "a.traj.json", miniTrajectory, "copy.traj.json", miniTrajectory)
	wantSteps(t, log, "rules | go > a", "rules | go | a | a=A > said", "rules | go | a | a=A | wrong form > done")
	usage := core.Usage{PromptTokens: 9, CompletionTokens: 2}
	wantUsage(t, log, usage, usage, usage)
	wantSkipped(t, log, replyless)
}

func TestLogsThatCannotBeReplayedAreNamed(t *testing.T) {
	for text, agent := range map[string]string{
		`{"type":"session.start","data":{},"id":"1","timestamp":"2026-03-01T12:00:00Z"}`:                    "Copilot CLI",
		`[{"ts":1,"type":"say","say":"text","text":"go"}]`:                                                  "Cline",
		`[{"role":"user","content":[{"type":"text","text":"<environment_details>"}]}]`:                      "Cline",
		`{"type":"thread.started","thread_id":"1"}`:                                                         "an agent printed",
		`{"trajectory":[],"history":[],"info":{}}`:                                                          "SWE-agent",
		`[{"id":0,"timestamp":"2026-03-01","source":"user","action":"message","args":{}}]`:                  "OpenHands",
		`{"id":"1","timestamp":"2026-03-01","source":"user","kind":"MessageEvent"}`:                         "OpenHands",
		`{"history":[{"id":0,"timestamp":"2026-03-01","source":"user","action":"message","args":{"a":1}}]}`: "OpenHands",
	} {
		_, err := Read(t.Context(), fileOf(text), nil)
		if err == nil || !strings.Contains(err.Error(), agent) || !strings.Contains(err.Error(), "context-bench record") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAProjectIsNamedAfterItsFolder(t *testing.T) {
	for folder, want := range map[string]string{
		"/work/shop/": "shop", `C:\work\shop`: "shop", "/home/ana/.config": ".config", "/": "", "": "",
		"/work/shop/.worktrees/3": "shop/3", "/work/notes/2026/05": "notes/2026/05", "/3": "3",
	} {
		if got := projectOf(folder); got != want {
			t.Errorf("%q is named %q, want %q", folder, got, want)
		}
	}
}
