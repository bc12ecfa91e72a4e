package dataset

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"contextbench/prompt"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/parquet-go/parquet-go"

	"contextbench/core"
)

func csvOf(rows ...[]string) string {
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(rows)
	return text.String()
}

// withFields reads "context=a question=b".
func withFields(flags string) Options {
	o := Options{Fields: map[string]string{}}
	for flag := range strings.FieldsSeq(flags) {
		field, name, _ := strings.Cut(flag, "=")
		o.Fields[field] = name
	}
	return o
}

func TestOtherToolsFiles(t *testing.T) {
	const (
		plain   = `[{"id":"1","context":"c","question":"q","answers":["a","b"]}]`
		chat    = `[{"id":"1","messages":[{"role":"system","content":"s"},{"role":"user","content":"u"}]}]`
		turns   = `[{"from":"Human","value":"u"},{"from":"gpt","value":"a"}]`
		answers = `{'text': array(['a', 'b'], dtype=object), 'answer_start': array([1, 2], dtype=int32)}`
	)
	group := func(context string) string { return `"context":"` + context + `","group":"` + groupOf(context) + `"` }
	type passage struct {
		Text string `parquet:"text"`
		Blob []byte `parquet:"blob"`
	}
	type row struct {
		Question string    `parquet:"question"`
		Docs     []passage `parquet:"docs,list"`
		Answers  struct {
			Text []string `parquet:"text,list"`
		} `parquet:"answers"`
	}
	one := row{Question: "q", Docs: []passage{{"c", []byte{0xff}}}}
	one.Answers.Text = []string{"a", "b"}
	var table strings.Builder
	if err := parquet.Write(&table, []row{one}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, text, fields, want string }{
		{"squad.json", `{"version":"v2.0","data":[{"title":"T","id":7,"paragraphs":[
			{"context":"c","qas":[{"id":"x","question":"q","answers":[{"text":"a","answer_start":1},{"text":"b"}]},
				{"question":"r","answers":[],"is_impossible":true}]},
			{"context":"e","qas":[]},{"qas":[{"question":"s"}],"context":"d"}]}]}`, "",
			`[{"id":"x",` + group("c") + `,"question":"q","answers":["a","b"]},{"id":"1.2",` + group("c") + `,"question":"r"},
			{"id":"1.3",` + group("d") + `,"question":"s"}]`},
		{"data.jsonl", `{"context":"c","conversations":3,"data":[{"question":"no"}]}`, "", `[{"id":"1","context":"c"}]`},
		{"columns.jsonl", `{"context":"c","question":"q","answers":{"text":["a","b"],"answer_start":[1,2]}}`, "", plain},
		{"flat.jsonl", `{"context":"c","question":"q","answers.text":["a","b"]}`, "", plain},
		{"frame.csv", csvOf([]string{"id", "context", "question", "answers"}, []string{"1", "c", "q", answers}), "", plain},
		{"path.csv", csvOf([]string{"id", "docs", "in.q", "gold"}, []string{"1", `[{'text': 'c'}]`, "q", answers}),
			"context=docs.text question=in.q answer=gold.text", plain},
		{"path.jsonl", `{"paragraphs":[{"S":["c"]}],"in":{"qs":["q","r"]},"out":[{"v":"a"},{"v":"b"}]}`,
			"context=paragraphs.s question=in.qs[0] answer=out[*].v", plain},
		{"path.parquet", table.String(), "context=docs.text", plain},
		{"ragas.jsonl", `{"contexts":["c"],"question":"q","answer":"old","ground_truths":["a","b"]}`,
			"context=contexts answer=ground_truths", plain},
		{"kept.jsonl", `{"context":"c","question":"q","answer":["a","b"],"reference":"p. 4"}`, "answer=answer", plain},
		{"camel.jsonl", `{"context":"c","question":"q","answer":"old","groundTruth":["a","b"]}`, "answer=groundTruth", plain},
		{"sources.jsonl", `{"context":"c","question":"q","answers":["a","b"],"references":["p. 4"],"ground_truth":"a"}`, "", plain},
		{"cited.jsonl", `{"reference":"c","question":"q","answer":["a","b"]}`, "context=reference", plain},
		{"sharegpt.json", `[{"conversations":[{"from":"system","value":"s"},` + turns[1:] + `}]`, "", chat},
		{"system_prompt.jsonl", `{"system_prompt":"s","conversations":` + turns + `}`, "", chat},
		{"system_blocks.jsonl", `{"system":[{"type":"text","text":"s"}],"conversations":` + turns + `}`, "",
			strings.Replace(chat, `"s"`, `[{"type":"text","text":"s"}]`, 1)},
		{"system.jsonl", `{"system":"s","conversations":` + turns + `}`, "", chat},
		{"last.jsonl", `{"system":"s","talk":` + turns + `}`, "messages=talk answer=talk.-1.value",
			strings.Replace(chat, `"messages"`, `"answers":["a"],"messages"`, 1)},
	} {
		var want []core.Example
		if err := json.Unmarshal([]byte(c.want), &want); err != nil {
			t.Fatal(c.name, err)
		}
		got, err := readTwice(t, writeLocal(t, c.name, c.text), withFields(c.fields))
		if c.want == chat || strings.HasPrefix(c.name, "system") { // the last turn is the logged reply
			want[0].Logged = &core.Logged{Reply: new(core.ReplyOf(prompt.NewMessage("assistant", "a")))}
		}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(core.Example{}, "Passages")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.name, err, diff)
		}
	}
}

func TestDoubtfulFilesAreRefused(t *testing.T) {
	cell := func(text string) string { return csvOf([]string{"context"}, []string{text}) }
	user := func(content string) string { return `{"messages":[{"role":"user","content":` + content + `}]}` }
	for _, c := range []struct{ text, fields, want string }{
		{"question,Answer,contexts,Ground Truth\nq,old,c,a\n", "context=contexts", "--field answer=ground_truth or"},
		{`{"contexts":["c"],"answer":"old","ground_truths":["a"]}`, "", "--field answer=ground_truths or"},
		{`{"context":"c","answer":"old","reference":"a"}`, "", "--field answer=reference or"},
		{"context,answer,references\nc,old,a\n", "", "--field answer=references or"},
		{"context,answer,groundTruth,reference\nc,old,a,\n", "", "--field answer=groundTruth or --field answer=answer"},
		{`{"context":"c","answer":"old","References":["p. 4"],"GROUND-TRUTHS":["a"]}`, "", "=References or --field answer=GROUND-TRUTHS or"},
		{"a,b\n1,2\n", "", "entry_point, group, id,"},
		{cell(`['one', 'tw`), "", "looks like a list of passages, but it is cut short"},
		{cell(`['one' ... 'nine']`), "", "looks like a list of passages"},
		{cell(`['one', None]`), "", "holds a null"},
		{cell(`[{'metadata': {}, 'page_content': 'c'}]`), "", "--field context=context.page_content"},
		{cell(`[Document(metadata={'page': 1}, page_content='c')]`), "", "--field context=context.page_content"},
		{`{"docs":[{"title":"T","text":"c"}]}`, "context=docs", "--field context=docs.text"},
		{`{"docs":[{"text":"c"},{"body":"d"}]}`, "context=docs.text", `item 2 has no "text"`},
		{`{"context":"c","gold":{"text":"a"}}`, "answer=gold.txt", `no record has "gold.txt"`},
		{`{"context":"c","answers":[{"text":"a"},{"span":"b"}]}`, "", "--field answers=answers.text"},
		{`{"data":[{"paragraphs":[{"context":"c","qas":[{"question":"q"},{"question":["r"]}]}]}]}`, "", "line 1, nested record 2"},
		{`{"data":[{"paragraphs":[{"context":"c","qas":[{"query":"q"}]}]}]}`, "", "--field question=NAME"},
		{`{"data":[]}`, "", "holds no questions"},
		{`{"conversations":[{"from":"human","text":"u"}]}`, "", `no text under "value"`},
		{`{"conversations":[{"from":"narrator","value":"u"}]}`, "", `the role "narrator"`},
		{`{"messages":[{"role":"user","parts":[{"text":"u"}]}]}`, "", `no text under "content"`},
		{user(`[{"type":"text","content":"u"}]`), "", "text cannot be found"},
		{user(`[{"type":"text","text":"u"},{"type":"passage","body":"c"}]`), "", `not {"type":"passage"`},
		{user(`[{"text":"u"}]`), "", "text cannot be found"},
		{user(`[{"type":"tool_result","content":[{"type":"text","value":"c"}]}]`), "", "text cannot be found"},
	} {
		name := "a.csv"
		if strings.HasPrefix(c.text, "{") {
			name = "a.jsonl"
		}
		_, err := readTwice(t, writeLocal(t, name, c.text), withFields(c.fields))
		if !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestPartsThatNeedNoText(t *testing.T) {
	for kind := range strings.FieldsSeq(`image_url input_audio file refusal image document search_result thinking
		redacted_thinking tool_use tool_result server_tool_use web_search_tool_result container_upload input_image input_file`) {
		if err := checkParts([]byte(`[{"type":"input_text","text":""},{"type":"` + kind + `"}]`)); err != nil {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

// repeated reads as its text, again and again.
type repeated string

func (r repeated) Read(p []byte) (n int, err error) {
	for n+len(r) <= len(p) {
		n += copy(p[n:], r)
	}
	return max(n, copy(p, r)), nil
}

func TestEndlessPipe(t *testing.T) {
	const limit = 1 << 20
	layout, _ := newLayout(nil)
	for line, c := range map[repeated]struct {
		want string
		most int64
	}{
		"y\n":                 {"line 1: broken JSON", limit / 8},
		`{"text":"c"}` + "\n": {`"context" is missing`, limit / 8},
		`{"context":"cd"}`:    {"over the limit of 1 MB", limit + 1},
	} {
		size, err := (&localFile{path: "pipe", layout: layout}).drain(t.Context(), io.Discard, line, limit)
		if !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), c.want) || size > c.most {
			t.Errorf("%q: got %v after %d bytes", line, err, size)
		}
	}
}
