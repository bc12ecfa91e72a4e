package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/runner"
	"contextbench/internal/spec"
	"contextbench/prompt"
	"contextbench/report"
)

const launchExample = "--launch 'headroom proxy --port {port} --no-telemetry --openai-api-url {upstream} --anthropic-api-url {upstream}'"

func (a *app) runCommand() *cobra.Command {
	var s spec.Spec
	command := &cobra.Command{
		Use:     "context-bench",
		Version: core.Version,
		Long:    "Measure what a compression proxy, prompt compressor or memory layer saves, and what it costs in quality.",
		Example: `  # See where your agent's money goes and what would cut it, from its logs, with no key
  context-bench replay
  # Ask a model your own questions, with the whole context and with half of it
  context-bench --upstream https://api.openai.com --model gpt-6-luna --dataset questions.jsonl --reducer bm25:0.5
  # Start a proxy, and test it on a public dataset
  context-bench --upstream https://api.openai.com --model gpt-6-luna --dataset hotpotqa -n 50 \
    ` + launchExample,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := s.ReadConfig(command.Flags()); err != nil {
				return err
			}
			return a.run(&s)
		},
	}
	addFlags(command, s.Groups(), "dataset", "upstream", "model", "launch", "proxy", "reducer", "max-examples", "budget", "save")
	return command
}

func (a *app) demoCommand() *cobra.Command {
	s := spec.Spec{
		Upstream: spec.System{Target: spec.Offline}, Access: spec.Access{Model: "claude-sonnet-5", API: prompt.Messages},
		Datasets: []string{"agent-tasks"}, Reducers: []string{"bm25:0.9", "mask:1", "cap:1000"},
		Settings: core.Settings{MaxExamples: 200, Workers: runtime.GOMAXPROCS(0)}, // enough to show that a score has held
	}
	command := &cobra.Command{
		Use:     "demo",
		Short:   "Compare three ways to cut an agent's context, with no key and no network",
		Example: "  context-bench demo --save demo.html",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.run(&s) },
	}
	addFlags(command, s.DemoGroups())
	return command
}

// run carries out the run that s describes.
func (a *app) run(s *spec.Spec) error {
	run, err := s.Start(a.draining, a)
	if err != nil {
		return s.ShownError(err)
	}
	defer run.Close()
	if s.DryRun {
		return s.ShownError(a.dryRun(run, s.Format))
	}
	result, err := a.evaluate(run)
	run.Close() // first, since its connections may have used up the files that the process can open
	if err = s.ShownError(err); result == nil || len(result.Rows) == 0 && err != nil {
		return err
	}
	for _, warning := range s.PriceWarnings(result) {
		a.Say(warning)
	}
	shown := s.Shown(result)
	if err := errors.Join(err, a.deliver(shown, s.Output)); err != nil {
		return err
	}
	return errors.Join(spec.Gates(shown), failures(shown))
}

// deliver writes every report of a run that it can, files first.
func (a *app) deliver(result *core.Result, o spec.Output) error {
	saving := o.SaveRun(result, a.Say)
	printed, err := a.print(result, o.Format)
	if saving != nil || !printed && len(o.Saves) == 0 {
		a.rescue(result)
	}
	return errors.Join(saving, err)
}

// rescue keeps a run that could not be written where the user wanted it.
func (a *app) rescue(result *core.Result) {
	file, err := os.CreateTemp("", "context-bench-run-*.json")
	if err != nil {
		return
	}
	if errors.Join(report.Write(file, "json", result), file.Close()) != nil {
		os.Remove(file.Name())
		return
	}
	a.Say("the run was saved instead to " + file.Name() + ", which context-bench report can read")
}

// Open opens a dataset, and shows its download.
func (a *app) Open(name string, o dataset.Options) (core.Dataset, error) {
	display := a.newDisplay()
	defer display.close()
	o.Progress = display.download
	return dataset.Open(a.draining, name, o)
}

func (a *app) evaluate(run *spec.Run) (*core.Result, error) {
	display := a.newDisplay()
	defer display.close()
	defer context.AfterFunc(a.draining, func() {
		if time.Sleep(interruptEcho); a.aborted.Err() == nil {
			a.Say("waiting for the requests that are under way; interrupt again to quit at once")
		}
	})()
	run.Drain, run.Progress = a.draining.Done(), func(p core.Progress) {
		p.System = run.ShownMessage(p.System)
		display.advance(p)
	}
	result, err := runner.Evaluate(a.aborted, run.Run)
	if result != nil {
		result.Notes = append(result.Notes, run.Notes()...)
	}
	return result, err
}

// failures turns failed requests and judge calls into an error that quotes the first.
func failures(result *core.Result) error {
	n, first := 0, ""
	for _, row := range slices.Backward(result.Numbered().Rows) {
		if cause := row.Error + row.ScoreError; cause != "" {
			n, first = n+1, fmt.Sprintf("%s on %s example %s: %s", row.System, row.Dataset, row.ExampleID, cause)
		}
	}
	if n == 0 {
		return nil
	}
	return fmt.Errorf("%w in %d of %d rows; the first is %s", errFailures, n, len(result.Rows), first)
}
