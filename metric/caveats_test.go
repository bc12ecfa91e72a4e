package metric_test

import (
	"slices"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/metric"
)

func codes(caveats []core.Caveat) (all []core.CaveatCode) {
	for _, c := range caveats {
		all = append(all, c.Code)
	}
	return all
}

func offline(r *core.Result) {
	r.Config.Systems[0].Settings, r.Config.Systems[1].Settings = map[string]string{"url": "offline"}, map[string]string{"upstream": "offline"}
}

// Each case spoils a run in which s keeps the score for half the cost.
func TestGatesAndTheRecommendationShareTheCaveats(t *testing.T) {
	gates := map[string]core.Analysis{
		"drop": {MaxDrop: new(0.1)}, "compression": {MinCompression: new(0.5)}, "saving": {MinSaving: new(0.4)},
	}
	const all, ours, theirs = "drop compression saving", 60, 0
	unmetered := func(change func(*core.Metadata)) func(*core.Result) {
		return func(r *core.Result) {
			r.Config.Systems[1].Kind = core.KindProxy
			change(&r.Rows[ours].Metadata)
		}
	}
	for name, c := range map[string]struct {
		spoil     func(*core.Result)
		code      core.CaveatCode
		fails     string
		hasSaving bool
	}{
		"sound": {func(*core.Result) {}, "", "", true},
		"a useless baseline": {
			func(r *core.Result) { with(r.Rows, func(row *core.Row) { row.Scores["f1"] = 0.04 }) }, core.CaveatLowBaseline, all, true,
		},
		"one call skipped": {func(r *core.Result) { with(r.Rows, finding(core.FoundNoCall), ours) }, core.CaveatNoCall, all, false},
		"one uncounted":    {func(r *core.Result) { r.Rows[ours].Metadata.Uncounted = []string{"a call"} }, core.CaveatUncounted, all, false},
		"a cut baseline":   {func(r *core.Result) { with(r.Rows, finding(core.FoundPromptCut), theirs) }, core.CaveatPromptCut, all, true},
		"incomplete":       {func(r *core.Result) { r.Config.Incomplete = "interrupted" }, core.CaveatIncomplete, all, true},
		"offline":          {offline, core.CaveatOffline, "drop", true},
		"refused by providers": {func(r *core.Result) {
			offline(r)
			with(r.Rows, finding(core.FoundSignedChanged), ours)
		}, core.CaveatRefused, all, true},
		"accepted by a real provider": {func(r *core.Result) { with(r.Rows, finding(core.FoundSignedChanged), ours) }, "", "", true},
		"less than was logged": {func(r *core.Result) {
			r.Rows[0].Metadata.Logged = []core.Charge{{Usage: core.Usage{PromptTokens: 2 * r.Rows[0].Metadata.PromptTokens}}}
		}, core.CaveatPartialLogs, "saving", true},
		"estimated": {func(r *core.Result) { r.Rows[theirs].Metadata.Estimated = true }, core.CaveatEstimated, "saving", true},
		"a proxy that was not listened to for long": {func(r *core.Result) {
			r.Config.Systems[1].Kind, r.Rows[ours].Metadata.LateCallsUnchecked = core.KindMetered, true
			r.Config.MinSaving = new(0.4)
		}, core.CaveatLateCalls, "saving", true},
		"self-reported": {unmetered(func(*core.Metadata) {}), core.CaveatSelfReported, "saving", true},
		"an unmetered proxy that read a cache": {unmetered(func(m *core.Metadata) {
			m.Estimated, m.CacheReadTokens, m.OwnCacheReadTokens = true, 200, 200
		}), core.CaveatUnmetered, "saving", false},
		"an unmetered proxy whose read we did not count": {unmetered(func(m *core.Metadata) {
			m.Estimated, m.CacheReadTokens = true, 200
		}), core.CaveatSelfReported, "saving", true},
		"no prices":                   {func(r *core.Result) { with(r.Rows, unprice) }, core.CaveatUnpriced, "saving", false},
		"one example without a price": {func(r *core.Result) { with(r.Rows, unprice, ours, theirs) }, "", "", true},
		"most without a price":        {func(r *core.Result) { with(r.Rows[:40], unprice) }, core.CaveatUnpriced, "saving", true},
		"a call of its own unpriced":  {func(r *core.Result) { with(r.Rows, unprice, ours) }, core.CaveatUnpriced, "saving", true},
		"one conversation":            {func(r *core.Result) { with(r.Rows, groupsOf(60)) }, "", "drop saving", true},
		"as billed": {
			func(r *core.Result) { r.Config.AsBilled, r.Rows[ours].Metadata.CacheReadTokens = true, 9 }, core.CaveatSharedCache, "saving", false,
		},
	} {
		config := core.Config{Analysis: core.Analysis{MaxDrop: new(0.1), MonthlySpend: 100}}
		r := analysed(config, answers("baseline", times(60, 1)...), with(answers("s", times(60, 1)...), bill(250)))
		c.spoil(r)
		r.Summarize(metric.Standard()...)
		if got := codes(r.Caveats); c.code == "" && got != nil || c.code != "" && !slices.Contains(got, c.code) {
			t.Errorf("%s: the caveats are %v", name, got)
		}
		if (r.Recommendation.System == "s") != (c.fails == "") {
			t.Errorf("%s: %+v", name, r.Recommendation)
		}
		if (r.Comparisons[0].CostSaving != nil) != c.hasSaving {
			t.Errorf("%s: the saving is %v", name, r.Summary["s"]["cost_saving"])
		}
		if monthly := r.Summary["s"]["monthly_saving_usd"]; same(monthly, nan) != strings.Contains(c.fails, "saving") {
			t.Errorf("%s: it saves %v a month", name, monthly)
		}
		for gate, analysis := range gates {
			r.Config.Analysis = analysis
			if got := metric.Gates(r); (got != nil) != strings.Contains(c.fails, gate) {
				t.Errorf("%s: the %s gate gives %q", name, gate, got)
			}
		}
	}
}

func TestTheOfflineModelOnlySaysWhatToTry(t *testing.T) {
	r := run(answers("baseline", times(400, 1)...), with(answers("s", times(400, 1)...), bill(250)), with(answers("lossy", times(200, 1, 0)...), bill(9)))
	offline(r)
	if r.Summarize(metric.Standard()...); r.Recommendation.System != "baseline" || r.Recommendation.Try != "s" {
		t.Errorf("got %+v", r.Recommendation)
	}
}

func TestALossOnOneDatasetIsNotHiddenByTheRest(t *testing.T) {
	rows := func(name string, hard float64, tokens int) []core.Row {
		return with(answers(name, slices.Concat(times(1500, 1), times(15, hard))...), func(row *core.Row) {
			if bill(tokens)(row); row.Position >= 1500 {
				row.Dataset = "hard"
			}
		})
	}
	for _, sequential := range []bool{false, true} {
		config := core.Config{Sequential: sequential, Analysis: core.Analysis{MaxDrop: new(0.02)}}
		r := analysed(config, rows("baseline", 1, 500), rows("s", 0, 100), rows("sound", 1, 250))
		failures := metric.Gates(r)
		if r.Comparisons[0].Verdict != core.WithinMargin || len(failures) != 1 || !strings.HasSuffix(failures[0], "The dataset is hard.") {
			t.Errorf("s is %s, and the gate gives %q", r.Comparisons[0].Verdict, failures)
		}
		if r.Recommendation.System != "sound" {
			t.Errorf("got %+v", r.Recommendation)
		}
		if bare := r.WithoutText(); strings.Contains(metric.Gates(bare)[0]+bare.Recommendation.Reason, "hard") {
			t.Errorf("without text, the dataset is named: %q, %+v", metric.Gates(bare), bare.Recommendation)
		}
	}
}

func TestABaselineThatOnlyFailedGivesNoRecommendation(t *testing.T) {
	r := run(with(answers("baseline", 1, 1), fail), answers("s", 1, 1))
	if r.Recommendation != nil || !slices.Contains(codes(r.Caveats), core.CaveatAllFailed) {
		t.Errorf("got %+v, with the caveats %v", r.Recommendation, r.Caveats)
	}
}

func TestOneUnpricedCallLeavesOutOnlyItsConversation(t *testing.T) {
	rows := func(name string, tokens int, usd float64) []core.Row {
		return with(with(answers(name, times(400, 1)...), func(row *core.Row) {
			groupsOf(2)(row)
			row.Metadata, row.CostUSD = billOf(tokens), &usd
		}), unprice, 7)
	}
	r := run(rows("baseline", 500, 1), rows("fewer tokens", 100, 1.89), rows("cheaper", 500, 0.5))
	checkFigures(t, r.Summary["baseline"], core.Figures{"cost_usd": 398, "cost_left_out": 1, "usd_per_pass": 1, "pareto_rank": 2})
	checkFigures(t, r.Summary["fewer tokens"], core.Figures{"cost_saving": -0.89, "pareto_rank": 3})
	if r.Recommendation.System != "cheaper" || strings.Contains(r.Recommendation.Reason, "fewer tokens") {
		t.Errorf("got %+v", r.Recommendation)
	}
}

func TestTheAdviceOnALowBaselineSuitsTasks(t *testing.T) {
	for want, task := range map[string]*core.Task{"--score-field": nil, "diffs": {}} {
		r := run(with(answers("baseline", 0, 0), func(row *core.Row) { row.Task = task }), answers("s", 0, 0))
		if len(r.Caveats) != 1 || !strings.Contains(r.Caveats[0].Message, want) {
			t.Errorf("got %+v, want %q", r.Caveats, want)
		}
	}
}
