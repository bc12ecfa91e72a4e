package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC keeps Go's default of doubling the heap between collections only up to a moderate size. Doubling collects a small
// heap too often, so that grows by a fixed amount. It wastes as much memory as a long run's rows take, so those grow by a share.
func tuneGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const least, moderate, share = 56 << 20, 300 << 20, 8
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	size := max(int64(live[0].Value.Uint64()), 4<<20)
	debug.SetGCPercent(int(100 * max(min(max(least, size), moderate-size), size/share) / size))
	runtime.AddCleanup(new([64]byte), func(struct{}) { tuneGC() }, struct{}{}) // after the next collection
}
