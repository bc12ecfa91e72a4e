package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	cb "contextbench"
	"contextbench/dataset"
	"contextbench/evaluator"
	"contextbench/metric"
	"contextbench/system"
)

func (a *app) runCommand() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:     "context-bench",
		Version: cb.Version,
		Long: "context-bench runs compression proxies, prompt compressors and memory layers on the same examples,\n" +
			"and reports what each saves and what it costs in quality.",
		Example: `  # See it work, with no key and no network
  context-bench demo

  # Compare two running proxies
  context-bench --proxy http://localhost:7878 --name kompact --proxy http://localhost:8787 --name headroom \
    --dataset hotpotqa -n 50

  # Start a proxy, measure what it forwards, and set it against the model alone and a simple yardstick
  context-bench --upstream https://api.openai.com --model gpt-6-luna --dataset json-records --context-as tool \
    --launch 'kompact proxy --host 127.0.0.1 --port {port} --no-otel --openai-base-url {upstream}' \
    --reducer bm25:0.5 --cache-dir .cache --save report.html`,
		RunE: func(command *cobra.Command, _ []string) error {
			if o.config != "" {
				if err := o.readConfig(command.Flags()); err != nil {
					return err
				}
			}
			return a.run(&o)
		},
	}
	addFlags(command, o.groups()...)
	return command
}

func (a *app) demoCommand() *cobra.Command {
	o := options{
		upstream: offline, datasets: []string{"needle"}, access: access{model: system.DefaultModel},
		reducers: []string{"truncate:0.5", "middle:0.75", "bm25:0.1,0.5", "none"},
		Settings: cb.Settings{MaxExamples: 200}, // enough to settle every verdict
	}
	command := &cobra.Command{
		Use:     "demo",
		Short:   "Compare a few reducers on generated data, with no key and no network",
		Example: "  context-bench demo --save demo.html",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.run(&o) },
	}
	addFlags(command, flagGroup{"Data", o.sampleFlags}, flagGroup{"Verdicts and gates", o.analysisFlags},
		flagGroup{"Output", o.outputFlags})
	return command
}

// run carries out the run that o describes.
func (a *app) run(o *options) error {
	specs, err := o.lineup()
	if err != nil {
		return err
	}
	if err := o.check(); err != nil {
		return err
	}
	o.takeKeys(specs)
	run, err := o.newRun(specs)
	if err != nil {
		return err
	}
	rig := &rig{options: o}
	defer rig.close()
	for _, spec := range o.datasets {
		opened, err := a.open(spec, dataset.Options{Limit: o.MaxExamples, Seed: o.Seed, Fields: o.fields, Shuffle: o.stopEarly})
		if err != nil {
			return err
		}
		rig.add(opened.Close)
		run.Datasets = append(run.Datasets, opened)
	}
	tellApart(run.Datasets, o.datasets)
	if run.Systems, err = rig.start(a.draining, specs); err != nil {
		return err
	}
	run.Notify = a.say
	if o.dryRun {
		return a.dryRun(run, o.format)
	}
	result, err := a.evaluate(run)
	if result == nil || len(result.Rows) == 0 && err != nil {
		return err
	}
	result.Notes = append(result.Notes, rig.notes()...)
	if err := errors.Join(err, a.deliver(result, o.output)); err != nil {
		return err
	}
	return errors.Join(gates(result), failures(result))
}

func (o *options) check() error {
	switch {
	case len(o.datasets) == 0:
		return cb.BadInput("--dataset is required: a file, or one of the names that context-bench datasets lists")
	case len(o.refresh) > 0 && o.cacheDir == "":
		return cb.BadInput("--refresh needs --cache-dir: without a store every system is asked afresh")
	case o.judgeURL == "" && (o.judge.keyEnv != "" || o.judge.model != "" && o.judge.model != system.DefaultModel):
		return cb.BadInput("--judge-model and --judge-api-key-env need --judge-url")
	}
	return o.checkOutput(append([]string{o.config, o.priceFile}, o.datasets...))
}

// newRun sets up all of a run that needs nothing opened or started.
func (o *options) newRun(specs []systemSpec) (cb.Run, error) {
	run := cb.Run{
		Evaluators: evaluator.Standard(&evaluator.Code{Unsafe: o.unsandbox}), Metrics: metric.Standard(),
		Settings: o.Settings, Analysis: o.Analysis, CacheDir: o.cacheDir, Refresh: o.refresh, Prices: cb.ListPrices(),
	}
	if o.Baseline != "" || slices.ContainsFunc(specs, systemSpec.isBaseline) {
		run.Evaluators = append(run.Evaluators, evaluator.Agreement{})
	}
	if o.judgeURL != "" {
		judge, err := o.judgeSystem()
		if err != nil {
			return run, err
		}
		run.Evaluators = append(run.Evaluators, evaluator.Judge{Model: judge})
	}
	if o.stopEarly {
		run.Referee = &metric.Referee{}
	}
	if o.priceFile != "" {
		if err := run.Prices.Load(o.priceFile); err != nil {
			return run, cb.BadInput("--prices: %w", err)
		}
	}
	if o.price != "" {
		if err := run.Prices.Set(o.model, o.price); err != nil {
			return run, cb.BadInput("--price: %w", err)
		}
	}
	return run, nil
}

// tellApart calls datasets that share a name, such as a/dev.jsonl and b/dev.jsonl, by what the user typed.
func tellApart(datasets []cb.Dataset, specs []string) {
	count := map[string]int{}
	for _, d := range datasets {
		count[d.Name]++
	}
	for i, d := range datasets {
		if _, _, err := dataset.Find(specs[i]); err != nil && count[d.Name] > 1 {
			datasets[i].Name = specs[i]
		}
	}
}

func (a *app) open(spec string, o dataset.Options) (cb.Dataset, error) {
	display := a.newDisplay()
	defer display.close()
	o.Progress, o.Notify = display.download, a.say
	return dataset.Open(a.draining, spec, o)
}

func (a *app) evaluate(run cb.Run) (*cb.Result, error) {
	display := a.newDisplay()
	defer display.close()
	defer context.AfterFunc(a.draining, func() {
		if a.aborted.Err() == nil {
			a.say("finishing the requests in flight; interrupt again to quit at once")
		}
	})()
	run.Drain, run.Progress = a.draining.Done(), display.advance
	return cb.Evaluate(a.aborted, run)
}

// gates turns failed gates into an error.
func gates(result *cb.Result) error {
	if failed := metric.Gates(result); len(failed) > 0 {
		return fmt.Errorf("%w: %s", errGate, strings.Join(failed, "\n"))
	}
	return nil
}

// failures turns failed requests and judge calls into an error that quotes the first.
func failures(result *cb.Result) error {
	n, first := 0, ""
	for _, row := range slices.Backward(result.Rows) {
		if cause := row.Error + row.ScoreError; cause != "" {
			n, first = n+1, fmt.Sprintf("%s on %s example %s: %s", row.System, row.Dataset, row.ExampleID, cause)
		}
	}
	if n == 0 {
		return nil
	}
	return fmt.Errorf("%w in %d of %d rows; the first is %s", errFailures, n, len(result.Rows), first)
}
