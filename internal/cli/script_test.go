package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"context-bench": func() { os.Exit(Main(os.Args[1:], os.Stdout, os.Stderr)) },
		"halving-proxy": halvingProxyMain,
		"retrieve":      retrieveMain, "first-line": firstLineMain,
		"leaky":  leakyMain,
		"keep":   keepMain,
		"recall": recallMain,
	})
}

// isolation keeps a command from the network and from the user's own files. Under the race detector it also spares
// each command a second's sleep at exit.
func isolation(home string) []string {
	return []string{"HOME=" + home, "XDG_CACHE_HOME=" + home, "HF_HUB_OFFLINE=1", "GORACE=atexit_sleep_ms=0"}
}

// Each script gets data.jsonl, copies of store-v1 and store-v2, the endpoints of [mocks], and these commands:
//
//	exits CODE ARG...   runs context-bench and checks its exit code
//	requests N          checks how many requests the mocks got since it was last used
//	expand FILE         fills in the variables in a file
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			var requests atomic.Int64
			env.Values["requests"] = &requests
			env.Vars = append(env.Vars, isolation(env.WorkDir)...)
			for name, url := range mocks(&requests, env.Defer) {
				env.Setenv(name, url)
			}
			for _, release := range []string{"store-v1", "store-v2"} {
				if err := os.CopyFS(filepath.Join(env.WorkDir, release), os.DirFS(filepath.Join("testdata", release))); err != nil {
					return err
				}
			}
			return os.WriteFile(filepath.Join(env.WorkDir, "data.jsonl"), vaults(10), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if code := strconv.Itoa(exitStatus(ts.Exec("context-bench", args[1:]...))); code != args[0] {
					ts.Fatalf("exit code %s, want %s", code, args[0])
				}
			},
			"expand": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
			},
			"requests": func(ts *testscript.TestScript, _ bool, args []string) {
				if n := fmt.Sprint(ts.Value("requests").(*atomic.Int64).Swap(0)); n != args[0] {
					ts.Fatalf("%s requests, want %s", n, args[0])
				}
			},
		},
	})
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// vaults returns n records. The answer is on the first line of the context in the even ones, and else on the last.
func vaults(n int) (records []byte) {
	for i := range n {
		lines := []string{fmt.Sprintf("The code for vault v%d is %d.", i, 7000+i), strings.Repeat("Rain fell all week. ", 20)}
		records = fmt.Appendf(records, `{"context": %q, "question": "What is the code for vault v%d?", "answer": %d}`+"\n",
			lines[i%2]+"\n"+lines[1-i%2], i, 7000+i)
	}
	return records
}
