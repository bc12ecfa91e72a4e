package rewrite

import (
	"encoding/json"
	"reflect"
	"testing"

	"contextbench/core"
	"contextbench/prompt"
)

func TestARewriteChangesOnlyThePrompt(t *testing.T) {
	logged := core.Request{
		Dataset: "d", ExampleID: "1", API: prompt.Responses, Model: "m", Mark: prompt.LongMark, SystemPrompt: "Be brief.",
		History: []core.Message{prompt.NewMessage("user", "Hi")}, Tools: json.RawMessage(`[{"name": "a"}, {"name": "b"}]`),
		Envelope: &core.Envelope{API: prompt.Responses, Params: json.RawMessage(`{"store":false}`)},
	}
	shown := Show("7", logged)
	whole, err := json.Marshal(shown)
	if err != nil || shown.API != prompt.Responses {
		t.Fatalf("shown as %s: %v", whole, err)
	}
	if same, err := Read(whole); err != nil || !reflect.DeepEqual(same.Apply(logged), logged) {
		t.Errorf("the input, given back, became %+v: %v", same.Apply(logged), err)
	}

	changes, err := Read([]byte(`{"messages": [{"type": "function_call_output", "call_id": "c", "output": "ok"}], "tools": [{"name":"b"}]}`))
	got, want := changes.Apply(logged), logged
	want.SystemPrompt, want.History, want.Tools = "", got.Messages(), json.RawMessage(`[{"name":"b"}]`)
	if err != nil || !reflect.DeepEqual(got, want) || got.History[0].Text() != "ok" {
		t.Errorf("got %+v: %v", got, err)
	}
}
