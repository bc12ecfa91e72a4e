package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC lets the heap grow between collections by a fixed amount while it is small, and by a share of its size after that.
// Go's default of doubling collects a small heap too often, and wastes as much memory as a long run's rows take.
func tuneGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const least, share = 56 << 20, 4
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	size := max(live[0].Value.Uint64(), 4<<20)
	debug.SetGCPercent(int(100 * max(least, size/share) / size))
	runtime.AddCleanup(new([64]byte), func(struct{}) { tuneGC() }, struct{}{}) // after the next collection
}
