package transcript

import (
	"fmt"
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
