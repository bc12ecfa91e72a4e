package metric_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/metric"
)

var trials = flag.Int("trials", 40, "simulated runs of each scenario")

func TestRecommendation(t *testing.T) {
	system := func(name string, tokens int, scores ...float64) []core.Row {
		return with(answers(name, times(400/len(scores), scores...)...), bill(tokens))
	}
	nearly := slices.Concat(times(99, 1), times(1, 0))
	for name, c := range map[string]struct {
		size             int
		systems          [][]core.Row
		want, try, words string
	}{
		"the cheapest that is safe": {0, [][]core.Row{system("a", 400, 1), system("b", 250, 1), system("c", 50, 1, 0)}, "b", "", "changes the cost by −50%"},
		"safe but dearer":           {0, [][]core.Row{system("a", 1400, 1), system("b", 500, 1)}, "baseline", "", "No system is shown"},
		"promising":                 {0, [][]core.Row{system("a", 400, 1), system("b", 250, nearly...)}, "a", "b", "About 1,600 examples in total would decide it. That would cost about $24.00"},
		"too little data":           {400, [][]core.Row{system("b", 250, nearly...)}, "baseline", "b", "The data has only 400 examples"},
		"some data left":            {500, [][]core.Row{system("b", 250, nearly...)}, "baseline", "b", "all 500 examples of the data, although even those may be too few. That would cost about $7.50"},
	} {
		base := system("baseline", 500, 1)
		r := analysed(core.Config{Datasets: []core.DatasetInfo{{Size: c.size}}}, append(c.systems, base)...)
		if got := r.Recommendation; got.System != c.want || got.Try != c.try || !strings.Contains(got.Reason, c.words) {
			t.Errorf("%s: got %+v", name, got)
		}
		if c.size > 0 && r.Comparisons[0].Needed > c.size {
			t.Errorf("%s: the verdict asks for %d examples", name, r.Comparisons[0].Needed)
		}
	}
}

func TestTheAdviceToKeepTheBaselineNamesASystemThatScoresHigher(t *testing.T) {
	system := func(name string, tokens int, scores ...float64) []core.Row {
		return with(answers(name, times(400/len(scores), scores...)...), bill(tokens))
	}
	base, equal := system("baseline", 500, 1, 1, 0, 0), system("equal", 600, 1, 1, 0, 0)
	got := analysed(core.Config{}, base, equal, system("good", 600, 1, 1, 1, 0), system("best", 750, 1)).Recommendation
	if want := "choose best. It changes the score by +0.500 and the cost by +50%."; got.System != "baseline" || !strings.HasSuffix(got.Reason, want) {
		t.Errorf("got %+v, want %q", got, want)
	}
	if got := analysed(core.Config{}, base, equal).Recommendation; strings.Contains(got.Reason, "choose") {
		t.Errorf("with no better system, got %+v", got)
	}
}

func TestARecommendationSaysWhatTheBaselineDidNotAnswer(t *testing.T) {
	for words, c := range map[string]struct {
		outcome core.Outcome
		from    int
	}{
		"on the 250 examples that baseline answered. It also pays for the 150 examples that were too long for baseline.": {core.Overflow, 250},
		"did not fit the model on 400 of 400 examples":                                                                   {core.Overflow, 0},
	} {
		base := with(answers("baseline", times(400, 1)...), func(row *core.Row) {
			if bill(500)(row); row.Position >= c.from {
				row.Outcome, row.Scores = c.outcome, map[string]float64{"f1": 0}
			}
		})
		r := analysed(core.Config{}, base, with(answers("s", times(400, 1)...), bill(250)))
		if said := fmt.Sprint(r.Recommendation.Reason, r.Caveats); !strings.Contains(said, words) {
			t.Errorf("got %q, want %q", said, words)
		}
	}
}

func TestRepeatsAreOneDraw(t *testing.T) {
	rows := func(name string, tokens int) []core.Row {
		return with(with(answers(name, times(400, 1)...), bill(tokens)), groupsOf(10))
	}
	r := analysed(core.Config{Settings: core.Settings{Repeats: 10}}, rows("baseline", 500), rows("s", 250))
	if r.Recommendation.System != "baseline" || r.Comparisons[0].Needed != 390 { // as for 40 examples asked once
		t.Errorf("got %+v, needing %d", r.Recommendation, r.Comparisons[0].Needed)
	}
}

func TestSimulatedBestOfTwenty(t *testing.T) {
	const n, margin = 200, 0.1
	random, wrong, cleared := rand.New(rand.NewPCG(1, 1)), 0, 0
	for range *trials {
		r := &core.Result{Rows: answers("baseline", times(n, 1)...)}
		r.Config.MaxDrop, r.Config.Systems = new(margin), []core.Profile{{Name: "baseline"}}
		for i := range 20 {
			r.Config.Systems = append(r.Config.Systems, core.Profile{Name: fmt.Sprint(i)})
			r.Rows = append(r.Rows, with(answers(fmt.Sprint(i), times(n, 1)...), func(row *core.Row) {
				if bill(100 + i)(row); random.Float64() < margin+0.001 {
					row.Scores["f1"] = 0
				}
			})...)
		}
		if r.Summarize(metric.Compare{}); r.Recommendation.System != "baseline" {
			wrong++
		}
		if slices.ContainsFunc(r.Comparisons, func(c core.Comparison) bool { return c.Verdict == core.WithinMargin }) {
			cleared++
		}
	}
	t.Logf("of %d runs, %d recommend a setting past the margin, and in %d some verdict clears one", *trials, wrong, cleared)
	if wrong > *trials/20 || cleared <= *trials/10 {
		t.Error("want at most 5% recommended, where the verdicts alone would be wrong in over 10%")
	}
}

func TestASystemThatStoppedEarlyCanBeRecommended(t *testing.T) {
	systems := [][]core.Row{answers("baseline", times(600, 1)...)}
	for i := range 8 {
		systems = append(systems, with(answers(fmt.Sprint(i), times(600, 1)...), bill(100+i)))
	}
	if r := analysed(core.Config{Sequential: true}, systems...); r.Recommendation.System != "0" || r.Comparisons[0].N == 600 {
		t.Errorf("after %d examples: %+v", r.Comparisons[0].N, r.Recommendation)
	}
}

func TestThereIsOneNumberOfExamplesNeeded(t *testing.T) {
	systems := [][]core.Row{answers("baseline", times(30, 1)...)}
	for i := range 5 {
		systems = append(systems, with(answers(fmt.Sprint(i), times(30, 1)...), bill(100+i)))
	}
	r := run(systems...)
	if want := fmt.Sprintf("About %d examples", r.Comparisons[0].Needed); r.Recommendation.Try != "0" || !strings.Contains(r.Recommendation.Reason, want) {
		t.Errorf("want %q in %+v", want, r.Recommendation)
	}
}

func TestAdviceOnABetterScoreAllowsForTheNumberOfSystems(t *testing.T) {
	usual := append(times(94, 1), times(6, 0)...)
	for others, advised := range map[int]bool{0: true, 8: false} {
		systems := [][]core.Row{answers("baseline", usual...), answers("a", times(100, 1)...)}
		for i := range others {
			systems = append(systems, answers(string(rune('b'+i)), usual...))
		}
		r := run(systems...)
		if got := strings.Contains(r.Recommendation.Reason, "choose a"); got != advised {
			t.Errorf("beside %d other systems, p is %.3f and the advice is %q", others, *r.Comparisons[0].PValue, r.Recommendation.Reason)
		}
	}
}
