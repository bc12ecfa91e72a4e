package report_test

import (
	"context"
	"errors"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	cb "contextbench"
	"contextbench/metric"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// result has four rows for each system, which edit may change.
func result(summary map[string]cb.Figures, edit func(*cb.Row), systems ...cb.Profile) *cb.Result {
	r := &cb.Result{Config: cb.Config{NumExamples: 4, Systems: systems}, Summary: summary}
	for _, system := range systems {
		for i := range 4 {
			row := cb.Row{
				System: system.Name, Dataset: "qa", Position: i, Outcome: cb.Answered,
				ScoreField: "f1", Scores: map[string]float64{"f1": 1}, OutputTokens: new(10),
			}
			edit(&row)
			r.Rows = append(r.Rows, row)
		}
	}
	return r
}

func figures(score, ratio, cost, rank float64) cb.Figures {
	return cb.Figures{
		"mean_score": score, "mean_score_low": score - 0.02, "mean_score_high": score + 0.02, "pass_rate": score / 2,
		"compression_ratio": ratio, "cost_of_pass": cost, "latency_median": cost / 4000, "pareto_rank": rank,
		"cost_usd": cost / 1000, "usd_per_pass": cost / 1e6, "errors": 0, "n": 4,
	}
}

func comparison(system string, delta, low, high float64, verdict cb.Verdict, tokens, cost float64) cb.Comparison {
	return cb.Comparison{
		System: system, Baseline: "baseline", N: 1431, Delta: &delta, Low: &low, High: &high, PValue: new(math.Pow(high, 4) / 9),
		Wins: 12, Losses: 30, Verdict: verdict, TokenSaving: &tokens, CostSaving: &cost,
	}
}

func ordinary() *cb.Result {
	r := result(map[string]cb.Figures{
		"baseline": figures(0.376, 0, 4291, 2), "kompact": figures(0.364, 0.41, 2447, 1),
		"bm25:0.25": figures(0.214, 0.75, 1815, 1), "my_proxy": figures(0.376, 0.2, 3815, 1),
	}, func(row *cb.Row) { row.CostUSD = new(0.01) },
		cb.Profile{Name: "baseline"}, cb.Profile{Name: "kompact"}, cb.Profile{Name: "bm25:0.25"}, cb.Profile{Name: "my_proxy"})
	r.Config.NumExamples, r.Config.Prices = 1431, "list prices of 2026-03-22"
	r.Comparisons = []cb.Comparison{
		comparison("kompact", -0.012, -0.031, 0.007, cb.Inconclusive, 0.41, 0.28),
		comparison("bm25:0.25", -0.162, -0.3, -0.24, cb.Worse, 0.75, 0.7),
		comparison("my_proxy", 0, -0.01, 0.01, cb.WithinMargin, 0.46, -0.49),
	}
	r.Comparisons[0].Needed, r.Comparisons[0].CostSavingLow, r.Comparisons[0].CostSavingHigh = 9000, new(0.25), new(0.3)
	r.Recommendation = &cb.Recommendation{System: "baseline", Reason: "No system is shown to keep the score."}
	return r
}

func troubled() *cb.Result {
	unknown := math.NaN()
	r := result(map[string]cb.Figures{
		"東京": {
			"mean_score": 0, "pass_rate": 0, "compression_ratio": -0.00001, "compression_estimated": 4, "cost_of_pass": math.Inf(1),
			"errors": 3, "unscored": 1, "cost_usd": unknown, "dataset:qa": 0, "dataset:swebench": unknown, "judge_tokens": 1200,
		},
		"metered": {
			"mean_score": 0.5, "pass_rate": 0.5, "compression_ratio": unknown, "cost_of_pass": 1200, "cost_estimated": 1,
			"overflows": 1, "ttft_median": 0.0021, "answer_retention": 0.75, "dataset:qa": 0.25, "dataset:swebench": 1, "words": 12.5,
		},
	}, func(row *cb.Row) {
		switch {
		case row.System == "東京" && row.Position < 3:
			row.Outcome, row.Error = cb.Failed, []string{"timed out", "HTTP 502", "HTTP 502"}[row.Position]
		case row.System == "東京":
			row.Scores, row.Unscored = nil, "the reference is empty"
		case row.Position == 0:
			row.Outcome, row.Dataset, row.ScoreField, row.Forfeited = cb.Overflow, "swebench", "file_f1", []string{"file_f1"}
		case row.Position == 1:
			row.Findings, row.OutputTokens = []cb.Finding{cb.FoundNoCall}, nil
		default:
			row.Findings = []cb.Finding{
				cb.FoundUnchanged, cb.FoundExtraCalls, cb.FoundRolesChanged, cb.FoundToolsAdded, cb.FoundToolsDropped,
				cb.FoundModelSwapped, cb.FoundMisreported, cb.FoundSharedCache,
			}
			row.Metadata = cb.Metadata{
				Usage: cb.Usage{PromptTokens: 900}, Claimed: &cb.Usage{PromptTokens: 500}, SwappedModel: "tiny",
				Adapted: []string{"temperature was left out"},
			}
		}
	}, cb.Profile{Name: "東京", Kind: cb.KindProxy}, cb.Profile{Name: "metered", Kind: cb.KindMetered})
	r.Config.Systems = append(r.Config.Systems, cb.Profile{Name: "idle"})
	r.Summary["idle"] = cb.Figures{"mean_score": unknown}
	r.Config.Incomplete, r.Config.Shard, r.Notes = "interrupted", &cb.Shard{Index: 1, Count: 4}, []string{"2 calls matched no request."}
	return r
}

// unwrapped is the table on one line.
func unwrapped(t *testing.T, r *cb.Result) string {
	t.Helper()
	return strings.Join(strings.Fields(render(t, "table", r)), " ")
}

func TestTableGolden(t *testing.T) {
	for name, r := range map[string]*cb.Result{
		"ordinary": ordinary(),
		"troubled": troubled(),
		"partial":  result(map[string]cb.Figures{"mine": {"mean_score": 0.5, "tiny": 2.5e-7}}, func(*cb.Row) {}, cb.Profile{Name: "mine"}),
	} {
		checkGolden(t, name, render(t, "table", r))
	}
}

func checkGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".md")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); diff != "" {
		t.Errorf("%s (-want +got; -update rewrites it):\n%s", path, diff)
	}
}

// A proxy reports a number of prompt tokens, and fails with none.
type proxy struct {
	name, model  string
	promptTokens int
}

func (p proxy) Name() string        { return p.name }
func (p proxy) Profile() cb.Profile { return cb.Profile{Kind: cb.KindProxy, Model: p.model} }

func (p proxy) Process(context.Context, cb.Request) (cb.Reply, error) {
	if p.promptTokens == 0 {
		return cb.Reply{}, errors.New("busy")
	}
	return cb.Reply{Usage: &cb.Usage{PromptTokens: p.promptTokens}}, nil
}

func TestTheTableSaysWhatFiguresRestOn(t *testing.T) {
	data := cb.NewDataset("d", cb.Example{Context: strings.Repeat("word ", 100)})
	for want, systems := range map[string][]cb.System{
		"b: It changes the cost by +25% and the prompt tokens by +25%.": {proxy{"a", "gpt-4o", 40}, proxy{"b", "gpt-4o", 50}},
		"b: The cost is only what the system itself reports.":           {proxy{"baseline", "m", 50}, proxy{"b", "m", 40}},
		"b: Used n, and a used m.":                                      {proxy{"a", "m", 50}, proxy{"b", "n", 40}},
		"the baseline, which did not answer":                            {proxy{"baseline", "m", 0}, proxy{"b", "m", 40}},
		"The baseline gave no count":                                    {proxy{"baseline", "m", 50}, proxy{"b", "n", 40}},
	} {
		r, err := cb.Evaluate(t.Context(), cb.Run{Systems: systems, Datasets: []cb.Dataset{data}, Metrics: metric.Standard()})
		if err != nil {
			t.Fatal(err)
		}
		if table := unwrapped(t, r); !strings.Contains(table, want) {
			t.Errorf("want %q in:\n%s", want, table)
		}
	}
}

func TestABaselineThatCannotDoTheTaskIsPointedOut(t *testing.T) {
	for score, want := range map[float64]bool{0.003: true, 0.2: false} {
		r := paired(func(_ *cb.Result, row *cb.Row) { row.Scores["f1"] = score })
		if got := strings.Contains(unwrapped(t, r), "There is no recommendation. This run cannot show which system is better. baseline: The score is only"); got != want {
			t.Errorf("at a score of %v, it is pointed out: %t", score, got)
		}
	}
}

func TestRemovedNothing(t *testing.T) {
	for _, c := range []struct {
		name         string
		kind         cb.Kind
		ratio        float64
		config       cb.Config
		said, hinted bool
	}{
		{name: "only proxy", kind: cb.KindProxy, said: true, hinted: true},
		{name: "growing", kind: cb.KindCommand, ratio: -0.2, said: true, hinted: true},
		{name: "as tool", kind: cb.KindProxy, config: cb.Config{Settings: cb.Settings{ContextAs: cb.AsTool}}, said: true},
		{name: "working", kind: cb.KindProxy, ratio: 0.02},
		{name: "unknown", kind: cb.KindProxy, ratio: math.NaN()},
		{name: "Baseline", kind: cb.KindProxy},
		{name: "chosen", kind: cb.KindProxy, config: cb.Config{Analysis: cb.Analysis{Baseline: "chosen"}}},
		{name: "direct", kind: cb.KindDirect},
	} {
		r := result(map[string]cb.Figures{c.name: {"compression_ratio": c.ratio}}, func(*cb.Row) {}, cb.Profile{Name: c.name, Kind: c.kind})
		r.Config.Settings, r.Config.Analysis = c.config.Settings, c.config.Analysis
		table := unwrapped(t, r)
		if strings.Contains(table, "Removed nothing") != c.said || strings.Contains(table, "--context-as tool") != c.hinted {
			t.Errorf("%s: want said %v and hinted %v:\n%s", c.name, c.said, c.hinted, table)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		"my_proxy:0.25 (a&b) C:\\x <5": "my_proxy:0.25 (a&b) C:\\x <5",
		"a|b\\|c\r\nd":                 `a\|b\\\|c d`,
		"<b>&lt;":                      "&lt;b>&amp;lt;",
		"*a* _b_ `c` ~d~ ![e](f)":      "\\*a\\* \\_b\\_ \\`c\\` ~d\\~ !\\[e](f)",
		"\x1b]0;x\a\u009b\u202e\xff":   `\x1b]0;x\x07\u009b\u202e` + "\ufffd",
	} {
		table := render(t, "table", &cb.Result{Summary: map[string]cb.Figures{name: {"mean_score": 1}}})
		if !strings.Contains(table, "\n| "+want+" ") || !strings.Contains(table, "\n- "+want+": Its mean score") {
			t.Errorf("%q should show as %s:\n%s", name, want, table)
		}
	}
	for name, want := range map[string]string{"# x": `\# x`, "12. x": `12\. x`, "127.0.0.1": "127.0.0.1"} {
		table := render(t, "table", &cb.Result{Summary: map[string]cb.Figures{name: {"mean_score": 1}}})
		if !strings.Contains(table, "- "+want+":") {
			t.Errorf("%q should start its line as %s:\n%s", name, want, table)
		}
	}
}

func TestWideTablesAreSplit(t *testing.T) {
	r := &cb.Result{Summary: map[string]cb.Figures{}}
	for _, letter := range "abcdefghijklmnopqrst" {
		r.Summary["truncate:"+string(letter)] = cb.Figures{"dataset:one": 0.125, "dataset:two": 1}
	}
	table := render(t, "table", r)
	for line := range strings.SplitSeq(table, "\n") {
		if len(line) > 120 {
			t.Errorf("%d columns: %s", len(line), line)
		}
	}
	if n := strings.Count(table, "0.1250"); n != len(r.Summary) {
		t.Errorf("%d of %d systems are shown:\n%s", n, len(r.Summary), table)
	}
}

func TestStandardFiguresAreRecognized(t *testing.T) {
	if _, other, found := strings.Cut(render(t, "table", evaluated(t)), "## Other figures"); found {
		t.Errorf("taken for a user's own:%s", other)
	}
}
