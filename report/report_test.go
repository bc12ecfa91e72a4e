package report_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/report"
)

func TestJSONIsTheResult(t *testing.T) {
	r := evaluated(t)
	r.Notes, r.Rows[0].Response = []string{"a note"}, "not \xff UTF-8"
	plain, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	var got, want any
	if err := errors.Join(json.Unmarshal([]byte(render(t, "json", r)), &got), json.Unmarshal(plain, &want)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEveryFormatTakesAnyResult(t *testing.T) {
	for _, format := range report.Formats {
		for _, r := range []*core.Result{{}, ordinary(), troubled(), evaluated(t)} {
			out := render(t, format, r)
			if out == "" || format != "json" && strings.ContainsAny(out, "\x1b\u202e") || strings.Contains(out, "NaN") {
				t.Errorf("%s is empty, or has a control character or NaN:\n%.2000s", format, out)
			}
			if out != render(t, format, r) {
				t.Errorf("%s differs from one time to the next", format)
			}
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriteErrors(t *testing.T) {
	for _, format := range report.Formats {
		if err := report.Write(fullDisk{}, format, ordinary()); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s: got %v", format, err)
		}
	}
	if err := report.Write(io.Discard, "xml", ordinary()); !errors.Is(err, core.ErrBadInput) {
		t.Errorf("xml: got %v", err)
	}
}

func records(t *testing.T, r *core.Result) (rows []map[string]string) {
	t.Helper()
	text, marked := strings.CutPrefix(render(t, "csv", r), "\ufeff")
	lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || !marked {
		t.Fatalf("error %v, byte order mark %v", err, marked)
	}
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestCSV(t *testing.T) {
	rows := records(t, &core.Result{Rows: []core.Row{
		{System: "=a", ScoreField: "f1", Scores: map[string]float64{"f1": 0.25, "@gain": -1e-7, "latency": 1}, Latency: new(2.5)},
		{Outcome: core.Failed, Error: "no", ScoreField: "f1", Forfeited: []string{"f1", core.AnyScore}},
		{Unscored: "no reference", Response: strings.Repeat("é\x00", 40_000)},
	}})
	for i, want := range []map[string]string{
		{"system": "'=a", "score": "0.25", "f1": "0.25", "'@gain": "-0.0000001", "scores.latency": "1", "latency": "2.5"},
		{"score": "0", "f1": "0", "outcome": "error", "error": "no", "total_tokens": "", "latency": ""},
		{"score": "", "f1": "", "output_tokens": "", "cost_usd": "", "unscored": "no reference"},
	} {
		for column, cell := range want {
			if got, ok := rows[i][column]; !ok || got != cell {
				t.Errorf("row %d has %s %q, want %q", i, column, got, cell)
			}
		}
	}
	if n := len(rows[2]["response"]); n > 32_767 {
		t.Errorf("a cell of %d bytes", n)
	}
	for reply, want := range map[string]string{
		"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "-2+3": "'-2+3", "+cmd": "'+cmd", "\tx": "'\tx", "\r=1": "'\n=1", "＝1": "'＝1",
		"-12.5": "-12.5", "a, \"b\"\n=c": "a, \"b\"\n=c",
	} {
		if got := records(t, &core.Result{Rows: []core.Row{{Response: reply}}})[0]["response"]; got != want {
			t.Errorf("%q became %q, want %q", reply, got, want)
		}
	}
}

func TestGatedTextStaysOut(t *testing.T) {
	r := evaluated(t)
	// The gated example is the only one to fail, and keeps text that a run would not have kept.
	r.Rows = slices.DeleteFunc(r.Rows, func(row core.Row) bool { return row.Dataset == "towns" && row.Error != "" })
	last := &r.Examples[len(r.Examples)-1]
	last.Question, last.References = "classified", []string{"classified"}
	last.Transcripts = transcript("classified", "head", "classified")
	r.Rows[len(r.Rows)-1].Extracted = map[string]string{"f1": "classified too"}
	for _, format := range []string{"html", "csv"} {
		if out := render(t, format, r); strings.Contains(out, "classified") || !strings.Contains(out, "Ada7") {
			t.Errorf("%s shows gated text, or hides other text", format)
		}
	}
}

func TestFormatOf(t *testing.T) {
	for path, want := range map[string]string{
		"a.JSON": "json", "a.b/c.Html": "html", "a.htm": "html", "a.csv": "csv", "a.md": "table", "a.TXT": "table", "a.pdf": "", "json": "",
	} {
		if got, err := report.FormatOf(path); got != want || errors.Is(err, core.ErrBadInput) != (want == "") {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
}

func TestSave(t *testing.T) {
	dir, r := t.TempDir(), ordinary()
	path, want := filepath.Join(dir, "run.json"), render(t, "json", r)
	if err := report.Save(path, r); err != nil {
		t.Fatal(err)
	}
	r.Rows[3].Scores["f1"] = math.NaN()
	if err := report.Save(path, r); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("saving what JSON cannot hold: got %v", err)
	}
	got, _ := os.ReadFile(path)
	if files, _ := os.ReadDir(dir); string(got) != want || len(files) != 1 {
		t.Errorf("a failed save changed the file, or left one behind: %v", files)
	}
	if err := report.Save(filepath.Join(dir, "missing", "run.md"), r); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("saving in a missing folder: got %v", err)
	}
}

func TestSaveKeepsPermissionsAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions")
	}
	t.Chdir(t.TempDir())
	err := errors.Join(
		os.WriteFile("usual", nil, 0o666), os.WriteFile("private.md", nil, 0o600), os.Symlink("private.md", "link.md"),
		report.Save("new.md", ordinary()), report.Save("link.md", ordinary()))
	if err != nil {
		t.Fatal(err)
	}
	usual, _ := os.Stat("usual")
	fresh, _ := os.Stat("new.md")
	private, _ := os.Stat("private.md")
	if fresh.Mode() != usual.Mode() || private.Mode() != 0o600 || private.Size() != fresh.Size() {
		t.Errorf("a new file has mode %v, and the link's target %v and %d bytes", fresh.Mode(), private.Mode(), private.Size())
	}
}

func BenchmarkWrite(b *testing.B) {
	r := large(4, "Shelf 9000")
	for _, format := range report.Formats {
		b.Run(format, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := report.Write(io.Discard, format, r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
