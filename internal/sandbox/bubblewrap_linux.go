package sandbox

import (
	"context"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

func bubblewrap(ctx context.Context, l layout, args ...string) *exec.Cmd {
	options := strings.Fields(`--die-with-parent --new-session --cap-drop ALL
		--unshare-pid --unshare-ipc --unshare-uts --unshare-cgroup-try`)
	add := func(words ...string) { options = append(options, words...) }
	attr := child()
	if isRoot() {
		attr = rootsChild()
		add("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
	} else {
		add("--unshare-user")
	}
	if !l.Network {
		add("--unshare-net")
	}
	if l.Supervised {
		add("--as-pid-1", "--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm")
		args = []string{selfInside, supervisorName}
	} else {
		add("--dir", "/dev", "--symlink", folder, "/dev/shm")
		for _, path := range devices {
			add("--dev-bind", path, path)
		}
	}
	readOnly := []string{"/"}
	for _, m := range l.Mounts {
		add("--dir", filepath.Dir(m.Target)) // left to itself, bubblewrap makes parents that only their owner can enter
		switch {
		case m.Source != "" && m.Writable:
			add("--bind", m.Source, m.Target)
		case m.Source != "":
			add("--ro-bind", m.Source, m.Target)
		case m.Size > 0:
			add("--perms", "1777", "--size", strconv.Itoa(m.Size), "--tmpfs", m.Target)
		case m.Writable:
			add("--perms", "1777", "--tmpfs", m.Target)
		default:
			add("--tmpfs", m.Target)
			readOnly = append(readOnly, m.Target)
		}
	}
	for _, path := range readOnly {
		add("--remount-ro", path)
	}
	add("--chdir", folder, "--")
	cmd := exec.CommandContext(ctx, "bwrap", append(options, args...)...)
	cmd.Env, cmd.SysProcAttr = environment, attr
	return cmd
}
