package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"contextbench/internal/fspath"
	"contextbench/internal/sandbox"
)

// A task is what an example's Detail holds. Its commits are full hashes, and it names no path on this machine.
type task struct {
	Commit string `json:"commit,omitempty"`
	// Content is a hash of a plain folder, which has no commits.
	Content   string   `json:"content,omitempty"`
	Setup     string   `json:"setup,omitempty"`
	Check     string   `json:"check"`
	Solution  string   `json:"solution,omitempty"`
	TestFiles []string `json:"test_files,omitempty"`

	source source
}

func (t task) encode() []byte {
	encoded, _ := json.Marshal(t) // of strings, which cannot fail
	return encoded
}

// A resolver turns the tasks of one file, as the user wrote them, into tasks.
type resolver struct {
	folder  string
	hidden  []string
	sources map[string]source
}

func (r resolver) resolve(ctx context.Context, written []byte) (t task, err error) {
	var named struct{ Repo string }
	if err := errors.Join(json.Unmarshal(written, &t), json.Unmarshal(written, &named)); err != nil {
		return t, err
	}
	dir := fspath.ExpandHome(named.Repo)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.folder, dir)
	}
	var known bool
	if t.source, known = r.sources[dir]; !known {
		if t.source, err = openSource(ctx, dir, r.hidden); err != nil {
			return t, err
		}
		r.sources[dir] = t.source
	}
	if t.Content = t.source.content; t.Content != "" && t.Commit+t.Solution != "" {
		return t, fmt.Errorf("%s is not the top folder of a git repository, so the task can have no commit or solution", dir)
	}
	if t.Content == "" {
		if t.Commit, err = t.source.commit(ctx, cmp.Or(t.Commit, "HEAD")); err != nil {
			return t, err
		}
	}
	if t.Solution != "" {
		if t.Solution, err = t.source.commit(ctx, t.Solution); err != nil {
			return t, err
		}
	}
	for i, name := range t.TestFiles {
		name = path.Clean(filepath.ToSlash(name))
		if t.TestFiles[i] = name; !filepath.IsLocal(name) || name == "." {
			return t, fmt.Errorf("the test file %q must be a path within the repository", name)
		}
		if !t.source.has(ctx, cmp.Or(t.Solution, t.Commit), name) && !t.source.has(ctx, t.Commit, name) {
			return t, fmt.Errorf("the test file %q is in neither the task's commit nor its solution", name)
		}
	}
	return t, nil
}

// The reasons for which a task cannot be used.
var (
	errSetup         = errors.New("its setup fails")
	errAlreadyPasses = errors.New("its check passes before any change")
	errSolutionFails = errors.New("its check fails with its solution")
)

// validate checks that t fails as it stands, and passes if an agent makes the changes of its solution.
func (s *workspace) validate(ctx context.Context, t task) error {
	code, output, err := s.try(ctx, t, nil)
	switch {
	case err != nil:
		return err
	case code == 0:
		return errAlreadyPasses
	case t.Solution == "" && code == sandbox.NotStarted:
		return fmt.Errorf("its check runs a program that is not in the sandbox. Install it in the setup, or if the agent is "+
			"to make it, begin the check with `test -e FILE &&`%s", quoted(output))
	case t.Solution == "":
		return nil
	}
	changed, err := t.source.changed(ctx, t.Commit, t.Solution)
	if err != nil {
		return err
	}
	if code, output, err = s.try(ctx, t, changed); err == nil && code != 0 {
		return fmt.Errorf("%w%s", errSolutionFails, quoted(output))
	}
	return err
}

// try runs t's check on a fresh working copy, with some files taken from its solution.
func (s *workspace) try(ctx context.Context, t task, solved []string) (code int, output string, err error) {
	w, err := s.checkOut(ctx, t, new(command))
	if err != nil {
		return 0, "", err
	}
	defer w.remove()
	return w.check(ctx, solved...)
}

// quoted returns the last lines of a program's output, to end a message with.
func quoted(output string) string {
	if output = strings.TrimSpace(output); output == "" {
		return ", with no output"
	}
	lines := strings.Split(output, "\n")
	return "; its last output:\n  " + strings.Join(lines[max(0, len(lines)-10):], "\n  ")
}
