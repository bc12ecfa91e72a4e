// Package solution finds the Python program in a model's reply and tests it, as HumanEval (Chen et al., 2021) and MBPP
// (Austin et al., 2021) do.
package solution

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"contextbench/core"
	"contextbench/internal/sandbox"
)

//go:embed check.py
var checker string

// ErrUntestable marks tests that no program could be judged by.
var ErrUntestable = errors.New("the tests cannot be run")

// A Verdict is the result of testing a reply.
type Verdict struct {
	// Code is what was taken from the reply.
	Code string
	// Failure says why the code did not pass, and is empty if it did.
	Failure string
}

// Check runs tests on the program in reply. The program passes only if we receive a secret that is sent after the last
// test, so exiting early does not pass.
func Check(ctx context.Context, box *sandbox.Sandbox, tests core.Tests, reply string) (Verdict, error) {
	source, err := testSource(tests)
	if err != nil {
		return Verdict{}, err
	}
	found := extract(reply, tests)
	if strings.TrimSpace(found.code) == "" {
		return Verdict{Failure: "the reply holds no code"}, nil
	}
	job, err := json.Marshal(map[string]any{"readings": found.completions(tests.Start), "prose": found.prose, "tests": source})
	if err != nil {
		return Verdict{}, err
	}
	secret := rand.Text() + "\n"
	outcome, err := box.Run(ctx, checker, append([]byte(secret), job...))
	if err != nil {
		return Verdict{}, err
	}
	_, report, _ := strings.Cut(outcome.Report, secret)
	verdict := Verdict{Code: found.code}
	switch status, detail, _ := strings.Cut(report, " "); {
	case status == "passed":
	case status == "untestable":
		return Verdict{}, fmt.Errorf("%w: %s", ErrUntestable, detail)
	case outcome.Exceeded != "":
		verdict.Failure = "stopped at " + string(outcome.Exceeded)
	case status == "failed" && detail != "":
		verdict.Failure = detail
	default:
		verdict.Failure = "the program ended before the last test"
	}
	return verdict, nil
}

var (
	definesCheck = regexp.MustCompile(`(?m)^def\s+check\s*\(`)
	asserts      = regexp.MustCompile(`(?m)^assert\b`)
	canFail      = regexp.MustCompile(`assert|raise`)
)

// testSource joins tests into one script. It refuses those that would assert nothing, and so pass any program.
func testSource(tests core.Tests) (string, error) {
	check := tests.Check
	switch {
	case !canFail.MatchString(check + strings.Join(tests.Asserts, "\n")): // such as a bare f(1) == 2
		return "", fmt.Errorf("%w: they assert nothing", ErrUntestable)
	case definesCheck.MatchString(check) && tests.EntryPoint == "":
		return "", fmt.Errorf("%w: there is no entry_point to call check on", ErrUntestable)
	case definesCheck.MatchString(check):
		// The entry point is looked up first, because its name may also be "check".
		check = fmt.Sprintf("_entry_point = %s\n%s\ncheck(_entry_point)", tests.EntryPoint, check)
	case !asserts.MatchString(check) && strings.TrimSpace(strings.Join(tests.Asserts, "")) == "":
		return "", fmt.Errorf("%w: they neither define check nor assert anything at the top level", ErrUntestable)
	}
	return unixLines.Replace(strings.Join(append([]string{tests.Setup, check}, tests.Asserts...), "\n")), nil
}
