package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Find returns the first sandbox that is seen to work, or an error that says what to install.
func Find(ctx context.Context) (*Sandbox, error) {
	python, err := findPython(ctx)
	if err != nil {
		return nil, err
	}
	return firstWorking(func(b backend) (*Sandbox, error) { return probe(ctx, b.sandbox(python)) })
}

func firstWorking[T any](try func(backend) (*T, error)) (*T, error) {
	var failures []string
	for _, b := range backends {
		found, err := try(b)
		if err == nil {
			return found, nil
		}
		failures = append(failures, err.Error())
	}
	return nil, fmt.Errorf("no sandbox works here (%s): install bubblewrap and allow user namespaces",
		strings.Join(failures, "; "))
}

func (b backend) sandbox(python interpreter) *Sandbox {
	l, user := layout{Mounts: []mount{{Target: folder, Writable: true, Size: diskLimit}}}, 0
	for _, path := range python.readable() {
		l.Mounts = append(l.Mounts, mount{Source: path, Target: path})
	}
	if isRoot() {
		user = nobody
	}
	return &Sandbox{Name: b.name, command: func(ctx context.Context, script string) (*exec.Cmd, func(), error) {
		return b.command(ctx, l, append([]string{python.Executable}, pythonArgs(script, user, processLimit)...)...), func() {}, nil
	}}
}

// readable lists what a program may read: the programs and libraries of the system and of python. A whole prefix is
// never shown, because it may be a home folder or a project.
func (python interpreter) readable() []string {
	paths := []string{"/etc/ld.so.cache", "/etc/alternatives", "/usr/share/zoneinfo", "/nix/store"}
	for _, prefix := range append([]string{"/", "/usr", "/usr/local"}, python.Prefixes...) {
		for _, name := range []string{"bin", "lib", "lib64", "pyvenv.cfg"} {
			paths = append(paths, filepath.Join("/", prefix, name))
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

// isRoot reports whether we are root and can become another user. Programs then run as nobody, because the limit on
// processes does not bind root. In a namespace with a single user, root is an ordinary user to the kernel.
func isRoot() bool {
	users, _ := os.ReadFile("/proc/self/uid_map")
	fields := strings.Fields(string(users))
	return os.Getuid() == 0 && (len(fields) != 3 || fields[2] != "1")
}

// child makes a process that dies with us, and that the terminal's Ctrl-C does not reach.
func child() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// rootsChild is a [child] in a user namespace that holds root and nobody. Processes are counted in each namespace apart.
func rootsChild() *syscall.SysProcAttr {
	ids := []syscall.SysProcIDMap{{Size: 1}, {ContainerID: nobody, HostID: nobody, Size: 1}}
	attr := child()
	attr.Cloneflags = syscall.CLONE_NEWUSER
	attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups = ids, ids, true
	return attr
}
