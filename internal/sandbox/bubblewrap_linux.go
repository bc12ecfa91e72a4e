package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func bubblewrap(python interpreter) *Sandbox {
	options := strings.Fields(fmt.Sprintf(`--die-with-parent --new-session --cap-drop ALL
		--unshare-net --unshare-pid --unshare-ipc --unshare-uts --unshare-cgroup-try
		--perms 1777 --size %d --tmpfs %s --chdir %[2]s --dir /dev --symlink %[2]s /dev/shm`, diskLimit, folder))
	attr, user := child, 0
	if isRoot() {
		attr, user = rootsChild, nobody
		options = append(options, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
	} else {
		options = append(options, "--unshare-user")
	}
	for _, path := range python.readable() {
		// Left to itself, bubblewrap makes parent folders that only their owner can enter.
		options = append(options, "--dir", filepath.Dir(path), "--ro-bind", path, path)
	}
	for _, path := range devices {
		options = append(options, "--dev-bind", path, path)
	}
	options = append(options, "--remount-ro", "/", python.Executable)

	return &Sandbox{Name: "bubblewrap", command: func(ctx context.Context, script string) (*exec.Cmd, func(), error) {
		cmd := exec.CommandContext(ctx, "bwrap", slices.Concat(options, pythonArgs(script, user, processLimit))...)
		cmd.Env, cmd.SysProcAttr = environment, attr()
		return cmd, func() {}, nil
	}}
}
