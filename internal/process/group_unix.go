//go:build unix

package process

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"

	"github.com/kballard/go-shellquote"
)

func split(command string) ([]string, error) { return shellquote.Split(command) }

// join is the inverse of split. It leaves braces as they are, for placeholders.
func join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// A group is a process group, which the terminal's Ctrl-C does not reach. Its leader is a guard: a shell that waits on
// a pipe from this program and kills the group when that closes, as it does even after SIGKILL. Until the guard is
// reaped, the group's number cannot pass to anyone else.
type group struct {
	guard    *exec.Cmd
	lifeline io.Closer
	command  *exec.Cmd
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	guard := exec.Command("/bin/sh", "-c", `trap "" TERM INT HUP; read -r _; kill -s KILL 0`)
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, fmt.Errorf("starting its guard: %w", err)
	}
	g := &group{guard, lifeline, cmd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.release()
		return nil, err
	}
	return g, nil
}

// Signals fail only where nobody is left to receive them.

func (g *group) terminate() { _ = syscall.Kill(-g.guard.Process.Pid, syscall.SIGTERM) }

func (g *group) kill() {
	_ = syscall.Kill(-g.guard.Process.Pid, syscall.SIGKILL)
	_ = g.command.Process.Kill() // it may have left the group
}

func (g *group) release() {
	g.lifeline.Close()
	_ = g.guard.Wait()
}
