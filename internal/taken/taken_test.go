package taken

import (
	"fmt"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/prompt"
)

func call(arguments string) prompt.ToolCall {
	return prompt.ToolCall{ID: "c", Type: "function", Function: prompt.FunctionCall{Name: "run", Arguments: arguments}}
}

func TestKept(t *testing.T) {
	const file = "     1→def total(rows):\n     2→    return sum(r[\"price\"] for r in rows)\n     3→# end"
	const edit = `{"old":"def total(rows):\n    return sum(r[\"price\"] for r in rows)","new":"pass"}`
	for _, c := range []struct{ name, asked, earlier, result, left, action, want string }{
		{name: "a path kept", result: "src/a.py\nsrc/b.py", left: `["src/a.py"]`, action: `{"path":"src/a.py"}`, want: "true"},
		{name: "a path lost", result: "src/a.py\nsrc/b.py", left: "src/b.py", action: `{"path":"src/a.py"}`, want: "false"},
		{name: "the end of a path", result: "calc.py", action: `{"command":"cat /work/toy/calc.py | wc"}`, want: "false"},
		{name: "one of two lost", result: "ids 4711 4712", left: "4711", action: `{"ids":[4711,4712]}`, want: "false"},
		{name: "part of a longer number", result: "id 4711", left: "id 47110", action: `{"id":4711}`, want: "false"},
		{name: "a name", result: `{"owner":"Mara"}`, action: `{"to":"Mara"}`, want: "false"},
		{name: "an edit past line numbers", result: file, left: file, action: edit, want: "true"},
		{name: "an edit cut in half", result: file, left: "def total(rows): ...", action: edit, want: "false"},
		{name: "an edit escaped on the way", result: file, left: fmt.Sprintf("%+q", file), action: edit, want: "true"},
		{name: "an escaped result", result: `{"out":"ok\nbuild_7\ncaf\u00e9.txt"}`, left: "build_7", action: `{"a":"build_7 café.txt"}`, want: "false"},
		{name: "a patch", result: file, action: "*** Begin Patch\n-    return sum(r[\"price\"] for r in rows)", want: "false"},
		{name: "a name without spaces", result: "担当は山田です", action: `{"to":"山田"}`, want: "false"},
		{name: "the user's own words", asked: "Open src/a.py.", result: "src/a.py", action: `{"path":"src/a.py"}`, want: "nil"},
		{name: "the model's own idea", earlier: `{"make":"out_1.txt"}`, result: "made out_1.txt", action: `{"read":"out_1.txt"}`, want: "nil"},
		{name: "words that never stood together", result: "go vet all; go test all", action: `{"c":"vet all go vet"}`, want: "true"},
		{name: "plain words", result: "the tests pass, said git", action: `{"command":"git status"}`, want: "nil"},
		{name: "explanations and bounds", result: "a.py 120", action: `{"description":"a.py","timeout":120}`, want: "nil"},
		{name: "an answer in words", result: "refund 41.50", left: "refund", action: "=You get 41.50 back.", want: "false"},
	} {
		history := func(result string) prompt.Prompt {
			return prompt.Prompt{Messages: []prompt.Message{
				prompt.NewMessage("user", c.asked), prompt.NewReply("", call(c.earlier)), prompt.NewResult("c", result),
			}}
		}
		text, calls := "", []prompt.ToolCall{call(c.action)}
		if words, ok := strings.CutPrefix(c.action, "="); ok {
			text, calls = words, nil
		}
		got := "nil"
		if kept := isKept(text, calls, history(c.result), history(c.left)); kept != nil {
			got = fmt.Sprint(*kept)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAValueLivesOnInALaterCall(t *testing.T) {
	history := func(result string) prompt.Prompt {
		return prompt.Prompt{Messages: []prompt.Message{
			prompt.NewResult("c", result), prompt.NewReply("", call(`{"read":"src/a.py"}`)), prompt.NewResult("c", "ok"),
		}}
	}
	if kept := isKept("", []prompt.ToolCall{call(`{"edit":"src/a.py"}`)}, history("src/a.py"), history("")); kept == nil || !*kept {
		t.Errorf("got %v, want true", kept)
	}
}

// isKept is nil if the action took no value.
func isKept(text string, calls []prompt.ToolCall, sent, forwarded prompt.Prompt) *bool {
	action := &core.Reply{Text: text, ToolCalls: calls}
	view, builder := NewIndex([]*core.Reply{action}).NewView(), new(history.Builder)
	view.Move(builder.Build("", new(core.NewCall(sent))))
	values := view.Taken(action)
	if len(values) == 0 {
		return nil
	}
	view.Move(builder.Build("", new(core.NewCall(forwarded))))
	return new(len(view.Lost(values)) == 0)
}
