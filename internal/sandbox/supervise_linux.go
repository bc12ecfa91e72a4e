package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// As its first argument, either name turns any binary that links this package into the first process of a sandbox.
const (
	landlockName   = "context-bench-landlock"
	supervisorName = "context-bench-supervisor"
)

// A supervisor inherits two files: a socket to the process that started it, and its own binary.
const (
	controlFD, selfFD = 3, 4
	selfInside        = "/proc/self/fd/4"
)

func init() {
	if len(os.Args) < 2 || os.Getpid() != 1 {
		return
	}
	var err error
	switch os.Args[1] {
	case landlockName:
		err = confine(os.Args[2], os.Args[3:])
	case supervisorName:
		err = supervise()
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// A job is the part of a [Command] that its supervisor is sent.
type job struct {
	Args, Env   []string
	Dir, Listen string
	AsNobody    bool
}

// supervise reads a job from the control socket, answers with one byte and any listener, and runs the job. It exits
// with the job's code, or as soon as the socket is closed. The kernel then ends every other process of the sandbox.
// It returns only if the sandbox has failed.
func supervise() error {
	unix.CloseOnExec(controlFD)
	unix.CloseOnExec(selfFD)
	// The job must not trace or end this process, nor inherit the user's kernel keyring. Some kernels have no keyrings.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1))
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)

	control := os.NewFile(controlFD, "control")
	var j job
	if err := json.NewDecoder(control).Decode(&j); err != nil {
		return err
	}
	if err := sendListener(j.Listen); err != nil {
		return err
	}
	go func() {
		_, _ = control.Read(make([]byte, 1))
		syscall.Exit(1)
	}()
	pid, err := j.start()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(NotStarted)
	}
	for { // orphans become our children too
		var status syscall.WaitStatus
		switch ended, _ := syscall.Wait4(-1, &status, 0, nil); {
		case ended == pid && status.Signaled():
			syscall.Exit(128 + int(status.Signal()))
		case ended == pid:
			syscall.Exit(status.ExitStatus())
		}
	}
}

// sendListener passes out a socket that listens inside the sandbox's network. Whoever holds it can accept from outside.
func sendListener(address string) error {
	var rights []byte
	if address != "" {
		listener, err := net.Listen("tcp4", address)
		if err != nil {
			return err
		}
		defer listener.Close()
		file, err := listener.(*net.TCPListener).File()
		if err != nil {
			return err
		}
		defer file.Close()
		rights = unix.UnixRights(int(file.Fd()))
	}
	return unix.Sendmsg(controlFD, []byte{0}, rights, nil, 0)
}

func (j job) start() (pid int, err error) {
	for _, variable := range j.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			err = errors.Join(err, os.Setenv("PATH", path))
		}
	}
	cmd := exec.Command(j.Args[0], j.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = j.Dir, j.Env, &syscall.SysProcAttr{Setsid: true}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if j.AsNobody {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		err = errors.Join(err, os.Stdin.Chmod(0o666), os.Stdout.Chmod(0o666)) // root's pipes, which /dev/stdout opens anew
	}
	if err = errors.Join(err, cmd.Start()); err != nil {
		return 0, err
	}
	return cmd.Process.Pid, nil
}
