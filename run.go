package contextbench

import (
	"cmp"
	"context"
	"math"
	"os"
	"slices"
	"strings"
)

// Version is the version of context-bench. A release build sets it.
var Version = "0.2.0"

// A Run says what [Evaluate] is to do. Only Systems and Datasets are required.
type Run struct {
	Systems    []System
	Datasets   []Dataset
	Evaluators []Evaluator
	Metrics    []Metric
	Settings
	Analysis

	// CacheDir is a folder in which each reply is stored as it arrives, and from which a later run resumes.
	CacheDir string
	// Refresh names systems whose stored replies are asked for again.
	Refresh []string
	// Prices turn usage into dollars. Nil means [ListPrices].
	Prices *Prices
	// Referee, if set, is shown the results as they come and may settle systems early. The examples of all datasets
	// are then shuffled together, group by group.
	Referee Referee
	// Drain, once closed, lets the requests in flight finish and starts no more. To abandon those too, cancel the context.
	Drain <-chan struct{}

	// Progress is told of each system's start, and of each example that it finishes. Calls do not overlap.
	Progress func(Progress)
	// Notify is given sentences for the user, such as how many replies were reused.
	Notify func(message string)
}

// Progress counts one system's examples.
type Progress struct {
	System              string
	Done, Total, Errors int
}

// Evaluate puts every example to every system, scores the replies and summarizes them.
//
// It first reads all the examples and checks the run against them, so an error that is [ErrBadInput] and comes without
// a result has cost no request. A failed request is a row and not an error. If the run cannot go on, Evaluate returns
// the error together with a result of all that was finished.
func Evaluate(ctx context.Context, run Run) (*Result, error) {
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
func (r Run) withDefaults() Run {
	r.ContextAs = cmp.Or(r.ContextAs, AsSystem)
	r.Workers = cmp.Or(r.Workers, 1)
	r.Threshold = new(r.PassMark())
	if r.Prices == nil {
		r.Prices = ListPrices()
	}
	if r.Progress == nil {
		r.Progress = func(Progress) {}
	}
	if r.Notify == nil {
		r.Notify = func(string) {}
	}
	return r
}

// check finds the mistakes that show without reading an example.
func (r Run) check() error {
	var names []string
	for _, system := range r.Systems {
		name := system.Name()
		if strings.TrimSpace(name) == "" {
			return BadInput("a system's name cannot be empty")
		}
		if slices.Contains(names, name) {
			return BadInput("two systems are named %q; give each its own name", name)
		}
		names = append(names, name)
	}
	for _, name := range r.Refresh {
		if !slices.Contains(names, name) {
			return BadInput("cannot refresh %q: the systems are %s", name, strings.Join(names, ", "))
		}
	}
	switch {
	case len(names) == 0 || len(r.Datasets) == 0:
		return BadInput("a run needs a system and a dataset")
	case r.Referee != nil && len(names) < 2:
		return BadInput("--stop-early needs a baseline and a system to compare with it")
	case r.Referee != nil && r.Shard != nil:
		return BadInput("--stop-early tests the examples in one sequence, so it cannot be used with --shard")
	}
	return cmp.Or(r.Settings.check(), r.Check(names))
}

func (s Settings) check() error {
	switch {
	case !slices.Contains([]Placement{AsSystem, AsUser, AsTool}, s.ContextAs):
		return BadInput("--context-as must be system, user or tool, not %q", s.ContextAs)
	case s.Workers < AutoWorkers:
		return BadInput("--max-workers must be at least 1, or auto")
	case s.Repeats < 0 || s.MaxSteps < 0:
		return BadInput("--repeats and --max-steps must be at least 1")
	case s.MaxExamples < 0:
		return BadInput("--max-examples must be at least 1")
	case !within(s.RPM, 0, math.MaxFloat64) || !within(s.BudgetUSD, 0, math.MaxFloat64):
		return BadInput("--rpm and --budget must be numbers above 0")
	case s.Shard != nil && (s.Shard.Index < 0 || s.Shard.Index >= s.Shard.Count):
		return BadInput("--shard %d/%d does not exist: K counts from 0 and stays below N", s.Shard.Index, s.Shard.Count)
	}
	return nil
}

// Check reports whether a can be applied to a run of the named systems. Its error is [ErrBadInput].
func (a Analysis) Check(systems []string) error {
	switch {
	case a.Baseline != "" && !slices.Contains(systems, a.Baseline):
		return BadInput("the baseline %q is not among the systems: %s", a.Baseline, strings.Join(systems, ", "))
	case !within(a.PassMark(), 0, 1):
		return BadInput("--threshold is a score from 0 to 1, not %v", a.PassMark())
	case !within(a.Margin(), 0, 1) || a.Margin() == 1:
		return BadInput("--max-drop is a loss of score from 0 to below 1, such as 0.02, not %v", a.Margin())
	case a.MaxDrop != nil && len(systems) < 2:
		return BadInput("--max-drop has nothing to compare: add --upstream for a baseline, or a second system")
	case a.MinSaving != nil && len(systems) < 2:
		return BadInput("--min-saving has nothing to compare: add --upstream for a baseline, or a second system")
	case a.MinSaving != nil && !within(*a.MinSaving, -math.MaxFloat64, 1):
		return BadInput("--min-saving is a share of at most 1, such as 0.2, not %v", *a.MinSaving)
	case !within(a.MonthlySpend, 0, math.MaxFloat64):
		return BadInput("--monthly-spend must be a number above 0")
	case a.MinCompression != nil && !within(*a.MinCompression, -math.MaxFloat64, 1):
		return BadInput("--min-compression is a share of at most 1, such as 0.3, not %v", *a.MinCompression)
	}
	return nil
}

// within is false for NaN.
func within(x, low, high float64) bool { return x >= low && x <= high }
