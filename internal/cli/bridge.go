package cli

import (
	"os"

	"github.com/spf13/cobra"

	cb "contextbench"
	"contextbench/dataset"
	"contextbench/internal/bridge"
)

// bridgeCommand is what the Python package runs.
func (a *app) bridgeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "bridge",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return bridge.Serve(os.Stdin, a.stdout, func(progress bool) bridge.Host {
				a.quiet = !progress
				return host{a}
			}, a.abort)
		},
	}
}

type host struct{ *app }

func (h host) Open(spec string, o dataset.Options) (cb.Dataset, error) { return h.open(spec, o) }

func (h host) Evaluate(run cb.Run) (*cb.Result, error) {
	run.Notify = h.say
	result, err := h.evaluate(run)
	if err != nil {
		return result, err
	}
	if failed := failures(result); failed != nil {
		h.say("context-bench: " + failed.Error())
	}
	return result, nil
}
