package cli

import (
	"errors"
	"syscall"

	"github.com/spf13/cobra"

	"contextbench/core"
	"contextbench/internal/spec"
	"contextbench/report"
)

func (a *app) reportCommand() *cobra.Command {
	var r spec.Report
	command := &cobra.Command{
		Use:   "report RUN.json...",
		Short: "Show or merge saved runs, without sending any request",
		Long: "Show the report of a run that was saved as JSON. Several files are merged into one report: different systems\n" +
			"are compared, and the examples or shards of one system are joined. The run's own settings apply, unless a flag\n" +
			"replaces them.",
		Example: "  context-bench report run.json --save report.html\n" +
			"  context-bench report shard-*.json --score-field exact_match --max-drop 0.03\n" +
			"  context-bench report today.json --against last-week.json --max-drop 0.03",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			result, err := r.Load(paths)
			if err != nil {
				return r.ShownError(err)
			}
			for _, warning := range r.PriceWarnings(result) {
				a.Say(warning)
			}
			saving := r.Save(result, a.Say)
			if _, err := a.print(result, r.Format); saving != nil || err != nil {
				return errors.Join(saving, err)
			}
			return r.Gates(result)
		},
	}
	addFlags(command, r.Groups())
	return command
}

// print writes the report to stdout. It is no failure that the reader has gone, as head does.
func (a *app) print(result *core.Result, format string) (whole bool, err error) {
	if err = report.Write(a.stdout, format, result); errors.Is(err, syscall.EPIPE) {
		return false, nil
	}
	return err == nil, err
}
