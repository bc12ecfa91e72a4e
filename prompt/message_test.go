package prompt

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func parse(t testing.TB, messages ...string) (parsed []Message) {
	t.Helper()
	for _, raw := range messages {
		m, err := ParseMessage(raw)
		if err != nil {
			t.Fatalf("%s: %v", raw, err)
		}
		parsed = append(parsed, m)
	}
	return parsed
}

func user(blocks ...string) string {
	return `{"role":"user","content":[` + strings.Join(blocks, ",") + `]}`
}

func text(words string) string { return `{"type":"text","text":"` + words + `"}` }

func marked(block string) string {
	return strings.TrimSuffix(block, "}") + `,"cache_control":{"type":"ephemeral"}}`
}

const (
	image      = `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"iVBORw0KGgo="}}`
	inputImage = `{"type":"input_image","image_url":"data:image/png;base64,iVBORw0KGgo=","detail":"auto"}`
	chatImage  = `{"type":"image_url","image_url":{"url":"data:image/png;base64,iVBORw0KGgo="}}`
	thinking   = `{"type":"thinking","thinking":"hm","signature":"sig"}`
	chatCall   = `{"role":"assistant","content":null,"tool_calls":[{"id":"a.1","type":"function","function":{"name":"f","arguments":"{\"x\":1}"}}]}`
)

func TestMessagesComeBackEqual(t *testing.T) {
	for _, raw := range []string{
		`{}`, `{"id":"stored"}`, `{"role":null,"content":"a"}`, `{"role":"user"}`, `{"role":"user","content":""}`, `{"role":"user","content":null}`,
		user(), user(text("a")), user(marked(text("a")), image, `{"type":"new","x":[1.50]}`), chatCall,
		`{"role":"assistant","tool_calls":[{"id":"1","type":"custom","custom":{"name":"f","input":"x"}}]}`,
		`{"role":"assistant","content":"","tool_calls":[],"refusal":null,"reasoning_content":"hm","name":"n"}`,
		`{"role":"assistant","content":null,"function_call":{"name":"f","arguments":"{}"}}`, `{"role":"function","name":"f","content":"a"}`,
		`{"role":"tool","tool_call_id":"1","content":[` + text("a") + `,` + chatImage + `]}`, `{"role":"tool","tool_call_id":"1","content":[]}`,
		`{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"a","annotations":[]}]}`,
		`{"type":"function_call_output","call_id":"1","output":[` + inputImage + `]}`, `{"type":"compaction_trigger"}`,
		`{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"f"}]}`,
	} {
		m := parse(t, raw)[0]
		stored, err := json.Marshal(m)
		var again Message
		if err != nil || json.Unmarshal(stored, &again) != nil || canonical(string(stored)) != canonical(raw) || !again.Equal(m) {
			t.Errorf("%s became %s: %v", raw, stored, err)
		}
	}
}

func TestAnyTextSurvivesInAnyPart(t *testing.T) {
	messages := parse(t, `{"role":"user","content":"a"}`, user(text("a")), user(`{"type":"tool_result","content":[`+text("a")+`]}`),
		`{"type":"function_call_output","output":"a"}`, `{"role":"tool","content":[`+text("a")+`]}`)
	rapid.Check(t, func(t *rapid.T) {
		awkward := rapid.StringOf(rapid.RuneFrom([]rune("aaaa <&#[]\"\\\n\r\t\x00\x1f\x7f\u2028😀")))
		want := rapid.OneOf(rapid.String(), awkward).Draw(t, "text")
		for _, m := range messages {
			var got Message
			if sent := m.WithText(want).AppendJSON(nil); json.Unmarshal(sent, &got) != nil || got.Text() != want {
				t.Fatalf("sent %s", sent)
			}
		}
	})
}

func TestAPartsTextChangesAndNothingElse(t *testing.T) {
	// Each has the text "old", which is b2xk in base64.
	for raw, kind := range map[string]Kind{
		`{"role":"user","content":"old"}`: Text, user(marked(text("old"))): Text, user(`{"type":"input_text","text":"old"}`): Text,
		user(`{"type":"refusal","refusal":"old"}`):                                              Text,
		user(`{"type":"document","title":"t","source":{"type":"text","data":"old"}}`):           Text,
		user(`{"type":"document","source":{"type":"base64","data":"b2xk"}}`):                    Text,
		user(`{"type":"document","source":{"type":"content","content":[` + text("old") + `]}}`): Text,
		user(`{"type":"search_result","source":"s","content":[` + text("old") + `]}`):           Text,
		user(`{"type":"file","file":{"file_data":"data:text/plain;base64,b2xk"}}`):              Text,
		user(`{"type":"input_file","filename":"f","file_data":"data:text/csv;base64,b2xk"}`):    Text,

		`{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"f","arguments":"old"}}]}`: Call,
		`{"role":"assistant","function_call":{"name":"f","arguments":"old"}}`:                      Call,
		`{"type":"custom_tool_call","call_id":"1","name":"f","input":"old"}`:                       Call,

		`{"role":"tool","tool_call_id":"1","content":"old"}`:                                                                   Result,
		`{"role":"tool","tool_call_id":"1","content":[` + text("old") + `]}`:                                                   Result,
		user(marked(`{"type":"tool_result","tool_use_id":"1","is_error":true,"content":[` + image + `,` + text("old") + `]}`)): Result,
		`{"type":"function_call_output","call_id":"1","output":[{"type":"input_text","text":"old"},` + inputImage + `]}`:       Result,

		user(`{"type":"thinking","thinking":"old","signature":"s"}`):                                    Reasoning,
		`{"role":"assistant","reasoning_content":"old"}`:                                                Reasoning,
		`{"type":"reasoning","summary":[{"type":"summary_text","text":"old"}],"encrypted_content":"e"}`: Reasoning,
		user(`{"type":"compaction","content":"old"}`):                                                   Opaque,
	} {
		m := parse(t, raw)[0]
		before := m.Parts[0]
		m.Parts = []Part{before.WithText("new")}
		want := strings.NewReplacer(`"old"`, `"new"`, "b2xk", "bmV3").Replace(raw)
		if got := string(m.AppendJSON(nil)); before.Kind() != kind || before.Text() != "old" || m.Parts[0].Text() != "new" ||
			canonical(got) != canonical(want) || m.Parts[0].Mark() != before.Mark() || m.Parts[0].Sum() == before.Sum() {
			t.Errorf("%s, of kind %d with %q, became %s", raw, before.Kind(), before.Text(), got)
		}
	}
}

func TestNewTextIsInTheFormOfItsPlace(t *testing.T) {
	result := func(blocks ...string) string {
		return `{"type":"tool_result","content":[` + strings.Join(blocks, ",") + `]}`
	}
	const breakpoint = `,"prompt_cache_breakpoint":{"mode":"explicit"}}`
	for raw, want := range map[string]string{
		user(marked(text("a")), image, text("b")): user(image, marked(text("new"))),
		user(image):      user(text("new"), image),
		user(inputImage): user(`{"type":"input_text","text":"new"}`, inputImage),
		user(result(text("a")), result(text("b"))): user(result(), result(text("new"))),

		user(`{"type":"input_text","text":"a"`+breakpoint, `{"type":"input_text","text":"b"}`): user(`{"type":"input_text","text":"new"` + breakpoint),
		`{"type":"function_call_output","output":[]}`:                                          `{"type":"function_call_output","output":[{"type":"input_text","text":"new"}]}`,
	} {
		if got := parse(t, raw)[0].WithText("new"); !got.Equal(parse(t, want)[0]) {
			t.Errorf("%s became %s", raw, got.AppendJSON(nil))
		}
	}
	parts := parse(t, user(`{"type":"tool_use","input":{"a":1}}`, image))[0].Parts
	if cut := parts[0].WithText(`{"a`); cut.Text() != `{"input":"{\"a"}` || parts[1].WithText("new").raw != image {
		t.Errorf("cut arguments became %s, or an image took text", cut.Text())
	}
}
