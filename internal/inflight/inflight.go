// Package inflight is what the runner tells our own systems while they work. It travels in the context, since
// [core.System] has no other place for it, and no outside system can read it.
package inflight

import "time"

// ListenUntil is carried by the context of [core.Settler.Settle] in a run with a cost gate. The meter waits for late
// calls at least until then.
type ListenUntil time.Time
