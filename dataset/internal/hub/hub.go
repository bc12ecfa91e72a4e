// Package hub downloads dataset files from the Hugging Face Hub, or from GitHub, into a local cache.
// It follows the settings of Hugging Face's own client and reads that client's cache, but never writes to it.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"contextbench/core"
)

// A Repo is a repository at one revision. It has a Pin, a Branch or both.
type Repo struct {
	// Name is OWNER/NAME.
	Name string
	// Pin is a commit. Branch is used if there is no Pin, or if the source no longer has that commit.
	Pin, Branch string
	// GitHub is set for a repository on GitHub, which is never sent the token.
	GitHub bool
}

// A File is one file of a repository.
type File struct {
	Repo Repo
	Path string
	// SHA256 is the file's checksum on GitHub, which sends none itself.
	SHA256 string
}

// A Copy is a file on the local disk.
type Copy struct {
	Path string
	// Commit is what the revision resolved to, or the branch's name if the source did not say.
	Commit string
}

// Progress is told how many bytes of a file have arrived. total is 0 if it is unknown.
type Progress func(done, total int64)

// A Client fetches files. Several goroutines or processes may share one cache.
type Client struct {
	// Notify receives a sentence for the user when there is a long wait, or when the data is not from the pinned commit.
	Notify func(string)

	endpoint, github *url.URL
	token            string
	offline          bool
	cache, hfCache   string
	// stall is how long a transfer may stay silent, and backoff the wait before the first retry.
	stall, backoff time.Duration
}

// Fetch returns a local copy of file. A pinned file that is in a cache costs no request. A file on a branch is checked
// against the source, and taken from a cache if the source cannot be reached. progress may be nil.
func (c *Client) Fetch(ctx context.Context, file File, progress Progress) (Copy, error) {
	pin, branch := file.Repo.Pin, file.Repo.Branch
	local, err := c.fetchAt(ctx, file, cmp.Or(pin, branch), progress)
	switch {
	case pin == "" || branch == "":
	case errors.Is(err, errRevisionGone):
		c.Notify(fmt.Sprintf("the pinned commit %.7s of %s is gone, so %s comes from %s and may differ",
			pin, file.Repo.Name, file.Path, branch))
		local, err = c.fetchAt(ctx, file, branch, progress)
	case errors.Is(err, errOffline), errors.Is(err, errTransient):
		// An earlier run may have found that the pinned commit no longer exists. A temporary failure is not a reason to
		// download other data.
		if cached, ok := c.lookUp(file, branch); ok {
			c.Notify(fmt.Sprintf("the pinned commit %.7s of %s is not available, so %s is the cached copy from %s and may differ",
				pin, file.Repo.Name, file.Path, branch))
			local, err = cached, nil
		}
	}
	switch {
	case err == nil:
		return local, nil
	case ctx.Err() != nil:
		return Copy{}, ctx.Err()
	}
	return Copy{}, core.Fatal("downloading %s from %s: %w", file.Path, file.Repo.Name, err)
}

var errOffline = errors.New("it is not in the cache, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set: " +
	"unset it, or run `context-bench datasets pull` while online")

func (c *Client) fetchAt(ctx context.Context, file File, revision string, progress Progress) (Copy, error) {
	cached, found := c.lookUp(file, revision)
	switch {
	case found && (c.offline || isCommit(revision)):
		return cached, nil
	case c.offline:
		return Copy{}, errOffline
	}

	d := download{Client: c, file: file, revision: revision, progress: progress, hasFallback: found,
		partial: c.path(file.Repo, "partial", url.PathEscape(revision), file.Path)}
	if err := os.MkdirAll(filepath.Dir(d.partial), 0o755); err != nil {
		return Copy{}, fmt.Errorf("making the cache (set XDG_CACHE_HOME to move it): %w", err)
	}
	lock := flock.New(d.partial + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return Copy{}, err
	}
	defer lock.Close()
	if cached, ok := c.snapshot(file, revision); ok && isCommit(revision) {
		return cached, nil // another process fetched it while this one waited
	}

	local, err := d.run(ctx)
	if found && errors.Is(err, errTransient) {
		return cached, nil
	}
	if err == nil && !isCommit(revision) {
		err = c.saveBranch(file.Repo, revision, local.Commit)
	}
	return local, err
}

// sources lists the places to download file from, in the order to try.
func (c *Client) sources(file File, revision string) []source {
	path := (&url.URL{Path: file.Path}).EscapedPath()
	onHub := source{hub: true, token: c.token,
		url: fmt.Sprintf("%s/datasets/%s/resolve/%s/%s", c.endpoint, file.Repo.Name, url.PathEscape(revision), path)}
	if !file.Repo.GitHub {
		return []source{onHub}
	}
	onGitHub := source{url: fmt.Sprintf("%s/%s/%s/%s", c.github, file.Repo.Name, revision, path)}
	if c.github.String() == defaultGitHub {
		onGitHub.checksum = file.SHA256
	}
	if c.endpoint.String() == defaultEndpoint {
		return []source{onGitHub}
	}
	onHub.token = ""
	return []source{onHub, onGitHub} // a network that needs a mirror of the Hub seldom reaches GitHub
}
