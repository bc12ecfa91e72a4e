package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"contextbench/internal/need"
)

var (
	testPython = sync.OnceValues(func() (interpreter, error) { return findPython(context.Background()) })
	sandboxes  = map[string]func(interpreter) *Sandbox{"bubblewrap": backends[0].sandbox, "landlock": backends[1].sandbox}
)

func open(t *testing.T, name string) *Sandbox {
	t.Helper()
	python, err := testPython()
	if err != nil {
		need.Missing(t, "%v", err)
	}
	s, err := probe(t.Context(), sandboxes[name](python))
	if err != nil {
		need.Missing(t, "%v", err)
	}
	return s
}

func inEach(t *testing.T, test func(*testing.T, *Sandbox)) {
	for name := range sandboxes {
		t.Run(name, func(t *testing.T) { test(t, open(t, name)) })
	}
}

// helpers let a script report a value, or whether a statement raised.
const helpers = `
import socket, subprocess, time
def say(value): os.write(report, str(value).encode())
def attempt(statement):
    try: exec(statement); say("allowed")
    except (OSError, MemoryError): say("denied")
`

func run(t *testing.T, s *Sandbox, script string, args ...any) Outcome {
	t.Helper()
	outcome, err := s.Run(t.Context(), helpers+fmt.Sprintf(script, args...), nil)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func attempts(t *testing.T, s *Sandbox, want string, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if got := run(t, s, "attempt(%q)", statement); got.Report != want {
			t.Errorf("%s: got %+v, want %s", statement, got, want)
		}
	}
}

func TestOrdinaryProgramsWork(t *testing.T) {
	inEach(t, func(t *testing.T, s *Sandbox) {
		attempts(t, s, "allowed",
			"os.mkdir('d'); open('d/f', 'w').write('é'); open(os.devnull, 'w').write('x'); print('é'); import hashlib",
			"import multiprocessing as m; assert m.get_context('fork').Pool(2).map(abs, [-1]) == [1]",
			"subprocess.run([sys.executable, '-c', 'import math'], check=True)",
			"assert not os.path.exists('d') and not os.path.exists('probe')")
	})
}

func TestFilesOutsideAreOutOfReach(t *testing.T) {
	inEach(t, func(t *testing.T, s *Sandbox) {
		// The first stands for the interpreter's own files, which are in sight. Anyone may write to both.
		shown, hidden := filepath.Join(t.TempDir(), "lib"), t.TempDir()
		for _, dir := range []string{shown, hidden} {
			file := filepath.Join(dir, "file")
			if err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(file, nil, 0o666), os.Chmod(file, 0o666)); err != nil {
				t.Fatal(err)
			}
		}
		python, _ := testPython()
		python.Prefixes = append([]string{filepath.Dir(shown)}, python.Prefixes...)
		s.command = sandboxes[s.Name](python).command
		attempts(t, s, "allowed", "open('"+shown+"/file')")
		attempts(t, s, "denied",
			"open('"+hidden+"/file')", "os.stat('"+hidden+"')", "open('"+hidden+"/file', 'w')",
			"open('"+shown+"/file', 'w')", "os.chmod('"+shown+"/file', 0)")
	})
}

func TestNetworkIsOutOfReach(t *testing.T) {
	tcp, errTCP := net.Listen("tcp", "127.0.0.1:0")
	udp, errUDP := net.ListenPacket("udp", "127.0.0.1:0")
	local, errLocal := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	if err := errors.Join(errTCP, errUDP, errLocal); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = errors.Join(tcp.Close(), udp.Close(), local.Close()) }()
	inEach(t, func(t *testing.T, s *Sandbox) {
		attempts(t, s, "denied",
			fmt.Sprintf("socket.create_connection(('127.0.0.1', %d))", tcp.Addr().(*net.TCPAddr).Port),
			fmt.Sprintf("socket.socket(socket.AF_UNIX).connect('%s')", local.Addr()))
		run(t, s, "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', %d))", udp.LocalAddr().(*net.UDPAddr).Port)
		_ = udp.SetReadDeadline(time.Now().Add(20 * time.Millisecond))
		if _, _, err := udp.ReadFrom(make([]byte, 1)); err == nil {
			t.Error("a datagram arrived")
		}
	})
}

func TestNoEnvironmentAndNoPrivileges(t *testing.T) {
	t.Setenv("MADE_UP_KEY", "secret")
	inEach(t, func(t *testing.T, s *Sandbox) {
		got := run(t, s, "say((dict(os.environ), b'secret' in subprocess.check_output('/usr/bin/env')))")
		if got.Report != "({}, False)" {
			t.Errorf("got %+v", got)
		}
		attempts(t, s, "denied", "os.setuid(0)")
	})
}

func TestLimitsHold(t *testing.T) {
	inEach(t, func(t *testing.T, s *Sandbox) {
		attempts(t, s, "denied",
			fmt.Sprintf("bytearray(%d)", memoryLimit),
			fmt.Sprintf("for i in range(5): open(str(i), 'wb', 0).write(bytes(%d)); open('last', 'wb', 0).write(b'x')", diskLimit/4),
			fmt.Sprintf("for _ in range(%d): os.fork() or (time.sleep(5), os._exit(0))", processLimit))
		if got := run(t, s, "for _ in range(%d): print('x' * 1024)\ntime.sleep(5)", outputLimit/1024); got.Exceeded != outOfOutput {
			t.Errorf("a flood of output: got %+v", got)
		}
		if got := run(t, s, "held = b'x' * %d\nos.fork(); os.fork(); os.fork(); time.sleep(5)", memoryLimit/8); got.Exceeded != outOfMemory {
			t.Errorf("memory spread over processes: got %+v", got)
		}
		s.timeLimit = 50 * time.Millisecond
		if got := run(t, s, "time.sleep(5)"); got.Exceeded != outOfTime {
			t.Errorf("a long sleep: got %+v", got)
		}
	})
}

// detach starts a process in a session of its own, whose arguments hold the marker.
const detach = `
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(20)", %q], start_new_session=True,
                 stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
say("started")
`

func running(marker string) bool {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	return slices.ContainsFunc(commands, func(path string) bool {
		command, _ := os.ReadFile(path)
		return strings.HasSuffix(string(command), "\x00"+marker+"\x00")
	})
}

func await(t *testing.T, marker string, alive bool) {
	t.Helper()
	for start := time.Now(); time.Since(start) < 10*time.Second; time.Sleep(10 * time.Millisecond) {
		if running(marker) == alive {
			return
		}
	}
	t.Fatalf("the detached process never became alive=%v", alive)
}

func TestNoChildIsLeftBehind(t *testing.T) {
	inEach(t, func(t *testing.T, s *Sandbox) {
		marker := rand.Text()
		if got := run(t, s, detach, marker); got.Report != "started" {
			t.Fatalf("got %+v", got)
		}
		await(t, marker, false)

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		done := make(chan error, 1)
		go func() {
			_, err := s.Run(ctx, helpers+fmt.Sprintf(detach, marker)+"time.sleep(20)", nil)
			done <- err
		}()
		await(t, marker, true)
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled run gave %v", err)
		}
		await(t, marker, false)
	})
}

func TestProgramsDieWithUs(t *testing.T) {
	if name, marker, ok := strings.Cut(os.Getenv("SANDBOX_TEST_VICTIM"), " "); ok {
		run(t, open(t, name), detach+"time.sleep(20)", marker)
		return
	}
	inEach(t, func(t *testing.T, s *Sandbox) { killVictim(t, "TestProgramsDieWithUs", s.Name) })
}

// killVictim runs a test again in a process of its own, kills that process once its sandbox runs a marked program, and
// checks that the program ends too.
func killVictim(t *testing.T, test, sandbox string) {
	t.Helper()
	marker := rand.Text()
	victim := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+test+"$")
	victim.Env = append(os.Environ(), "SANDBOX_TEST_VICTIM="+sandbox+" "+marker)
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	await(t, marker, true)
	_ = victim.Process.Kill()
	_ = victim.Wait()
	await(t, marker, false)
}

func TestWaitingForACoreIsNotTheProgramsTime(t *testing.T) {
	s := open(t, "landlock")
	s.timeLimit = 500 * time.Millisecond
	for range cap(cores) {
		cores <- struct{}{}
	}
	start := time.Now()
	time.AfterFunc(s.timeLimit, func() {
		for range cap(cores) {
			<-cores
		}
	})
	outcome, err := s.Run(t.Context(), `os.write(report, b"done")`, nil)
	if err != nil || outcome.Report != "done" || time.Since(start) < s.timeLimit {
		t.Errorf("got %+v, %v after %v", outcome, err, time.Since(start))
	}
}

func TestBrokenSandboxIsAnError(t *testing.T) {
	inEach(t, func(t *testing.T, s *Sandbox) {
		s.command = sandboxes[s.Name](interpreter{Executable: filepath.Join(t.TempDir(), "gone")}).command
		if outcome, err := s.Run(t.Context(), "", nil); err == nil || !strings.Contains(err.Error(), "gone") {
			t.Errorf("got %+v, %v", outcome, err)
		}
	})
}

func TestLandlockStandsInForBubblewrap(t *testing.T) {
	open(t, "landlock")
	python, _ := testPython()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "python3"), []byte("#!/bin/sh\nexec "+strconv.Quote(python.Executable)+` "$@"`), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	if s, err := Find(t.Context()); err != nil || s.Name != "landlock" {
		t.Errorf("got %+v, %v", s, err)
	}
}

// Users are not root, and the two cases are set up differently.
func TestAllOfThisAsAnOrdinaryUser(t *testing.T) {
	if !isRoot() {
		t.Skip("the other tests have run as one")
	}
	open(t, "landlock")
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/local/bin:/usr/bin:/bin", "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
