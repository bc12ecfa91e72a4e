package metric_test

import (
	"math"
	"slices"
	"strconv"
	"testing"

	cb "contextbench"
	"contextbench/metric"
)

var nan, inf = math.NaN(), math.Inf(1)

// answers makes a row for each score: 1,000 tokens in, 400 passed on, 500 billed for a cent, in one second.
func answers(system string, scores ...float64) []cb.Row {
	rows := make([]cb.Row, len(scores))
	for i, score := range scores {
		rows[i] = cb.Row{
			System: system, Dataset: "qa", ExampleID: strconv.Itoa(i), Position: i, Outcome: cb.Answered,
			Scores: map[string]float64{"f1": score}, ScoreField: "f1",
			InputTokens: 1000, OutputTokens: new(400), TokenSource: cb.SourceMeasured,
			CostUSD: new(0.01), Latency: new(1.0), Metadata: billOf(500),
		}
	}
	return rows
}

func billOf(tokens int) cb.Metadata { return cb.Metadata{Usage: cb.Usage{PromptTokens: tokens}} }

func times(n int, scores ...float64) []float64 { return slices.Repeat(scores, n) }

// with changes the rows at the given places, or all of them.
func with(rows []cb.Row, change func(*cb.Row), places ...int) []cb.Row {
	for i := range rows {
		if len(places) == 0 || slices.Contains(places, i) {
			change(&rows[i])
		}
	}
	return rows
}

func fail(row *cb.Row) {
	overflow(row)
	row.Outcome, row.Error, row.Scores, row.Latency = cb.Failed, "HTTP 500", nil, nil
}

func overflow(row *cb.Row) {
	row.Outcome, row.Scores, row.Forfeited = cb.Overflow, map[string]float64{"f1": 0}, []string{"f1"}
	row.OutputTokens, row.TokenSource, row.CostUSD, row.Metadata = nil, "", new(0.0), cb.Metadata{}
}

func unscore(row *cb.Row) { row.Scores = nil }
func unprice(row *cb.Row) { row.CostUSD = nil }

func bill(tokens int) func(*cb.Row) {
	return func(row *cb.Row) { row.Metadata, row.CostUSD = billOf(tokens), new(float64(tokens)/50_000) }
}

func groupsOf(size int) func(*cb.Row) {
	return func(row *cb.Row) { row.Group = strconv.Itoa(row.Position / size) }
}

// analysed summarizes the rows of each system.
func analysed(config cb.Config, systems ...[]cb.Row) *cb.Result {
	r := &cb.Result{Config: config, Rows: slices.Concat(systems...)}
	for _, rows := range systems {
		r.Config.Systems = append(r.Config.Systems, cb.Profile{Name: rows[0].System})
	}
	r.Summarize(metric.Standard()...)
	return r
}

func run(systems ...[]cb.Row) *cb.Result { return analysed(cb.Config{}, systems...) }

func same(a, b float64) bool { return a == b || math.Abs(a-b) < 1e-9 || math.IsNaN(a) && math.IsNaN(b) }

func checkFigures(t *testing.T, got, want cb.Figures) {
	t.Helper()
	for name, value := range want {
		if !same(got.Get(name), value) {
			t.Errorf("%s = %v, want %v", name, got.Get(name), value)
		}
	}
}
