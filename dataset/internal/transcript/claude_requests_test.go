package transcript

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// usualMarks is on the last of the four messages of the second request.
const usualMarks = `{"path":["messages",3,"content",0],"value":{"type":"ephemeral","ttl":"1h"}}`

// loggedRequests is a session of two calls, in which only the messages of the first are written out.
func loggedRequests(marks string) string {
	hash := func(message string) string { return fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(message))) }
	request := func(members, marks string) string {
		return `{"type":"api-request","shapeHash":"h","params":{"model":"claude-x","betas":["a","b"],"max_tokens":9},` + members +
			`,"cacheControl":[{"path":["system",0],"value":{"type":"ephemeral"}},` + marks + `]}`
	}
	return lines(link(1, 0, says("go")),
		`{"type":"api-request-shape","shapeHash":"h","shape":{"system":[{"type":"text","text":"rules"}],"tools":[{"name":"Read"}]}}`,
		`{"type":"api-request-blob","hash":"u","message":{"role":"user","content":"note, go"}}`,
		`{"type":"api-request-blob","hash":"s","message":{"role":"system","content":"today"}}`,
		request(`"id":"1","keep":0,"tail":["u","s"]`, `{"path":["messages",1,"content",0],"value":{"type":"ephemeral"}}`),
		link(2, 1, `"requestRef":"1",`+calls("m", "a", 1)), link(3, 2, result("a", "A")),
		request(`"id":"2","base":"1","keep":2,"tail":[`+
			hash(`{"content":[{"id":"a","input":{"all":true,"path":"a"},"name":"Read","type":"tool_use"}],"role":"assistant"}`)+","+
			hash(`{"content":[{"content":"A","tool_use_id":"a","type":"tool_result"}],"role":"user"}`)+"]", marks),
		link(4, 3, `"requestRef":"2",`+words("done")))
}

func TestClaudeUsesTheRequestsThatItLogged(t *testing.T) {
	log := folder(t, "s.jsonl", loggedRequests(usualMarks))
	wantSteps(t, log, "rules | note, go | today > a", "rules | note, go | today | a | a=A > done")
	steps := stepsOf(t, log)
	last := steps[1]
	call := core.Call{API: last.Envelope.API, Messages: last.Messages, Tools: last.Tools, Params: last.Envelope.Params, Mark: last.Logged.Mark}
	const want = `{"system":[{"type":"text","text":"rules","cache_control":{"type":"ephemeral"}}],"messages":[` +
		`{"content":"note, go","role":"user"},{"content":"today","role":"system"},` +
		`{"content":[{"type":"tool_use","id":"a","name":"Read","input":{"path":"a","all":true}}],"role":"assistant"},` +
		`{"content":[{"type":"tool_result","tool_use_id":"a","content":"A","cache_control":{"type":"ephemeral","ttl":"1h"}}],"role":"user"}],` +
		`"max_tokens":9,"tools":[{"name":"Read"}]}`
	if got := string(wire.EncodeRequest(call.Prompt(), nil)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if last.Envelope.Model != "claude-x" || last.Envelope.Headers["anthropic-beta"] != "a,b" || last.Logged.Rebuilt ||
		log.Conversations[0].Toolless || &steps[0].Messages[0] != &last.Messages[0] {
		t.Errorf("%+v, %+v", last.Envelope, last.Logged)
	}
}

func TestClaudeKeepsUnusualMarksWhereTheyWere(t *testing.T) {
	last := stepsOf(t, folder(t, "s.jsonl", loggedRequests(`{"path":["messages",2,"content",0],"value":{"type":"ephemeral"}},`+usualMarks)))[1]
	var got []prompt.Mark
	for _, m := range last.Messages {
		got = append(got, m.Parts[0].Mark())
	}
	if !slices.Equal(got, []prompt.Mark{prompt.ShortMark, 0, 0, prompt.ShortMark, prompt.LongMark}) || last.Logged.Mark != prompt.Unmarked {
		t.Errorf("marks %v, and %v beside them", got, last.Logged.Mark)
	}
}

func TestClaudeRebuildsARequestWhoseMessageIsNotInTheLog(t *testing.T) {
	log := folder(t, "s.jsonl", strings.Replace(loggedRequests(usualMarks), `"content":"A"`, `"content":"edited"`, 1))
	wantSteps(t, log, "rules | note, go | today > a", "go | a | a=edited > done")
	if steps := stepsOf(t, log); steps[0].Logged.Rebuilt || !steps[1].Logged.Rebuilt || string(steps[0].Tools) != `[{"name":"Read"}]` {
		t.Errorf("%+v, %+v, tools %s", steps[0].Logged, steps[1].Logged, steps[0].Tools)
	}
}
