package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"time"
)

// NotStarted is the exit code of a command whose program could not be run, as in a shell.
const NotStarted = 127

// An Executor runs any command, such as an agent, with chosen files in sight. It sets no limit on memory or disk.
// It is safe for concurrent use.
type Executor struct {
	// Name is "bubblewrap", "landlock" or "none".
	Name string
	run  func(context.Context, Command) (int, error)
}

// A Command is a program and all that it may touch, besides the system's programs and an empty /tmp.
type Command struct {
	Args, Env []string
	// Dir is the working folder, as the program sees it.
	Dir string
	// Writable maps each folder that the program may change, as it sees it, to that folder on this machine.
	Writable map[string]string
	// Readable paths keep their names, and Hidden ones are left out of them. Where one lies in another, the inner wins.
	Readable, Hidden []string
	// Network leaves the program on this machine's network. Without it, it can reach only itself and Listen.
	Network bool
	// Listen, if set, is an [Executor.Address]. Serve is given its listener, must not block, and must see to closing it.
	Listen string
	Serve  func(net.Listener)
	// Stdin is given whole, and Output takes both standard output and standard error.
	Stdin  string
	Output io.Writer
}

// UnconfinedExecutor returns an executor that is no sandbox. Its commands see every folder under its real name.
func UnconfinedExecutor() *Executor { return &Executor{Name: "none", run: runUnconfined} }

// Confines reports whether e is a sandbox.
func (e *Executor) Confines() bool { return e.Name != "none" }

// Address returns a loopback address for [Command.Listen]. Each sandbox has its own network, so there it never differs.
func (e *Executor) Address() (string, error) {
	if e.Confines() {
		return "127.0.0.1:28414", nil
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Run runs c to its end, or to the end of ctx, and returns its exit code. By then its children have been ended too.
// An error is a failure of the sandbox or the cause of ctx's end, never the program's doing.
func (e *Executor) Run(ctx context.Context, c Command) (code int, err error) {
	if code, err = e.run(ctx, c); ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return code, err
}

func runUnconfined(ctx context.Context, c Command) (int, error) {
	if c.Listen != "" {
		listener, err := net.Listen("tcp4", c.Listen)
		if err != nil {
			return 0, err
		}
		c.Serve(listener)
	}
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.Dir, c.Env, time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.Stdin), c.Output, c.Output
	defer ownGroup(cmd)()
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Fprintln(c.Output, err)
		return NotStarted, nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// Detach keeps the terminal's Ctrl-C from a trusted program that runs outside the sandbox.
func Detach(cmd *exec.Cmd) { ownGroup(cmd) }
