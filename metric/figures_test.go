package metric_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"contextbench/core"
	"contextbench/metric"
)

func TestFigures(t *testing.T) {
	four := func() []core.Row { return answers("s", 1, 0.7, 0.5, 0) }
	for name, c := range map[string]struct {
		rows []core.Row
		want core.Figures
	}{
		"plain": {four(), core.Figures{
			"n": 4, "scored": 4, "mean_score": 0.55, "pass_rate": 0.5, "num_passing": 2, "compression_ratio": 0.6,
			"mean_input_tokens": 1000, "mean_output_tokens": 400, "cost_of_pass": 1000, "cost_usd": 0.04, "usd_per_pass": 0.02,
			"errors": 0, "answer_retention": nan, "pareto_rank": nan, "dataset:qa": nan, "ttft_median": nan, "judge_usd": nan,
		}},
		"rounding just below the threshold": {answers("s", 0.6999999999999999, 0.6999), core.Figures{"num_passing": 1}},
		"a failure counts as 0": {with(four(), fail, 0), core.Figures{
			"errors": 1, "unscored": 0, "mean_score": 0.3, "pass_rate": 0.25, "cost_of_pass": 2000, "compression_n": 3,
			"compression_ratio": 0.6, "latency_mean": 1,
		}},
		"a failure keeps the bill of its earlier turns": {
			with(with(four(), fail, 3), bill(900), 3), core.Figures{"cost_of_pass": 1200, "cost_usd": 0.048},
		},
		"an overflow counts as 0":  {with(four(), overflow, 0), core.Figures{"overflows": 1, "errors": 0, "mean_score": 0.3}},
		"a refusal has no latency": {with(four(), overflow), core.Figures{"latency_median": nan, "cost_of_pass": inf}},
		"a truncated reply is scored": {
			with(four(), func(row *core.Row) { row.Outcome = core.Truncated }, 0), core.Figures{"truncated": 1, "mean_score": 0.55},
		},
		"an unscored row is only paid for": {with(four(), unscore, 3), core.Figures{
			"unscored": 1, "scored": 3, "mean_score": 2.2 / 3, "cost_of_pass": 750, "usd_per_pass": 0.015, "cost_usd": 0.04,
		}},
		"nothing scored": {with(four(), unscore), core.Figures{
			"mean_score": nan, "mean_score_low": nan, "pass_rate": nan, "num_passing": nan, "cost_of_pass": nan,
			"usd_per_pass": nan, "compression_ratio": 0.6,
		}},
		"nothing scored but a failure": {with(with(four(), unscore), fail, 0), core.Figures{"mean_score": nan, "errors": 1}},
		"no pass": {
			answers("s", 0, 0.1), core.Figures{"cost_of_pass": inf, "cost_of_pass_high": inf, "usd_per_pass": inf},
		},
		"all failed": {with(four(), fail), core.Figures{
			"mean_score": 0, "cost_of_pass": inf, "usd_per_pass": inf, "cost_usd": nan, "compression_ratio": nan,
			"latency_median": nan,
		}},
		"one bill unpriced": {with(four(), unprice, 2), core.Figures{
			"cost_usd": 0.03, "usd_per_pass": 0.015, "cost_left_out": 1, "cost_of_pass": 1000,
		}},
		"no bill priced": {with(four(), unprice), core.Figures{"cost_usd": nan, "usd_per_pass": nan, "cost_left_out": 0}},
		"a free model": {
			with(four(), func(row *core.Row) { row.CostUSD = new(0.0) }), core.Figures{"cost_usd": 0, "usd_per_pass": 0},
		},
		"no bill seen": {with(four(), bill(0)), core.Figures{"cost_of_pass": nan, "usd_per_pass": nan, "cost_usd": nan}},
		"compression is a ratio of sums": {
			with(four(), func(row *core.Row) { row.InputTokens, row.OutputTokens = 7000, new(13800) }, 0),
			core.Figures{"compression_ratio": -0.5},
		},
		"an unknown output leaves both sums": {
			with(four(), func(row *core.Row) { row.InputTokens, row.OutputTokens = 9000, nil }, 0),
			core.Figures{"compression_ratio": 0.6, "mean_input_tokens": 1000},
		},
		"no output known": {with(four(), func(row *core.Row) { row.OutputTokens = nil }), core.Figures{
			"compression_ratio": nan, "compression_ratio_low": nan, "mean_output_tokens": nan, "mean_input_tokens": 1000,
		}},
		"estimates": {
			with(four(), func(row *core.Row) { row.TokenSource, row.Metadata.Estimated = core.SourceEstimated, true }, 1, 2),
			core.Figures{"compression_estimated": 2, "cost_estimated": 2},
		},
		"retention": {
			with(four(), func(row *core.Row) { row.Retained = new(row.Position > 0) }, 0, 1, 2),
			core.Figures{"answer_retention": 2.0 / 3, "retention_n": 3},
		},
		"the judge is totalled apart": {
			with(four(), func(row *core.Row) { row.Metadata.JudgeTokens, row.Metadata.JudgeUSD = 90, new(0.5) }, 0, 1),
			core.Figures{"judge_tokens": 180, "judge_usd": 1, "cost_usd": 0.04, "cost_of_pass": 1000},
		},
		"an unpriced judge": {
			with(four(), func(row *core.Row) { row.Metadata.JudgeTokens, row.ScoreError = 90, "no verdict" }, 0),
			core.Figures{"judge_usd": nan, "score_errors": 1},
		},
		"latency": {
			with(four(), func(row *core.Row) { row.Latency, row.FirstToken = new(4-float64(row.Position)), new(0.25) }),
			core.Figures{"latency_mean": 2.5, "latency_median": 2.5, "latency_p95": 3.85, "latency_p99": 3.97, "ttft_p95": 0.25},
		},
		"two datasets": {
			with(four(), func(row *core.Row) { row.Dataset = "code" }, 0), core.Figures{"dataset:code": 1, "dataset:qa": 0.4},
		},
	} {
		t.Run(name, func(t *testing.T) { checkFigures(t, run(c.rows).Summary["s"], c.want) })
	}
}

func TestFailureDoesNotPassAThresholdOfZero(t *testing.T) {
	r := analysed(core.Config{Analysis: core.Analysis{Threshold: new(0.0)}}, with(answers("s", 0, 0), fail, 1))
	checkFigures(t, r.Summary["s"], core.Figures{"pass_rate": 0.5})
}

func TestOwnFieldAndThreshold(t *testing.T) {
	r := run(with(answers("s", 0, 0), func(row *core.Row) { row.Scores["recall"] = 0.5 * float64(row.Position) }))
	r.Summarize(metric.MeanScore{Field: "recall"}, metric.PassRate{Field: "recall", Threshold: new(0.5)},
		metric.CostOfPass{Field: "recall", Threshold: new(0.0)}, metric.PerDatasetBreakdown{Field: "recall"})
	checkFigures(t, r.Summary["s"], core.Figures{"mean_score": 0.25, "pass_rate": 0.5, "cost_of_pass": 500, "dataset:qa": 0.25})
}

func TestSystemWithNoRows(t *testing.T) {
	r := run(answers("a", 1, 0))
	r.Config.Systems = append(r.Config.Systems, core.Profile{Name: "silent"})
	r.Summarize(metric.Standard()...)
	checkFigures(t, r.Summary["silent"], core.Figures{
		"n": 0, "mean_score": nan, "cost_of_pass": nan, "cost_usd": nan, "mean_input_tokens": nan, "pareto_rank": nan,
	})
	checkFigures(t, r.Summary["a"], core.Figures{"pareto_rank": 1})
}

// varied makes a run of every kind of row, in two datasets of which one has groups.
func varied(random *rand.Rand, systems, n int) *core.Result {
	var all [][]core.Row
	for system := range systems {
		all = append(all, with(answers(fmt.Sprint("s", system), times(n, 0)...), func(row *core.Row) {
			row.Scores["f1"] = min(1, max(0, 0.6+random.NormFloat64()))
			row.OutputTokens, row.Latency = new(random.IntN(1100)), new(random.ExpFloat64())
			bill(1 + random.IntN(900))(row)
			if row.Position >= n/2 {
				row.Dataset = "documents"
				groupsOf(3)(row)
			}
			if kind := random.IntN(30); kind < 3 {
				[]func(*core.Row){fail, overflow, unscore}[kind](row)
			}
		}))
	}
	return run(all...)
}

func TestIntervalsHoldTheirFiguresInAnyRowOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 20 {
		r := varied(random, 3, 20+10*i)
		r.Config.Sequential, r.Config.ParetoCost = i%2 == 0, []string{"", "latency", "usd_per_pass"}[i%3]
		figures := func() string {
			r.Summarize(metric.Standard()...)
			text, err := json.Marshal([]any{r.Summary, r.Comparisons})
			if err != nil {
				t.Fatal(err)
			}
			return string(text)
		}
		before := figures()
		random.Shuffle(len(r.Rows), func(a, b int) { r.Rows[a], r.Rows[b] = r.Rows[b], r.Rows[a] })
		if after := figures(); after != before {
			t.Fatalf("shuffling the rows changed\n%s\nto\n%s", before, after)
		}
		for _, name := range []string{"mean_score", "pass_rate", "compression_ratio", "cost_of_pass", "usd_per_pass"} {
			f := r.Summary["s1"]
			if !(f[name+"_low"] < f[name] && f[name] < f[name+"_high"]) {
				t.Errorf("run %d: %s is %v, in %v to %v", i, name, f[name], f[name+"_low"], f[name+"_high"])
			}
		}
	}
}

func TestGroupsWidenIntervals(t *testing.T) {
	rows := func() []core.Row { return answers("s", slices.Concat(times(100, 1), times(100, 0))...) }
	width := func(rows []core.Row) float64 {
		f := run(rows).Summary["s"]
		return f["mean_score_high"] - f["mean_score_low"]
	}
	alone, grouped := width(rows()), width(with(rows(), groupsOf(20)))
	if asTen := width(answers("s", times(5, 0, 1)...)); grouped < asTen || alone > asTen/3 {
		t.Errorf("widths: %v alone, %v in ten groups, %v for ten examples", alone, grouped, asTen)
	}
	tagged := with(with(rows(), groupsOf(20)), func(row *core.Row) { row.Dataset = fmt.Sprint("kind", row.Position%20) })
	if got := width(tagged); !same(got, grouped) {
		t.Errorf("ten groups give %v, and %v where their examples are tagged with datasets", grouped, got)
	}
}

func TestAPromptThatAlwaysGrowsIsShownToGrow(t *testing.T) {
	f := run(with(answers("s", times(100, 1)...), func(row *core.Row) { row.OutputTokens = new(1500) })).Summary["s"]
	if high := f.Get("compression_ratio_high"); !(high < -0.4) {
		t.Errorf("the ratio is %v, and at most %v", f["compression_ratio"], high)
	}
}

func BenchmarkStandard(b *testing.B) {
	for _, c := range []struct {
		systems, rows int
		cost          string
	}{{1, 2000, "cost_of_pass"}, {3, 100_000, "cost_of_pass"}, {3, 100_000, "latency"}} {
		b.Run(fmt.Sprintf("%dx%d/%s", c.rows, c.systems, c.cost), func(b *testing.B) {
			r := varied(rand.New(rand.NewPCG(1, 1)), c.systems, c.rows)
			r.Config.ParetoCost = c.cost
			b.ReportAllocs()
			for b.Loop() {
				r.Summarize(metric.Standard()...)
			}
		})
	}
}

func TestOnlyTheModelItselfHasNoDoubtAboutItsCompression(t *testing.T) {
	whole := func(row *core.Row) { row.OutputTokens = new(row.InputTokens) }
	r := &core.Result{Rows: with(append(answers("direct", 1, 1), answers("proxy", 1, 1)...), whole)}
	r.Config.Systems = []core.Profile{{Name: "direct", Kind: core.KindDirect}, {Name: "proxy", Kind: core.KindProxy}}
	r.Summarize(metric.CompressionRatio{})
	direct, proxy := r.Summary["direct"].Get("compression_ratio_high"), r.Summary["proxy"].Get("compression_ratio_high")
	if direct != 0 || !(proxy > 0.5) {
		t.Errorf("the upper ends are %v and %v", direct, proxy)
	}
}
