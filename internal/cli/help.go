package cli

import (
	"fmt"
	"strings"

	"contextbench/internal/spec"

	"github.com/spf13/cobra"
)

const helpWidth = 120

// addFlags gives command the flags of groups, and a usage text that keeps them apart.
func addFlags(command *cobra.Command, groups []spec.Group) {
	var sections strings.Builder
	for _, group := range groups {
		flags := spec.Flags(group)
		command.Flags().AddFlagSet(flags)
		fmt.Fprintf(&sections, "\n%s:\n%s", group.Title, flags.FlagUsagesWrapped(helpWidth))
	}
	for name, choices := range flagChoices {
		if command.Flags().Lookup(name) != nil {
			cobra.CheckErr(command.RegisterFlagCompletionFunc(name, choices))
		}
	}
	plain := new(cobra.Command).UsageFunc()
	command.SetUsageFunc(func(asked *cobra.Command) error {
		if asked != command { // subcommands inherit the function
			return plain(asked)
		}
		var usage strings.Builder
		fmt.Fprintf(&usage, "Usage:\n  %s\n\nExamples:\n%s\n", command.UseLine(), command.Example)
		if command.HasAvailableSubCommands() {
			usage.WriteString("\nCommands:\n")
		}
		for _, sub := range command.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&usage, "  %-12s%s\n", sub.Name(), sub.Short)
			}
		}
		_, err := fmt.Fprint(command.OutOrStderr(), usage.String(), sections.String())
		return err
	})
}

// flagChoices are what shell completion offers.
var flagChoices = map[string]cobra.CompletionFunc{
	"dataset":     completeDatasets,
	"output":      oneOf("table", "json", "html", "csv"),
	"context-as":  oneOf("system", "user", "tool"),
	"reducer":     oneOf("truncate:0.5", "middle:0.5", "bm25:0.5", "none"),
	"pareto-cost": oneOf("cost_of_pass", "usd_per_pass", "latency"),
	"upstream":    oneOf(spec.Offline),
	"max-workers": oneOf("auto"),
}

func oneOf(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}
