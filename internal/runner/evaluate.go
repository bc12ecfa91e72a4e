package runner

import (
	"cmp"
	"context"
	"math"
	"os"
	"slices"
	"strings"

	"contextbench/core"
)

// Evaluate puts every example to every system, scores the replies and summarizes them.
//
// It first reads all the examples and checks the run against them, so an error that is [ErrBadInput] and comes without
// a result has cost no request. A failed request is a row and not an error. If the run cannot go on, Evaluate returns
// the error together with a result of all that was finished.
func Evaluate(ctx context.Context, run core.Run) (*core.Result, error) {
	plan, err := newPlan(ctx, run)
	if err != nil {
		return nil, err
	}
	defer plan.close()
	engine, err := newEngine(ctx, plan)
	if err != nil {
		return nil, err
	}
	defer engine.close()
	for range spareFiles {
		if spare, err := os.Open(os.DevNull); err == nil {
			defer spare.Close()
		}
	}
	return engine.run(ctx)
}

// spareFiles are held open during a run, so that one whose connections use up the process's files can still be saved.
const spareFiles = 4

// withDefaults returns r with what was left unset filled in.
func withDefaults(r core.Run) core.Run {
	r.ContextAs = cmp.Or(r.ContextAs, core.AsSystem)
	r.Workers = cmp.Or(r.Workers, 1)
	r.Threshold = new(r.PassMark())
	if r.Prices == nil {
		r.Prices = core.ListPrices()
	}
	if r.Progress == nil {
		r.Progress = func(core.Progress) {}
	}
	if r.Notify == nil {
		r.Notify = func(string) {}
	}
	return r
}

// check finds the mistakes that show without reading an example.
func checkRun(r core.Run) error {
	var names []string
	for _, system := range r.Systems {
		name := system.Name()
		if strings.TrimSpace(name) == "" {
			return core.BadInput("a system's name cannot be empty")
		}
		if slices.Contains(names, name) {
			return core.BadInput("two systems are named %q; give each its own name", name)
		}
		names = append(names, name)
	}
	for _, name := range r.Refresh {
		if !slices.Contains(names, name) {
			return core.BadInput("cannot refresh %q: the systems are %s", name, strings.Join(names, ", "))
		}
	}
	switch {
	case len(names) == 0 || len(r.Datasets) == 0:
		return core.BadInput("a run needs a system and a dataset")
	case r.Referee != nil && len(names) < 2:
		return core.BadInput("--stop-early needs a baseline and a system to compare with it")
	case r.Referee != nil && r.Shard != nil:
		return core.BadInput("--stop-early tests the examples in one sequence, so it cannot be used with --shard")
	}
	return cmp.Or(checkSettings(r.Settings), r.Check(names))
}

func checkSettings(s core.Settings) error {
	switch {
	case !slices.Contains([]core.Placement{core.AsSystem, core.AsUser, core.AsTool}, s.ContextAs):
		return core.BadInput("--context-as must be system, user or tool, not %q", s.ContextAs)
	case s.Workers < core.AutoWorkers:
		return core.BadInput("--max-workers must be at least 1, or auto")
	case s.Repeats < 0 || s.MaxSteps < 0:
		return core.BadInput("--repeats and --max-steps must be at least 1")
	case s.MaxExamples < 0:
		return core.BadInput("--max-examples must be at least 1")
	case !within(s.RPM, 0, math.MaxFloat64) || !within(s.BudgetUSD, 0, math.MaxFloat64):
		return core.BadInput("--rpm and --budget must be numbers above 0")
	case s.Shard != nil && (s.Shard.Index < 0 || s.Shard.Index >= s.Shard.Count):
		return core.BadInput("--shard %d/%d does not exist: K counts from 0 and stays below N", s.Shard.Index, s.Shard.Count)
	}
	return nil
}

// within is false for NaN.
func within(x, low, high float64) bool { return x >= low && x <= high }
