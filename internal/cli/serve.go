package cli

import (
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"contextbench/system"
)

func (a *app) serveCommand() *cobra.Command {
	var host string
	var port uint16
	command := &cobra.Command{
		Use:     "serve",
		Short:   "Serve the offline model, so that a proxy can be pointed at it",
		Example: "  context-bench serve --port 8900",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			model, err := system.StartOffline(net.JoinHostPort(host, strconv.Itoa(int(port))))
			if err != nil {
				return fmt.Errorf("%w; choose another --port", err)
			}
			defer model.Close()
			fmt.Fprintln(a.stdout, model.URL)
			a.Say("The offline model is listening, on chat completions, Messages and Responses. " +
				"It follows fixed rules, and is not a language model. Ctrl-C stops it.")
			<-a.draining.Done()
			return nil
		},
	}
	command.Flags().StringVar(&host, "host", "127.0.0.1", "`ADDRESS` to listen on")
	command.Flags().Uint16Var(&port, "port", 8900, "`PORT` to listen on; 0 takes a free one")
	return command
}
