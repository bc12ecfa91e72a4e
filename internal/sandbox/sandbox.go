// Package sandbox runs untrusted programs away from the network and from the user's files and environment. A [Sandbox]
// runs Python scripts, with limits on time, memory, processes, disk and output. An [Executor] runs agents and their checks.
package sandbox

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// The limits on one program.
const (
	timeLimit    = 10 * time.Second
	memoryLimit  = 1 << 30 // address space of each process
	processLimit = 64      // threads count too
	diskLimit    = 64 << 20
	outputLimit  = 16 << 20
)

const (
	startLimit = time.Minute // for the sandbox and the interpreter, before the program's own time begins
	nobody     = 65534
	folder     = "/tmp" // where a program starts, and all that it can write to
	ready      = "ready\n"
)

// boot sets the limits, says that it is ready, and leaves the file descriptor `report` to the script that follows it.
//
//go:embed boot.py
var boot string

// environment makes runs repeatable and threads cheap. boot clears it before the script starts.
var environment = []string{"PYTHONHASHSEED=0", "MALLOC_ARENA_MAX=1"}

// cores is shared by all sandboxes, so that programs do not use up each other's time.
var cores = make(chan struct{}, runtime.GOMAXPROCS(0))

// A Sandbox runs Python scripts. It is safe for concurrent use.
type Sandbox struct {
	// Name is "bubblewrap", "landlock", "docker" or "none".
	Name string
	// Python is the interpreter's version.
	Python string

	timeLimit time.Duration
	// command prepares a confined interpreter for script. Once it has ended, release frees what it held.
	command func(ctx context.Context, script string) (cmd *exec.Cmd, release func(), err error)
}

// An Outcome is what became of a script.
type Outcome struct {
	// Report is the start of what the script wrote to its file descriptor `report`. What it prints is thrown away.
	Report string
	// Exceeded names the limit at which the script was stopped, if any.
	Exceeded Limit
}

// A Limit is a reason to stop a program.
type Limit string

func (l Limit) Error() string { return string(l) }

const (
	outOfTime   Limit = "the time limit"
	outOfMemory Limit = "the memory limit"
	outOfOutput Limit = "the output limit"
)

// Run waits for a free core, and then runs script with input as its standard input. An error is a failure of the
// sandbox or the end of ctx, never the script's doing.
func (s *Sandbox) Run(ctx context.Context, script string, input []byte) (Outcome, error) {
	select {
	case cores <- struct{}{}:
		defer func() { <-cores }()
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
	// A sandbox dies with the thread that started it, so no other goroutine may take that thread and end it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd, release, err := s.command(running, boot+script)
	if err != nil {
		return Outcome{}, fmt.Errorf("sandbox %s: %w", s.Name, err)
	}
	defer release()
	deadline := time.AfterFunc(startLimit, func() { stop(outOfTime) })
	defer deadline.Stop()
	report := &capture{stop: stop, first: func() { deadline.Reset(s.timeLimit) }}
	output := &capture{stop: stop, first: func() {}}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), report, output
	cmd.WaitDelay = time.Second
	if err = cmd.Start(); err == nil {
		go watchMemory(running, cmd.Process.Pid, stop)
		err = cmd.Wait()
	}
	if ctx.Err() != nil {
		return Outcome{}, ctx.Err()
	}
	text, started := strings.CutPrefix(string(report.head), ready)
	if !started {
		return Outcome{}, fmt.Errorf("sandbox %s did not start: %s", s.Name, cmp.Or(lastLine(string(output.head)), fmt.Sprint(err)))
	}
	exceeded, _ := errors.AsType[Limit](context.Cause(running))
	return Outcome{Report: text, Exceeded: exceeded}, nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// A capture keeps the start of a stream, and stops the program that writes too much to it.
type capture struct {
	head  []byte
	total int
	first func() // called on the first write
	stop  context.CancelCauseFunc
}

func (c *capture) Write(p []byte) (int, error) {
	if c.total == 0 {
		c.first()
	}
	c.head = append(c.head, p[:min(len(p), 4096-len(c.head))]...)
	if c.total += len(p); c.total > outputLimit {
		c.stop(outOfOutput)
	}
	return len(p), nil
}

// pythonArgs are the interpreter's arguments. Where user is not 0, boot becomes that user; where processes is not 0,
// it limits them, which is right only in a user namespace of the program's own.
func pythonArgs(script string, user, processes int) []string {
	args := []string{"-s", "-B", "-X", "utf8", "-c", script}
	for _, n := range []int{user, processes, memoryLimit, diskLimit} {
		args = append(args, strconv.Itoa(n))
	}
	return args
}
