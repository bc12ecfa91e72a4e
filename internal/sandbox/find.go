package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// Unconfined returns a runner that is no sandbox: scripts can reach the network and the user's files. They still get
// a temporary folder, an empty environment, and the limits on time and output.
func Unconfined(ctx context.Context) (*Sandbox, error) {
	python, err := findPython(ctx)
	if err != nil {
		return nil, err
	}
	return probe(ctx, &Sandbox{Name: "none", command: func(ctx context.Context, script string) (*exec.Cmd, func(), error) {
		dir, err := os.MkdirTemp("", "context-bench-")
		if err != nil {
			return nil, nil, err
		}
		cmd := exec.CommandContext(ctx, python.Executable, pythonArgs(script, 0, 0)...)
		cmd.Dir, cmd.Env = dir, environment
		killGroup := ownGroup(cmd)
		return cmd, func() { killGroup(); _ = os.RemoveAll(dir) }, nil
	}})
}

// probe returns s if a script runs in it and can use its folder and the compiled parts of the standard library.
func probe(ctx context.Context, s *Sandbox) (*Sandbox, error) {
	const script = `
try:
    import ast, json, math, random
    open("probe", "w").close()
    os.write(report, b"Python %d.%d.%d" % sys.version_info[:3])
except Exception as error:
    os.write(report, repr(error).encode())
`
	s.timeLimit = timeLimit
	outcome, err := s.Run(ctx, script, nil)
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Sscanf(outcome.Report, "Python %s", &s.Python); err != nil {
		return nil, fmt.Errorf("sandbox %s cannot run Python: %s%s", s.Name, outcome.Report, string(outcome.Exceeded))
	}
	return s, nil
}

// ErrNoPython is the error for a machine without a working interpreter.
var ErrNoPython = errors.New("no Python was found: install Python 3.8 or later, with python3 on PATH")

// An interpreter is an installation of Python.
type interpreter struct {
	Executable string
	// Prefixes hold its bin and lib folders.
	Prefixes []string
}

// findPython asks the Python on PATH where it really is, since a version manager's shim would not work in a sandbox.
func findPython(ctx context.Context) (interpreter, error) {
	const script = `
import json, os, sys
assert sys.version_info >= (3, 8)
real = os.path.realpath(sys.executable)
programs = [real, getattr(sys, "_base_executable", real)]
print(json.dumps({
    "executable": real if sys.prefix == sys.base_prefix else sys.executable,
    "prefixes": [sys.prefix, sys.base_prefix] + [os.path.dirname(os.path.dirname(p)) for p in programs],
}))`
	names := []string{"python3", "python"}
	if runtime.GOOS == "windows" {
		names = append(names, "py")
	}
	for _, name := range names {
		var python interpreter
		out, err := exec.CommandContext(ctx, name, "-I", "-c", script).Output()
		if err == nil && json.Unmarshal(out, &python) == nil {
			return python, nil
		}
	}
	return interpreter{}, ErrNoPython
}
