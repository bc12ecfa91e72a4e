package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// watchMemory stops a program whose processes together hold more memory than one of them may. The kernel's own limit
// is on each process, and a limit on a group of them takes privileges that users lack.
func watchMemory(ctx context.Context, pid int, stop context.CancelCauseFunc) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if resident(strconv.Itoa(pid)) > memoryLimit {
				stop(outOfMemory)
			}
		}
	}
}

// resident sums the memory of a process and its descendants. One that has ended counts for nothing.
func resident(pid string) int64 {
	var size, pages int64
	statm, _ := os.ReadFile(filepath.Join("/proc", pid, "statm"))
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	total := pages * int64(os.Getpagesize())
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task", "*", "children"))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += resident(child)
		}
	}
	return total
}
