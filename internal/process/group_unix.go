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

// A group is a process group, which the terminal's Ctrl-C does not reach. Its leader is a watchdog: a shell that
// reads a pipe from this program, and kills the group when the pipe closes. The pipe closes even if we get SIGKILL.
// Until we have waited for the watchdog, no other process can get the group's id.
type group struct {
	watchdog *exec.Cmd
	pipe     io.Closer
	command  *exec.Cmd
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	watchdog := exec.Command("/bin/sh", "-c", `trap "" TERM INT HUP; read -r _; kill -s KILL 0`)
	watchdog.Env = []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, fmt.Errorf("starting its watchdog: %w", err)
	}
	g := &group{watchdog, pipe, cmd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.release()
		return nil, err
	}
	return g, nil
}

// Sending a signal fails only if no process is left to receive it.

func (g *group) terminate() { _ = syscall.Kill(-g.watchdog.Process.Pid, syscall.SIGTERM) }

func (g *group) kill() {
	_ = syscall.Kill(-g.watchdog.Process.Pid, syscall.SIGKILL)
	_ = g.command.Process.Kill() // it may have left the group
}

func (g *group) release() {
	g.pipe.Close()
	_ = g.watchdog.Wait()
}
