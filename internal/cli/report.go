package cli

import (
	"errors"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	cb "contextbench"
	"contextbench/internal/spec"
	"contextbench/report"
)

func (a *app) reportCommand() *cobra.Command {
	var r spec.Report
	command := &cobra.Command{
		Use:   "report RUN.json...",
		Short: "Render or merge saved runs, with no request",
		Long: "Render runs that were saved as JSON. Several files merge: new systems sit side by side, and other examples\n" +
			"or shards of one system join. Settings that are not given stay as the run had them.",
		Example: "  context-bench report run.json --save report.html\n" +
			"  context-bench report shard-*.json --score-field exact_match --max-drop 0.03",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			result, err := r.Load(paths)
			if err != nil {
				return err
			}
			if err := a.deliver(result, r.Output, r.Save); err != nil {
				return err
			}
			return r.Gates(result)
		},
	}
	addFlags(command, r.Groups())
	return command
}

// deliver writes every report that it can, files first. It is no failure that stdout's reader has gone, as head does.
func (a *app) deliver(result *cb.Result, o spec.Output, save func(*cb.Result, func(string)) error) error {
	saving, printing := save(result, a.Say), report.Write(a.stdout, o.Format, result)
	if saving != nil || printing != nil && len(o.Saves) == 0 {
		a.rescue(result)
	}
	if errors.Is(printing, syscall.EPIPE) {
		return saving
	}
	return errors.Join(saving, printing)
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
	a.Say("the run is kept in " + file.Name() + ", which context-bench report can read")
}
