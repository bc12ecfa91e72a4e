package cli

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"contextbench/core"
	"contextbench/internal/agent"
	"contextbench/internal/spec"
)

func (a *app) tasksCommand() *cobra.Command {
	var history agent.History
	options := agent.Options{Say: a.Say}
	command := &cobra.Command{
		Use:   "tasks REPO --check COMMAND",
		Short: "Make tasks for --agent from a git repository's commits, and print them as JSON Lines",
		Example: "  context-bench tasks . --setup 'go mod download' --check 'go test ./...' -n 60 > tasks.jsonl\n" +
			"  context-bench tasks ../shop --setup 'npm ci' --check 'npm test' --since 90d > tasks.jsonl",
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if history.Repo = args[0]; strings.TrimSpace(history.Check) == "" {
				return core.BadInput("--check is required: the command that runs the repository's tests, such as 'go test ./...'")
			}
			encoder := json.NewEncoder(a.stdout)
			encoder.SetEscapeHTML(false)
			return history.Tasks(a.draining, options, func(task agent.Record) error { return encoder.Encode(task) })
		},
	}
	addFlags(command, spec.HistoryGroups(&history, &options))
	return command
}
