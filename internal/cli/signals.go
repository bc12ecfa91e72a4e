package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// One request to stop may arrive twice: timeout signals both its child and its group, and launchers such as uv pass
// on a Ctrl-C that has reached us already. These are the times within which a signal is such an echo.
const (
	interruptEcho = 50 * time.Millisecond // shorter than anyone's second Ctrl-C
	terminateEcho = 2 * time.Second
)

// watchSignals sets up a's contexts. The first signal drains, a second Ctrl-C or TERM aborts, and a third is left to
// kill the process. A hang-up only ever drains, and a closed pipe fails only the write to it.
func (a *app) watchSignals() {
	var drain context.CancelFunc
	a.aborted, a.abort = context.WithCancel(context.Background())
	a.draining, drain = context.WithCancel(a.aborted)

	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // unlike Ignore, this is not passed on to programs
	hangUps, stops := make(chan os.Signal, 1), make(chan os.Signal, 2)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(hangUps, syscall.SIGHUP)
	}
	signal.Notify(stops, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(stops)
		select {
		case <-hangUps:
		case <-stops:
		case <-a.aborted.Done():
		}
		first := time.Now()
		drain()
		for a.aborted.Err() == nil {
			select {
			case again := <-stops:
				if since := time.Since(first); since > terminateEcho || again == os.Interrupt && since > interruptEcho {
					a.abort()
				}
			case <-a.aborted.Done():
			}
		}
	}()
}
