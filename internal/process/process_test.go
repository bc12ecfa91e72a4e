//go:build unix

package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/internal/need"
	"contextbench/internal/secret"
)

func start(t *testing.T, command string, options Options) *Process {
	t.Helper()
	need.Program(t, "sh") // and the usual tools beside it
	p, err := Start(command, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

func TestEnvironmentHoldsNoKey(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "first-secret")
	t.Setenv("ODD_NAME", "second-secret")
	t.Setenv("PLAIN", "kept")
	t.Setenv("no_proxy", "host.test")
	p := start(t, "GIVEN_KEY='a b' env", Options{Pipes: true, Secrets: secret.NewSet(1, "second-secret")})
	<-p.Done()
	output, _ := io.ReadAll(p.Stdout)
	for text, want := range map[string]bool{
		"first-secret": false, "second-secret": false, "PLAIN=kept": true, "GIVEN_KEY=a b": true,
		"NO_PROXY=host.test,127.0.0.1": true,
	} {
		if strings.Contains(string(output), text) != want {
			t.Errorf("the environment holds %q: %v", text, !want)
		}
	}
}

func TestErrShowsTheLastOutput(t *testing.T) {
	p := start(t, `sh -c 'seq 5000; printf "\033[2Jbad key sk-made-up-123456\n" >&2; exit 3'`, Options{})
	<-p.Done()
	got := p.Err().Error()
	if !strings.HasPrefix(got, "exit status 3") || !strings.HasSuffix(got, "5000\n[2Jbad key ***") || len(got) > 200 {
		t.Errorf("got %q", got)
	}
}

func TestBadCommands(t *testing.T) {
	for _, command := range []string{"", "A=b", "echo 'open", "no-such-program --api-key hunter2"} {
		_, err := Start(command, Options{Pipes: true})
		if !errors.Is(err, core.ErrBadInput) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", command, err)
		}
	}
}

// family is a parent and a child that ignores SIGTERM. Both hold a file open, which shows whether either lives.
func family(fifo string) string {
	return fmt.Sprintf(`sh -c 'exec >%s; (trap "" TERM; echo up; exec sleep 60) & wait'`, fifo)
}

// checkEnds runs launch, and checks that the family it starts is gone after the function it returns.
func checkEnds(t *testing.T, launch func(fifo string) (end func())) {
	fifo := t.TempDir() + "/alive"
	if err := exec.Command(need.Program(t, "mkfifo"), fifo).Run(); err != nil {
		t.Fatal(err)
	}
	end := launch(fifo)
	file, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	alive := bufio.NewReader(file)
	if _, err := alive.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	end()
	if _, err := io.ReadAll(alive); err != nil || time.Since(began) > 30*time.Second {
		t.Errorf("a child lived on: %v", err)
	}
}

func TestStopEndsChildren(t *testing.T) {
	checkEnds(t, func(fifo string) func() { return start(t, family(fifo), Options{}).Stop })
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	if fifo := os.Getenv("OWNER_OF"); fifo != "" {
		<-start(t, family(fifo), Options{}).Done()
		return
	}
	checkEnds(t, func(fifo string) func() {
		owner := exec.Command(os.Args[0], "-test.run="+t.Name())
		owner.Env = append(os.Environ(), "OWNER_OF="+fifo)
		if err := owner.Start(); err != nil {
			t.Fatal(err)
		}
		return func() {
			_ = owner.Process.Kill()
			_ = owner.Wait()
		}
	})
}
