// Package process runs a user's long-lived command. The command inherits no variable that holds a key. It and its
// children are killed when this program ends, for any reason.
package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/secret"
)

// grace is how long a process has to end by itself before it is killed.
const grace = 2 * time.Second

// Options say how to start a command.
type Options struct {
	// Pipes connects [Process.Stdin] and [Process.Stdout]. Without it, standard output joins [Process.Output].
	Pipes bool
	// The command inherits no variable that holds one of Secrets, whatever its name.
	Secrets secret.Set
	// Env has more variables, as NAME=VALUE. A variable that the command itself sets overrides them.
	Env []string
}

// A Process is a running command and its children.
type Process struct {
	// Stdin and Stdout are set with [Options.Pipes]. Stdout can be read to its end after the process has ended.
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	group     *group
	secrets   secret.Set
	output    tail
	done      chan struct{}
	state     string // how it ended; set before done is closed
	succeeded bool
	stop      sync.Once
}

// Check says why [Start] would refuse command, as far as that is known without running it.
func Check(command string) error {
	_, words, err := Split(command)
	if err != nil {
		return err
	} else if len(words) == 0 {
		return errors.New("the command names no program")
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return fmt.Errorf("%w (it is not run by a shell: for cd, pipes or $VARIABLES, use sh -c '...')", err)
	}
	return nil
}

// CheckProxy is [Check] for the command of a proxy, before its placeholders are filled in.
func CheckProxy(command string) error {
	if !strings.Contains(command, "{port}") {
		return errors.New("the command needs {port} where it takes the port to listen on, " +
			"and {upstream} where it takes its OpenAI URL and its Anthropic URL")
	}
	return Check(command)
}

// Start splits command into words as a shell would, with no expansion, and runs it. Leading NAME=VALUE words set
// variables. A command that cannot be started is [core.ErrBadInput]. Call Stop when done, even if it has ended.
func Start(command string, options Options) (_ *Process, err error) {
	p := &Process{secrets: options.Secrets.With(Secrets(command)), done: make(chan struct{})}
	cannotStart := func(err error) error { return core.BadInput("cannot start %q: %w", p.secrets.Hide(command), err) }
	if err := Check(command); err != nil {
		return nil, cannotStart(err)
	}
	variables, words, _ := Split(command) // it has been checked
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = slices.Concat(environment(options.Secrets), options.Env, variables)
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	cmd.WaitDelay = 200 * time.Millisecond // a child may hold the output open
	if options.Pipes {
		// We do not use StdoutPipe, because Wait would close it before the last lines were read.
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer writer.Close()
		p.Stdout, cmd.Stdout = reader, writer
		if p.Stdin, err = cmd.StdinPipe(); err != nil {
			return nil, errors.Join(err, reader.Close())
		}
	}
	if p.group, err = startGroup(cmd); err != nil {
		p.closePipes()
		return nil, cannotStart(err)
	}
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended
		p.group.kill()
		p.state, p.succeeded = cmd.ProcessState.String(), cmd.ProcessState.Success()
		close(p.done)
	}()
	return p, nil
}

// environment returns our own environment, without the keys.
func environment(secrets secret.Set) []string {
	return append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return secret.Name(name) || secrets.In(value)
	}), DirectLoopback()...)
}

// DirectLoopback returns variables that exempt loopback from any HTTP proxy, because some libraries do not do that themselves.
func DirectLoopback() []string {
	exempt := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
	if exempt == "*" {
		return nil
	}
	exempt = strings.TrimPrefix(exempt+",127.0.0.1,localhost", ",")
	return []string{"no_proxy=" + exempt, "NO_PROXY=" + exempt}
}

// Done is closed when the process has ended and its children have been killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err is nil while the process runs. Afterwards it says how the process ended, followed by its last output.
func (p *Process) Err() error {
	select {
	case <-p.done:
	default:
		return nil
	}
	if output := p.Output(); output != "" {
		return fmt.Errorf("%s; its last output:\n%s", p.state, output)
	}
	return fmt.Errorf("%s, with no output", p.state)
}

// Succeeded reports whether the process exited with 0. Call it only after [Process.Done].
func (p *Process) Succeeded() bool { return p.succeeded }

// Output returns the last lines that the process wrote, with credentials hidden.
func (p *Process) Output() string { return p.Hide(p.output.String()) }

// Hide takes credentials out of text that the process wrote, those in its command included.
func (p *Process) Hide(text string) string { return p.secrets.Hide(text) }

// Stop asks the process and its children to end, kills those that do not, and waits. It may be called again.
func (p *Process) Stop() {
	p.stop.Do(func() {
		p.group.terminate()
		select {
		case <-p.done:
		case <-time.After(grace):
			p.group.kill()
			<-p.done
		}
		p.closePipes()
		p.group.release()
	})
}

func (p *Process) closePipes() {
	if p.Stdin != nil {
		p.Stdin.Close()
		p.Stdout.Close()
	}
}
