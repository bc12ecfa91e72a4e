package transcript

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/prompt"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// link writes a line. Its id is a number, and its time that many seconds after noon.
func link(id, parent int, members string) string {
	return fmt.Sprintf(`{"uuid":"%d","parentUuid":"%d","sessionId":"s","timestamp":%q,%s}`,
		id, parent, noon.Add(time.Duration(id)*time.Second).Format(time.RFC3339), members)
}

func says(text string) string {
	return fmt.Sprintf(`"type":"user","message":{"role":"user","content":%q}`, text)
}

func result(id, text string) string {
	return fmt.Sprintf(`"type":"user","toolUseResult":"copy","message":{"content":[{"type":"tool_result","tool_use_id":%q,"content":%q}]}`, id, text)
}

func block(message, block string, in, out int) string {
	return fmt.Sprintf(`"type":"assistant","message":{"id":%q,"model":"claude-sonnet-4-6","content":[%s],`+
		`"usage":{"input_tokens":%d,"output_tokens":%d}}`, message, block, in, out)
}

func words(text string) string {
	return block("m-"+text, fmt.Sprintf(`{"type":"text","text":%q}`, text), 100, 1)
}

func calls(message, id string, out int) string {
	return block(message, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":"Read","input":{"path":"a","all":true}}`, id), 100, out)
}

const side = `"isSidechain":true,`

func TestClaudeJoinsASplitReplyAndItsResults(t *testing.T) {
	log := folder(t, "s.jsonl", lines(
		`{"type":"summary","summary":"A title"}`,
		link(1, 0, says("go")),
		link(2, 1, calls("m", "a", 1)),
		link(3, 2, calls("m", "b", 1)),
		link(4, 3, result("b", "B")), // on a branch of its own
		link(5, 3, calls("m", "c", 70)),
		link(6, 5, result("a", "A")),
		link(7, 6, `"type":"invented-tomorrow"`),
		`{"type":"user","cut sho`,
		link(8, 7, `"type":"assistant","message":{"id":"x","model":"<synthetic>","content":[{"type":"text","text":"API Error"}]}`),
		link(20, 8, words("done")),
	)+`{"uuid":"21","type":"assis`)
	wantSteps(t, log, "go > a b c", "go | a b c | a=A b=B c="+lostResult+" > done")
	steps := stepsOf(t, log)
	if usage := steps[0].Logged.Reply.Usage; usage.PromptTokens != 100 || usage.CompletionTokens != 70 || log.Damaged != 1 {
		t.Errorf("usage %+v, %d damaged lines", usage, log.Damaged)
	}
	if sent := steps[1].Logged.Time.Sub(noon); sent != 8*time.Second || steps[1].Logged.Mark != prompt.ShortMark {
		t.Errorf("sent after %v with the mark %v", sent, steps[1].Logged.Mark)
	}
	if got := gjson.GetBytes(steps[0].Tools, `#(name=="Read").input_schema.properties.all.type`).Str; got != "boolean" {
		t.Errorf("tools %s", steps[0].Tools)
	}
}

func TestClaudeReplaysEveryBranchAndKeepsSideChainsApart(t *testing.T) {
	log := folder(t, "s.jsonl", lines(
		link(1, 0, says("go")), link(2, 1, words("one")),
		link(3, 2, says("left")), link(4, 3, words("two")),
		link(5, 4, side+says("help")), link(6, 5, side+words("aside")),
		link(7, 2, says("right")), link(8, 7, words("three")),
	), "s/subagents/agent-1.jsonl", lines(link(30, 29, side+`"agentId":"1",`+words("headless"))), "notes.md", "# Notes")
	wantSteps(t, log, "go > one", "go | one | left > two", "go | one | right > three", "", "help > aside", "", lostTurn+" > headless")
	steps := stepsOf(t, log)
	if steps[0].Messages[0].Text() == steps[3].Messages[0].Text() || !steps[0].Messages[0].Instructs() || log.Others != 1 {
		t.Errorf("system prompts %q and %q, %d other files", steps[0].Messages[0].Text(), steps[3].Messages[0].Text(), log.Others)
	}
}

func TestClaudeCountsAResumedSessionOnce(t *testing.T) {
	first := lines(link(1, 0, says("go")), link(2, 1, words("one")))
	resumed := strings.ReplaceAll(first+lines(link(3, 2, says("more")), link(4, 3, words("two"))), `"s"`, `"t"`)
	alone := stepsOf(t, folder(t, "s.jsonl", first))[0]
	for _, name := range []string{"a.jsonl", "z.jsonl"} {
		log := folder(t, "s.jsonl", first, name, resumed)
		wantSteps(t, log, "go > one", "go | one | more > two")
		if step := stepsOf(t, log)[0]; step.ID != alone.ID || step.Group != alone.Group {
			t.Errorf("the id %s became %s as the logs grew", alone.ID, step.ID)
		}
	}
}

func TestClaudeCompaction(t *testing.T) {
	session := func(metadata string) string {
		return lines(
			link(1, 0, says("go")), link(2, 1, words("one")), link(3, 2, says("next")), link(4, 3, calls("m", "a", 1)), link(5, 4, result("a", "A")),
			link(10, 0, `"type":"system","subtype":"compact_boundary","compactMetadata":{"preTokens":9000`+metadata+`}`),
			link(11, 10, `"isCompactSummary":true,`+says("so far")), link(12, 11, words("two")),
		)
	}
	before := []string{"go > one", "go | one | next > a"}
	log := folder(t, "s.jsonl", session(""))
	wantSteps(t, log, append(before, "so far > two")...)
	wantSkipped(t, log)
	wantCompactions(t, log, nil, nil, &core.Compaction{PromptTokens: 9000, SummaryTokens: 2})
	wantCompactions(t, folder(t, "s.jsonl", session(`,"trigger":"manual"`)), nil, nil, &core.Compaction{PromptTokens: 9000, SummaryTokens: 2, Manual: true})
	for _, kept := range []string{
		`,"preservedSegment":{"headUuid":"3","anchorUuid":"11","tailUuid":"5"}`,
		`,"preservedMessages":{"anchorUuid":"11","uuids":["3","4","5"]}`,
	} {
		log := folder(t, "s.jsonl", session(kept))
		wantSteps(t, log, append(before, "so far next | a | a=A > two")...)
		wantCompactions(t, log, nil, nil, &core.Compaction{PromptTokens: 9000, SummaryTokens: 2})
	}

	log = folder(t, "s.jsonl", session(""), "s/subagents/agent-acompact.jsonl", lines(
		link(6, 5, side+says("sum up")), link(7, 6, side+block("sum", `{"type":"text","text":"so far"}`, 200, 1)),
	))
	wantSteps(t, log, append(before, "go | one | next | a | a=A sum up > so far", "so far > two")...)
	wantSkipped(t, log)
	wantCompactions(t, log, nil, nil, nil, &core.Compaction{PromptTokens: 9000, SummaryTokens: 2, IsStep: true})

	ended, _, _ := strings.Cut(session(""), link(12, 11, words("two")))
	wantSkipped(t, folder(t, "s.jsonl", ended), summarising)
}

func wantCompactions(t *testing.T, log *Log, want ...*core.Compaction) {
	t.Helper()
	var got []*core.Compaction
	for _, step := range stepsOf(t, log) {
		got = append(got, step.Logged.Compaction)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestClaudeNamesTheProjectAndTheParent(t *testing.T) {
	const cwd = `"cwd":"C:\\work\\shop",`
	steps := stepsOf(t, folder(t, "s.jsonl", lines(link(1, 0, cwd+says("go")), link(2, 1, words("one"))),
		"s/subagents/agent-1.jsonl", lines(link(30, 0, cwd+side+`"agentId":"1",`+words("aside")))))
	want := []*core.Origin{{Agent: "Claude Code", Project: "shop"}, {Agent: "Claude Code", Project: "shop", Parent: steps[0].Group}}
	if diff := cmp.Diff(want, []*core.Origin{steps[0].Logged.Origin, steps[1].Logged.Origin}); diff != "" || !steps[0].Logged.Rebuilt {
		t.Errorf("rebuilt: %v, %s", steps[0].Logged.Rebuilt, diff)
	}
}

func TestClaudeBridgesALineThatWasNeverWritten(t *testing.T) {
	log := folder(t, "s.jsonl", `ade":"the end of a line"}`+"\n"+lines(link(1, 0, says("go")), link(2, 1, words("one")), link(4, 3, says("on")), link(5, 4, words("two"))))
	wantSteps(t, log, "go > one", "go | one | on > two")
}

func TestClaudeSurvivesALoopOfParents(t *testing.T) {
	log := folder(t, "s.jsonl", lines(link(1, 4, says("go")), link(2, 1, words("one")), link(3, 2, says("on")), link(4, 3, words("two"))))
	if steps := stepsOf(t, log); len(steps) != 2 {
		t.Errorf("%d steps", len(steps))
	}
}

func TestClaudeCountsRepliesThatShareAnID(t *testing.T) {
	reply := func(tool string, in int) string {
		return block("relay", fmt.Sprintf(`{"type":"tool_use","id":%q,"name":"Read","input":{}}`, tool), in, 1)
	}
	const end = `{"type":"text","text":"ok"}`
	session := func(first, grown int) string {
		return lines(link(first, 0, says("go")), link(first+1, first, reply("a", grown)), link(first+2, first+1, result("a", "A")),
			link(first+3, first+2, reply("b", grown)), link(first+4, first+3, result("b", "B")), link(first+5, first+4, block("relay", end, 2*grown, 1)))
	}
	one := []string{"go > a b", "go | a b | a=A b=B > ok"}
	for _, grown := range []int{100, 0} { // some gateways count nothing
		wantSteps(t, folder(t, "s.jsonl", session(1, grown), "backup.jsonl", session(1, grown)), one...)
		wantSteps(t, folder(t, "s.jsonl", session(1, grown), "t.jsonl", session(11, grown)), slices.Concat(one, []string{""}, one)...)
	}
	wantSteps(t, folder(t, "s.jsonl", lines(link(1, 0, says("go")), link(2, 1, `"requestId":"1",`+reply("a", 100)),
		link(3, 1, `"requestId":"2",`+reply("b", 100)))), "go > a", "go > b")
}

func TestClaudeSendsWhatWasTypedDuringATurn(t *testing.T) {
	for _, typed := range []string{`"wait"`, `[{"type":"text","text":"wait"}]`} {
		wantSteps(t, folder(t, "s.jsonl", lines(link(1, 0, says("go")), link(2, 1, calls("m", "a", 1)), link(3, 2, result("a", "A")),
			link(4, 3, `"type":"attachment","attachment":{"type":"queued_command","prompt":`+typed+`}`), link(5, 4, words("one")),
			link(6, 5, says("on")), link(7, 6, words("two")))),
			"go > a", "go | a | a=A wait > one", "go | a | a=A wait | one | on > two")
	}
}

// mentions is a session that tells of a subagent, of a call for a title, of a compaction's call and of its own costs.
var mentions = func() string {
	progress := func(message string) string {
		return `"type":"progress","data":{"type":"agent_progress","agentId":"1","message":{` + message + `}}`
	}
	helper := func(members string) string {
		return side + `"agentId":"model-calls","type":"attachment","attachment":{"type":"model_call",` + members + `}`
	}
	cost := func(usd int) string {
		return fmt.Sprintf(`{"type":"cost-state","startTime":5,"modelUsage":{"new-model[1m]":{"costUSD":%d}}}`, usd)
	}
	return lines(link(1, 0, says("go")), link(2, 1, calls("m", "a", 1)),
		link(3, 2, progress(calls("sub", "x", 1))), link(4, 3, progress(calls("sub", "y", 9))),
		link(5, 4, strings.Replace(result("a", "A"), `"copy"`, `{"agentId":"1","prompt":"p","usage":{"input_tokens":300,"output_tokens":4}}`, 1)),
		cost(1), link(6, 0, helper(`"source":"title","sent":{"model":"small"}`)),
		link(7, 6, helper(`"source":"title","came":{"usage":{"input_tokens":7,"output_tokens":1}}`)),
		link(8, 7, helper(`"source":"compact","came":{"usage":{"input_tokens":500,"output_tokens":50}}`)),
		link(10, 0, `"type":"system","subtype":"compact_boundary"`), link(11, 10, says("so far")), link(12, 11, words("two")), cost(3))
}()

func TestClaudePricesCallsThatItOnlyMentions(t *testing.T) {
	log := folder(t, "s.jsonl", mentions, "backup.jsonl", mentions, "a-fork.jsonl", lines(
		strings.Replace(link(10, 0, `"type":"system","subtype":"compact_boundary"`), `"s"`, `"fork"`, 1), link(11, 10, says("so far"))))
	var got []string
	for _, skip := range log.Skipped {
		got = append(got, fmt.Sprint(skip.Why, " ", skip.Receipt.Model, " ", skip.Usage.Total()))
	}
	want := []string{progressOnly + " claude-sonnet-4-6 109", resultOnly + " claude-sonnet-4-6 304", helping + " small 8"}
	if diff := cmp.Diff(want, got); diff != "" || log.Stated["new-model"] != 3 {
		t.Errorf("stated %v, %s", log.Stated, diff)
	}
	wantCompactions(t, log, nil, &core.Compaction{PromptTokens: 500, SummaryTokens: 50})
	wantSkipped(t, folder(t, "s.jsonl", mentions, "s/subagents/agent-1.jsonl", lines(link(30, 0, side+`"agentId":"1",`+words("aside")))), helping)
}

var stream = lines(
	`{"type":"system","subtype":"init","cwd":"/shop","session_id":"s","uuid":"0"}`,
	`{"session_id":"s","uuid":"2",`+calls("m", "a", 1)+`}`,
	`{"session_id":"s","uuid":"8","parent_tool_use_id":"a",`+says("help")+`}`, `{"session_id":"s","uuid":"9","parent_tool_use_id":"a",`+words("aside")+`}`,
	`{"session_id":"s","uuid":"3","parent_tool_use_id":null,`+result("a", "A")+`}`, `{"session_id":"s","uuid":"4",`+words("done")+`}`,
	`{"type":"result","session_id":"s","uuid":"5","modelUsage":{"claude-sonnet-4-6":{"costUSD":2}}}`)

func TestClaudeStreamIsReadInOrderAndYieldsToTheLog(t *testing.T) {
	log := folder(t, "out.txt", stream)
	wantSteps(t, log, lostTurn+" > a", lostTurn+" | a | a=A > done", "", "help > aside")
	if !log.Conversations[0].Streamed || log.Stated["claude-sonnet-4-6"] != 2 {
		t.Errorf("%+v, stated %v", log.Conversations[0], log.Stated)
	}
	log = folder(t, "out.txt", stream, "s.jsonl", lines(link(1, 0, says("go")), link(2, 1, calls("m", "a", 70)), link(3, 2, result("a", "A")),
		link(4, 3, words("done"))), "s/agent-1.jsonl", lines(link(8, 0, side+`"agentId":"1",`+says("help")), link(9, 8, side+`"agentId":"1",`+words("aside"))))
	wantSteps(t, log, "go > a", "go | a | a=A > done", "", "help > aside")
	if log.Conversations[0].Streamed || len(log.Stated) > 0 {
		t.Errorf("%+v, stated %v", log.Conversations[0], log.Stated)
	}
}

func longSession(steps int) string {
	all := []string{link(1, 0, says("go"))}
	for i := range steps {
		id := fmt.Sprint("call", i)
		all = append(all, link(2*i+2, 2*i+1, calls(id, id, 1)), link(2*i+3, 2*i+2, result(id, strings.Repeat("a line of "+id+"\n", 100))))
	}
	return lines(all...)
}

func TestStepsShareTheArrayOfTheLongestHistory(t *testing.T) {
	steps := stepsOf(t, folder(t, "s.jsonl", longSession(4)+lines(link(50, 2, says("back")), link(51, 50, words("again")))))
	for _, step := range steps[1:4] {
		if &step.Messages[0] != &steps[0].Messages[0] {
			t.Errorf("%s has an array of its own", step.ID)
		}
	}
}

func FuzzClaude(f *testing.F) {
	fuzzFormat(f, mentions, stream, loggedRequests(usualMarks), loggedRequests(`{"path":["messages",0,"content",0],"value":{}}`), lines(
		link(1, 0, says("go")), link(2, 1, calls("m", "a", 1)), link(3, 2, result("a", "A")), link(4, 3, words("one")),
		link(5, 0, `"subtype":"compact_boundary","compactMetadata":{"preservedSegment":{"headUuid":"2","anchorUuid":"6","tailUuid":"4"}}`),
		link(6, 5, says("so far")), link(7, 6, words("two"))))
}

func BenchmarkClaude(b *testing.B) {
	for _, steps := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(steps, " steps"), func(b *testing.B) {
			text := longSession(steps)
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				log, err := Read(b.Context(), fileOf(text), nil)
				if err != nil {
					b.Fatal(err)
				}
				_, err = log.Steps(log.Conversations[0])
				if err := errors.Join(err, log.Close()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAForkAfterACompactionContinuesItsConversation(t *testing.T) {
	compacted := lines(link(3, 0, `"type":"system","subtype":"compact_boundary"`), link(4, 3, says("so far")))
	log := folder(t, "s.jsonl", lines(link(1, 0, says("go")), link(2, 1, words("one")))+compacted,
		"fork.jsonl", strings.ReplaceAll(compacted+lines(link(5, 4, words("two"))), `"s"`, `"fork"`))
	if len(log.Conversations) != 1 {
		t.Errorf("%d conversations, so that no step pays for the summary", len(log.Conversations))
	}
}
