package metric_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/metric"
)

func week(tokens int, scores ...float64) *core.Result {
	return run(answers("baseline", times(len(scores), 1)...), with(answers("s", scores...), bill(tokens)))
}

func gatesAgainst(r, earlier *core.Result) string {
	r.Against, r.Config.MaxDrop = metric.Against(r, earlier, 0.1), new(0.1)
	return strings.Join(metric.Gates(r), "\n")
}

// edited gives the first n examples of r other content.
func edited(r *core.Result, n int) *core.Result {
	for i := range n {
		r.Examples = append(r.Examples, core.ExampleInfo{Dataset: "qa", ID: strconv.Itoa(i), Digest: "edited"})
	}
	return r
}

func TestAgainst(t *testing.T) {
	earlier := week(250, times(50, 1, 0)...)
	if got := gatesAgainst(week(250, times(50, 1, 0)...), earlier); !strings.Contains(got, "a copy of the earlier run") {
		t.Errorf("a copy gives %q", got)
	}
	with(earlier.Rows, func(row *core.Row) { row.Latency = new(2.0) })
	if got := gatesAgainst(edited(week(400, times(50, 1, 0)...), 10), earlier); got != "" {
		t.Errorf("a system that is as poor as it was fails: %s", got)
	}
	now := edited(week(400, times(25, 1, 0, 0, 0)...), 4)
	if got := gatesAgainst(now, earlier); !strings.HasPrefix(got, "s fails --max-drop 0.1. Compared with the earlier run, the score changes by −0.250") {
		t.Errorf("a system that got worse gives %q", got)
	}
	if c := now.Against.Changes[1]; c.N != 96 || c.Unpaired != 4 || !same(c.Before["cost_saving"], 0.5) || !same(c.After["cost_saving"], 0.2) {
		t.Errorf("got %+v", c)
	}
	renamed := run(answers("baseline", times(100, 1)...), answers("t", times(100, 0)...))
	if got := gatesAgainst(renamed, earlier); !strings.HasPrefix(got, "t fails --max-drop 0.1. The earlier run has no system of that name") {
		t.Errorf("a system that the earlier run lacks gives %q", got)
	}
}

func TestAgainstFailsOnWhatItCannotCompare(t *testing.T) {
	runs := 0.0
	perfect := func(n int) *core.Result {
		r := week(250, times(n, 1)...)
		runs++
		with(r.Rows, func(row *core.Row) { row.Latency = new(runs) }) // or each would be a copy of the others
		return r
	}
	wasOffline := perfect(200)
	offline(wasOffline)
	hard := func(score float64) *core.Result {
		r := perfect(400)
		with(r.Rows[400:415], func(row *core.Row) { row.Dataset, row.Scores = "hard", map[string]float64{"f1": score} })
		return r
	}
	for want, runs := range map[string][2]*core.Result{
		"100 of 200 examples are not the same in both runs": {edited(perfect(200), 100), perfect(200)},
		"30 of 200 examples are not the same in both runs":  {perfect(170), perfect(200)},
		"In the earlier run: The offline model":             {perfect(200), wasOffline},
		"The dataset is hard":                               {hard(0), hard(1)},
	} {
		if got := gatesAgainst(runs[0], runs[1]); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestStoredRepliesShowNoChangeUnlessTheSystemRanAgain(t *testing.T) {
	then := time.Date(2026, 5, 1, 9, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		kind    core.Kind
		calls   int
		latency float64
		stored  time.Time
		fails   bool
	}{
		"a lone unmetered proxy":           {core.KindProxy, 0, 1, then, true},
		"a lone endpoint":                  {core.KindDirect, 0, 1, then, true},
		"a program that answers by itself": {core.KindCommand, 0, 1, then, true},
		"replies from an even older run":   {core.KindProxy, 0, 2, then.Add(-time.Hour), true},
		"a resumed run":                    {core.KindProxy, 0, 2, then.Add(time.Hour), false},
		"a metered proxy":                  {core.KindMetered, 1, 1, then, false},
		"a program in front of the model":  {core.KindCommand, 1, 1, then, false},
	} {
		earlier := run(with(answers("s", times(100, 1)...), func(row *core.Row) { row.Metadata.Charges = []core.Charge{{Time: then}} }))
		r := run(with(answers("s", times(100, 1)...), func(row *core.Row) {
			row.Reused, row.Stored, row.Latency, row.Metadata.Calls = 1, c.stored, &c.latency, c.calls
		}))
		r.Config.Systems[0].Kind = c.kind
		if got := gatesAgainst(r, earlier); strings.Contains(got, "--refresh") != c.fails || (got != "") != c.fails {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func TestAStoredBaselineNeedsASystemThatRanAgain(t *testing.T) {
	for kind, fails := range map[core.Kind]bool{core.KindReducer: true, core.KindMetered: false} {
		rows := func(reused int) *core.Result {
			stored := func(row *core.Row) { row.Reused, row.Latency = reused, new(1.0) }
			r := run(with(answers("baseline", times(100, 1)...), stored), with(answers("s", times(100, 1)...), stored))
			r.Config.Systems[0].Kind, r.Config.Systems[1].Kind = core.KindDirect, kind
			return r
		}
		if got := gatesAgainst(rows(1), rows(0)); strings.Contains(got, "--refresh") != fails {
			t.Errorf("beside a %s system: %q", kind, got)
		}
	}
}
