package spec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/metric"
	"contextbench/report"
)

// Output is what a run shares with a [Report] on saved runs.
type Output struct {
	core.Analysis
	// Format is that of the report on standard output.
	Format string
	Saves  []string
	noText bool
	// private are the names that a run keeps out of its messages under noText.
	private []privateName
}

func (o *Output) checkAnalysis(systems []string) error {
	if !slices.Contains([]string{"", "cost_of_pass", "usd_per_pass", "latency", "latency_median"}, o.ParetoCost) {
		return core.BadInput("--pareto-cost %q is not a known figure; use cost_of_pass, usd_per_pass or latency", o.ParetoCost)
	}
	return o.Check(systems)
}

// checkOutput makes sure, before any money is spent, that the report can be written and replaces none of inputs.
func (o *Output) checkOutput(inputs []string) error {
	if !slices.Contains(report.Formats, o.Format) {
		return core.BadInput("--output must be one of %s, not %q", strings.Join(report.Formats, ", "), o.Format)
	}
	for _, path := range o.Saves {
		if err := checkSave(path, inputs); err != nil {
			return core.BadInput("--save %s: %w", path, err)
		}
	}
	return nil
}

func checkSave(path string, inputs []string) error {
	if _, err := report.FormatOf(path); err != nil {
		return err
	}
	if target, err := os.Stat(path); err == nil {
		if target.IsDir() {
			return errors.New("that is a folder")
		}
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(target, info) {
				return errors.New("that would replace a file that this command reads")
			}
		}
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".context-bench-*")
	if err != nil {
		return fmt.Errorf("cannot write in the folder %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Save writes every report that it can.
func (o *Output) Save(result *core.Result, say func(string)) (err error) {
	for _, path := range o.Saves {
		if failed := report.Save(path, result); failed != nil {
			err = errors.Join(err, fmt.Errorf("--save %s: %w", path, failed))
		} else {
			say("saved " + path)
		}
	}
	return err
}

// ErrGate is the error of a result that fails a gate.
var ErrGate = errors.New("gate failed")

// Gates returns an [ErrGate] unless result, summarized by [metric.Standard], passes its gates.
func Gates(result *core.Result) error {
	if failed := metric.Gates(result.Numbered()); len(failed) > 0 {
		return fmt.Errorf("%w: %s", ErrGate, strings.Join(failed, "\n"))
	}
	return nil
}
