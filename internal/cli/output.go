package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	cb "contextbench"
	"contextbench/metric"
	"contextbench/report"
)

// output holds the flags that a run shares with the report command.
type output struct {
	cb.Analysis
	format string
	saves  []string
}

func (o *output) analysisFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.ScoreField, "score-field", "", "`FIELD` to use as every dataset's main score (default: its own, else f1)")
	parsed(flags, &o.Threshold, "threshold", "least main `SCORE` that passes (default 0.7)", optional(number))
	flags.StringVar(&o.Baseline, "baseline", "", "`NAME` of the system to compare with (default: baseline, else the first)")
	parsed(flags, &o.MaxDrop, "max-drop", "exit 4 unless every system is shown to lose less than `D` of score", optional(number))
	parsed(flags, &o.MinCompression, "min-compression", "exit 4 unless every system saves a share `R` of the prompt", optional(number))
	flags.StringVar(&o.ParetoCost, "pareto-cost", "", "cost `FIGURE` of pareto_rank: cost_of_pass (default), usd_per_pass or latency")
}

func (o *output) outputFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.format, "output", "table", "`FORMAT` of the report on stdout: table, json, html or csv")
	flags.StringArrayVar(&o.saves, "save", nil, "also write the report to `FILE`, as .json, .html, .csv or .md; repeatable")
}

func (o *output) checkAnalysis(systems []string) error {
	return cmp.Or(o.Check(systems), metric.CheckParetoCost(o.ParetoCost))
}

// checkOutput finds out, before anything is paid for, that the report can be written and replaces none of inputs.
func (o *output) checkOutput(inputs []string) error {
	if !slices.Contains(report.Formats, o.format) {
		return cb.BadInput("--output must be one of %s, not %q", strings.Join(report.Formats, ", "), o.format)
	}
	for _, path := range o.saves {
		if err := checkSave(path, inputs); err != nil {
			return cb.BadInput("--save %s: %w", path, err)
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

// deliver writes every report that it can. Files come first, since a closed pipe on stdout ends the process.
func (a *app) deliver(result *cb.Result, o output) (err error) {
	for _, path := range o.saves {
		if failed := report.Save(path, result); failed != nil {
			err = errors.Join(err, fmt.Errorf("--save %s: %w", path, failed))
		} else {
			a.say("saved " + path)
		}
	}
	if err = errors.Join(err, report.Write(a.stdout, o.format, result)); err != nil {
		a.rescue(result)
	}
	return err
}

// rescue keeps a run that could not be written where the user wanted it.
func (a *app) rescue(result *cb.Result) {
	file, err := os.CreateTemp("", "context-bench-run-*.json")
	if err != nil {
		return
	}
	if errors.Join(report.Write(file, "json", result), file.Close()) != nil {
		os.Remove(file.Name())
		return
	}
	a.say("the run is kept in " + file.Name() + ", which context-bench report can read")
}
