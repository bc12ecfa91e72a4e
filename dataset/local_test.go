package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"contextbench/core"
)

func writeLocal(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// readTwice reads a dataset as a run does.
func readTwice(t *testing.T, spec string, o Options) ([]core.Example, error) {
	t.Helper()
	d, err := Open(t.Context(), spec, o)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	var passes [2][]core.Example
	for i := range passes {
		for example, err := range d.Examples {
			if err != nil {
				return nil, err
			}
			passes[i] = append(passes[i], example)
		}
	}
	if diff := cmp.Diff(passes[0], passes[1]); diff != "" {
		t.Errorf("the second pass differs:\n%s", diff)
	}
	return passes[0], nil
}

func TestLocalRecords(t *testing.T) {
	const (
		lettered = `\n\nA. red\nB. blue\n\nAnswer with the letter of the correct choice.`
		chat     = `{"role":"user","content":"u"},{"role":"assistant","content":"a"}`
		logged   = `"logged":{"reply":{"text":"a","messages":[{"role":"assistant","content":"a"}]}}`
	)
	for _, c := range []struct{ record, want string }{
		{`{"ID":9007199254740993,"Context":"c","QUESTION":"q","answer":42,"group":7,"dataset":"d","other":[1]}`,
			`{"id":"9007199254740993","context":"c","question":"q","answers":["42"],"group":"7","dataset":"d"}`},
		{`{"id":null,"context":["a","b"],"answer":5.0,"answers":["x",null," ",true,"1.0"]}`,
			`{"context":"a\n\nb","passages":["a","b"],"answers":["5.0","5","x","true","1.0"]}`},
		{`{"context":"","question":"q","answer":"[\"a\"]","test":false}`, `{"question":"q","answers":["[\"a\"]"]}`},
		{`{"context":["T\n\na","","b"],"question":"q"}`, `{"context":"T\n\na\n\n\n\nb","passages":["T\n\na","","b"],"question":"q"}`},
		{`{"context":[],"question":"q"}`, `{"passages":[""],"question":"q"}`},
		{`{"context":"c","question":"c"}`, `{"context":"c"}`},
		{`{"context":"a red or blue hat","question":"q","choices":["red","blue"],"answer":"Blue"}`,
			`{"context":"a red or blue hat","question":"q` + lettered + `","choices":["red","blue"],"answers":["Blue"],"correct_letter":"B"}`},
		{`{"context":"c","question":"q","choices":["A) red","B) blue"],"correct_letter":"(a)"}`,
			`{"context":"c","question":"q` + lettered + `","choices":["red","blue"],"correct_letter":"A"}`},
		{`{"context":"(A) 1 (B) 2","question":"q","choices":[1,2],"answer":"b"}`,
			`{"context":"(A) 1 (B) 2","question":"q","choices":["1","2"],"answers":["b"],"correct_letter":"B"}`},
		{`{"context":"def f():","question":"def f():","test":"def check(c): 1","entry_point":"f"}`,
			`{"context":"def f():","question":"Complete the Python function f. Reply with all of it in one code block.",
			"tests":{"start":"def f():","check":"def check(c): 1","entry_point":"f"}}`},
		{`{"context":"c","test_list":["assert f()","assert g()"]}`,
			`{"context":"c","tests":{"asserts":["assert f()","assert g()"]},
			"question":"Write Python code that passes these tests. Reply with it in one code block.\n\nassert f()\nassert g()"}`},
		{`{"context":"c","instruction_id_list":["a:b","c:d"],"kwargs":[{"n":5.0},null]}`,
			`{"context":"c","instructions":[{"id":"a:b","args":{"n":5.0}},{"id":"c:d"}]}`},
		{`{"turns":["one","two"]}`, `{"question":"one","turns":["two"]}`},
		{`{"context":"one","question":"one","turns":["one","two"]}`, `{"question":"one","turns":["two"]}`},
		{`{"context":"c","question":"q","turns":["two"]}`, `{"context":"c","question":"q","turns":["two"]}`},
		{`{"messages":[` + chat + `],"replay":true,"tools":[{"type":"function","function":{"z":1.0,"a":"<"}}]}`,
			`{"messages":[{"role":"user","content":"u"}],` + logged + `,"replay":true,"tools":[{"type":"function","function":{"z":1.0,"a":"<"}}]}`},
		{`{"messages":[` + chat + `],"question":"u"}`, `{"messages":[{"role":"user","content":"u"}],` + logged + `}`},
		{`{"messages":[` + chat + `],"answer":"b"}`, `{"messages":[{"role":"user","content":"u"}],"answers":["b"]}`},
		{`{"system":"s","messages":[{"role":"user","content":"u"}],"question":"q"}`,
			`{"messages":[{"role":"system","content":"s"},{"role":"user","content":"u"}],"question":"q"}`},
		{`{"messages":[` + chat + `],"question":"q"}`, `{"messages":[` + chat + `],"question":"q"}`},
		{`{"messages":[{"role":"user","content":"u","name":null,"tool_calls":null}]}`, `{"messages":[{"role":"user","content":"u"}]}`},
	} {
		want := core.Example{ID: "2"}
		if err := json.Unmarshal([]byte(c.want), &want); err != nil {
			t.Fatal(err)
		}
		path := writeLocal(t, "a.jsonl", "\n"+c.record)
		for _, o := range []Options{{}, {Shuffle: true}} {
			got, err := readTwice(t, path, o)
			if diff := cmp.Diff([]core.Example{want}, got); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", c.record, err, diff)
			}
		}
	}
}

func TestLocalFormatsAgree(t *testing.T) {
	type row struct {
		ID      int      `parquet:"Id"`
		Passage string   `parquet:"Passage"`
		Context string   `parquet:"context"`
		Answer  string   `parquet:"answer"`
		Answers []string `parquet:"answers,list"`
	}
	var table strings.Builder
	if err := parquet.Write(&table, []row{{7, "a; b", "no", "[1]", nil}, {8, "c", "no", "007", []string{"x"}}}); err != nil {
		t.Fatal(err)
	}
	const first, second = `{"id":7,"passage":"a; b","answer":"[1]"}`, `{"id":8,"passage":"c","context":1,"answer":["007","x"]}`
	want := []core.Example{{ID: "7", Context: "a; b", Answers: []string{"[1]"}}, {ID: "8", Context: "c", Answers: []string{"007", "x"}}}
	for name, text := range map[string]string{
		"a.parquet": table.String(),
		"a.jsonl":   first + "\n" + second,
		"a.json":    "[" + first + "," + second + "]",
		"a.tsv":     "id\tpassage\tanswer\tanswers\n7\ta; b\t[1]\t\n8\tc\t007\t[\"x\"]\n",
		"a.CSV":     "\ufeffQuiz;;\r\nID;Passage;Answer\r\n7;\"a; b\";[1]\r\n;;\r\n8;c;\"[\"\"007\"\",\"\"x\"\"]\"\r\n",
	} {
		got, err := readTwice(t, writeLocal(t, name, text), Options{Fields: map[string]string{"Context": "passage"}})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadLocalRecords(t *testing.T) {
	const good, goodRow = `{"id":1,"context":"c"}` + "\n", "context,answers\nc,\n"
	for text, want := range map[string]string{
		good + `{"passage":"c"}`:                                              `a.jsonl, line 2: "context" is missing (the record has passage); if the context has another name, give it with --field context=NAME, and likewise the question`,
		good + `{"context":null,"question":"q"}`:                              `"context" is null`,
		good + `{"context":" "}`:                                              "nothing to ask",
		good + `{"context":"c"`:                                               "a.jsonl, line 2: broken JSON",
		good + `{"id":"1","context":"c"}`:                                     `line 2: the id "1" is repeated from line 1`,
		good + `{"id":"1","context":"c","dataset":"a"}`:                       "is repeated",
		good + `{"context":"c","Context":"d"}`:                                "both give context",
		good + `{"context":"c","answer":{"goal":"x"}}`:                        "answer must hold text or numbers",
		good + `{"context":"c","choices":"a,b"}`:                              "choices must be a list",
		good + `{"context":"c","choices":["x","y"],"answer":1}`:               "neither the text of a choice nor a letter",
		good + `{"context":"c","choices":["B","A"],"answer":"A"}`:             "could mean choice A or B",
		good + `{"context":"c","choices":["x","y"],"correct_letter":"C"}`:     "the choices end at B",
		good + `{"context":"c","choices":["x","y"],"correct_letter":1}`:       "must be a letter",
		good + `{"context":"c","entry_point":"f"}`:                            "needs a test",
		good + `{"context":"c","test":"def check(f): 1"}`:                     "needs an entry_point",
		good + `{"context":"c","instruction_id_list":["a"],"kwargs":[{},{}]}`: "one for each",
		good + `{"context":"c","replay":"maybe"}`:                             "true or false",
		good + `{"context":"c","tools":[{"name":"f"}]}`:                       "tool 1 is not in OpenAI's form",
		good + `{"messages":[{"role":"human"}]}`:                              "message 1 has the role",
		good + `{"messages":[{"role":"assistant","content":"a"}]}`:            "nothing to ask",
		goodRow + ",x":      `a.csv, line 3: "context" is empty`,
		goodRow + "c,[x y]": "answers must be a list",
		"passage,gold\nc,x": "--field context=NAME",
	} {
		name := "a.csv"
		if strings.HasPrefix(text, good) {
			name = "a.jsonl"
		}
		// The fault lies beyond the limit, and must still be found.
		_, err := readTwice(t, writeLocal(t, name, text), Options{Limit: 1})
		if !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestBadSpecs(t *testing.T) {
	path := writeLocal(t, "a.jsonl", `{"context":"c","answer":"x"}`)
	for _, c := range []struct {
		spec string
		o    Options
		want string
	}{
		{"absent.jsonl", Options{}, "no such file"},
		{t.TempDir(), Options{}, "is a folder"},
		{writeLocal(t, "a.xlsx", "PK"), Options{}, "save its sheet as CSV"},
		{writeLocal(t, "a.xls", "PK"), Options{}, "save it as .xlsx"},
		{path, Options{Limit: -1}, "negative"},
		{path, Options{Fields: map[string]string{"passage": "context"}}, "FIELD is one of"},
		{path, Options{Fields: map[string]string{"answer": "glod"}}, `no record has "glod"`},
		{"needle:3m", Options{}, "from 500 to 2m"},
		{"needle:nan", Options{}, "from 500 to 2m"},
		{"needle:0.1k", Options{}, "from 500 to 2m"},
	} {
		if _, err := readTwice(t, c.spec, c.o); !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.spec, err, c.want)
		}
	}
}

func TestLocalName(t *testing.T) {
	path := writeLocal(t, "qa.v2.JSONL.gz", "")
	d, err := Open(t.Context(), path, Options{})
	if err != nil || d.Name != "qa.v2" || d.Source != path {
		t.Fatalf("got %q from %q: %v", d.Name, d.Source, err)
	}
	_ = d.Close()
}

func TestLocalPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a pipe has no path")
	}
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	long := strings.Repeat("word ", 1<<16)
	go func() {
		fmt.Fprintf(w, `{"id":1,"dataset":"a","context":"%s"} {"id":1,"dataset":"b","context":"c"}`, long)
		w.Close()
	}()
	got, err := readTwice(t, fmt.Sprintf("/dev/fd/%d", r.Fd()), Options{})
	if err != nil || len(got) != 2 || got[0].Context != long {
		t.Errorf("got %d examples: %v", len(got), err)
	}
}

func TestOrderAndLimit(t *testing.T) {
	path := writeLocal(t, "a.jsonl", strings.Repeat(`{"context":"c"}`+"\n", 1000))
	read := func(o Options) (ids []string) {
		examples, err := readTwice(t, path, o)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range examples {
			ids = append(ids, example.ID)
		}
		return ids
	}
	if got := read(Options{Limit: 3}); !slices.Equal(got, []string{"1", "2", "3"}) {
		t.Errorf("file order: %v", got)
	}
	all := read(Options{Shuffle: true})
	if !slices.Equal(slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(read(Options{})))) {
		t.Error("shuffling changed the examples")
	}
	for _, limit := range []int{1, 50, 1000, 2000} {
		if !slices.Equal(read(Options{Shuffle: true, Limit: limit}), all[:min(limit, len(all))]) {
			t.Errorf("a sample of %d is not the start of the whole", limit)
		}
	}
	if late := len(slices.DeleteFunc(slices.Clone(all[:100]), func(id string) bool { return len(id) < 3 || id < "500" })); late < 35 || late > 65 {
		t.Errorf("%d of the first 100 come from the second half", late)
	}
	if slices.Equal(read(Options{Seed: new(int64(1))}), all) {
		t.Error("the seed changed nothing")
	}
}

func TestGeneratedLimit(t *testing.T) {
	usual, err := readTwice(t, "Needle:0.5K", Options{})
	more, err2 := readTwice(t, "needle:500", Options{Limit: 120})
	if err != nil || err2 != nil || len(usual) != 100 || len(more) != 120 || !cmp.Equal(usual, more[:100]) {
		t.Errorf("got %d and %d examples: %v, %v", len(usual), len(more), err, err2)
	}
}

// BenchmarkLocalJSONL times one pass over a file, beside encoding/json on the same lines.
func BenchmarkLocalJSONL(b *testing.B) {
	for _, size := range []int{6_000, 500_000} {
		const line = "The rays of light which differ in colour differ also in their refrangibility.\n"
		record, _ := json.Marshal(map[string]string{"context": strings.Repeat(line, size/len(line)), "question": "q"})
		count := 10_000_000 / size
		path := writeLocal(b, "a.jsonl", strings.Repeat(string(record)+"\n", count))
		b.Run(fmt.Sprint("open/", size), func(b *testing.B) {
			b.SetBytes(int64(len(record) * count))
			for b.Loop() {
				d, err := Open(b.Context(), path, Options{})
				if err != nil {
					b.Fatal(err)
				}
				for _, err := range d.Examples {
					if err != nil {
						b.Fatal(err)
					}
				}
				_ = d.Close()
			}
		})
		b.Run(fmt.Sprint("standard/", size), func(b *testing.B) {
			b.SetBytes(int64(len(record)))
			for b.Loop() {
				if err := json.Unmarshal(record, new(struct{ Context, Question string })); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestABlankQuestionAmongOthersIsRefused(t *testing.T) {
	const asked = `{"context":"c","question":"q"}`
	for _, c := range []struct{ name, text, want string }{
		{"a.csv", "context,question,answer\nc,q,a\nd,,b\n", `"question" is blank at line 3, but not at line 2`},
		{"a.jsonl", `{"context":"d","Question":" "}` + "\n" + asked, "is blank at line 1, but not at line 2"},
		{"a.jsonl", asked + "\n" + `{"context":"d","question":null}`, "is blank at line 2"},
		{"a.csv", "context,question\nc,\nd,\n", ""},
		{"a.csv", "context,question\nc,q\nd,d\n", ""},
		{"a.csv", "dataset,context,question\nqa,c,q\nsummaries,d,\n", ""},
		{"a.jsonl", asked + "\n" + `{"question":"","messages":[{"role":"user","content":"u"}]}`, ""},
	} {
		_, err := readTwice(t, writeLocal(t, c.name, c.text), Options{Limit: 1})
		if (err != nil) != (c.want != "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%q: %v", c.text, err)
		}
	}
}
