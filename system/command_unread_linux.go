package system

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// unread returns how many bytes wait in a pipe, or 0 if that cannot be told.
func unread(pipe io.Writer) (n int) {
	if file, ok := pipe.(syscall.Conn); ok {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
		}
	}
	return n
}
