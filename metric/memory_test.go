package metric_test

import (
	"math"
	"testing"

	"contextbench/core"
	"contextbench/metric"
)

func TestBreakEven(t *testing.T) {
	// Two histories of three questions. The baseline pays $10 for the first of each, and would pay $2 for a later one.
	result := func(ingest, question float64, change func(base, layer *core.Row)) core.Figures {
		r := &core.Result{Config: core.Config{Systems: []core.Profile{{Name: "baseline"}, {Name: "layer", Kind: core.KindMemory}}}}
		base, layer := with(answers("baseline", times(6, 1)...), groupsOf(3)), with(answers("layer", times(6, 1)...), groupsOf(3))
		for i := range base {
			base[i].CostUSD, base[i].CachedUSD, layer[i].CostUSD = new([]float64{10, 3, 3}[i%3]), new(2.0), new(question)
			if i%3 == 1 { // as where the first question failed
				layer[i].CostUSD, layer[i].IngestUSD = new(question+ingest), &ingest
				layer[i].Metadata.Ingest, layer[i].Metadata.Charges = &core.Ingest{Adds: 5, Seconds: 2}, []core.Charge{{Ingest: true}}
			}
			if change != nil {
				change(&base[i], &layer[i])
			}
		}
		r.Rows = append(base, layer...)
		r.Summarize(metric.Memory{})
		return r.Summary["layer"]
	}
	checkFigures(t, result(20.5, 1, nil), core.Figures{
		"histories": 2, "adds": 10, "empty_adds": nan, "ingest_seconds": 4, "ingest_usd": 41, "question_usd": 1, "cached_question_usd": 2,
	})
	for _, ingest := range []float64{0, 8.5, 9, 9.5, 20, 20.5, 1000} {
		n := 1.0
		for ingest+n >= 10+2*(n-1) {
			n++
		}
		checkFigures(t, result(ingest, 1, nil), core.Figures{"break_even_questions": n})
	}
	checkFigures(t, result(1, 2, nil), core.Figures{"break_even_questions": math.Inf(1)})
	for _, change := range []func(base, layer *core.Row){
		func(base, _ *core.Row) { base.CachedUSD = nil },
		func(base, _ *core.Row) { overflow(base) },
		func(_, layer *core.Row) { layer.CostUSD, layer.IngestUSD = nil, nil },
		func(_, layer *core.Row) { layer.Metadata.Uncounted = []string{"its own calls"} },
	} {
		figures := result(0, 1, change)
		checkFigures(t, figures, core.Figures{"break_even_questions": nan})
	}
	checkFigures(t, result(0, 1, func(_, layer *core.Row) { layer.Metadata.Uncounted = []string{"its own calls"} }), core.Figures{"ingest_usd": nan})
}

func TestScoresByCategory(t *testing.T) {
	rows := with(answers("s", 1, 0, 1, 1), func(row *core.Row) { row.Category = []string{"temporal", "temporal", "multi-hop", ""}[row.Position] })
	checkFigures(t, run(rows).Summary["s"], core.Figures{"category:temporal": 0.5, "category:multi-hop": 1})
}
