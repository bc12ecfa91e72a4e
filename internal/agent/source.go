package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/sandbox"
)

// A source is the user's git repository or plain folder. It is only ever read.
type source struct {
	dir string
	// paths are all the folders that hold its files or its history.
	paths []string
	// content is a hash of a plain folder, and is empty for a repository.
	content string
	// omitted are files that are left out of working copies, such as a task file that is kept in dir. A folder of such
	// a name is kept, since the store may share its folder with the project's own code.
	omitted []string
}

func openSource(ctx context.Context, dir string, hidden []string) (s source, err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return s, fmt.Errorf("the repository %s is not a folder on this machine", dir)
	}
	s = source{dir: realPath(dir), paths: []string{realPath(dir)}}
	for _, path := range hidden {
		if name, err := filepath.Rel(s.dir, realPath(path)); err == nil && filepath.IsLocal(name) && name != "." {
			s.omitted = append(s.omitted, filepath.ToSlash(name))
		}
	}
	history, err := s.git(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if history = strings.TrimSpace(history); err == nil {
		s.paths = append(s.paths, history)
	}
	if _, missing := os.Stat(filepath.Join(s.dir, ".git")); missing == nil || err == nil && realPath(history) == s.dir {
		worktrees, listErr := s.git(ctx, "worktree", "list", "--porcelain")
		for line := range strings.Lines(worktrees) {
			if path, ok := strings.CutPrefix(line, "worktree "); ok {
				s.paths = append(s.paths, strings.TrimSpace(path))
			}
		}
		return s, cmp.Or(err, listErr)
	}
	hash := sha256.New()
	err = s.walk(func(name string, mode fs.FileMode, content io.Reader) error {
		if mode.IsDir() { // or else the store's new folder would change the task
			return nil
		}
		n, err := io.Copy(hash, content)
		fmt.Fprintf(hash, "%d %q %v %v\n", n, name, mode.Type(), mode&0o100)
		return err
	})
	s.content = fmt.Sprintf("%x", hash.Sum(nil))
	return s, err
}

// walk visits a plain folder's folders, files and links. A link's content is its target.
func (s source) walk(visit func(name string, mode fs.FileMode, content io.Reader) error) error {
	return filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		name, _ := filepath.Rel(s.dir, path)
		name = filepath.ToSlash(name)
		omitted := entry.Name() == ".git" || strings.HasPrefix(entry.Name(), workspacePrefix) ||
			!entry.IsDir() && slices.Contains(s.omitted, name)
		switch {
		case err != nil:
			return err
		case omitted && entry.IsDir():
			return fs.SkipDir
		case omitted:
		case entry.IsDir():
			return visit(name, info.Mode(), strings.NewReader(""))
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			return cmp.Or(err, visit(name, info.Mode(), strings.NewReader(target)))
		case entry.Type().IsRegular():
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			return visit(name, info.Mode(), file)
		}
		return nil
	})
}

// export writes the files of a commit, or of a plain folder, into the new folder to. It writes no history.
func (s source) export(ctx context.Context, commit, to string) error {
	if err := os.Mkdir(to, 0o755); err != nil {
		return err
	}
	if s.content != "" {
		return s.walk(func(name string, mode fs.FileMode, content io.Reader) error {
			return cmp.Or(ctx.Err(), create(filepath.Join(to, name), mode, content))
		})
	}
	if err := checkOutFiles(ctx, s.dir, commit, to); err != nil {
		return err
	}
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range s.omitted {
		if info, missing := root.Lstat(name); missing == nil && !info.IsDir() {
			err = errors.Join(err, root.Remove(name))
		}
	}
	return err
}

// checkOutFiles writes the files of a commit of the repository in dir, with those of the submodules that dir has fetched.
func checkOutFiles(ctx context.Context, dir, commit, to string) error {
	index, err := os.MkdirTemp("", workspacePrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(index)
	// With an index of our own, git writes nothing to the repository. The user's filters, such as Git LFS, still apply.
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(index, "index"), "GIT_WORK_TREE=" + to}
	var entries string
	for _, args := range [][]string{{"read-tree", "--no-recurse-submodules", commit}, {"checkout-index", "--all"}, {"ls-files", "--stage", "-z"}} {
		if entries, err = git(ctx, dir, env, args...); err != nil {
			return err
		}
	}
	for _, match := range submoduleEntry.FindAllStringSubmatch(entries, -1) {
		commit, name := match[1], match[2]
		if _, err := git(ctx, filepath.Join(dir, name), nil, "--git-dir=.git", "cat-file", "-e", commit); err != nil {
			continue // it stays empty, as in a clone without submodules
		}
		if err := checkFetched(ctx, filepath.Join(dir, name), commit); err != nil {
			return err
		}
		if err := checkOutFiles(ctx, filepath.Join(dir, name), commit, filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

var submoduleEntry = regexp.MustCompile(`(?:^|\x00)160000 (\w+) 0\t([^\x00]+)`)

func create(path string, mode fs.FileMode, content io.Reader) error {
	switch mode.Type() {
	case fs.ModeDir:
		return os.MkdirAll(path, 0o755)
	case fs.ModeSymlink:
		target, _ := io.ReadAll(content) // it is in memory
		return os.Symlink(string(target), path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|mode&0o111)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// commit returns the full hash of the commit that name stands for. The repository must have its files.
func (s source) commit(ctx context.Context, name string) (string, error) {
	hash, err := s.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("%s has no commit %q", s.dir, name)
	}
	hash = strings.TrimSpace(hash)
	return hash, checkFetched(ctx, s.dir, hash)
}

// checkFetched refuses commits whose files the repository in dir lacks, as a partial clone does until it needs them.
func checkFetched(ctx context.Context, dir string, commits ...string) error {
	missing, err := git(ctx, dir, nil, slices.Concat(strings.Fields("rev-list --no-walk --objects --missing=print --quiet"), commits, []string{"--"})...)
	if missing != "" {
		return core.BadInput("%s is a partial clone that lacks files that are needed, and fetching them would change it: "+
			"run git fetch --refetch --no-filter there, or use a clone that was made without --filter", dir)
	}
	return err
}

// has reports whether a commit, or a plain folder, has a file or folder of that name.
func (s source) has(ctx context.Context, commit, name string) bool {
	_, err := os.Lstat(filepath.Join(s.dir, name))
	if s.content == "" {
		_, err = s.git(ctx, "cat-file", "-e", commit+":"+name)
	}
	return err == nil
}

// changed lists the files that differ between two commits. A file that was moved is there under both names.
func (s source) changed(ctx context.Context, from, to string) ([]string, error) {
	names, err := s.git(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to)
	return strings.FieldsFunc(names, func(r rune) bool { return r == 0 }), err
}

func (s source) git(ctx context.Context, args ...string) (string, error) {
	return git(ctx, s.dir, nil, args...)
}

// git runs outside the sandbox, so dir must be a folder that no agent or setup has been able to write to.
func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(strings.Fields(`-c core.hooksPath=/dev/null -c core.fsmonitor=false
		-c core.sparseCheckout=false -c core.splitIndex=false -c gc.auto=0 -c maintenance.auto=false`), args)...)
	// Inside a hook, git's own variables would lead to the user's repository and its index.
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG")
	})
	// A partial clone must not fetch what it lacks. Versions of git that ignore the first variable obey the second.
	offline := []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, slices.Concat(inherited, offline, env), &stderr
	sandbox.Detach(cmd)
	out, err := cmd.Output()
	if err != nil {
		err = cmp.Or(ctx.Err(), fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error())))
	}
	return string(out), err
}

// realPath makes path absolute, and follows the links in as much of it as exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path) // it fails only without a working folder
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}
