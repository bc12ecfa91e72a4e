package sandbox

import (
	"os/exec"
	"syscall"
)

// ownGroup keeps the console's Ctrl-C from cmd, where it would pass for a wrong answer. A group cannot be ended as a
// whole on Windows, so kill does nothing.
func ownGroup(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return func() {}
}
