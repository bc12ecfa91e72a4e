package prompt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestWhatAModelReadsIsCounted(t *testing.T) {
	const words, encoded = "one two three", "b25lIHR3byB0aHJlZQ=="
	empty := Prompt{Messages: parse(t, user())}.Count("")
	for block, blob := range map[string]string{
		text(words): "", `{"type":"tool_result","content":"` + words + `"}`: "",
		`{"type":"document","source":{"type":"text","data":"` + words + `"}}`:           "",
		`{"type":"file","file":{"file_data":"data:text/plain;base64,` + encoded + `"}}`: "",
		`{"type":"input_file","file_data":"` + encoded + `"}`:                           "",

		`{"type":"document","source":{"type":"base64","data":"JVBERi0xLjQ="}}`: "document",
		`{"type":"file","file":{"file_id":"f"}}`:                               "file",
		`{"type":"redacted_thinking","data":"e"}`:                              "reasoning",
		`{"type":"tool_result","content":[` + image + `]}`:                     "image",
	} {
		p := Prompt{Messages: parse(t, user(block))}
		var blobs string
		for blob := range p.Blobs() {
			blobs += blob.Type
		}
		if n := p.Count("") - empty; blobs != blob || blob == "" && n != 3 || blob != "" && n != 0 {
			t.Errorf("%s has %d tokens, and the blobs %q", block, n, blobs)
		}
	}
	if blobs := (Prompt{Messages: parse(t, user(image, inputImage, chatImage))}).Blobs(); len(blobs) != 1 {
		t.Errorf("one image in three spellings is %v", blobs)
	}
}

func TestToolsAreFoundWhereverTheyStand(t *testing.T) {
	p := Prompt{
		Tools:    []byte(`[ {"name":"a", "cache_control":{"type":"ephemeral"}}, {"name":"b","defer_loading":true}]`),
		Messages: parse(t, `{"type":"additional_tools","tools":[{"type":"namespace","name":"n","tools":[{"name":"c"}]},{"type":"web_search"}]}`),
	}
	if got := p.ToolNames(); !slices.Equal(got, []string{"a", "b", "c", "web_search"}) || p.Schemas() != `[{"name":"a"}]` || p.ToolMark() != ShortMark {
		t.Errorf("names %v, schemas %s", got, p.Schemas())
	}
	if got := (Prompt{Params: []byte(`{"functions":[{"name":"f"}]}`)}).ToolNames(); !slices.Equal(got, []string{"f"}) {
		t.Errorf("names %v", got)
	}
}

func TestMarkedMovesTheMarkToTheEnd(t *testing.T) {
	system := func(blocks ...string) string { return strings.Replace(user(blocks...), "user", "system", 1) }
	for want, p := range map[string]Prompt{
		"[2 2]":       {Messages: parse(t, `{"role":"system","content":"s"}`, `{"role":"user","content":"a"}`)},
		"[1 0 0 0 2]": {Messages: parse(t, system(marked(text("s")), text("t")), user(marked(text("a"))), user(text("b"), image))},
		"[0 2 0 0]":   {Messages: parse(t, user(`{"type":"tool_result","content":[`+marked(text("a"))+`]}`), user(text("b"), thinking, text("")))},
		"[0]":         {Messages: parse(t, user(text("a"))), Params: []byte(`{"cache_control":{"type":"ephemeral"}}`)},
	} {
		before, _ := json.Marshal(p.Messages)
		sent, _ := json.Marshal(p.Marked(LongMark).Messages)
		var got Prompt
		var marks []int
		_ = json.Unmarshal(sent, &got.Messages)
		for _, part := range got.Parts() {
			marks = append(marks, int(part.Mark()))
		}
		after, _ := json.Marshal(p.Messages)
		if fmt.Sprint(marks) != want || got.Count("") != p.Count("") || string(before) != string(after) {
			t.Errorf("got %s, want the marks %s and the original unchanged", sent, want)
		}
	}
}

func TestIn(t *testing.T) {
	chat := Prompt{
		Messages: parse(t, `{"role":"system","content":"s"}`, `{"role":"developer","content":"d"}`, user(text("q"), chatImage), chatCall,
			`{"role":"tool","tool_call_id":"a.1","content":"r"}`, `{"role":"tool","tool_call_id":"b","content":[`+text("r")+`]}`),
		Tools: []byte(`[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}]`),
	}
	for api, want := range map[API]string{
		Messages: `[[{"role":"system","content":[` + text("s") + `,` + text("d") + `]},` + user(text("q"), image) + `,
			{"role":"assistant","content":[{"type":"tool_use","id":"a_1","name":"f","input":{"x":1}}]},` +
			user(`{"type":"tool_result","tool_use_id":"a_1","content":"r"}`, `{"type":"tool_result","tool_use_id":"b","content":[`+text("r")+`]}`) + `],
			[{"name":"f","input_schema":{"type":"object"}}]]`,
		Responses: `[[{"role":"system","content":"s"},{"role":"developer","content":"d"},` + user(`{"type":"input_text","text":"q"}`, inputImage) + `,
			{"type":"function_call","call_id":"a.1","name":"f","arguments":"{\"x\":1}"},{"type":"function_call_output","call_id":"a.1","output":"r"},
			{"type":"function_call_output","call_id":"b","output":[{"type":"input_text","text":"r"}]}],
			[{"type":"function","name":"f","parameters":{"type":"object"},"strict":false}]]`,
	} {
		p := chat
		for _, round := range []string{"once", "twice"} { // what is already in the protocol's form stays
			var err error
			p, err = p.In(api)
			if got, _ := json.Marshal([]any{p.Messages, p.Tools}); err != nil || canonical(string(got)) != canonical(want) {
				t.Errorf("%s, %s: %s, %v", api, round, got, err)
			}
		}
	}
}

func TestInRefusesToDropAnything(t *testing.T) {
	both := []API{Messages, Responses}
	for raw, test := range map[string]struct {
		apis []API
		says string
	}{
		`{"role":"user","content":"a","name":"n"}`:                           {both, `"name"`},
		`{"role":"assistant","content":"a","reasoning_content":"hm"}`:        {both, "reasoning"},
		`{"role":"assistant","function_call":{"name":"f","arguments":"{}"}}`: {both, "without an id"},
		user(`{"type":"input_audio","input_audio":{"data":"AA=="}}`):         {both, "input_audio"},
		strings.Replace(chatCall, `:1}`, ``, 1):                              {both[:1], "not a JSON object"},
		user(`{"type":"image_url","image_url":{"url":"u","detail":"low"}}`):  {both[:1], "detail"},
		user(marked(text("a"))):                                              {both[1:], "cache_control"},
	} {
		for _, api := range test.apis {
			if _, err := (Prompt{Messages: parse(t, raw)}).In(api); err == nil || !strings.Contains(err.Error(), test.says) {
				t.Errorf("%s in %s: %v", raw, api, err)
			}
		}
	}
	if _, err := (Prompt{Tools: []byte(`[{"type":"custom","custom":{"name":"f"}}]`)}).In(Messages); err == nil {
		t.Error("Messages took a tool of free text")
	}
}
