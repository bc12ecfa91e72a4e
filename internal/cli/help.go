package cli

import (
	"fmt"
	"slices"
	"strings"

	"contextbench/internal/spec"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const helpWidth = 120

// addFlags gives command the flags of groups, and a usage text that keeps them apart. Those named by first are taken out
// of their groups, to follow the examples.
func addFlags(command *cobra.Command, groups []spec.Group, first ...string) {
	var opening, sections strings.Builder
	for _, group := range groups {
		rest := spec.Flags()
		spec.Flags(group).VisitAll(func(flag *pflag.Flag) {
			if command.Flags().AddFlag(flag); !slices.Contains(first, flag.Name) {
				rest.AddFlag(flag)
			}
		})
		if rest.HasAvailableFlags() {
			fmt.Fprintf(&sections, "\n%s:\n%s", group.Title, rest.FlagUsagesWrapped(helpWidth))
		}
	}
	if len(first) > 0 {
		flags := spec.Flags()
		for _, name := range first {
			flags.AddFlag(command.Flags().Lookup(name))
		}
		fmt.Fprintf(&opening, "\nFlags for a first run:\n%s", flags.FlagUsagesWrapped(helpWidth))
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
		fmt.Fprintf(&usage, "Usage: %s\n\nExamples:\n%s\n", command.UseLine(), command.Example)
		if command.HasAvailableSubCommands() {
			usage.WriteString("\nCommands:\n")
		}
		for _, sub := range command.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&usage, "  %-12s%s\n", sub.Name(), sub.Short)
			}
		}
		_, err := fmt.Fprint(command.OutOrStderr(), usage.String(), opening.String(), sections.String())
		return err
	})
}

// flagChoices are what shell completion offers.
var flagChoices = map[string]cobra.CompletionFunc{
	"dataset":     completeDatasets,
	"output":      oneOf("table", "json", "html", "csv"),
	"context-as":  oneOf("system", "user", "tool"),
	"reducer":     oneOf("truncate:0.5", "middle:0.5", "bm25:0.5", "top:5", "mask:10", "cap:2000", "compact:100k", "ttl:5m", "ttl:1h", "none"),
	"api":         oneOf("chat", "messages", "responses"),
	"pareto-cost": oneOf("cost_of_pass", "usd_per_pass", "latency"),
	"upstream":    oneOf(spec.Offline),
	"max-workers": oneOf("auto"),
}

func oneOf(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}
