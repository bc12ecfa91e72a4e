package recorder

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/term"

	"contextbench/core"
	"contextbench/internal/process"
	"contextbench/internal/relay"
)

// An ExitStatus is that of a program that we ran for the user. It has said what went wrong itself.
type ExitStatus int

func (s ExitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Run runs a program with its base URLs set to r, and otherwise as if the user had: with our terminal, our environment and
// the signals that are sent to us. If it fails, the error is an [ExitStatus].
func (r *Recorder) Run(words []string, stdout, stderr io.Writer) error {
	program := exec.Command(words[0], words[1:]...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, stdout, stderr
	program.Env = slices.Concat(os.Environ(), process.DirectLoopback(), relay.Variables(r.URL),
		[]string{"OPENAI_BASE_URL=" + r.OpenAIURL(), "OPENAI_API_BASE=" + r.OpenAIURL()}) // the last value of a name wins
	signals := make(chan os.Signal, 4)
	if signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM); !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)
	if err := program.Start(); err != nil {
		return core.BadInput("%w", err)
	}
	ended := make(chan error)
	go func() { ended <- program.Wait() }()
	atTerminal := term.IsTerminal(int(os.Stdin.Fd())) || term.IsTerminal(int(os.Stderr.Fd()))
	for {
		select {
		case s := <-signals:
			if typed := s == os.Interrupt || s == syscall.SIGQUIT; !typed || !atTerminal { // the terminal has told it already
				_ = program.Process.Signal(s) // it may have just ended
			}
		case err := <-ended:
			exit, ok := errors.AsType[*exec.ExitError](err)
			if !ok {
				return err
			}
			if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
				return ExitStatus(128 + int(status.Signal()))
			}
			return ExitStatus(exit.ExitCode())
		}
	}
}
