package core_test

import (
	"encoding/json"
	"strings"
	"testing"

	"contextbench/prompt"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
)

func TestMessagesSurviveJSON(t *testing.T) {
	const logged = `[
		{"role": "user", "name": "ops", "content": [
			{"type": "text", "text": "Read ", "cache_control": {"type": "ephemeral"}},
			{"type": "image_url", "image_url": {"url": "data:,"}}, {"type": "text", "text": "this"}]},
		{"role": "assistant", "content": null, "tool_calls": [
			{"id": "a", "type": "function", "function": {"name": "f", "arguments": "{\"x\": 1}"}}]},
		{"role": "tool", "tool_call_id": "a", "content": ""}]`
	var messages []core.Message
	if err := json.Unmarshal([]byte(logged), &messages); err != nil {
		t.Fatal(err)
	}
	want(t, "text of the parts", messages[0].Text(), "Read \nthis")
	encoded, err := json.Marshal(messages)
	if err != nil {
		t.Fatal(err)
	}
	var before, after any
	if json.Unmarshal([]byte(logged), &before) != nil || json.Unmarshal(encoded, &after) != nil {
		t.Fatal("not JSON")
	}
	want(t, "difference", cmp.Diff(before, after), "")
}

func TestLayout(t *testing.T) {
	history := []core.Message{prompt.NewMessage("user", "H")}
	for wanted, request := range map[string]core.Request{
		"system=C user=Q":                 {Context: "C", Question: "Q"},
		"system=S\n\nC user=Q":            {SystemPrompt: "S", Context: "C", Question: "Q"},
		"system=S user=C\n\nQ":            {SystemPrompt: "S", Context: "C", Question: "Q", ContextAs: core.AsUser},
		"user=Q assistant= tool=C":        {Context: "C", Question: "Q", ContextAs: core.AsTool},
		"user=Q assistant= tool=C user=H": {Context: "C", Question: "Q", ContextAs: core.AsTool, FollowUps: history},
		"user=C":                          {Context: "C", ContextAs: core.AsTool},
		"user=Q":                          {Question: "Q", ContextAs: core.AsTool},
		"user=C user=H":                   {Context: "C", History: history, ContextAs: core.AsUser},
		"system=C user=H user=Q":          {Context: "C", History: history, Question: "Q"},
	} {
		var parts []string
		messages := request.Messages()
		for i, m := range messages {
			parts = append(parts, m.Role+"="+m.Text())
			if m.Role == "tool" {
				want(t, "id of the tool result", m.Parts[0].ID(), messages[i-1].ToolCalls()[0].ID)
			}
		}
		want(t, "layout", strings.Join(parts, " "), wanted)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
