package cli

import (
	"github.com/spf13/cobra"

	cb "contextbench"
	"contextbench/metric"
	"contextbench/runs"
)

func (a *app) reportCommand() *cobra.Command {
	var o output
	command := &cobra.Command{
		Use:   "report RUN.json...",
		Short: "Render or merge saved runs, with no request",
		Long: "Render runs that were saved as JSON. Several files merge: new systems sit side by side, and other examples\n" +
			"or shards of one system join. Settings that are not given stay as the run had them.",
		Example: "  context-bench report run.json --save report.html\n" +
			"  context-bench report shard-*.json --score-field exact_match --max-drop 0.03",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error { return a.report(paths, o) },
	}
	addFlags(command, flagGroup{"Verdicts and gates", o.analysisFlags}, flagGroup{"Output", o.outputFlags})
	return command
}

func (a *app) report(paths []string, o output) error {
	if err := o.checkOutput(paths); err != nil {
		return err
	}
	saved := make([]*cb.Result, len(paths))
	for i, path := range paths {
		var err error
		if saved[i], err = runs.Load(path); err != nil {
			return err
		}
		if o.ScoreField != "" {
			if err := runs.Rescore(saved[i], o.ScoreField); err != nil {
				return err
			}
		}
	}
	result, err := runs.Merge(saved...)
	if err != nil {
		return err
	}
	asked := o.Analysis
	o.Analysis = asked.Or(result.Config.Analysis)
	var names []string
	for _, system := range result.Config.Systems {
		names = append(names, system.Name)
	}
	if err := o.checkAnalysis(names); err != nil {
		return err
	}
	result.Config.Analysis = o.Analysis
	result.Summarize(metric.Standard()...)
	if err := a.deliver(result, o); err != nil {
		return err
	}
	// A gate that the run had still sets the margin, but only one that is asked for now decides the exit code.
	result.Config.MaxDrop, result.Config.MinCompression = asked.MaxDrop, asked.MinCompression
	return gates(result)
}
