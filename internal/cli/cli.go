// Package cli is the context-bench command. It turns flags into a [spec.Spec], and a result into output
// and an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"contextbench/core"
	"contextbench/internal/printable"
	"contextbench/internal/recorder"
	"contextbench/internal/spec"
)

// Exit codes.
const (
	exitCannotGoOn  = 1
	exitBadInput    = 2
	exitFailures    = 3
	exitGate        = 4
	exitInterrupted = 130
)

var errFailures = errors.New("done with failures")

// An app is one invocation of the command.
type app struct {
	stdout, stderr io.Writer
	// draining is done at the first interrupt, and aborted at the second.
	draining, aborted context.Context
	abort             context.CancelFunc
	quiet             bool // show no progress

	mu   sync.Mutex
	bars io.Writer // takes the messages while progress bars are drawn
}

func init() { cobra.EnableCommandSorting = false } // --help lists the commands in the order in which they are added

// Main runs the command and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	tuneGC()
	a := &app{stdout: stdout, stderr: stderr}
	a.watchSignals()
	defer a.abort()

	root := a.runCommand()
	root.AddCommand(a.replayCommand(), a.tasksCommand(), a.demoCommand(), a.reportCommand(), a.datasetsCommand(),
		a.serveCommand(), a.recordCommand(), a.bridgeCommand())
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SilenceErrors, root.SilenceUsage = true, true
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }

	command, err := root.ExecuteC()
	if status, ok := errors.AsType[recorder.ExitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return 0
	case !parsed:
		err = core.BadInput("%w (see %s --help)", err, command.CommandPath())
	case a.draining.Err() != nil && errors.Is(err, context.Canceled):
		err = core.ErrInterrupted
	}
	a.Say("context-bench: " + strings.TrimSpace(err.Error()))
	return exitCode(err)
}

func exitCode(err error) int {
	switch {
	case errors.Is(err, core.ErrInterrupted):
		return exitInterrupted
	case errors.Is(err, core.ErrBadInput):
		return exitBadInput
	case errors.Is(err, spec.ErrGate):
		return exitGate
	case errors.Is(err, errFailures):
		return exitFailures
	}
	return exitCannotGoOn
}

// Say writes a message to stderr. It may quote a server or a file, so its control characters are escaped.
func (a *app) Say(message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	w := a.stderr
	if a.bars != nil {
		w = a.bars
	}
	for line := range strings.Lines(message) {
		fmt.Fprintln(w, printable.Line(strings.TrimRight(line, "\r\n")))
	}
}
