package evaluator_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/internal/need"
)

func sandboxed(t *testing.T) *evaluator.Code {
	t.Helper()
	code := &evaluator.Code{}
	if err := code.Prepare(t.Context()); err != nil {
		need.Missing(t, "%v", err)
	}
	return code
}

var triple = core.Example{Tests: &core.Tests{
	Start:      "def triple(n):\n    \"\"\"Return three times n.\"\"\"\n",
	Check:      "def check(candidate):\n    assert candidate(2) == 6\n",
	EntryPoint: "triple",
}}

func TestCodeSaysWhyAProgramFailed(t *testing.T) {
	code := sandboxed(t)
	score := scoreText(t, code, triple, "    return 2 * n")
	if !hasScores(score.Values, map[string]float64{"pass_at_1": 0}) ||
		score.Extracted != "# AssertionError, at assert candidate(2) == 6\n    return 2 * n" {
		t.Errorf("got %+v", score)
	}
	if score := scoreText(t, code, core.Example{Tests: &core.Tests{}}, "pass"); score.Values != nil || score.Unscored == "" {
		t.Errorf("without an assertion: got %+v", score)
	}
}

func TestOnlyUnsafeCodeReachesFiles(t *testing.T) {
	need.Program(t, "python3")
	for code, reaches := range map[*evaluator.Code]bool{sandboxed(t): false, {Unsafe: true}: true} {
		file := filepath.Join(t.TempDir(), "written")
		score := scoreText(t, code, triple, "    open(r'"+file+"', 'w').close()\n    return 3 * n")
		_, err := os.Stat(file)
		if (err == nil) != reaches || (score.Values["pass_at_1"] == 1) != reaches || (code.Settings()["sandbox"] == "none") != reaches {
			t.Errorf("with %v: got %+v, %v", code.Settings(), score, err)
		}
	}
}

func TestCodeRefusesWithoutPython(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, code := range []*evaluator.Code{{}, {Unsafe: true}} {
		if err := code.Prepare(t.Context()); !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), "install") {
			t.Errorf("got %v", err)
		}
	}
}

func TestCodeRefusesWithoutASandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("stands in for Linux's sandboxes only")
	}
	// This Python names an interpreter that no sandbox can start.
	dir := t.TempDir()
	script := "#!/bin/sh\necho '{\"executable\": \"" + dir + "/gone\"}'\n"
	if err := os.WriteFile(filepath.Join(dir, "python3"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	err := new(evaluator.Code).Prepare(t.Context())
	if !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), "install bubblewrap") ||
		!strings.Contains(err.Error(), "--unsafe-no-sandbox") {
		t.Errorf("got %v", err)
	}
}
