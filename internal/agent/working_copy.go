package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/sjson"

	"contextbench/internal/sandbox"
)

// The most bytes that are kept of a diff's start, and of an output's end.
const (
	maxDiff   = 64 << 10
	maxOutput = 4 << 10
)

var errOutOfTime = errors.New("it reached the time limit")

// A workingCopy is a folder that holds repo, which has the task's files, and home. Once a command has run there, nothing
// in those two is trusted: outside the sandbox we run nothing in them, and follow none of their links.
type workingCopy struct {
	*workspace
	task    task
	agent   *command
	dir     string
	release func()
}

// checkOut makes a working copy, and runs the task's and the system's setup. Call remove when done.
func (s *workspace) checkOut(ctx context.Context, t task, agent *command) (_ *workingCopy, err error) {
	w := &workingCopy{workspace: s, task: t, agent: agent}
	if w.dir, w.release, err = s.newFolder(ctx, t); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			w.remove()
		}
	}()
	if err := w.populate(ctx); err != nil {
		return nil, err
	}
	for _, script := range []string{t.Setup, agent.Setup} {
		if script == "" {
			continue
		}
		code, output, err := w.run(ctx, sandbox.Command{Args: []string{"sh", "-c", script}, Env: networkVariables(), Network: true})
		if errors.Is(err, errOutOfTime) {
			return nil, fmt.Errorf("%w: %w%s", errSetup, err, quoted(output))
		} else if err != nil {
			return nil, err
		} else if code != 0 {
			return nil, fmt.Errorf("%w with exit code %d%s", errSetup, code, quoted(output))
		}
	}
	return w, nil
}

// populate makes repo a new repository with one commit, so that no later commit can be found in it. Its hash and the
// times of its files never differ, since agents put them in prompts.
func (w *workingCopy) populate(ctx context.Context) error {
	repo, then := filepath.Join(w.dir, "repo"), time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	if err := w.task.source.export(ctx, w.task.Commit, repo); err != nil {
		return err
	}
	err := filepath.WalkDir(repo, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return os.Chtimes(path, then, then)
	})
	if err != nil {
		return err
	}
	add := "add --all --force" // a commit's files are tracked, even those that it ignores
	if w.task.Content != "" {
		add = "add --all"
	}
	env := append([]string{"GIT_AUTHOR_DATE=" + then.Format(time.RFC3339), "GIT_COMMITTER_DATE=" + then.Format(time.RFC3339)}, plainGit...)
	for _, step := range []string{
		"init --quiet --template= --initial-branch=main", "config user.name agent", "config user.email agent@localhost",
		add, "commit --quiet --allow-empty --message=Start",
	} {
		if _, err := git(ctx, repo, env, strings.Fields(step)...); err != nil {
			return err
		}
	}
	return errors.Join(
		os.CopyFS(filepath.Join(w.dir, "git"), os.DirFS(filepath.Join(repo, ".git"))), os.Mkdir(filepath.Join(repo, ".git", "hooks"), 0o755),
		os.Mkdir(filepath.Join(w.dir, "tmp"), 0o700), w.view.makeHome(filepath.Join(w.dir, "home")))
}

// plainGit keeps git from reading any settings but a repository's own.
var plainGit = []string{
	"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_COUNT=0", "XDG_CONFIG_HOME=" + os.DevNull,
}

func (w *workingCopy) remove() {
	_ = removeAll(w.dir) // the workspace tries again
	w.release()
}

// inside returns the path by which commands know one of the working copy's folders.
func (w *workingCopy) inside(name string) string {
	if w.executor.Confines() {
		return "/task/" + name
	}
	return filepath.Join(w.dir, name)
}

// run runs c in repo, within the time limit, and returns the end of its output. It may write to more of w's folders.
func (w *workingCopy) run(ctx context.Context, c sandbox.Command, more ...string) (code int, output string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, w.TimeLimit, errOutOfTime)
	defer cancel()
	c.Dir, c.Writable = w.inside("repo"), map[string]string{}
	for _, name := range append(more, "repo", "home") {
		c.Writable[w.inside(name)] = filepath.Join(w.dir, name)
	}
	c.Readable, c.Hidden = slices.Concat(w.view.readable, w.agent.readable), slices.Concat(w.view.hidden, w.view.private)
	own := []string{"HOME=" + w.inside("home"), "PWD=" + c.Dir}
	if !w.executor.Confines() {
		own = append(own, "TMPDIR="+w.inside("tmp"), "USERPROFILE="+w.inside("home"))
	}
	c.Env = slices.Concat(w.view.env, own, c.Env)
	var end tail
	if c.Output == nil {
		c.Output = &end
	}
	if code, err = w.executor.Run(ctx, c); code == sandbox.NotStarted && w.executor.Confines() {
		fmt.Fprint(&end, "[if what is missing is on this machine, give its folder to --allow-read]\n")
	}
	return code, strings.ToValidUTF8(string(end), ""), err
}

// git runs a script in the sandbox with our own copy of the repository's data, which the agent never sees.
func (w *workingCopy) git(ctx context.Context, script string, output *head) error {
	env := append([]string{"GIT_DIR=" + w.inside("git"), "GIT_WORK_TREE=" + w.inside("repo")}, plainGit...)
	_, _, err := w.run(ctx, sandbox.Command{Args: []string{"sh", "-c", script}, Env: env, Output: output}, "git")
	if errors.Is(err, errOutOfTime) {
		return nil // the score does not depend on it
	}
	return err
}

// markStart notes the files as the setups have left them, so that the diff has only the agent's changes.
func (w *workingCopy) markStart(ctx context.Context) error {
	if w.task.Setup+w.agent.Setup == "" {
		return nil
	}
	return w.git(ctx, "git add --all --ignore-errors", new(head))
}

func (w *workingCopy) diff(ctx context.Context) (string, error) {
	var start head
	err := w.git(ctx, "git add --intent-to-add --ignore-removal --ignore-errors . 2>/dev/null; git diff --ignore-submodules", &start)
	if len(start) > maxDiff {
		start = append(start[:maxDiff], "\n[the rest of the diff is left out]\n"...)
	}
	return strings.ToValidUTF8(string(start), ""), err
}

// check restores the task's test files, and any others that are named, and runs its check. One that takes too long fails.
func (w *workingCopy) check(ctx context.Context, others ...string) (code int, output string, err error) {
	if err := w.restore(ctx, slices.Concat(others, w.task.TestFiles)); err != nil {
		return 0, "", fmt.Errorf("restoring the test files: %w", err)
	}
	code, output, err = w.run(ctx, sandbox.Command{Args: []string{"sh", "-c", w.task.Check}})
	if errors.Is(err, errOutOfTime) {
		return 1, output + "\n[the check reached the time limit]", nil
	}
	return code, output, err
}

// restore makes files and folders of repo what they are in the task's solution, or in its commit if it has none.
func (w *workingCopy) restore(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if err := w.task.source.export(ctx, cmp.Or(w.task.Solution, w.task.Commit), filepath.Join(w.dir, "solution")); err != nil {
		return err
	}
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	restored := map[string]bool{}
	for _, name := range slices.Sorted(slices.Values(names)) { // a folder comes before what it holds
		covered := false
		for part := name; part != "."; part = path.Dir(part) {
			covered = covered || restored[part]
		}
		if restored[name] = true; covered {
			continue
		}
		if err := w.makeRoom("repo/" + name); err != nil {
			return err
		}
		if _, err := root.Lstat("solution/" + name); err != nil {
			continue // the solution removes it
		}
		if err := root.Rename("solution/"+name, "repo/"+name); err != nil {
			return err
		}
	}
	return nil
}

// addSettings sets values in a JSON file, and keeps what a setup has put there.
func (w *workingCopy) addSettings(name string, settings object) error {
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var content []byte
	if info, missing := root.Stat(name); missing == nil && info.Mode().IsRegular() {
		if content, err = root.ReadFile(name); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if content, err = sjson.SetBytes(content, key, settings[key]); err != nil {
			return err
		}
	}
	if err := w.makeRoom(name); err != nil {
		return err
	}
	return create(filepath.Join(w.dir, name), 0, bytes.NewReader(content))
}

// makeRoom removes whatever has a name in w, and sees that its parents are real folders. A link in their place is
// replaced, never followed. No command is running, so what has been looked at cannot change.
func (w *workingCopy) makeRoom(name string) error {
	at := w.dir
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		at = filepath.Join(at, part)
		info, err := os.Lstat(at)
		if err == nil && info.IsDir() {
			err = os.Chmod(at, info.Mode().Perm()|0o700)
		} else {
			err = cmp.Or(os.RemoveAll(at), os.Mkdir(at, 0o755))
		}
		if err != nil {
			return err
		}
	}
	return removeAll(filepath.Join(w.dir, name))
}

// A tail keeps the end of what is written to it, and a head just more than [maxDiff] of the start.
type (
	tail []byte
	head []byte
)

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxOutput):]
	return len(p), nil
}

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxDiff+1-len(*h))]...)
	return len(p), nil
}
