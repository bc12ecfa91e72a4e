package metric_test

import (
	"maps"
	"slices"
	"testing"

	"contextbench/core"
	"contextbench/metric"
)

func TestParetoRanks(t *testing.T) {
	summary := map[string]core.Figures{
		"best": {"q": 0.3, "c": 10}, "tied": {"q": 0.30000000000000004, "c": 10}, "cheap": {"q": 0.1, "c": 1},
		"dear": {"q": 0.3, "c": 11}, "endless": {"q": 0, "c": inf}, "unpriced": {"q": 1, "c": nan}, "unscored": {"c": 0},
	}
	want := map[string]int{"best": 1, "tied": 1, "cheap": 1, "dear": 3, "endless": 5}
	if got := metric.ParetoRanks(summary, "q", "c"); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func column(r *core.Result, figure string) (values []float64) {
	for _, system := range r.Config.Systems {
		values = append(values, r.Summary[system.Name].Get(figure))
	}
	return values
}

func checkColumn(t *testing.T, r *core.Result, figure string, want ...float64) {
	t.Helper()
	if got := column(r, figure); !slices.EqualFunc(got, want, same) {
		t.Errorf("%s = %v, want %v", figure, got, want)
	}
}

func TestPareto(t *testing.T) {
	slow := func(row *core.Row) { row.Latency = new(3.0) }
	for name, c := range map[string]struct {
		cost    string
		systems [][]core.Row
		want    []float64
	}{
		"ties": {"", [][]core.Row{answers("a", 1, 0), answers("b", 0, 1), answers("c", 0, 0)}, []float64{1, 1, 3}},
		"only shared examples count": {
			"", [][]core.Row{answers("a", 1, 0, 1, 1, 1, 1, 1), answers("b", 1, 0.5)}, []float64{2, 1},
		},
		"no shared example": {
			"", [][]core.Row{answers("a", 1), with(answers("b", 1), func(row *core.Row) { row.Dataset = "other" })}, []float64{nan, nan},
		},
		"a dead system is behind a useless one": {"", [][]core.Row{answers("a", 0), with(answers("b", 1), fail)}, []float64{1, 2}},

		"all dead":                  {"", [][]core.Row{with(answers("a", 1), fail), with(answers("b", 1), fail)}, []float64{nan, nan}},
		"a dead system is not fast": {"latency", [][]core.Row{answers("a", 1), with(answers("b", 1), fail)}, []float64{1, nan}},
		"an unscored baseline": {
			"", [][]core.Row{with(answers("baseline", 1, 1), unscore), answers("a", 1, 0), answers("b", 1, 1)}, []float64{nan, 2, 1},
		},
		"an unpriced system": {"usd_per_pass", [][]core.Row{answers("a", 0.8), with(answers("b", 1), unprice)}, []float64{1, nan}},
		"latency":            {"latency", [][]core.Row{with(with(answers("a", 1), bill(1)), slow), answers("b", 1)}, []float64{2, 1}},
		"the median of two latencies": {
			"latency",
			[][]core.Row{with(answers("a", 1, 1), slow, 0), with(answers("b", 1, 1), func(row *core.Row) { row.Latency = new(2.0) })},
			[]float64{1, 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkColumn(t, analysed(core.Config{Analysis: core.Analysis{ParetoCost: c.cost}}, c.systems...), "pareto_rank", c.want...)
		})
	}
}

func TestParetoFollowsTheSummary(t *testing.T) {
	recall := func(value float64) func(*core.Row) { return func(row *core.Row) { row.Scores["recall"] = value } }
	r := run(with(answers("a", 1, 1), recall(0.2)), with(answers("b", 0.8, 0.8), recall(0.9)))
	r.Summarize(metric.MeanScore{Field: "recall"}, metric.CostOfPass{}, metric.Pareto{Quality: "score"})
	checkColumn(t, r, "pareto_rank", 2, 1)
	checkColumn(t, r, "frontier_share", nan, nan)

	r.Summarize(metric.CompressionRatio{}, metric.Pareto{Cost: "mean_output_tokens"})
	checkColumn(t, r, "pareto_rank", 1, 2)
	r.Rows = r.Rows[:3]
	r.Summarize(metric.CompressionRatio{}, metric.Pareto{Cost: "mean_output_tokens"})
	checkColumn(t, r, "pareto_rank", nan, nan)
}

func TestFrontierShare(t *testing.T) {
	for _, n := range []int{20, 2000} { // the latter are pooled
		r := run(answers("a", times(n, 1, 0)...), answers("b", times(n, 0, 1)...), with(answers("c", times(n, 1, 0)...), bill(501)))
		shares := column(r, "frontier_share")
		if shares[0] < 0.45 || shares[0] > 0.62 || shares[1] < 0.45 || shares[1] > 0.62 || shares[2] != 0 {
			t.Errorf("two equals and a dearer copy of one have the shares %v", shares)
		}
	}
	// The same losses are surely real in 40 examples, and may be chance in one group of four.
	systems := func(size int) *core.Result {
		lossy := answers("b", slices.Concat(times(40, 0), times(120, 1))...)
		return run(with(answers("a", times(160, 1)...), groupsOf(size)), with(lossy, groupsOf(size)))
	}
	checkColumn(t, systems(1), "frontier_share", 1, 0)
	if share := column(systems(40), "frontier_share")[1]; share < 0.27 || share > 0.37 {
		t.Errorf("share = %v, want about (3/4)^4", share)
	}
}
