package records

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

var textColumns = Columns{"id": nil, "text": nil}

// list gives each record as its position and fields, up to the first error.
func list(name string, r io.Reader, columns Columns) (all []string, err error) {
	for record, err := range All(name, r, columns) {
		if err != nil {
			return all, err
		}
		line := record.String() + ":"
		for _, field := range record.Fields {
			line += fmt.Sprintf(" %s=%s", field.Name, field.Value)
		}
		all = append(all, line)
	}
	return all, nil
}

func gzipped(text string) string {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = io.WriteString(w, text)
	w.Close()
	return buffer.String()
}

func wide(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestText(t *testing.T) {
	const row = `id="1" text="é"`
	for _, c := range []struct {
		name, text string
		want       []string
	}{
		{"spelling.jsonl", `{"z":5.0,"a":9007199254740993,"o":{"y":1, "b":null}}`,
			[]string{`line 1: z=5.0 a=9007199254740993 o={"y":1, "b":null}`}},
		{"blank.jsonl", "\n{\"a\":1}\r\n \r\n{\"a\":\"\u2028\"}\n\n", []string{"line 2: a=1", "line 4: a=\"\u2028\""}},
		{"lines.json", "{\n\"a\":1}\n{\"a\":2}", []string{"line 1: a=1", "line 3: a=2"}},
		{"array.JSON", "[\n{\"a\":1}, {\"a\":2}\n,\n{}]\n",
			[]string{"line 2 (record 1): a=1", "line 2 (record 2): a=2", "line 4 (record 3):"}},
		{"bom.jsonl", "\ufeff" + `{"id":"1","text":"é"}`, []string{"line 1: " + row}},
		{"wide.jsonl.GZ", gzipped(wide(unicode.BigEndian, `{"id":"1","text":"é"}`)), []string{"line 1: " + row}},
		{"excel.tsv", wide(unicode.LittleEndian, "id\ttext\r\n1\té\r\n"), []string{"line 2: " + row}},
		{"sep.csv", "sep=;\nid;text\n1;é", []string{"line 3: " + row}},
		{"title.csv", "Text,,\n\"My 5\" disks, 2024\n\n id , text ,,\n,,,\n\n1,é,,\n", []string{"line 7: " + row}},
		{"mac.csv", "id,text\r1,é\r", []string{"line 2: " + row}},
		{"joined.csv", "id,text\n1,é\nid,text\n1,é\n", []string{"line 2: " + row, "line 4: " + row}},
		{"padded.csv", "id, text\n1, \"a, b\"\n", []string{`line 2: id="1" text="a, b"`}},
		{"indent.csv", "id,text\n1,  a\n", []string{`line 2: id="1" text="  a"`}},
		{"quotes.csv", "id,text\r\n1,\"a\r\n\"\"b\"\"\"\r\n2,5\" disk\r\n",
			[]string{`line 2: id="1" text="a\n\"b\""`, `line 4: id="2" text="5\" disk"`}},
		{"single.tsv", "text\na,b\n", []string{`line 2: text="a,b"`}},
		{"gaps.tsv", "\tid\ttext\n0\t\ta,b;c\n", []string{`line 2: ="0" id="" text="a,b;c"`}},
	} {
		for _, r := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
			got, err := list(c.name, r, textColumns)
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", c.name, err, diff)
			}
		}
	}
}

func TestBadText(t *testing.T) {
	cut := gzipped(strings.Repeat("{}\n", 10))
	for _, c := range []struct{ name, text, want string }{
		{"a.jsonl", " \n", "a.jsonl: the file is empty"},
		{"a.json", "[]", "a.json: the file is empty"},
		{"a.csv", "id,text\n", "a.csv: the file is empty"},
		{"a.parquet", "", "the file is empty"},
		{"a.parquet", "id,text\n1,2\n", "cannot be read as Parquet"},
		{"a.jsonl", "{}\n{\"a\":1\n{}\n", "line 2: broken JSON"},
		{"a.jsonl", "{}\n{\"a\":\"b\n{}\n", "line 2: broken JSON"},
		{"a.jsonl", "{}\n\n{\"a\":", "line 3: broken JSON: the file ends too soon"},
		{"a.jsonl", "{},\n{}", "broken JSON: there is a comma too many"},
		{"a.jsonl", `{"a":NaN}`, "write null"},
		{"a.jsonl", `{"a":Infinity}`, "write null"},
		{"a.jsonl", "{}\n// note", "line 2: broken JSON: JSON has no comments"},
		{"a.json", "```json\n{}\n```", "Markdown fence"},
		{"a.jsonl", `{'a':1}`, "double quotes"},
		{"a.csv", "id,text\n1,a\x00\n", "line 2: it holds a NUL"},
		{"a.jsonl", "{}\n[{}]", "line 2: a record must be a JSON object"},
		{"a.jsonl", "{}\n]", "line 2: broken JSON"},
		{"a.json", "[{},\n{}", "the file ends too soon"},
		{"a.json", "[{},]", "a comma too many"},
		{"a.json", "[{}]\n[{}]", "line 2: there is more after the JSON array"},
		{"a.json", "[{},\n3]", "line 2 (record 2): a record must be a JSON object"},
		{"a.jsonl", "{}\n{\"a\":\"caf\xe9\"}", "line 2: these bytes are not UTF-8"},
		{"a.jsonl", "{\x00}\x00", "line 1: these bytes are not UTF-8"},
		{"a.jsonl", "\x89PNG", "line 1: these bytes are not UTF-8"},
		{"a.csv", "id,text\n1,a\n2,caf\xe9\n", "line 3: these bytes are not UTF-8"},
		{"a.csv", "i\x00d\x00", "line 1: these bytes are not UTF-8"},
		{"a.csv", "a,b\n1,2\n", `the header is "a,b"`},
		{"a.csv", "id,text\n1,a,b\n", "line 2: the header has 2 columns and this row has 3"},
		{"a.csv", "id,text\n1,a\nb\n", "line 3: the header has 2 columns and this row has 1"},
		{"a.csv", "id,text\n1,\"a\n2,b\n", "line 2: cell 2 opens with a double quote"},
		{"a.tsv", "id\ttext\n1\t\"a\" b\n2\t\"c\"\n", "line 2: cell 2 opens with a double quote"},
		{"a.txt", "id,text\n", "it is read as JSON"},
		{"a.jsonl.gz", "{}\n{}\n{}\n{}\n", "not gzip data"},
		{"a.jsonl.gz", cut[:len(cut)-4], "cut short"},
		{"a.csv.gz", cut[:len(cut)-4], "cut short"},
	} {
		if _, err := list(c.name, strings.NewReader(c.text), textColumns); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: got %v, want %q", c.name, c.text, err, c.want)
		}
	}
}

func TestRead(t *testing.T) {
	type row struct {
		ID      int64 `json:"id"`
		Answers []struct {
			Text string `json:"text"`
		} `json:"answers"`
		Note *string `json:"note,omitempty"`
	}
	const good = `{"id":9007199254740993,"ID":1,"answers":[{"text":"x"},null]}` + "\n"
	for bad, want := range map[string]string{
		`{"answers":null}`:                       `a.jsonl, line 2: column "id" is missing`,
		`{"id":1,"answers":[{"text":""},{}]}`:    `a.jsonl, line 2: column "answers.text" is missing`,
		`{"id":1,"answers":[{"text":["list"]}]}`: `text" holds`,
	} {
		var rows []row
		var last error
		for r, err := range Read[row]("a.jsonl", strings.NewReader(good+bad)) {
			rows, last = append(rows, r), err
		}
		if len(rows) != 2 || rows[0].ID != 9007199254740993 || rows[0].Answers[0].Text != "x" {
			t.Errorf("got %+v", rows)
		}
		if last == nil || !strings.Contains(last.Error(), want) {
			t.Errorf("got %v, want %s", last, want)
		}
	}
}

func TestWithoutNulls(t *testing.T) {
	got := WithoutNulls([]byte(`[{"a":null,"z":"{","b":null,"c":{"d":null},"e":["x",null,5.0],"f":null},null]`))
	if want := `[{"z":"{","c":{},"e":["x",null,5.0]},null]`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzUnquote(f *testing.F) {
	f.Add(`a\"\\\/\b\f\n\r\t é\u00e9 \ud83d\ude00 \ud83d\u0041 \ude00\ud83d`)
	f.Fuzz(func(t *testing.T, inner string) {
		var want string
		if quoted := []byte(`"` + inner + `"`); isText(quoted) && json.Unmarshal(quoted, &want) == nil && Unquote(quoted) != want {
			t.Errorf("got %q, want %q", Unquote(quoted), want)
		}
	})
}

func FuzzText(f *testing.F) {
	f.Add("[{\"id\":1},\n{\"text\":\"\\ud83d\"}]")
	f.Add("title\nid;text\r\n1;\"a\n\"\"\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.json", "a.csv"} {
			for record, err := range All(name, strings.NewReader(text), textColumns) {
				for _, field := range record.Fields {
					if !isText([]byte(field.Name)) && !strings.ContainsRune(field.Name, 0) || !isText(field.Value) {
						t.Errorf("%s: %q is not text (%v)", name, field, err)
					}
				}
			}
		}
	})
}

func TestRowOfCommas(t *testing.T) {
	commas := strings.Repeat(",", 10*maxCells)
	r := strings.NewReader("id,text\n5\" disk,\"a \"\"b\"\"" + commas + "\"\n" + commas)
	got, err := list("a.csv", r, textColumns)
	if len(got) != 1 || fmt.Sprint(err) != "a.csv, line 3: the row is over the limit of 100000 cells" || r.Len() < len(commas)/2 {
		t.Errorf("got %d rows and %v, with %d bytes unread", len(got), err, r.Len())
	}
}
