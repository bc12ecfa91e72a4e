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

func TestPassages(t *testing.T) {
	request := core.Request{Question: "q"}.WithPassages([]string{"A\n\na", "b"})
	for reply, want := range map[string]struct {
		context  string
		passages []string
	}{
		`{"passages": ["b", "c"]}`:                             {"b\n\nc", []string{"b", "c"}},
		`{"passages": []}`:                                     {"", []string{}},
		`{"context": ["b"], "passages": ["A\n\na", "b"]}`:      {"b", []string{"b"}},
		`{"context": "A\n\na\n\nb", "passages": ["b"]}`:        {"b", []string{"b"}},
		`{"context": "short", "passages": ["A\n\na", "b"]}`:    {"short", nil},
		`{"question": "r", "passages": null}`:                  {request.Context, request.Passages},
		`{"response": "r", "passages": [{"source": "a.pdf"}]}`: {request.Context, request.Passages},
	} {
		changes, err := Read([]byte(reply))
		if got := changes.Apply(request); err != nil || got.Context != want.context || !reflect.DeepEqual(got.Passages, want.passages) {
			t.Errorf("%s: got %+v: %v", reply, got, err)
		}
	}
	for _, reply := range []string{`{"passages": "a"}`, `{"passages": ["a", null]}`, `{"passages": [{"text": "a"}]}`, `{"context": [1]}`} {
		if _, err := Read([]byte(reply)); err == nil {
			t.Errorf("%s was accepted", reply)
		}
	}
}

func TestOnlyAListIsShownAsPassages(t *testing.T) {
	listed := core.Request{}.WithPassages([]string{"A\n\na", "b"})
	replaced := listed
	replaced.Context = "other"
	for want, request := range map[string]core.Request{
		`["A\n\na","b"]`: listed, `[]`: core.Request{}.WithPassages([]string{""}), `null`: replaced,
	} {
		if got, _ := json.Marshal(Show("1", request).Passages); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
