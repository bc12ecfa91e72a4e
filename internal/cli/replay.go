package cli

import (
	"github.com/spf13/cobra"

	"contextbench/internal/spec"
)

func (a *app) replayCommand() *cobra.Command {
	var s spec.Spec
	command := &cobra.Command{
		Use:   "replay [PATH...]",
		Short: "Show where your agent's money goes and what would cut it, from its logs",
		Long: `Show where your agent's money goes, and what would cut it. This needs no key and calls no model.

Each logged request goes through each system, gets its logged reply, and is priced with a simulated prompt cache.
With no PATH, the logs are read from the usual folders of Claude Code, Codex, pi, opencode and Gemini CLI.
With no system, the built-in reducers are compared.`,
		Example: `  # Replay all the logs on this machine
  context-bench replay
  # Replay the last month of one folder, and save a page
  context-bench replay ~/.claude/projects --since 30d --save replay.html
  # Try your own proxy
  context-bench replay \
    ` + launchExample,
		RunE: func(command *cobra.Command, paths []string) error {
			if err := s.ReadConfig(command.Flags()); err != nil {
				return err
			}
			if err := s.SetReplay(a.draining, paths); err != nil {
				return s.ShownError(err)
			}
			return a.run(&s)
		},
	}
	addFlags(command, s.ReplayGroups(), "since", "max-examples", "reducer", "launch", "monthly-spend", "save", "no-text")
	return command
}
