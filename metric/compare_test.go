package metric_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/metric"
)

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		base, other []float64
		group       int
		want        cb.Verdict
		method      string
	}{
		"10 equal":                {times(10, 1), times(10, 1), 1, cb.Inconclusive, "tango"},
		"1,000 equal":             {times(1000, 1), times(1000, 1), 1, cb.WithinMargin, "tango"},
		"10 equal fractions":      {times(10, 0.4), times(10, 0.4), 1, cb.Inconclusive, "tango"},
		"1,000 equal fractions":   {times(1000, 0.4), times(1000, 0.4), 1, cb.WithinMargin, "tango"},
		"10 a little better":      {times(10, 0.4), times(10, 0.41), 1, cb.Inconclusive, "score"},
		"1,000 a little better":   {times(1000, 0.4), times(1000, 0.41), 1, cb.Better, "score"},
		"surely a little worse":   {times(1000, 0.4), times(1000, 0.39), 1, cb.WithinMargin, "score"},
		"half lost":               {times(30, 1), times(15, 1, 0), 1, cb.Worse, "tango"},
		"1,000 equal in 5 groups": {times(1000, 1), times(1000, 1), 200, cb.Inconclusive, "clustered_score"},
		"all lost in one group":   {times(50, 1), times(50, 0), 50, cb.Inconclusive, "clustered_score"},
		"all lost in 10 groups":   {times(50, 1), times(50, 0), 5, cb.Worse, "clustered_score"},
	} {
		r := run(with(answers("base", c.base...), groupsOf(c.group)), with(answers("s", c.other...), groupsOf(c.group)))
		got := r.Comparisons[0]
		if got.Verdict != c.want || got.Method != c.method || (got.Needed > got.N) != (c.want == cb.Inconclusive) {
			t.Errorf("%s: %s by %s, %v to %v, needing %d", name, got.Verdict, got.Method, *got.Low, *got.High, got.Needed)
		}
	}
}

func TestTheExamplesNeededSettleIt(t *testing.T) {
	for _, pattern := range [][2][]float64{
		{times(10, 1), times(10, 1)}, {times(10, 1), append(times(9, 1), 0)}, {times(5, 0.2, 0.9), times(5, 0.6, 0.6)},
	} {
		compare := func(copies int) cb.Comparison {
			return run(answers("base", times(copies, pattern[0]...)...), answers("s", times(copies, pattern[1]...)...)).Comparisons[0]
		}
		needed := compare(1).Needed
		if compare(needed/10).Verdict == cb.Inconclusive || compare(needed/40).Verdict != cb.Inconclusive {
			t.Errorf("%v: %d examples are too few, or four times too many", pattern, needed)
		}
	}
}

func TestPairing(t *testing.T) {
	base := with(with(answers("Baseline", 1, 1, 1, 0, 1, 1, 1), fail, 0), overflow, 1)
	other := with(with(answers("s", 1, 1, 1, 0, 1, 0.5), fail, 2), unscore, 4)
	c := run(other, base).Comparisons[0]
	if c.System != "s" || c.Baseline != "Baseline" || c.N != 4 || c.Wins != 1 || c.Losses != 2 || *c.Delta != -0.125 {
		t.Errorf("got %+v with delta %v", c, *c.Delta)
	}
}

func TestUnscoredBaseline(t *testing.T) {
	c := run(with(answers("baseline", 1, 1), unscore), with(answers("s", 1, 1), bill(250))).Comparisons[0]
	if c.N != 0 || c.Delta != nil || c.Low != nil || c.PValue != nil || c.Verdict != cb.Inconclusive || *c.CostSaving != 0.5 {
		t.Errorf("got %+v", c)
	}
}

func TestPValuesAreAdjusted(t *testing.T) {
	r := run(answers("base", times(8, 1)...), answers("a", 0, 0, 0, 0, 0, 0, 1, 1), answers("b", times(8, 0)...),
		with(answers("c", 1), unscore))
	if a, b := *r.Comparisons[0].PValue, *r.Comparisons[1].PValue; !same(a, 2.0/64) || !same(b, 2*2.0/256) {
		t.Errorf("p = %v and %v", a, b)
	}
}

func TestGates(t *testing.T) {
	whole := func(name string) []cb.Row {
		return with(answers(name, times(300, 1)...), func(row *cb.Row) { row.OutputTokens = new(1000) })
	}
	good := func() []cb.Row { return answers("s", times(300, 1)...) }
	drop, least := cb.Analysis{MaxDrop: new(0.02)}, cb.Analysis{MinCompression: new(0.6)}
	both := cb.Analysis{MaxDrop: drop.MaxDrop, MinCompression: least.MinCompression}
	for name, c := range map[string]struct {
		analysis cb.Analysis
		systems  [][]cb.Row
		want     string
	}{
		"no gate":         {cb.Analysis{}, [][]cb.Row{whole("a"), with(good(), fail)}, ""},
		"both pass":       {both, [][]cb.Row{whole("first"), good()}, ""},
		"worse":           {drop, [][]cb.Row{whole("a"), with(good(), fail)}, "s fails --max-drop 0.02. Every request failed."},
		"half lost":       {drop, [][]cb.Row{whole("a"), answers("s", times(150, 1, 0)...)}, "Compared with a, the score changes by −0.500 ("},
		"too few":         {drop, [][]cb.Row{whole("a"), good()[:10]}, "a loss of more than 0.02 is possible. About 390 examples in total"},
		"a dead baseline": {drop, [][]cb.Row{with(whole("a"), fail), good()}, "s fails --max-drop 0.02. a: Every request failed."},
		"alone":           {drop, [][]cb.Row{good()}, "nothing to compare"},
		"named baseline":  {least, [][]cb.Row{good(), whole("BASELINE")}, ""},
		"chosen baseline": {cb.Analysis{MinCompression: new(0.6), Baseline: "a"}, [][]cb.Row{good(), whole("a")}, ""},
		"merely first":    {least, [][]cb.Row{whole("a"), good()}, "a fails --min-compression 0.6. Its compression_ratio is 0%"},
		"only a baseline": {least, [][]cb.Row{whole("baseline")}, "nothing to check"},
		"just short":      {least, [][]cb.Row{with(good(), func(row *cb.Row) { row.OutputTokens = new(401) }, 0)}, "is 59.9%"},
		"unknown":         {least, [][]cb.Row{with(good(), func(row *cb.Row) { row.OutputTokens = nil })}, "is unknown"},
		"mostly unknown":  {least, [][]cb.Row{with(good()[:3], func(row *cb.Row) { row.OutputTokens = nil }, 1, 2)}, "only 1 of 3"},
		"estimated":       {least, [][]cb.Row{with(good(), func(row *cb.Row) { row.TokenSource = cb.SourceEstimated })}, "estimate"},
	} {
		got := metric.Gates(analysed(cb.Config{Analysis: c.analysis}, c.systems...))
		if len(got) != min(1, len(c.want)) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	r := analysed(cb.Config{Analysis: least}, whole("direct"), good())
	if r.Config.Systems[0].Kind = cb.KindDirect; len(metric.Gates(r)) > 0 {
		t.Errorf("a direct first system is checked: %q", metric.Gates(r))
	}
	if r.Config.Incomplete, r.Caveats = "interrupted", nil; len(metric.Gates(r)) != 1 {
		t.Errorf("an incomplete run fails with %q", metric.Gates(r))
	}
}

func TestEarlyStoppingThroughTheEngine(t *testing.T) {
	examples, random := make([]cb.Example, 3000), rand.New(rand.NewPCG(1, 1))
	for i := range examples {
		examples[i] = cb.Example{Context: fmt.Sprint(i), Question: "?", MainScores: []string{"right"}}
		if i%2 == 0 {
			examples[i].Group = fmt.Sprint(random.IntN(1500))
		}
	}
	// Each system is wrong on the examples whose number ends in one of its digits.
	system := func(name, wrong string) cb.System {
		return cb.SystemFunc(name, func(_ context.Context, request cb.Request) (cb.Reply, error) {
			return cb.Reply{Text: fmt.Sprint(!strings.Contains(wrong, request.Context[len(request.Context)-1:]))}, nil
		})
	}
	right := cb.ScoreFunc("right", func(_ cb.Example, answer cb.Answer) float64 {
		return float64(strings.Count(answer.Text, "true"))
	})
	r, err := cb.Evaluate(t.Context(), cb.Run{
		Systems: []cb.System{
			system("baseline", "01"), system("half", "012345"), system("same", "01"), system("mended", ""), system("slightly", "012"),
		},
		Datasets: []cb.Dataset{cb.NewDataset("numbers", examples...)}, Evaluators: []cb.Evaluator{right},
		Metrics: metric.Standard(), Settings: cb.Settings{Workers: 8}, Analysis: cb.Analysis{MaxDrop: new(0.2)},
		Referee: &metric.Referee{},
	})
	if err != nil {
		t.Fatal(err)
	}
	cleared := []cb.Verdict{cb.Better, cb.WithinMargin}
	for _, c := range r.Comparisons {
		if asked := r.Summary[c.System]["n"]; float64(c.N) != asked || asked > 1000 || c.Method != "betting" {
			t.Errorf("%s was asked %v times, and compared on %d by %s", c.System, asked, c.N, c.Method)
		}
		// A system that is worse by less than the margin must not be stopped as worse.
		if slices.Contains(cleared, c.Verdict) == (c.System == "half") || c.Verdict == cb.Inconclusive {
			t.Errorf("%s is %s, %v to %v", c.System, c.Verdict, *c.Low, *c.High)
		}
	}
}

func TestALargeGroupYetToComeKeepsTheRunGoing(t *testing.T) {
	for largest, want := range map[int]cb.Verdict{1: cb.WithinMargin, 200: cb.Inconclusive} {
		config := cb.Config{Sequential: true, LargestGroup: largest}
		r := analysed(config, answers("base", times(500, 1)...), answers("s", times(500, 1)...))
		if got := r.Comparisons[0].Verdict; got != want {
			t.Errorf("with groups of up to %d: %s, want %s", largest, got, want)
		}
	}
}

func TestReplayEndsAtTheStop(t *testing.T) {
	recovers := answers("s", slices.Concat(times(40, 0), times(400, 1))...)
	c := analysed(cb.Config{Sequential: true}, answers("base", times(440, 1)...), recovers).Comparisons[0]
	if c.N >= 20 || c.Losses != c.N || *c.Delta != -1 || c.Verdict != cb.Worse || *c.PValue > 0.05 {
		t.Errorf("got %+v", c)
	}
}
