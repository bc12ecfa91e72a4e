package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/sandbox"
)

// DefaultTimeLimit is the time that an agent has for one task.
const DefaultTimeLimit = 30 * time.Minute

// Options say how the commands of tasks are run.
type Options struct {
	// TimeLimit bounds each setup, agent and check. 0 means [DefaultTimeLimit].
	TimeLimit time.Duration
	// Readable are folders that commands may read, besides the system and the user's toolchains.
	Readable []string
	// Hidden are files and folders that commands must not read, such as the store.
	Hidden []string
	// Unsafe runs commands with no sandbox.
	Unsafe bool
	// Workers is how many tasks are checked at once.
	Workers int
	// Say tells the user something.
	Say func(string)
}

const workspacePrefix = "context-bench-tasks-"

// A workspace is a temporary folder for working copies, and the sandbox that their commands run in.
type workspace struct {
	Options
	executor *sandbox.Executor
	view     view
	dir      string
	locks    sync.Map // from a folder to its mutex, where there is no sandbox
}

func newWorkspace(ctx context.Context, o Options) (s *workspace, err error) {
	o.TimeLimit = cmp.Or(o.TimeLimit, DefaultTimeLimit)
	s = &workspace{Options: o, executor: sandbox.UnconfinedExecutor()}
	if _, err := exec.LookPath("git"); err != nil {
		return nil, core.BadInput("tasks need git on PATH")
	}
	if !o.Unsafe {
		if s.executor, err = sandbox.FindExecutor(ctx); err != nil {
			return nil, cmp.Or(ctx.Err(), core.BadInput("tasks run commands with nobody watching, but %w; "+
				"or pass --unsafe-no-sandbox to let those commands reach your files, keys and network", err))
		}
	}
	if s.view, err = newView(o.Readable, o.Hidden); err != nil {
		return nil, err
	}
	if err := s.checkReadable(ctx, s.view.added); err != nil {
		return nil, err
	}
	s.dir, err = os.MkdirTemp(realPath(os.TempDir()), workspacePrefix)
	return s, err
}

// checkReadable refuses paths that commands would be shown but could not read.
func (s *workspace) checkReadable(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	var output tail
	code, err := s.executor.Run(ctx, sandbox.Command{
		Args: append([]string{"sh", "-c", `for path; do test -r "$path" || { printf %s "$path"; exit 1; }; done`, "sh"}, paths...),
		Env:  s.view.env, Dir: "/", Readable: paths, Output: &output,
	})
	if err == nil && code != 0 {
		return core.BadInput("the sandbox cannot read %s: root's commands run as the user nobody, so let every user read it", output)
	}
	return err
}

// Close removes any working copy that is left.
func (s *workspace) Close() error { return removeAll(s.dir) }

// newFolder makes an empty folder for a working copy. Agents put their folder's name in the prompt, so it must be the
// same for every system. A sandbox sees to that. Without one, the systems take turns at a folder that is named after t.
func (s *workspace) newFolder(ctx context.Context, t task) (dir string, release func(), err error) {
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	if s.executor.Confines() {
		dir, err = os.MkdirTemp(s.dir, "")
		return dir, func() {}, err
	}
	dir = filepath.Join(s.dir, fmt.Sprintf("%.6x", sha256.Sum256(t.encode())))
	stored, _ := s.locks.LoadOrStore(dir, new(sync.Mutex))
	lock := stored.(*sync.Mutex)
	lock.Lock()
	if err = os.Mkdir(dir, 0o700); err != nil {
		lock.Unlock()
	}
	return dir, lock.Unlock, err
}

// removeAll also removes folders that were made read-only, as Go's module cache is. It follows no link.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	return errors.Join(filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal says what is left
		}
		return nil
	}), os.RemoveAll(path))
}
