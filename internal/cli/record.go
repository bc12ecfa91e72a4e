package cli

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strconv"

	"github.com/spf13/cobra"

	"contextbench/core"
	"contextbench/internal/recorder"
	"contextbench/internal/words"
)

func (a *app) recordCommand() *cobra.Command {
	var upstream, host string
	var port uint16
	command := &cobra.Command{
		Use:   "record FILE --upstream URL [-- COMMAND...]",
		Short: "Relay an application's calls to a model, and save them as a dataset",
		Example: "  context-bench record calls.jsonl --upstream https://api.anthropic.com -- claude\n" +
			"  context-bench record calls.jsonl --upstream https://api.openai.com --port 9900",
		Args: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
				return errors.New("give one FILE to record to, and any command after --")
			}
			if upstream == "" {
				return errors.New("--upstream must be the URL of the model's API")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			return a.record(args[0], upstream, net.JoinHostPort(host, strconv.Itoa(int(port))), args[1:])
		},
	}
	command.Flags().StringVar(&upstream, "upstream", "", "`URL` of the model's API")
	command.Flags().StringVar(&host, "host", "127.0.0.1", "`ADDRESS` to listen on")
	command.Flags().Uint16Var(&port, "port", 0, "`PORT` to listen on (default a free one)")
	return command
}

func (a *app) record(file, upstream, addr string, command []string) (err error) {
	if len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			return core.BadInput("%w", err)
		}
	}
	r, err := recorder.Start(file, upstream, addr, a.Say)
	if err != nil {
		return err
	}
	if len(command) > 0 {
		err = r.Run(command, a.stdout, a.stderr)
	} else {
		fmt.Fprintln(a.stdout, r.URL)
		a.Say(fmt.Sprintf("Recording to %s. Set ANTHROPIC_BASE_URL=%s or OPENAI_BASE_URL=%s. Ctrl-C stops it.", file, r.URL, r.OpenAIURL()))
		<-a.draining.Done()
	}
	counts, lost := r.Close(a.aborted)
	switch {
	case counts.Saved > 0:
		a.Say(fmt.Sprintf("Saved %s, of which %d failed. To replay them: context-bench replay %s",
			words.Count(counts.Saved, "call"), counts.Failed, counts.Path))
	case lost == nil && counts.Others == 0:
		a.Say("No call to a model arrived, so nothing was saved. If your application ignores OPENAI_BASE_URL and " +
			"ANTHROPIC_BASE_URL, choose a fixed port with --port, and put the recorder's address in the application's own settings.")
	}
	if counts.Others > 0 {
		a.Say("Relayed and not saved, since we do not know the path: " + words.Count(counts.Others, "request") + ".")
	}
	if lost != nil {
		return lost
	}
	return err
}
