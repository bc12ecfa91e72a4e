package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contextbench/internal/need"
)

func openExecutor(t *testing.T, name string) *Executor {
	t.Helper()
	need.Program(t, "bash")
	for _, b := range backends {
		if b.name != name {
			continue
		}
		e, err := b.executor(t.Context())
		if err != nil {
			need.Missing(t, "%v", err)
		}
		return e
	}
	return nil
}

func withEachExecutor(t *testing.T, test func(*testing.T, *Executor)) {
	for _, b := range backends {
		t.Run(b.name, func(t *testing.T) { test(t, openExecutor(t, b.name)) })
	}
}

func bash(c Command, script string) Command {
	c.Args, c.Env, c.Dir, c.Output = []string{"bash", "-c", script}, []string{"PATH=/usr/bin:/bin"}, folder, new(strings.Builder)
	return c
}

// expect runs each script, and checks whether it succeeds.
func expect(t *testing.T, e *Executor, c Command, succeeds bool, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		c = bash(c, script)
		if code, err := e.Run(t.Context(), c); err != nil || code == NotStarted || (code == 0) != succeeds {
			t.Errorf("%s: exit code %d, %v: %s", script, code, err, c.Output)
		}
	}
}

// openFiles makes files that anyone may read and change, so that only the sandbox can protect them.
func openFiles(t *testing.T, names ...string) (dir string) {
	dir = t.TempDir()
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.Chmod(filepath.Dir(path), 0o777),
			os.WriteFile(path, []byte("text"), 0o666), os.Chmod(path, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestCommandsSeeOnlyTheirFiles(t *testing.T) {
	withEachExecutor(t, func(t *testing.T, e *Executor) {
		dir := openFiles(t, "work/file", "shown/file", "shown/key", "shown/private/file", "shown/private/tool/file", "shown-not/file")
		if err := os.Symlink("shown", dir+"/alias"); err != nil {
			t.Fatal(err)
		}
		c := Command{
			Writable: map[string]string{"/task/work": dir + "/work"},
			Readable: []string{dir + "/shown", dir + "/alias", dir + "/shown/private/tool", dir + "/missing"},
			Hidden:   []string{dir + "/shown/key", dir + "/alias/private", dir + "/gone"},
		}
		has := func(name string) string { return "grep -q text " + filepath.Join(dir, name) }
		expect(t, e, c, true, has("shown/file"), has("alias/file"), has("shown/private/tool/file"),
			"cd /task/work && mkdir a b && echo new > a/f && ln a/f b/f && mv file a/",
			"echo x > /tmp/f && echo x > /dev/shm/f && echo x > /dev/null && cat <(echo x) && test -e /proc/self/status",
			"echo x > /dev/stdout && echo x > /dev/stderr", "test ! -e /tmp/f", `test "$(id -u)" != 0`)
		expect(t, e, c, false, has("shown-not/file"), has("work/a/file"), has("shown/key"), has("alias/key"),
			has("shown/private/file"), has("alias/private/file"), "echo x > "+dir+"/shown/file", "touch "+dir+"/shown/new",
			"chmod 0 "+dir+"/shown/file", "touch /task/new", "touch /new")
		if got, _ := os.ReadFile(dir + "/work/b/f"); string(got) != "new\n" {
			t.Errorf("the writable folder holds %q", got)
		}
	})
}

func TestCommandsReachOnlyTheirListener(t *testing.T) {
	outside, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer outside.Close()
	dial := func(address string) string { return "exec 5<>/dev/tcp/" + strings.Replace(address, ":", "/", 1) }
	withEachExecutor(t, func(t *testing.T, e *Executor) {
		address, _ := e.Address()
		c := Command{Listen: address, Serve: func(listener net.Listener) {
			t.Cleanup(func() { listener.Close() })
			go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") })) //nolint:errcheck
		}}
		expect(t, e, c, true, dial(address)+`; printf 'GET / HTTP/1.0\r\n\r\n' >&5; grep -q served <&5`)
		expect(t, e, c, false, dial(outside.Addr().String()))
		expect(t, e, Command{Network: true}, true, dial(outside.Addr().String()))
	})
}

func TestCommandsInheritNothing(t *testing.T) {
	t.Setenv("MADE_UP_KEY", "secret")
	withEachExecutor(t, func(t *testing.T, e *Executor) {
		expect(t, e, Command{}, false, "env | grep MADE_UP", "cat /proc/[0-9]*/environ | grep MADE_UP", ": >&3", ": <&4")
	})
}

func TestCommandsHaveInputAndAnExitCode(t *testing.T) {
	test := func(t *testing.T, e *Executor) {
		c := bash(Command{Stdin: "said"}, "cat; echo ' twice' >&2; exit 7")
		if code, err := e.Run(t.Context(), c); code != 7 || err != nil || fmt.Sprint(c.Output) != "said twice\n" {
			t.Errorf("got %d, %v, %q", code, err, c.Output)
		}
		c.Args = []string{"no-such-program"}
		if code, err := e.Run(t.Context(), c); code != NotStarted || err != nil || !strings.Contains(fmt.Sprint(c.Output), c.Args[0]) {
			t.Errorf("got %d, %v, %q", code, err, c.Output)
		}
	}
	withEachExecutor(t, test)
	test(t, UnconfinedExecutor())
}

// sleeper leaves a process in a session of its own, whose arguments end in the marker.
const sleeper = `setsid bash -c 'sleep 20; :' %s >/dev/null 2>&1 & `

func TestCommandsEndWithTheirChildren(t *testing.T) {
	withEachExecutor(t, func(t *testing.T, e *Executor) {
		marker, limit := rand.Text(), errors.New("a limit")
		ctx, stop := context.WithCancelCause(t.Context())
		defer stop(nil)
		done := make(chan error, 1)
		go func() {
			_, err := e.Run(ctx, bash(Command{}, fmt.Sprintf(sleeper, marker)+"sleep 20"))
			done <- err
		}()
		await(t, marker, true)
		stop(limit)
		if err := <-done; !errors.Is(err, limit) || running(marker) {
			t.Errorf("got %v, and a child that runs: %v", err, running(marker))
		}
		if expect(t, e, Command{}, true, fmt.Sprintf(sleeper, marker)+"sleep 0.1"); running(marker) {
			t.Error("a child has outlived its command")
		}
	})
}

func TestCommandsDieWithUs(t *testing.T) {
	if name, marker, ok := strings.Cut(os.Getenv("SANDBOX_TEST_VICTIM"), " "); ok {
		expect(t, openExecutor(t, name), Command{}, true, fmt.Sprintf(sleeper, marker)+"sleep 20")
		return
	}
	withEachExecutor(t, func(t *testing.T, e *Executor) { killVictim(t, "TestCommandsDieWithUs", e.Name) })
}
