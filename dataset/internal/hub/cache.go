package hub

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/natefinch/atomic"
)

// Both caches have the layout of Hugging Face's client: in each repository's folder, refs/BRANCH holds a commit and
// snapshots/COMMIT/PATH a file.

var isCommit = regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString

func folder(repo Repo) string { return "datasets--" + strings.ReplaceAll(repo.Name, "/", "--") }

// path names a file in our own cache.
func (c *Client) path(repo Repo, elem ...string) string {
	return filepath.Join(c.cache, folder(repo), filepath.Join(elem...))
}

// lookUp finds file in either cache, at a commit or at the last known commit of a branch.
func (c *Client) lookUp(file File, revision string) (Copy, bool) {
	for _, cache := range []string{c.cache, c.hfCache} {
		ref, _ := os.ReadFile(filepath.Join(cache, folder(file.Repo), "refs", revision))
		if commit := strings.TrimSpace(string(ref)); isCommit(commit) {
			if local, ok := c.snapshot(file, commit); ok {
				return local, true
			}
		}
	}
	return c.snapshot(file, revision)
}

func (c *Client) snapshot(file File, commit string) (Copy, bool) {
	for _, cache := range []string{c.cache, c.hfCache} {
		path := filepath.Join(cache, folder(file.Repo), "snapshots", commit, file.Path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return Copy{Path: path, Commit: commit}, true
		}
	}
	return Copy{}, false
}

// moveToCache moves a finished download into the cache.
func (c *Client) moveToCache(partial string, file File, commit string) (Copy, error) {
	path := c.path(file.Repo, "snapshots", commit, file.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return Copy{}, err
	}
	return Copy{Path: path, Commit: commit}, atomic.ReplaceFile(partial, path)
}

// saveBranch records the commit that a branch points to, for use offline.
func (c *Client) saveBranch(repo Repo, branch, commit string) error {
	path := c.path(repo, "refs", branch)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomic.WriteFile(path, strings.NewReader(commit))
}
