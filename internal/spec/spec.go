// Package spec describes a run once, and starts it. The command line, a config file and Python's keywords all fill a
// [Spec] through the same flags, so a flag that is added in flags.go is also a key and a keyword.
package spec

import (
	"cmp"
	"context"
	"slices"
	"time"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/evaluator"
	"contextbench/internal/process"
	"contextbench/metric"
	"contextbench/system"
)

// A Spec is a run as the user asked for it.
type Spec struct {
	// Objects come before the systems that flags add. Only Python has any.
	Objects  []System
	systems  []System // --proxy, --launch, --exec, --filter and --memory, in order, and then those of a config file
	names    []string
	sweeps   []sweep
	Reducers []string
	optional []string // the reducers that we chose, which are left out if they cannot apply
	// Upstream is the model itself. Its Target is a URL, or [Offline].
	Upstream     System
	meter        string
	memoryTokens int

	Datasets []string
	Fields   map[string]string
	Cells    bool // the dataset is a data frame, whose strings are read as a table's cells are
	Records  bool // the dataset is a temporary file with Python's records, whose paths are relative to the working folder
	since    time.Time
	mcp      string
	agents   agentSettings
	// Episode, if set, makes every example a closed loop. Only Python has one.
	Episode func(context.Context, core.Example) (core.Episode, error)

	Access
	temperature *float64
	maxTokens   int
	stream      bool

	// Evaluators and Metrics, unless nil, replace the standard ones.
	Evaluators []core.Evaluator
	Metrics    []core.Metric
	judge      System
	ignoreArgs []string
	Unsafe     bool

	pricing
	DryRun    bool
	stopEarly bool
	cacheDir  string
	refresh   []string
	config    string

	keys map[string]string // by variable

	core.Settings
	Output
}

// A Host is the front end, such as the command line, that shows the user how the start of a run goes.
type Host interface {
	// Open opens a dataset, and may show its download.
	Open(name string, o dataset.Options) (core.Dataset, error)
	// Say tells the user something.
	Say(message string)
}

// A Run is ready for [runner.Evaluate], or for [runner.DryRun] if that was asked for. Call Close when done.
type Run struct {
	core.Run
	*resources
	questionFiles []string // the datasets that have questions and no contexts
}

// Shown is [Output.Shown] for the flags that r was started with.
func (r *Run) Shown(result *core.Result) *core.Result { return r.spec.Shown(result) }

// ShownMessage is [Output.ShownMessage] for the flags that r was started with.
func (r *Run) ShownMessage(message string) string { return r.spec.ShownMessage(message) }

// Start checks s, opens its datasets and starts its systems.
func (s *Spec) Start(ctx context.Context, host Host) (_ *Run, err error) {
	lineup, err := s.lineup()
	if err != nil {
		return nil, err
	}
	s.takeKeys(lineup)
	host = s.hideNames(host, lineup)
	if err := cmp.Or(s.check(), s.checkCommands(lineup)); err != nil {
		return nil, err
	}
	run := &Run{resources: &resources{spec: s, host: host}}
	defer func() {
		if err != nil {
			run.Close()
		}
	}()
	if run.Run, err = s.newRun(lineup); err != nil {
		return nil, err
	}
	run.Notify = host.Say
	if err := s.openDatasets(ctx, run, lineup); err != nil {
		return nil, err
	}
	if lineup, err = s.forQuestions(run, lineup); err != nil {
		return nil, err
	}
	run.Workers = cmp.Or(run.Workers, s.replayWorkers(run.Datasets, lineup))
	s.sayWhereLogsGo(host, run.Datasets, lineup)
	if err := s.closeLoops(ctx, host, run.Datasets); err != nil {
		return nil, err
	}
	if run.Systems, err = run.start(ctx, lineup); err != nil {
		return nil, err
	}
	return run, nil
}

func (s *Spec) check() error {
	switch {
	case len(s.Datasets) == 0:
		return core.BadInput("--dataset is required: give a file, or a name from context-bench datasets. " +
			"To use your agent's logs, run context-bench replay")
	case len(s.refresh) > 0 && s.cacheDir == "":
		return core.BadInput("--refresh needs --cache-dir: without it, no replies are stored, so there is nothing to refresh")
	case s.judge.Target == "" && (s.judge.keyEnv != "" || s.judge.Model != "" && s.judge.Model != system.DefaultModel):
		return core.BadInput("--judge-model and --judge-api-key-env need --judge-url")
	}
	return s.checkOutput(append([]string{s.config, s.priceFile}, s.Datasets...))
}

// checkCommands finds what is wrong with any command before the first is started, and so also in a dry run.
func (s *Spec) checkCommands(lineup []System) error {
	for _, one := range lineup {
		var err error
		if one.Kind == launch {
			err = process.CheckProxy(one.Target)
		} else if one.isCommand() {
			err = process.Check(one.Target)
		}
		if err != nil {
			return core.BadInput("cannot start %s: %w", one.Name, err)
		}
	}
	if s.mcp == "" {
		return nil
	} else if err := process.Check(s.mcp); err != nil {
		return core.BadInput("cannot start the MCP server: %w", err)
	}
	return nil
}

// newRun sets up all of a run that needs nothing opened or started.
func (s *Spec) newRun(lineup []System) (run core.Run, err error) {
	run = core.Run{
		Evaluators: s.Evaluators, Metrics: s.Metrics, Settings: s.Settings, Analysis: s.Analysis,
		CacheDir: s.cacheDir, Refresh: s.refresh, Optional: s.optional,
	}
	if s.Evaluators == nil {
		run.Evaluators = evaluator.Standard(&evaluator.Code{Unsafe: s.Unsafe})
		var agreement core.Evaluator = evaluator.Agreement{IgnoreArgs: s.ignoreArgs}
		if s.Baseline == "" && !slices.ContainsFunc(lineup, System.isBaseline) {
			agreement = withoutBaseline(agreement)
		}
		run.Evaluators = append(run.Evaluators, agreement)
	}
	if s.Metrics == nil {
		run.Metrics = metric.Standard()
	}
	if s.judge.Target != "" {
		judge, err := s.Judge(s.judge)
		if err != nil {
			return run, err
		}
		run.Evaluators = append(run.Evaluators, judge)
	}
	if s.stopEarly {
		run.Referee = &metric.Referee{}
	}
	run.Prices, err = s.prices(s.Model)
	return run, err
}

// withoutBaseline returns the evaluator for a run that has no baseline to agree with.
func withoutBaseline(e core.Evaluator) core.Evaluator {
	if agreement, ok := e.(evaluator.Agreement); ok {
		return withLoggedReplies{agreement}
	}
	return e
}

// withLoggedReplies scores agreement only with logged replies, for a run that has no baseline.
type withLoggedReplies struct{ evaluator.Agreement }

func (w withLoggedReplies) Fields(example core.Example) []string {
	if example.Logged == nil || example.Logged.Reply == nil {
		return nil
	}
	return w.Agreement.Fields(example)
}
