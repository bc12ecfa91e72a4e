package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

const (
	maxRetries = 5
	// maxWait covers the Hub's rate-limit window of five minutes.
	maxWait = 6 * time.Minute
)

// A download brings one file into the cache. Whoever runs it holds the lock on partial.
type download struct {
	*Client
	file     File
	revision string
	progress Progress
	// partial is the file that holds the bytes received so far. A second file next to it says which version they belong
	// to.
	partial string
	// hasFallback is set if an older copy can be used instead. Failures are then not retried.
	hasFallback bool
}

func (d download) run(ctx context.Context) (local Copy, err error) {
	var failures []error
	for _, s := range d.sources(d.file, d.revision) {
		if local, err = d.retry(ctx, s); errors.Is(err, errBadToken) {
			s.token = "" // a stale token fails even public files
			local, err = d.retry(ctx, s)
		}
		if err == nil {
			return local, nil
		}
		failures = append(failures, err)
	}
	return Copy{}, errors.Join(failures...)
}

// retry repeats attempts until several in a row have made no progress.
func (d download) retry(ctx context.Context, s source) (Copy, error) {
	furthest := sizeOf(d.partial)
	for retries := 0; ; retries++ {
		local, err := d.attempt(ctx, s)
		failure, ok := errors.AsType[transient](err)
		if size := sizeOf(d.partial); size > furthest {
			furthest, retries = size, 0
		}
		if !ok || d.hasFallback || retries >= maxRetries || failure.retryOnce && retries > 0 || failure.wait > maxWait {
			return local, err
		}
		wait := max(failure.wait, d.backoff<<retries)
		if wait >= time.Second {
			d.Notify(fmt.Sprintf("waiting %v to ask again for %s of %s: %v", wait, d.file.Path, d.file.Repo.Name, err))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return Copy{}, ctx.Err()
		}
	}
}

// attempt tries the download once. It starts from the source's own URL, because the signed URLs that this redirects to
// expire.
func (d download) attempt(ctx context.Context, s source) (Copy, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(d.stall, func() { cancel(fmt.Errorf("nothing arrived for %v", d.stall)) })
	defer watchdog.Stop()
	alive := func() { watchdog.Reset(d.stall) }

	offset := sizeOf(d.partial)
	r, err := s.get(ctx, offset, alive)
	if err != nil {
		return Copy{}, err
	}
	defer r.Body.Close()
	commit := d.revision
	if !isCommit(commit) && isCommit(r.commit) {
		commit = r.commit
	}
	version := commit + " " + r.checksum

	switch host := r.Request.URL.Host; r.StatusCode {
	case http.StatusOK:
		if r.checksum == "" && strings.HasPrefix(r.Header.Get("Content-Type"), "text/html") {
			return Copy{}, fmt.Errorf("%s sent a web page in place of the file: check HF_ENDPOINT and the network", host)
		}
		offset, r.size = 0, cmp.Or(r.size, max(r.ContentLength, 0))
	case http.StatusPartialContent:
		var first, last, total int64
		_, err := fmt.Sscanf(r.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &total)
		if begun, _ := os.ReadFile(d.partial + ".version"); err != nil || first != offset || string(begun) != version {
			return Copy{}, d.startOver(fmt.Errorf("%s did not continue the file that was begun", host))
		}
		r.size = cmp.Or(r.size, total)
	case http.StatusRequestedRangeNotSatisfiable:
		return Copy{}, d.startOver(fmt.Errorf("%s cannot continue the file that was begun", host))
	default:
		return Copy{}, r.refusal(d.file.Repo)
	}
	if local, ok := d.snapshot(d.file, commit); ok {
		return local, nil // the branch has not moved
	}

	if err := d.receive(r, version, offset, alive); err != nil {
		return Copy{}, err
	}
	if err := d.verify(r); err != nil {
		return Copy{}, err
	}
	os.Remove(d.partial + ".version")
	return d.moveToCache(d.partial, d.file, commit)
}

// receive writes the body into the partial file from offset on.
func (d download) receive(r *response, version string, offset int64, alive func()) (err error) {
	out, err := os.OpenFile(d.partial, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, out.Close()) }()
	if err := errors.Join(out.Truncate(offset), os.WriteFile(d.partial+".version", []byte(version), 0o644)); err != nil {
		return err
	}
	buffer := make([]byte, 256<<10)
	for {
		n, readErr := r.Body.Read(buffer)
		if _, err := out.WriteAt(buffer[:n], offset); err != nil {
			return err
		}
		offset += int64(n)
		if d.progress != nil && n > 0 {
			d.progress(offset, r.size)
		}
		alive()
		switch {
		case r.size > 0 && offset > r.size:
			return nil // verify refuses it
		case readErr == io.EOF && offset >= r.size:
			return out.Sync()
		case readErr != nil:
			return transient{error: fmt.Errorf("the transfer from %s broke off after %d bytes (%w): run again to resume it",
				r.Request.URL.Host, offset, readErr)}
		}
	}
}

// verify checks the partial file against the size and checksum that the source gave, if it gave any.
func (d download) verify(r *response) error {
	size := sizeOf(d.partial)
	sum := ""
	if r.checksum != "" {
		var err error
		if sum, err = checksum(d.partial, size, len(r.checksum) == 2*sha1.Size); err != nil {
			return err
		}
	}
	if size == 0 || r.size > 0 && size != r.size || sum != r.checksum {
		failure := d.startOver(fmt.Errorf("the file from %s is damaged: it is empty, or its size or checksum is not "+
			"the one announced", r.Request.URL.Host))
		failure.retryOnce = r.StatusCode == http.StatusOK
		return failure
	}
	return nil
}

// checksum returns a file's SHA-256, or its id as a git blob.
func checksum(path string, size int64, blob bool) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if blob {
		hash = sha1.New()
		fmt.Fprintf(hash, "blob %d\x00", size)
	}
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func (d download) startOver(cause error) transient {
	os.Remove(d.partial)
	return transient{error: cause}
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
