package cli

import (
	"os"

	"github.com/spf13/cobra"

	"contextbench/core"
	"contextbench/internal/bridge"
	"contextbench/internal/spec"
)

// bridgeCommand is what the Python package runs.
func (a *app) bridgeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "bridge",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return bridge.Serve(a.draining, os.Stdin, a.stdout, func(progress bool) bridge.Host {
				a.quiet = !progress
				return host{a}
			}, a.abort)
		},
	}
}

type host struct{ *app }

func (h host) Evaluate(run *spec.Run) (*core.Result, error) {
	result, err := h.evaluate(run)
	if err != nil {
		return result, err
	}
	if failed := failures(run.Shown(result)); failed != nil {
		h.Say("context-bench: " + failed.Error())
	}
	return result, nil
}
