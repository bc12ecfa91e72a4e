package system

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"contextbench/internal/jsonline"
	"contextbench/internal/process"
	"contextbench/internal/secret"
)

const (
	maxOutputLine = 256 << 20
	exitGrace     = time.Second // for a program to end once its input or output is closed
)

var (
	errEnded      = errors.New("the program ended")
	errNotReading = errors.New("the program read none of its input")
	errAskAgain   = errors.New("the program failed on another request")
)

// A program is one process that a [supervisor] has started. Its first failure ends it.
type program struct {
	process *process.Process
	keys    secret.Set // that its command sets, and no reply may show
	timeout time.Duration
	started time.Time
	writing chan struct{} // held from giving a request its id until it is written
	lastID  int           // guarded by writing
	reading atomic.Bool   // whether it has begun to read its input
	ending  sync.Once

	mu       sync.Mutex
	pending  []*pendingRequest // oldest first
	watchdog *time.Timer       // runs for the oldest
	loaded   time.Time         // the last time at which it had not yet read anything
	replied  bool
	failure  error
	reported bool          // whether a request has been given the failure
	lifetime time.Duration // set with failure
}

type pendingRequest struct {
	id     string
	sent   time.Time
	result chan programResult
}

type programResult struct {
	line []byte
	took time.Duration
	err  error
}

func startProgram(command string, secrets secret.Set, env []string, timeout time.Duration) (*program, error) {
	started, err := process.Start(command, process.Options{Pipes: true, Secrets: secrets, Env: env})
	if err != nil {
		return nil, err
	}
	p := &program{
		process: started, keys: process.Secrets(command).Unusual(), timeout: timeout, started: time.Now(),
		writing: make(chan struct{}, 1),
	}
	p.watchdog = time.AfterFunc(timeout, p.timedOut)
	p.watchdog.Stop()
	go func() { p.end(p.readAll()) }()
	return p, nil
}

func (p *program) timedOut() {
	if p.reading.Load() {
		p.end(fmt.Errorf("the program gave no reply within %s (it must flush its output after each line)", p.timeout))
	} else {
		p.end(fmt.Errorf("%w within %s (if it loads slowly, raise the timeout)", errNotReading, p.timeout))
	}
}

// ask returns the program's line for the request, the program's failure, or errAskAgain.
func (p *program) ask(ctx context.Context, input func(id string) any) programResult {
	select {
	case p.writing <- struct{}{}:
	case <-ctx.Done():
		return programResult{err: ctx.Err()}
	}
	id := strconv.Itoa(p.lastID + 1)
	line, err := jsonline.Marshal(input(id))
	if err != nil {
		<-p.writing
		return programResult{err: err}
	}
	p.lastID++
	result := p.expect(id)
	go func() {
		defer func() { <-p.writing }()
		// A write error needs no handling here, because the program will then be seen to exit or to time out.
		if _, err := p.process.Stdin.Write(line); err == nil && !p.reading.Load() {
			p.awaitReading(len(line))
		}
	}()
	select {
	case result := <-result:
		// If the prompt itself contains a key, we leave that key in the reply.
		if keys := slices.DeleteFunc(slices.Clone(p.keys), func(key string) bool { return bytes.Contains(line, []byte(key)) }); len(keys) > 0 {
			result.line = []byte(keys.Scrub(string(result.line)))
		}
		return result
	case <-ctx.Done():
		return programResult{err: ctx.Err()}
	}
}

func (p *program) expect(id string) <-chan programResult {
	p.mu.Lock()
	defer p.mu.Unlock()
	request := &pendingRequest{id, time.Now(), make(chan programResult, 1)}
	p.pending = append(p.pending, request)
	if p.failure != nil {
		p.failPending()
	} else if len(p.pending) == 1 {
		p.watch()
	}
	return request.result
}

// awaitReading waits until the program has begun to read the bytes that were written to it. The time until then is its
// start-up, such as loading a model, which does not count as a request's latency.
func (p *program) awaitReading(written int) {
	for {
		p.mu.Lock()
		p.loaded = time.Now()
		p.mu.Unlock()
		time.Sleep(time.Millisecond)
		if unread(p.process.Stdin) < written {
			break
		}
	}
	p.reading.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watch()
}

// watch restarts the timeout, for the oldest open request only. The later requests may just be waiting for their turn.
func (p *program) watch() {
	if p.watchdog.Stop(); len(p.pending) > 0 {
		p.watchdog.Reset(p.timeout)
	}
}

// readAll delivers each line of the program's output to its request, and returns the reason why the output ended.
func (p *program) readAll() error {
	lines := bufio.NewScanner(p.process.Stdout)
	lines.Buffer(make([]byte, 64<<10), maxOutputLine)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 && !p.deliver(bytes.Clone(line)) {
			return fmt.Errorf("the program wrote a line that is not a JSON object with the id of an open request "+
				"(all else belongs on stderr): %.200q", p.process.Hide(string(line)))
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("the program wrote a line longer than %d MiB", maxOutputLine>>20)
	}
	select {
	case <-p.process.Done():
		return errEnded
	case <-time.After(exitGrace):
		return errors.New("the program closed its output")
	}
}

func (p *program) deliver(line []byte) (expected bool) {
	now, id := time.Now(), outputID(line)
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.pending, func(request *pendingRequest) bool { return request.id == id })
	if i < 0 {
		return false
	}
	request := p.pending[i]
	took := min(now.Sub(request.sent), now.Sub(p.loaded))
	request.result <- programResult{line: line, took: max(took, 1)} // 0 would mean that it was not measured
	p.pending, p.replied = slices.Delete(p.pending, i, i+1), true
	if i == 0 {
		p.watch()
	}
	return true
}

// end stops the process, and fails what is pending with the cause and the end of the program's stderr.
func (p *program) end(cause error) {
	p.ending.Do(func() {
		p.mu.Lock() // held throughout, so that what the process writes as it dies answers nothing
		defer p.mu.Unlock()
		p.watchdog.Stop()
		p.process.Stop()
		if errors.Is(cause, errEnded) {
			cause = fmt.Errorf("%w: %w", cause, p.process.Err())
		} else if stderr := p.process.Output(); stderr != "" {
			cause = fmt.Errorf("%w; its last output:\n%s", cause, stderr)
		}
		p.failure, p.lifetime = cause, time.Since(p.started)
		p.failPending()
	})
}

// failPending gives the failure to exactly one request: the oldest, or the next to come if none was open.
func (p *program) failPending() {
	for _, request := range p.pending {
		if p.reported {
			request.result <- programResult{err: errAskAgain}
		} else {
			request.result <- programResult{err: p.failure}
		}
		p.reported = true
	}
	p.pending = nil
}

// status says whether the program has replied, and gives its failure once a request has been given that error.
func (p *program) status() (replied bool, failure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reported {
		return p.replied, p.failure
	}
	return p.replied, nil
}

// close lets the program end by itself, at the end of its input, before it is stopped.
func (p *program) close() {
	p.process.Stdin.Close()
	select {
	case <-p.process.Done():
	case <-time.After(exitGrace):
	}
	p.end(errEnded)
}
