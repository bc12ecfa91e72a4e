package runner_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/evaluator"
	"contextbench/metric"
)

func TestRowsAndNotesAddUpToTheBill(t *testing.T) {
	for name, set := range map[string]func(*cb.Run){
		"stopped early": func(run *cb.Run) { run.Referee, run.Workers, run.MaxDrop = new(metric.Referee), 16, new(0.3) },
		"noise floor": func(run *cb.Run) {
			run.Datasets = []cb.Dataset{cb.NewDataset("open", cb.Example{Question: "Where?"})}
			run.Evaluators, run.NoiseFloor = []cb.Evaluator{evaluator.Agreement{}}, true
		},
	} {
		baseline, other := agent("baseline", 1, 100_000), agent("other", 1, 100_000) // 25 cents a request
		run := newRun(depots(200), baseline, other)
		set(&run)
		result := evaluate(t, run)
		told := 0.25 * float64(len(result.Rows))
		for _, note := range result.Notes {
			var usd float64
			if _, amount, ok := strings.Cut(note, "was billed $"); ok {
				_, _ = fmt.Sscan(amount, &usd) // a failure shows in the sum
			}
			told += usd
		}
		if billed := 0.25 * float64(baseline.asked.Load()+other.asked.Load()); math.Abs(told-billed) > 0.01 {
			t.Errorf("%s: $%v is told of $%v: %q", name, told, billed, result.Notes)
		}
	}
}
