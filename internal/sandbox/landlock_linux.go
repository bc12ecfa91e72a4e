package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

// keeperName, as its first argument, turns any binary that links this package into the keeper of a sandbox. Landlock
// cannot be undone, so it needs a process of its own.
const keeperName = "context-bench-sandbox"

func init() {
	if len(os.Args) == 0 || os.Args[0] != keeperName || os.Getpid() != 1 {
		return
	}
	split := slices.Index(os.Args, "--")
	if err := keep(os.Args[1:split], os.Args[split+1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func landlocked(python interpreter) *Sandbox {
	readable, root := python.readable(), isRoot()
	return &Sandbox{Name: "landlock", command: func(ctx context.Context, script string) (*exec.Cmd, func(), error) {
		attr, user := rootsChild(), nobody
		if !root {
			attr, user = child(), 0
			attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getuid(), Size: 1}}
			attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getgid(), Size: 1}}
			attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
		}
		attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID |
			unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
		cmd := exec.CommandContext(ctx, "/proc/self/exe")
		cmd.Args = slices.Concat([]string{keeperName}, readable,
			[]string{"--", python.Executable}, pythonArgs(script, user, processLimit))
		// The keeper's own threads count against the limit on processes.
		cmd.Env, cmd.SysProcAttr = append([]string{"GOMAXPROCS=1"}, environment...), attr
		return cmd, func() {}, nil
	}}
}

// keep runs command confined. The keeper is the first process of its namespace, so all the others end with it.
func keep(readable, command []string) error {
	if err := replaceRoot(readable); err != nil {
		return fmt.Errorf("mounting its folders: %w", err)
	}
	// The first version's rules are enough beside the namespaces, and this fails where the kernel lacks them.
	rules := []landlock.Rule{landlock.RODirs("/"), landlock.RWDirs(folder), landlock.RWFiles(devices...)}
	if err := landlock.V1.RestrictPaths(rules...); err != nil {
		return err
	}
	// Capabilities belong to a thread. During init this goroutine keeps its thread, so the command inherits none.
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = folder, environment
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// replaceRoot leaves only the readable paths, the devices and a small folder in sight. Landlock alone would not limit
// the folder's size, nor stop chmod, nor on most kernels a connection to a Unix socket.
func replaceRoot(readable []string) error {
	// Once the scaffold is the root, the old root is in sight again under it, with whatever the scaffold covered.
	const scaffold, oldRoot, newRoot = "/dev", "/old", "/new"
	sources := map[string]string{}
	paths := slices.Concat(readable, devices)
	for _, path := range paths {
		source, err := filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
		sources[path] = oldRoot + source
	}
	unix.Umask(0o022)
	steps := []func() error{
		func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") },
		func() error { return mountMemory(scaffold, "mode=755") },
		func() error { return os.Mkdir(scaffold+oldRoot, 0o755) },
		func() error { return unix.PivotRoot(scaffold, scaffold+oldRoot) },
		func() error { return mountMemory(newRoot, "mode=755") },
		func() error {
			return mountMemory(newRoot+folder, fmt.Sprintf("mode=1777,nr_inodes=16k,size=%d", diskLimit))
		},
	}
	for _, path := range paths {
		steps = append(steps, func() error { return bindReadOnly(sources[path], newRoot+path) })
	}
	steps = append(steps,
		func() error { return os.Symlink(folder, newRoot+"/dev/shm") },
		func() error { return os.Chdir(newRoot) },
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
	)
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func mountMemory(path, options string) error {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	return unix.Mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options)
}

func bindReadOnly(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else {
		err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
	}
	if err != nil {
		return err
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID}
	return unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &attr)
}
