package recording

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// lock holds the file against other writers until it is closed. It locks a byte far past the end, since Windows keeps
// readers from a locked one too.
func lock(file *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: math.MaxInt32})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errBusy
	}
	return nil
}
