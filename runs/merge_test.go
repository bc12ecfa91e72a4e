package runs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/metric"
	"contextbench/prompt"
	"contextbench/runs"
)

func merge(t *testing.T, results ...*core.Result) *core.Result {
	t.Helper()
	before := encode(t, results)
	merged, err := runs.Merge(results...)
	if err != nil {
		t.Fatal(err)
	}
	merged.Summarize(metric.Standard()...)
	if !slices.Equal(before, encode(t, results)) {
		t.Error("Merge changed its arguments")
	}
	return merged
}

func TestMergeGivesTheSingleRun(t *testing.T) {
	a, b := systems(system("a")), systems(system("b"))
	hotel, school := datasets(dataset("hotel", 0, 12)), datasets(dataset("school", 0, 7))
	for name, parts := range map[string][][]change{
		"one run":                {{}},
		"the same run twice":     {{}, {}},
		"shards in any order":    {{shard(2, 3)}, {shard(0, 3)}, {shard(1, 3)}},
		"systems side by side":   {{a}, {b}},
		"a system in both":       {{a}, {}},
		"datasets":               {{hotel}, {school}},
		"shards of each system":  {{a, shard(1, 2)}, {b, shard(0, 1)}, {a, shard(0, 2)}},
		"shards of each dataset": {{hotel, shard(1, 2)}, {school, shard(0, 2)}, {hotel, shard(0, 2)}, {school, shard(1, 2)}},
	} {
		t.Run(name, func(t *testing.T) {
			var results []*core.Result
			for _, changes := range parts {
				results = append(results, evaluate(t, changes...))
			}
			checkSame(t, merge(t, results...), evaluate(t))
		})
	}
	checkSame(t, merge(t, evaluate(t, stopEarly)), evaluate(t, stopEarly))
}

func TestMergeJoinsOverlappingExamples(t *testing.T) {
	early, late := evaluate(t, datasets(dataset("hotel", 0, 8))), evaluate(t, datasets(dataset("hotel", 4, 12)))
	for i := range late.Rows {
		if late.Rows[i].Position < 4 && late.Rows[i].Latency != nil {
			late.Rows[i].Latency = new(99.0)
		}
	}
	got, want := merge(t, early, late), evaluate(t, datasets(dataset("hotel", 0, 12)))
	want.Config.Datasets = slices.Concat(early.Config.Datasets, late.Config.Datasets)
	checkSame(t, got, want)
}

// Beside a proxy the baseline is counted by the provider, and beside reducers alone by us.
func TestMergeTakesABaselineThatWasCountedInTwoWays(t *testing.T) {
	baseline, proxy := system("baseline"), system("proxy")
	baseline.profile.Kind, proxy.profile.Kind = core.KindDirect, core.KindProxy
	first, second := evaluate(t, systems(baseline, proxy)), evaluate(t, systems(baseline, system("a")))
	if cmp.Equal(first.BySystem()["baseline"], second.BySystem()["baseline"]) {
		t.Fatal("both runs count the baseline alike")
	}
	checkSame(t, merge(t, first, second).Rows, evaluate(t, systems(baseline, proxy, system("a"))).Rows)
}

func TestMergeKeepsWhatAReaderMustKnow(t *testing.T) {
	first, second := evaluate(t, shard(0, 2)), evaluate(t, shard(1, 2))
	first.Notes, second.Notes = []string{"Both."}, []string{"Both.", "Second."}
	second.Config.Incomplete, second.Config.Prices, second.Config.MaxDrop = "interrupted", "prices.json", new(0.1)
	got := merge(t, first, second)
	if got.Config.Incomplete != "interrupted" || got.Config.Margin() != 0.1 {
		t.Errorf("the config is %+v", got.Config)
	}
	if len(got.Notes) != 3 || !strings.Contains(got.Notes[2], "prices.json") {
		t.Errorf("the notes are %q", got.Notes)
	}
}

func TestMergeRefuses(t *testing.T) {
	altered := func(alter func(*cutter)) *core.Result {
		a := system("a")
		alter(&a)
		return evaluate(t, systems(a))
	}
	edited := func(edit func(*core.Result)) *core.Result {
		r := evaluate(t, systems(system("c")))
		edit(r)
		return r
	}
	judged := func(model string) *core.Result {
		return edited(func(r *core.Result) { r.Config.Scoring = map[string]string{"judge": model} })
	}
	agreeing := func(r *core.Result) { r.Rows[0].ScoreField = "agreement" }
	whole, logged, fewer := evaluate(t), evaluate(t), func(r *core.Run) { r.MaxExamples = 5 }
	agreeing(logged)
	for want, results := range map[string][]*core.Result{
		"no run": nil,
		`the model of "a" is "gpt-4o-mini" in run 1 and "gpt-4o" in run 2`: {
			whole, altered(func(c *cutter) { c.profile.Model = "gpt-4o" }),
		},
		`temperature of "a" is not set in run 1`: {
			whole, altered(func(c *cutter) { c.profile.Settings = map[string]string{"temperature": "1"} }),
		},
		`different results for "a"`:   {whole, altered(func(c *cutter) { c.mood = "other" })},
		"--context-as":                {whole, evaluate(t, func(r *core.Run) { r.ContextAs = core.AsTool })},
		"--system-prompt":             {whole, evaluate(t, func(r *core.Run) { r.SystemPrompt = "Be brief." })},
		"--score-field":               {whole, evaluate(t, func(r *core.Run) { r.ScoreField = "spoke" })},
		"--stop-early is":             {whole, evaluate(t, stopEarly)},
		"in the same order":           {evaluate(t, stopEarly), evaluate(t, stopEarly, func(r *core.Run) { r.Seed = new(int64(7)) })},
		`judge is "x" in run 2`:       {whole, judged("x"), judged("y")},
		"agreement was scored":        {logged, edited(agreeing)},
		`as example "3" of hotel`:     {whole, edited(func(r *core.Result) { r.Examples[3].Digest = "other" })},
		"the group of":                {whole, edited(func(r *core.Result) { r.Rows[3].Group = "" })},
		"the main score of":           {whole, edited(func(r *core.Result) { r.Rows[3].ScoreField = "spoke" })},
		`shard 1/2 of "a" is missing`: {evaluate(t, shard(0, 2))},
		`shard 1/2 of "b" is missing`: {evaluate(t, shard(0, 2)), evaluate(t, shard(1, 2), systems(system("a")))},
		"shard 0/2 is repeated":       {evaluate(t, shard(0, 2)), evaluate(t, shard(1, 2)), evaluate(t, shard(0, 2))},
		"one of 2 shards":             {evaluate(t, shard(0, 2)), evaluate(t, shard(1, 3))},
		"a shard of other data":       {evaluate(t, shard(0, 2)), evaluate(t, shard(1, 2), fewer)},
	} {
		_, err := runs.Merge(results...)
		checkRefused(t, err, want)
	}
}

func TestMergeIgnoresTheStoreAndTheProvidersCache(t *testing.T) {
	cold, warm := evaluate(t), evaluate(t)
	for i := range warm.Rows {
		row := &warm.Rows[i]
		row.Reused, row.Stored, row.BilledUSD, row.Findings = 1, time.Now(), new(0.0), []core.Finding{core.FoundSharedCache}
		row.Metadata.CacheReadTokens, row.Metadata.Charges = 10, nil
	}
	checkSame(t, merge(t, cold, warm), cold)
}

func TestShardedConversationsMerge(t *testing.T) {
	var steps []core.Example
	for conversation, length := range []int{3, 1, 4} {
		var history []core.Message
		for step := 1; step <= length; step++ {
			history = append(history, prompt.NewMessage("user", fmt.Sprint("turn ", conversation, step)))
			steps = append(steps, core.Example{
				Group: fmt.Sprint(conversation), Step: step, Messages: slices.Clone(history), MainScores: []string{"length"},
			})
		}
	}
	logs := datasets(core.NewDataset("logs", steps...))
	for _, count := range []int{2, 4} { // one of the four is empty
		var parts []*core.Result
		for index := range count {
			part, err := load(t, encode(t, evaluate(t, logs, shard(index, count))))
			if err != nil {
				t.Fatal(err)
			}
			parts = append(parts, part)
		}
		checkSame(t, merge(t, parts...), evaluate(t, logs))
	}
}

func TestMergeKnowsTheDefaultStepLimitOfTasks(t *testing.T) {
	limited := func(name string, tasks bool, steps int) *core.Result {
		r := evaluate(t, systems(system(name)))
		r.Config.MaxSteps, r.Config.Datasets[0].Loop, r.Config.Datasets[0].Tasks = steps, true, tasks
		return r
	}
	for tasks, limits := range map[bool][2]int{false: {50, 300}, true: {300, 50}} {
		usual := limited("a", tasks, 0)
		if _, err := runs.Merge(usual, limited("b", tasks, limits[0])); err != nil {
			t.Errorf("tasks %v: the default limit, given in full, was refused: %v", tasks, err)
		}
		_, err := runs.Merge(usual, limited("b", tasks, limits[1]))
		checkRefused(t, err, "--max-steps")
	}
}
