package mockprovider

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// conversations say the same in each protocol.
var conversations = map[string]string{
	"chat/completions": `{"model":"m","tools":[{"type":"function","function":{"name":"f","parameters":{}}}],"messages":[
		{"role":"system","content":"rules"},{"role":"user","content":"ask"},
		{"role":"assistant","content":null,"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"1","content":"found"},{"role":"user","content":"go on"}]}`,
	"messages": `{"model":"m","max_tokens":99,"tools":[{"name":"f","input_schema":{}}],"system":"rules","messages":[
		{"role":"user","content":"ask"},{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"f","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"found"},{"type":"text","text":"go on"}]}]}`,
	"responses": `{"model":"m","tools":[{"type":"function","name":"f","parameters":{}}],"instructions":"rules","input":[
		{"role":"user","content":"ask"},{"type":"function_call","call_id":"1","name":"f","arguments":"{}"},
		{"type":"function_call_output","call_id":"1","output":"found"},{"role":"user","content":"go on"}]}`,
}

func TestOnePromptInEveryProtocol(t *testing.T) {
	want := []Turn{
		{Role: "system", Text: "rules"}, {Role: "user", Text: "ask"}, {Role: "assistant", Calls: []ToolCall{{"1", "f", "{}"}}},
		{Role: "tool", Results: []ToolResult{{"1", "found"}}}, {Role: "user", Text: "go on"},
	}
	p := New(Options{})
	for path, body := range conversations {
		if w := post(p, path, body); w.Code != http.StatusOK {
			t.Fatal(path, w.Body)
		}
	}
	counted := decoded[struct {
		Tokens int `json:"input_tokens"`
	}](t, post(p, "messages/count_tokens", conversations["messages"]))
	for _, call := range p.Ledger() {
		prompt := call.Prompt
		if !reflect.DeepEqual(prompt.Turns, want) || len(prompt.Tools) != 1 || call.PromptTokens() != counted.Tokens ||
			prompt.Text() != "rules\nask\nfound\ngo on\n" {
			t.Errorf("%s: %+v", call.Path, prompt)
		}
	}
}

func decoded[T any](t *testing.T, w *httptest.ResponseRecorder) (value T) {
	t.Helper()
	if err := json.Unmarshal(w.Body.Bytes(), &value); err != nil || w.Code != http.StatusOK {
		t.Fatal(w.Body, err)
	}
	return value
}

func TestRefusals(t *testing.T) {
	const marked = `{"type":"text","text":"a","cache_control":{"type":"ephemeral"}},`
	for _, test := range []struct{ path, old, new, want string }{
		{"chat/completions", `{"role":"tool"`, `{"role":"user","content":"x"},{"role":"tool"`, "not followed by its result"},
		{"chat/completions", `"tool_call_id":"1"`, `"tool_call_id":"2"`, "does not follow a call"},
		{"chat/completions", `"model":"m"`, `"model":"m","system":"x"`, "system: unknown"},
		{"chat/completions", `"model":"m"`, `"model":"gpt-5.4","max_tokens":9`, "max_completion_tokens"},
		{"chat/completions", `"ask"`, `[{"type":"input_text","text":"x"}]`, "not allowed"},
		{"chat/completions", `"ask"`, `"` + words(200) + `"`, "context_length_exceeded"},
		{"chat/completions", `"name":"f","par`, `"name":"a.b","par`, "does not match"},
		{"messages", `"max_tokens":99,`, ``, "max_tokens"},
		{"messages", `"model":"m"`, `"model":"m","stream_options":{}`, "stream_options"},
		{"messages", `"role":"user"`, `"role":"system"`, "unexpected role"},
		{"messages", `"role":"user"`, `"role":"tool"`, "unexpected role"},
		{"messages", `"go on"`, `""`, "non-empty"},
		{"messages", `{"type":"tool_result"`, `{"type":"text","text":"x"},{"type":"tool_result"`, "not followed by its result"},
		{"messages", `{"type":"text"`, strings.Repeat(marked, 5) + `{"type":"text"`, "maximum of 4"},
		{"messages", `{"type":"text"`, marked + `{"cache_control":{"ttl":"1h"},"type":"text"`, "must not come after"},
		{"messages", `{"type":"tool_use"`, `{"type":"thinking","thinking":"x"},{"type":"tool_use"`, "signature"},
		{"messages", `"input_schema"`, `"parameters"`, "input_schema"},
		{"messages", `"ask"`, `"` + words(200) + `"`, "prompt is too long"},
		{"responses", `"instructions"`, `"system"`, "system: unknown"},
		{"responses", `"role":"user"`, `"role":"tool"`, "unknown role"},
		{"responses", `"ask"`, `[{"type":"text","text":"x"}]`, "not allowed"},
		{"responses", `"call_id":"1"`, `"call_id":"2"`, "does not follow a call"},
		{"responses", `"input":[`, `"input":[{"type":"reasoning"},`, "required following item"},
		{"responses", `"model":"m"`, `"model":"m","previous_response_id":"x"`, "previous_response_not_found"},
	} {
		p := New(Options{Window: 100})
		w := post(p, test.path, strings.Replace(conversations[test.path], test.old, test.new, 1))
		if w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), test.want) || p.Total() != 0 {
			t.Errorf("%s, %.60s: %d %s", test.path, test.new, w.Code, w.Body)
		}
	}
	w := httptest.NewRecorder()
	New(Options{}).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/messages", strings.NewReader(conversations["messages"])))
	if w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), "anthropic-version") {
		t.Error(w.Body)
	}
}

func TestBoundThinking(t *testing.T) {
	const newest = "claude-opus-5-6"
	ask := func(o Options, model, system string, turns [][]any, changes object) (*httptest.ResponseRecorder, *Provider) {
		o.Reply = func(Prompt) Reply { return Reply{Thinking: "hm", Text: "so"} }
		p, messages := New(o), []object{{"role": "user", "content": "ask"}}
		for _, blocks := range turns {
			messages = append(messages, object{"role": "assistant", "content": blocks}, object{"role": "user", "content": "more"})
		}
		return post(p, "messages", with(object{"model": model, "max_tokens": 99, "system": system, "messages": messages}, changes)), p
	}
	var turns [][]any
	for range 3 {
		w, _ := ask(Options{}, newest, "rules", turns, nil)
		turns = append(turns, decoded[struct{ Content []any }](t, w).Content)
	}
	foreign := []any{object{"type": "thinking", "thinking": "hm", "signature": "from-a-log"}, text("so", "")}
	shortened := []any{turns[0][0], text("s", "")}
	drop := object{"thinking": object{"type": "adaptive", "block_binding": object{"prefix_mismatch_behavior": "drop_block"}}}
	const refused = -1
	for name, test := range map[string]struct {
		options       Options
		model, system string
		turns         [][]any
		changes       object
		thoughts      int
	}{
		"unchanged":              {Options{}, newest, "rules", turns, nil, 3},
		"another system prompt":  {Options{}, newest, "other", turns, nil, refused},
		"another tool":           {Options{}, "claude-fable-5-1", "rules", turns, object{"tools": []any{object{"name": "f", "input_schema": object{}}}}, refused},
		"a shortened message":    {Options{}, "claude-haiku-5-5", "rules", [][]any{shortened, turns[1]}, nil, refused},
		"a foreign signature":    {Options{}, newest, "rules", [][]any{foreign}, nil, refused},
		"a middle block removed": {Options{}, newest, "rules", [][]any{turns[0], turns[1][1:], turns[2]}, nil, refused},
		"the first removed":      {Options{}, newest, "rules", [][]any{turns[0][1:], turns[1], turns[2]}, nil, 2},
		"all removed":            {Options{}, newest, "other", [][]any{turns[0][1:], turns[1][1:]}, nil, 0},
		"drop_block":             {Options{}, newest, "rules", [][]any{shortened, turns[1], turns[2]}, drop, 1},
		"an older model":         {Options{}, "claude-opus-5-20260601", "other", turns, nil, 3},
		"an old account":         {Options{OldAccount: true}, newest, "other", turns, nil, 3},
		"any model":              {Options{BindThinking: true}, "m", "other", turns, nil, refused},
	} {
		w, p := ask(test.options, test.model, test.system, test.turns, test.changes)
		thoughts := 0
		if strings.Contains(w.Body.String(), "bound to a different conversation") {
			thoughts = refused
		} else {
			for _, turn := range p.Ledger()[0].Prompt.Turns {
				thoughts += strings.Count(turn.Thinking, "hm")
			}
		}
		if thoughts != test.thoughts {
			t.Errorf("%s: %d thinking blocks: %s", name, thoughts, w.Body)
		}
	}
}

func TestStreams(t *testing.T) {
	p := New(Options{Reply: func(Prompt) Reply {
		return Reply{Thinking: "hm", Text: "abcd", Calls: []ToolCall{{Name: "f", Arguments: "{ }"}}}
	}})
	for path, wants := range map[string][]string{
		"chat/completions": {`"content":"ab"`, `"content":"cd"`, `"name":"f"`, `"arguments":" }"`, `"tool_calls"`, `"completion_tokens":5`, "[DONE]"},
		"messages":         {"event: message_start", "signature_delta", `"text":"cd"`, `"partial_json":" }"`, `"output_tokens":5`, "message_stop"},
		"responses":        {"event: response.created", `"delta":"cd"`, `"delta":" }"`, "response.completed", `"output_tokens":5`},
	} {
		stream := `{"stream":true,`
		if path == "chat/completions" {
			stream += `"stream_options":{"include_usage":true},`
		}
		rest := post(p, path, stream+conversations[path][1:]).Body.String()
		for _, want := range wants {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Errorf("%s: no %s in its place", path, want)
			}
		}
	}
}

func TestOutputLimit(t *testing.T) {
	p := New(Options{Reply: func(Prompt) Reply { return Reply{Text: "one two three"} }})
	got := post(p, "chat/completions", with(chat("m", "ask"), object{"max_tokens": 2})).Body.String()
	if !strings.Contains(got, `"content":"one two"`) || !strings.Contains(got, `"length"`) || p.Ledger()[0].Output != 2 {
		t.Error(got)
	}
}

func TestHistoryOnTheServer(t *testing.T) {
	p := New(Options{Reply: func(p Prompt) Reply { return Reply{Text: map[bool]string{true: "summary", false: "said"}[p.Compact]} }})
	type response struct {
		ID     string
		Output []any
	}
	first := decoded[response](t, post(p, "responses", object{"model": "m", "input": "one"}))
	short := decoded[response](t, post(p, "responses/compact", object{"model": "m", "input": "two", "previous_response_id": first.ID}))
	post(p, "responses", object{"model": "m", "input": short.Output})
	post(p, "messages", with(claude(), object{"messages": []object{
		{"role": "user", "content": "one"}, {"role": "assistant", "content": []object{{"type": "compaction", "content": "summary"}}},
		{"role": "user", "content": "two"},
	}}))
	var got []string
	for _, call := range p.Ledger() {
		got = append(got, call.Prompt.Text())
	}
	if !slices.Equal(got, []string{"one\n", "one\nsaid\ntwo\n", "summary\n", "summary\ntwo\n"}) {
		t.Errorf("%q", got)
	}
}

func TestEmbeddings(t *testing.T) {
	p := New(Options{Dimensions: 64})
	floats := decoded[struct {
		Data []struct{ Embedding []float32 }
	}](t,
		post(p, "embeddings", object{"model": "e", "input": []string{"red fox", "Fox, red!", "blue whale"}})).Data
	packed := decoded[struct{ Data []struct{ Embedding string } }](t,
		post(p, "embeddings", object{"model": "e", "input": "red fox", "encoding_format": "base64"})).Data
	data, _ := base64.StdEncoding.DecodeString(packed[0].Embedding)
	unpacked := make([]float32, 64)
	if _, err := binary.Decode(data, binary.LittleEndian, unpacked); err != nil {
		t.Fatal(err)
	}
	fox := floats[0].Embedding
	if !slices.Equal(fox, unpacked) || !slices.Equal(fox, floats[1].Embedding) || slices.Equal(fox, floats[2].Embedding) {
		t.Error(floats, unpacked)
	}
	if got := p.Ledger()[1].Usage; got != (Usage{Input: 2}) {
		t.Error(got)
	}
}
