//go:build unix

package recording

import (
	"errors"
	"os"
	"syscall"
)

// lock holds the file against other writers until it is closed. Not every file system has locks.
func lock(file *os.File) error {
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return errBusy
	}
	return nil
}
