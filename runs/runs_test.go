package runs_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	cb "contextbench"
	"contextbench/metric"
	"contextbench/runs"
)

// A cutter forwards half of the context. Its replies depend only on its name, its mood and the request.
type cutter struct {
	profile cb.Profile
	mood    string
}

func system(name string) cutter {
	return cutter{profile: cb.Profile{Name: name, Kind: cb.KindCommand, Model: "gpt-4o-mini"}}
}

func (c cutter) Name() string        { return c.profile.Name }
func (c cutter) Profile() cb.Profile { return c.profile }

func (c cutter) Process(_ context.Context, request cb.Request) (cb.Reply, error) {
	luck := int(crc32.ChecksumIEEE([]byte(c.Name()+c.mood+request.Context)) >> 8)
	if luck%11 == 0 {
		return cb.Reply{}, errors.New("HTTP 500")
	}
	request.Context = request.Context[:len(request.Context)/2]
	return cb.Reply{
		Text: strings.Repeat("é", luck%8), Latency: time.Duration(1+luck%900) * time.Millisecond,
		Forwarded: []cb.Call{{Messages: request.Messages(), Usage: &cb.Usage{PromptTokens: 20 + luck%9, CompletionTokens: 3}}},
	}, nil
}

// dataset has the examples from first up to end, in groups of two.
func dataset(name string, first, end int) cb.Dataset {
	var examples []cb.Example
	for i := first; i < end; i++ {
		examples = append(examples, cb.Example{
			ID: fmt.Sprint(i), Group: fmt.Sprint(i / 2), Context: fmt.Sprintf("Room %d of the %s is on floor %d.", i, name, i%5),
			Question: "Which floor?", Answers: []string{fmt.Sprint(i % 5)}, MainScores: []string{"length"},
		})
	}
	return cb.NewDataset(name, examples...)
}

type change = func(*cb.Run)

func systems(list ...cb.System) change   { return func(r *cb.Run) { r.Systems = list } }
func datasets(list ...cb.Dataset) change { return func(r *cb.Run) { r.Datasets = list } }
func shard(index, count int) change {
	return func(r *cb.Run) { r.Shard = &cb.Shard{Index: index, Count: count} }
}

func stopEarly(r *cb.Run) { r.Referee = &metric.Referee{} }

func evaluate(t *testing.T, changes ...change) *cb.Result {
	t.Helper()
	run := cb.Run{
		Systems: []cb.System{system("a"), system("b")}, Datasets: []cb.Dataset{dataset("hotel", 0, 12), dataset("school", 0, 7)},
		Evaluators: []cb.Evaluator{
			cb.ScoreFunc("length", func(_ cb.Example, a cb.Answer) float64 { return float64(len(a.Text)) / 14 }),
			cb.ScoreFunc("spoke", func(_ cb.Example, a cb.Answer) float64 { return float64(min(1, len(a.Text))) }),
		},
		Metrics: metric.Standard(),
	}
	for _, change := range changes {
		change(&run)
	}
	result, err := cb.Evaluate(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func encode(t *testing.T, value any) []byte {
	t.Helper()
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func checkSame(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(string(encode(t, want)), string(encode(t, got))); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func checkRefused(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, cb.ErrBadInput) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want bad input with %q", err, want)
	}
}

func load(t *testing.T, data []byte) (*cb.Result, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.json")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return runs.Load(path)
}

func TestLoadGivesTheRunsOwnFigures(t *testing.T) {
	for _, want := range []*cb.Result{evaluate(t), evaluate(t, stopEarly)} {
		plain := encode(t, want)
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(
			bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n")))
		if err != nil {
			t.Fatal(err)
		}
		for _, data := range [][]byte{plain, append([]byte("\ufeff"), plain...), wide} {
			got, err := load(t, data)
			if err != nil {
				t.Fatal(err)
			}
			got.Summarize(metric.Standard()...)
			checkSame(t, got, want)
		}
	}
}

func TestLoadRefuses(t *testing.T) {
	good := string(encode(t, evaluate(t)))
	edited := func(old, with string) string { return strings.Replace(good, old, with, 1) }
	for _, c := range [][2]string{
		{"", "is empty"},
		{good[:len(good)/2], "cut short"},
		{good + good, "more text follows"},
		{"# Evaluation Results", "not a saved run"},
		{`{"context": "a"}` + "\n" + `{"context": "b"}`, "no format_version"},
		{`[1, 2]`, "not a saved run"},
		{`{"format_version": 99, "rows": {}}`, "format version 99"},
		{`{"format_version": "1"}`, "damaged"},
		{`{"format_version": 1}`, "names no system"},
		{edited(`"position": 0`, `"position": "0"`), "damaged"},
		{edited(`"name": "b"`, `"name": "a"`), `two systems are named "a"`},
		{edited(`"name": "b"`, `"name": "c"`), `belongs to "b"`},
		{edited(`"example_id": "1"`, `"example_id": "0"`), `row 2 repeats example "0" of hotel`},
		{edited(`"num_examples": 19`, `"num_examples": 20`), "its rows cover 19"},
		{edited(`"num_examples"`, `"shard": {"index": 0, "count": 0}, "num_examples"`), "no shard 0/0"},
	} {
		_, err := load(t, []byte(c[0]))
		checkRefused(t, err, c[1])
	}
	_, err := runs.Load(filepath.Join(t.TempDir(), "absent.json"))
	checkRefused(t, err, "absent.json")
}

// The fixture stands for runs that users have saved. Never write it again.
func TestFormatVersion1(t *testing.T) {
	r, err := runs.Load("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	saved := r.Summary
	r.Summarize(metric.Standard()...)
	for _, system := range []string{"a", "b"} {
		for _, name := range []string{
			"mean_score", "pass_rate", "compression_ratio", "cost_of_pass", "cost_usd", "latency_median", "errors",
			"answer_retention", "pareto_rank", "dataset:hotel",
		} {
			if got, want := r.Summary[system].Get(name), saved[system].Get(name); !(got-want < 1e-9 && want-got < 1e-9) {
				t.Errorf("%s of %s = %v, and was saved as %v", name, system, got, want)
			}
		}
	}
	if e := r.Examples[0]; e.Question != "Which floor?" || e.Digest == "" || len(e.Transcripts) != 1 ||
		!strings.HasPrefix(e.Transcripts[0].Sent[0].Text, "Room 0") || len(e.Transcripts[0].Forwarded) != 2 {
		t.Errorf("the first example is %+v", e)
	}
}

func TestAnOlderRunShowsHowLongItListenedByTheTimesOfItsCalls(t *testing.T) {
	for name, c := range map[string]struct {
		kind      cb.Kind
		gap       time.Duration
		stored    bool
		unchecked bool
	}{
		"a short run":                   {kind: cb.KindMetered, gap: time.Second, unchecked: true},
		"a long run":                    {kind: cb.KindMetered, gap: time.Minute},
		"a short run after another one": {kind: cb.KindMetered, gap: time.Minute, stored: true, unchecked: true},
		"a function has no meter":       {kind: cb.KindCommand, gap: time.Second},
	} {
		old := evaluate(t, systems(system("a"), system("b")), datasets(dataset("hotel", 0, 2)))
		old.FormatVersion, old.Config.Systems[1].Kind = 2, c.kind
		for i := range 2 {
			old.Rows[2+i].Metadata.Charges = []cb.Charge{{Time: time.Unix(1e9, 0).Add(time.Duration(i) * c.gap)}}
		}
		if c.stored {
			old.Rows[2].Reused = 1
		}
		r, err := load(t, encode(t, old))
		if err != nil {
			t.Fatal(err)
		}
		r.Config.MinSaving = new(0.1)
		r.Summarize(metric.Standard()...)
		if got := strings.Contains(string(encode(t, r.Caveats)), "late_calls_unchecked"); got != c.unchecked {
			t.Errorf("%s: the caveats are %+v", name, r.Caveats)
		}
	}
}

func TestRescoreGivesARunWithThatField(t *testing.T) {
	got := evaluate(t)
	checkRefused(t, runs.Rescore(got, "f1"), `no score "f1" for hotel; use one of length, spoke`)
	checkSame(t, got, evaluate(t))
	if err := runs.Rescore(got, "spoke"); err != nil {
		t.Fatal(err)
	}
	got.Summarize(metric.Standard()...)
	checkSame(t, got, evaluate(t, func(r *cb.Run) { r.ScoreField = "spoke" }))
}

func TestRescoreLeavesARowWithoutTheScoreUnscored(t *testing.T) {
	r := &cb.Result{Config: cb.Config{Systems: []cb.Profile{{Name: "a"}}}, Rows: []cb.Row{
		{System: "a", Dataset: "qa", ScoreField: "judge", Scores: map[string]float64{"f1": 1}, Unscored: "scoring failed"},
		{System: "a", Dataset: "qa", ScoreField: "judge", Scores: map[string]float64{"judge": 1}},
	}}
	if err := runs.Rescore(r, "f1"); err != nil {
		t.Fatal(err)
	}
	if _, scored := r.Rows[1].Score(""); scored || r.Rows[0].Unscored != "" || r.Rows[1].Unscored == "" {
		t.Errorf("got %+v", r.Rows)
	}
	r.Rows[1].Dataset = "chat"
	checkRefused(t, runs.Rescore(r, "f1"), "for chat; use one of judge")
}
