package metric_test

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"contextbench/core"
	"contextbench/metric"
)

var nan, inf = math.NaN(), math.Inf(1)

// answers makes a row for each score: 1,000 tokens in, 400 passed on, 500 billed for a cent, in one second.
func answers(system string, scores ...float64) []core.Row {
	rows := make([]core.Row, len(scores))
	for i, score := range scores {
		rows[i] = core.Row{
			System: system, Dataset: "qa", ExampleID: strconv.Itoa(i), Position: i, Outcome: core.Answered,
			Scores: map[string]float64{"f1": score}, ScoreField: "f1",
			InputTokens: 1000, OutputTokens: new(400), TokenSource: core.SourceMeasured,
			CostUSD: new(0.01), Latency: new(1.0), Metadata: billOf(500),
		}
	}
	return rows
}

func billOf(tokens int) core.Metadata { return core.Metadata{Usage: core.Usage{PromptTokens: tokens}} }

func times(n int, scores ...float64) []float64 { return slices.Repeat(scores, n) }

// with changes the rows at the given places, or all of them.
func with(rows []core.Row, change func(*core.Row), places ...int) []core.Row {
	for i := range rows {
		if len(places) == 0 || slices.Contains(places, i) {
			change(&rows[i])
		}
	}
	return rows
}

func fail(row *core.Row) {
	overflow(row)
	row.Outcome, row.Error, row.Scores, row.Latency = core.Failed, "HTTP 500", nil, nil
}

func overflow(row *core.Row) {
	row.Outcome, row.Scores, row.Forfeited = core.Overflow, map[string]float64{"f1": 0}, []string{"f1"}
	row.OutputTokens, row.TokenSource, row.CostUSD, row.Metadata = nil, "", new(0.0), core.Metadata{}
}

func unscore(row *core.Row) { row.Scores = nil }
func unprice(row *core.Row) { row.CostUSD = nil }

func bill(tokens int) func(*core.Row) {
	return func(row *core.Row) { row.Metadata, row.CostUSD = billOf(tokens), new(float64(tokens)/50_000) }
}

func groupsOf(size int) func(*core.Row) {
	return func(row *core.Row) { row.Group = strconv.Itoa(row.Position / size) }
}

// analysed summarizes the rows of each system.
func analysed(config core.Config, systems ...[]core.Row) *core.Result {
	r := &core.Result{Config: config, Rows: slices.Concat(systems...)}
	for _, rows := range systems {
		r.Config.Systems = append(r.Config.Systems, core.Profile{Name: rows[0].System})
	}
	r.Summarize(metric.Standard()...)
	return r
}

func run(systems ...[]core.Row) *core.Result { return analysed(core.Config{}, systems...) }

func same(a, b float64) bool { return a == b || math.Abs(a-b) < 1e-9 || math.IsNaN(a) && math.IsNaN(b) }

func checkFigures(t *testing.T, got, want core.Figures) {
	t.Helper()
	for name, value := range want {
		if !same(got.Get(name), value) {
			t.Errorf("%s = %v, want %v", name, got.Get(name), value)
		}
	}
}
