package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

// landlocked makes the namespaces itself, and runs this program again inside them to call [confine].
func landlocked(ctx context.Context, l layout, args ...string) *exec.Cmd {
	attr := rootsChild()
	if !isRoot() {
		attr = child()
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getgid(), Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	if !l.Network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	encoded, _ := json.Marshal(l) // of strings and numbers, which cannot fail
	cmd := exec.CommandContext(ctx, "/proc/self/exe", append([]string{landlockName, string(encoded)}, args...)...)
	// The first process's own threads count against the limit on processes.
	cmd.Env, cmd.SysProcAttr = append([]string{"GOMAXPROCS=1"}, environment...), attr
	return cmd
}

// confine builds a layout around this process, and runs command in it. Landlock cannot be undone, so this needs a
// process of its own. It is the first of its namespace, so all the others end with it.
func confine(encoded string, command []string) error {
	var l layout
	if err := json.Unmarshal([]byte(encoded), &l); err != nil {
		return err
	}
	if err := replaceRoot(l); err != nil {
		return fmt.Errorf("mounting its folders: %w", err)
	}
	// The early versions' rules are enough beside the namespaces, and this fails where the kernel lacks them.
	version, writable := landlock.V1, landlock.RWDirs(folder)
	if l.Supervised {
		paths := []string{"/dev", "/proc"}
		for _, m := range l.Mounts {
			if m.Writable {
				paths = append(paths, m.Target)
			}
		}
		version, writable = landlock.V2, landlock.RWDirs(paths...).WithRefer() // tools move files between folders
	}
	if l.Supervised && !l.Network {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("starting its loopback: %w", err)
		}
	}
	if err := version.RestrictPaths(landlock.RODirs("/"), writable, landlock.RWFiles(devices...)); err != nil {
		return err
	}
	// Capabilities belong to a thread. During init this goroutine keeps its thread, so the command inherits none.
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	if l.Supervised {
		return supervise()
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = folder, environment
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// replaceRoot leaves only the layout in sight. Landlock alone would not limit a folder's size, nor stop chmod, nor on
// most kernels a connection to a Unix socket.
func replaceRoot(l layout) error {
	// Once the scaffold is the root, the old root is in sight again under it, with whatever the scaffold covered.
	const scaffold, oldRoot, newRoot = "/dev", "/old", "/new"
	unix.Umask(0o022)
	steps := []func() error{
		func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") },
		func() error { return mountNew("tmpfs", scaffold, "mode=755") },
		func() error { return os.Mkdir(scaffold+oldRoot, 0o755) },
		func() error { return unix.PivotRoot(scaffold, scaffold+oldRoot) },
		func() error { return mountNew("tmpfs", newRoot, "mode=755") },
	}
	for _, path := range devices {
		l.Mounts = append(l.Mounts, mount{Source: path, Target: path})
	}
	for _, m := range l.Mounts {
		source, err := filepath.EvalSymlinks(m.Source)
		if err != nil {
			return err
		}
		steps = append(steps, func() error {
			switch target := newRoot + m.Target; {
			case m.Source != "":
				return bind(oldRoot+source, target, m.Writable)
			case m.Size > 0:
				return mountNew("tmpfs", target, fmt.Sprintf("mode=1777,nr_inodes=16k,size=%d", m.Size))
			case m.Writable:
				return mountNew("tmpfs", target, "mode=1777")
			default:
				return mountNew("tmpfs", target, "mode=755")
			}
		})
	}
	links := map[string]string{"shm": folder}
	if l.Supervised {
		links = map[string]string{
			"shm": folder, "ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2",
		}
		steps = append(steps,
			func() error { return mountNew("proc", newRoot+"/proc", "") },
			func() error { return mountNew("devpts", newRoot+"/dev/pts", "newinstance,ptmxmode=666") })
	}
	for name, target := range links {
		steps = append(steps, func() error { return os.Symlink(target, newRoot+"/dev/"+name) })
	}
	steps = append(steps,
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

// mountNew mounts a new file system of a kind.
func mountNew(kind, path, options string) error {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	return unix.Mount(kind, path, kind, unix.MS_NOSUID, options)
}

func bind(source, target string, writable bool) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else if _, missing := os.Stat(target); missing != nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
	}
	if err != nil {
		return err
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID}
	if !writable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	return unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &attr)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
