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
	replayed := func(name string, tokens, retained int) []core.Row {
		return with(system(name, tokens, 1), func(row *core.Row) {
			row.Scores, row.Step, row.Unscored, row.Retained = nil, 1, core.Replayed, new(row.Position%100 < retained)
		})
	}
	for name, c := range map[string]struct {
		size             int
		systems          [][]core.Row
		want, try, words string
	}{
		"the cheapest that is safe": {0, [][]core.Row{system("a", 400, 1), system("b", 250, 1), system("c", 50, 1, 0)}, "b", "", "saves 50% (50% to 50%)"},
		"safe but dearer":           {0, [][]core.Row{system("a", 1400, 1), system("b", 500, 1)}, "baseline", "", "No system is shown"},
		"promising":                 {0, [][]core.Row{system("a", 400, 1), system("b", 250, nearly...)}, "a", "b", "1,600 examples would settle it, for about $24.00"},
		"too little data":           {400, [][]core.Row{system("b", 250, nearly...)}, "baseline", "b", "the 400 examples that the data has are too few"},
		"some data left":            {500, [][]core.Row{system("b", 250, nearly...)}, "baseline", "b", "the 500 examples that the data has, but try them all, for about $7.50"},
		"a replay":                  {0, [][]core.Row{replayed("a", 400, 100), replayed("b", 250, 95), replayed("c", 9, 0)}, "baseline", "b", "Try b with a model:"},
		"a replay that lost much":   {0, [][]core.Row{replayed("a", 400, 70), replayed("c", 9, 0)}, "baseline", "a", "retention of 70%"},
	} {
		base := system("baseline", 500, 1)
		if strings.Contains(name, "replay") {
			base = replayed("baseline", 500, 100)
		}
		r := analysed(core.Config{Datasets: []core.DatasetInfo{{Size: c.size}}}, append(c.systems, base)...)
		if got := r.Recommendation; got.System != c.want || got.Try != c.try || !strings.Contains(got.Reason, c.words) {
			t.Errorf("%s: got %+v", name, got)
		}
		if c.size > 0 && r.Comparisons[0].Needed > c.size {
			t.Errorf("%s: the verdict asks for %d examples", name, r.Comparisons[0].Needed)
		}
	}
}

func TestARecommendationSaysWhatTheBaselineDidNotAnswer(t *testing.T) {
	for words, c := range map[string]struct {
		outcome core.Outcome
		from    int
	}{
		"on the 250 examples that baseline answered. It also pays for the 150 examples that did not fit baseline.": {core.Overflow, 250},
		"did not fit the model on 400 examples": {core.Overflow, 0},
		"every request of baseline failed":      {core.Failed, 0},
	} {
		base := with(answers("baseline", times(400, 1)...), func(row *core.Row) {
			if bill(500)(row); row.Position >= c.from {
				row.Outcome, row.Scores = c.outcome, map[string]float64{"f1": 0}
			}
		})
		r := analysed(core.Config{}, base, with(answers("s", times(400, 1)...), bill(250)))
		if !strings.Contains(r.Recommendation.Reason, words) {
			t.Errorf("got %q, want %q", r.Recommendation.Reason, words)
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

func TestAgainst(t *testing.T) {
	week := func(tokens int, scores ...float64) *core.Result {
		return run(answers("baseline", times(len(scores), 1)...), with(answers("s", scores...), bill(tokens)))
	}
	gates := func(r, earlier *core.Result) string {
		r.Against, r.Config.MaxDrop = metric.Against(r, earlier, 0.1), new(0.1)
		return strings.Join(metric.Gates(r), "\n")
	}
	earlier := week(250, times(50, 1, 0)...)
	if got := gates(week(400, times(60, 1, 0)...), earlier); got != "" {
		t.Errorf("a system that is as poor as it was fails: %s", got)
	}
	now := week(400, times(20, 1, 0, 0, 0)...)
	now.Examples = []core.ExampleInfo{{Dataset: "qa", ID: "1", Digest: "edited"}}
	if got := gates(now, earlier); !strings.HasPrefix(got, "s fails --max-drop 0.1: its delta against the earlier run is -0.253") {
		t.Errorf("a system that got worse gives %q", got)
	}
	if c := now.Against.Changes[1]; c.N != 79 || !same(c.Before["cost_saving"], 0.5) || !same(c.After["cost_saving"], 0.2) {
		t.Errorf("got %+v", c)
	}
	renamed := run(answers("baseline", times(100, 1)...), answers("t", times(100, 0)...))
	if got := gates(renamed, earlier); !strings.HasPrefix(got, "t fails --max-drop 0.1: the earlier run has no system of that name") {
		t.Errorf("a system with no earlier self gives %q", got)
	}
	stale := week(250, times(50, 1, 0)...)
	with(stale.Rows, func(row *core.Row) { row.Reused = 1 })
	if got := gates(stale, earlier); !strings.Contains(got, "s has the earlier run's own replies") || strings.Contains(got, "baseline") {
		t.Errorf("stored replies give %q", got)
	}
}
