//go:build unix

package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/internal/need"
	reader "contextbench/internal/offline"
	"contextbench/runs"
)

// A bench is a folder with data.jsonl, and a model that calls before with each request's number.
type bench struct {
	t        *testing.T
	dir, url string
	requests atomic.Int64
}

func newBench(t *testing.T, examples int, before func(n int64)) *bench {
	t.Parallel()
	b, model := &bench{t: t, dir: t.TempDir()}, new(reader.Model)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before(b.requests.Add(1))
		model.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	if err := os.WriteFile(filepath.Join(b.dir, "data.jsonl"), vaults(examples), 0o600); err != nil {
		t.Fatal(err)
	}
	return b
}

type process struct {
	*exec.Cmd
	stdout bytes.Buffer
	stderr string // a file, which can be read while the process runs
}

func (b *bench) start(args ...string) *process { return b.startUnder("", args...) }

// startUnder runs a shell command first, such as a ulimit.
func (b *bench) startUnder(setup string, args ...string) *process {
	shell := []string{"-c", setup + "\nexec \"$@\"", "sh", "context-bench", "--proxy", b.url, "--dataset", "data.jsonl", "--output", "json"}
	p := &process{Cmd: exec.CommandContext(b.t.Context(), "/bin/sh", append(shell, args...)...), stderr: filepath.Join(b.t.TempDir(), "stderr")}
	stderr, err := os.Create(p.stderr)
	if err != nil {
		b.t.Fatal(err)
	}
	defer stderr.Close()
	p.Dir, p.Env = b.dir, append(isolation(b.dir), "PATH="+os.Getenv("PATH"), "TMPDIR="+b.dir)
	p.Stdout, p.Stderr = &p.stdout, stderr
	if err := p.Start(); err != nil {
		b.t.Fatal(err)
	}
	return p
}

func (p *process) said() string {
	text, _ := os.ReadFile(p.stderr)
	return string(text)
}

// finish checks the exit code and returns the report.
func (b *bench) finish(p *process, code int) (result core.Result) {
	b.t.Helper()
	if got := exitStatus(p.Wait()); got != code {
		b.t.Fatalf("exit code %d, want %d: %s", got, code, p.said())
	}
	if err := json.Unmarshal(p.stdout.Bytes(), &result); err != nil {
		b.t.Fatalf("no report: %v: %s", err, p.said())
	}
	return result
}

func (b *bench) await(condition func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatal("waited a minute in vain")
		}
	}
}

func TestSignals(t *testing.T) {
	for name, test := range map[string]struct {
		signals []os.Signal
		rows    int
	}{
		"Ctrl-C":       {[]os.Signal{os.Interrupt}, 5},
		"Ctrl-C twice": {[]os.Signal{os.Interrupt, os.Interrupt}, 3},
		"timeout":      {[]os.Signal{syscall.SIGTERM, syscall.SIGTERM}, 5},
		"hang-up":      {[]os.Signal{syscall.SIGHUP, syscall.SIGHUP}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			if test.signals[0] == syscall.SIGHUP && signal.Ignored(syscall.SIGHUP) {
				signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // or else the command would ignore it too
			}
			b, release := newHeldBench(t)
			p := b.start("--max-workers", "2")
			b.await(func() bool { return b.requests.Load() == 5 })
			for _, sent := range test.signals {
				if err := p.Process.Signal(sent); err != nil {
					t.Fatal(err)
				}
				b.await(func() bool { return strings.Contains(p.said(), "interrupt again") })
			}
			if test.rows == 5 {
				time.Sleep(2 * interruptEcho) // for an abort to show
				release()
			}
			if got := len(b.finish(p, exitInterrupted).Rows); got != test.rows || b.requests.Load() != 5 {
				t.Errorf("%d rows from %d requests, want %d from 5", got, b.requests.Load(), test.rows)
			}
		})
	}
}

// newHeldBench has a model that answers three requests, and the rest once it is released.
func newHeldBench(t *testing.T) (_ *bench, release func()) {
	held, release := context.WithCancel(t.Context())
	return newBench(t, 50, func(n int64) {
		if n > 3 {
			<-held.Done()
		}
	}), release
}

func TestAClosedPipeLosesNothing(t *testing.T) {
	for code, rows := range map[int]int{0: 50, exitInterrupted: 4} { // as under head, and under tee after Ctrl-C
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			b, release := newHeldBench(t)
			p := b.startUnder("mkfifo pipe; true <pipe & exec >pipe 2>&1; wait", "--save", "run.json")
			b.await(func() bool { return b.requests.Load() == 4 })
			if code == exitInterrupted {
				if err := p.Process.Signal(os.Interrupt); err != nil {
					t.Fatal(err)
				}
				time.Sleep(10 * interruptEcho) // it cannot say that it has heard
			}
			release()
			got := exitStatus(p.Wait())
			saved, err := runs.Load(filepath.Join(b.dir, "run.json"))
			if err != nil || got != code || len(saved.Rows) != rows {
				t.Errorf("exit code %d after %d requests: %v", got, b.requests.Load(), err)
			}
		})
	}
}

func TestAnEndlessConfigIsRefused(t *testing.T) {
	need.Program(t, "mkfifo")
	need.Program(t, "yes")
	b := newBench(t, 1, func(int64) {})
	p := b.startUnder("mkfifo pipe; yes '# more' >pipe &", "--config", "pipe")
	if code := exitStatus(p.Wait()); code != exitBadInput || !strings.Contains(p.said(), "up to 4 MB") {
		t.Errorf("exit code %d: %s", code, p.said())
	}
}

func totals(result core.Result) string {
	f := result.Summary["127.0.0.1"]
	return fmt.Sprint(len(result.Rows), f["mean_score"], f["cost_of_pass"], f["mean_input_tokens"], f["mean_output_tokens"])
}

func TestResumeAfterKills(t *testing.T) {
	const examples, workers, kills = 1500, 4, 50
	b := newBench(t, examples, func(int64) { time.Sleep(2 * time.Millisecond) })
	args := []string{"--max-workers", fmt.Sprint(workers), "--cache-dir", "store"}
	random := rand.New(rand.NewPCG(7, 7))
	for i := range kills {
		p := b.start(args...)
		if i >= 10 { // the first few die at any point of starting up
			target := b.requests.Load() + 1 + random.Int64N(10)
			b.await(func() bool { return b.requests.Load() >= target })
		}
		time.Sleep(time.Duration(random.IntN(3000*(1+max(0, 10-i)))) * time.Microsecond)
		if err := p.Process.Kill(); err != nil || p.Wait() == nil {
			t.Fatalf("run %d was not killed: %v", i, err)
		}
	}
	resumed := b.finish(b.start(args...), 0)
	if repeated := b.requests.Load() - examples; repeated > kills*workers {
		t.Errorf("%d requests were repeated after %d kills of %d workers", repeated, kills, workers)
	}
	if got, want := totals(resumed), totals(b.finish(b.start("--max-workers", "16"), 0)); got != want {
		t.Errorf("resumed: %s; unbroken: %s", got, want)
	}
}

func TestTwoRunsShareAStore(t *testing.T) {
	b := newBench(t, 100, func(int64) {})
	args := []string{"--max-workers", "4", "--cache-dir", "store"}
	first, second := b.start(args...), b.start(args...)
	if one, other := totals(b.finish(first, 0)), totals(b.finish(second, 0)); one != other {
		t.Errorf("%s against %s", one, other)
	}
	b.requests.Store(0)
	if b.finish(b.start(args...), 0); b.requests.Load() != 0 {
		t.Errorf("a third run sent %d requests", b.requests.Load())
	}
}

// A limit on the size of files stands in for a full disk.
func TestAFullDiskStopsTheRunAndLosesNoReply(t *testing.T) {
	b := newBench(t, 200, func(int64) {})
	p := b.startUnder("trap '' XFSZ; ulimit -f 200", "--cache-dir", "store")
	rows := len(b.finish(p, exitCannotGoOn).Rows)
	if rows != int(b.requests.Load()) || rows == 200 || !strings.Contains(p.said(), "cannot write the store") {
		t.Errorf("%d rows from %d requests: %s", rows, b.requests.Load(), p.said())
	}
	if b.finish(b.start("--cache-dir", "store"), 0); b.requests.Load() != 201 {
		t.Errorf("%d requests in all, want only the one that was not stored repeated", b.requests.Load())
	}
}

func TestAFailedSaveLosesNothing(t *testing.T) {
	folder := t.TempDir()
	b := newBench(t, 3, func(int64) { os.Remove(folder) })
	p := b.start("--save", filepath.Join(folder, "run.json"), "--save", "run.csv")
	if rows := len(b.finish(p, exitCannotGoOn).Rows); rows != 3 {
		t.Errorf("%d rows on stdout", rows)
	}
	for _, pattern := range []string{"run.csv", "context-bench-run-*.json"} {
		if found, _ := filepath.Glob(filepath.Join(b.dir, pattern)); len(found) != 1 {
			t.Errorf("no %s: %s", pattern, p.said())
		}
	}
}
