package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"contextbench/internal/secret"
)

// A source is one place to get a file from.
type source struct {
	url string
	// hub is set if the headers follow the Hub's conventions. GitHub's ETag looks like a SHA-256 and is not one.
	hub bool
	// token goes to the scheme, host and port of url, and nowhere else.
	token    string
	checksum string
}

// A response is the last response in a chain of redirects, together with what the Hub's own redirects said about the
// file.
type response struct {
	*http.Response
	commit, checksum string
	size             int64
	// redirected is set if the answer came from another host than the source's.
	redirected bool
}

const maxHops = 10

// Redirects are followed by hand, since net/http would pass the token to subdomains and to other ports.
var httpClient = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// get asks for the file from offset on. alive is called whenever a server answers.
func (s source) get(ctx context.Context, offset int64, alive func()) (*response, error) {
	origin, err := url.Parse(s.url)
	if err != nil {
		return nil, secret.WithoutURL(err)
	}
	r := &response{checksum: s.checksum}
	var etag string
	for next, hop := origin, 0; hop < maxHops; hop++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, next.String(), nil)
		if err != nil {
			return nil, secret.WithoutURL(err)
		}
		request.Header.Set("User-Agent", "context-bench")
		request.Header.Set("Accept-Encoding", "identity")
		if offset > 0 {
			request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
		}
		r.redirected = next.Scheme != origin.Scheme || !strings.EqualFold(next.Host, origin.Host)
		if s.token != "" && !r.redirected {
			request.Header.Set("Authorization", "Bearer "+s.token)
		}
		if r.Response, err = httpClient.Do(request); err != nil { //nolint:bodyclose // the caller closes the last one
			return nil, r.unreachable(next.Host, secret.WithoutURL(err))
		}
		alive()
		if s.hub && !r.redirected {
			r.commit = cmp.Or(r.Header.Get("X-Repo-Commit"), r.commit)
			r.checksum = cmp.Or(checksumIn(r.Header.Get("X-Linked-Etag")), r.checksum)
			size, _ := strconv.ParseInt(r.Header.Get("X-Linked-Size"), 10, 64)
			r.size = cmp.Or(size, r.size)
			etag = checksumIn(r.Header.Get("ETag"))
		}
		if r.StatusCode/100 != 3 {
			r.checksum = cmp.Or(r.checksum, etag)
			return r, nil
		}
		r.Body.Close()
		if next, err = r.Location(); err != nil {
			return nil, fmt.Errorf("%s sent a redirect that leads nowhere", request.URL.Host)
		}
	}
	return nil, fmt.Errorf("%s sent more than %d redirects", origin.Host, maxHops)
}

var hexChecksum = regexp.MustCompile(`^(?:W/)?"?([0-9a-f]{64}|[0-9a-f]{40})"?$`)

func checksumIn(etag string) string {
	if match := hexChecksum.FindStringSubmatch(etag); match != nil {
		return match[1]
	}
	return ""
}

// Kinds of failure that callers act on.
var (
	errRevisionGone = errors.New("the source no longer has this revision")
	errBadToken     = errors.New("the token was refused: put a valid one in HF_TOKEN")
	errTransient    = errors.New("a failure that may pass")
)

// A transient error is a failure that may go away on another attempt.
type transient struct {
	error
	// wait is what the server asked for, or 0.
	wait time.Duration
	// retryOnce is set for a failure that more attempts seldom fix.
	retryOnce bool
}

func (transient) Is(target error) bool { return target == errTransient }

func (r *response) unreachable(host string, err error) error {
	hint := "check the network, or set HF_ENDPOINT to a mirror"
	if r.redirected {
		hint = "large files come from that host, so a firewall must admit it too"
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return transient{error: fmt.Errorf("cannot reach %s (%w): %s", host, err, hint), retryOnce: ok && failure.Op == "dial"}
}

// refusal returns the error for a response that does not hold the file.
func (r *response) refusal(repo Repo) error {
	code, message := r.Header.Get("X-Error-Code"), r.Header.Get("X-Error-Message")
	err := fmt.Errorf("%s answered %d %s", r.Request.URL.Host, r.StatusCode, http.StatusText(r.StatusCode))
	if token := strings.TrimPrefix(r.Request.Header.Get("Authorization"), "Bearer "); token != "" {
		message = strings.ReplaceAll(message, token, "TOKEN")
	}
	if message != "" {
		err = fmt.Errorf("%w, %.200q", err, message)
	}
	page := defaultEndpoint + "/datasets/" + repo.Name
	switch status := r.StatusCode; {
	case code == "GatedRepo" && status == http.StatusForbidden:
		return fmt.Errorf("the dataset is gated, and the account behind HF_TOKEN has not accepted its terms: "+
			"accept them at %s", page)
	case code == "GatedRepo":
		return fmt.Errorf("the dataset is gated: accept its terms at %s, then put a valid access token from "+
			"%s/settings/tokens in HF_TOKEN", page, defaultEndpoint)
	case code == "RevisionNotFound":
		return fmt.Errorf("%w (%w)", errRevisionGone, err)
	case code == "EntryNotFound":
		return fmt.Errorf("the repository has no such file (%w)", err)
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500,
		status == http.StatusForbidden && r.redirected: // a signed URL has expired
		return transient{error: err, wait: r.requestedWait()}
	case status == http.StatusUnauthorized && r.Request.Header.Get("Authorization") != "" && code == "":
		return fmt.Errorf("%w (%w)", errBadToken, err)
	case status == http.StatusUnauthorized, status == http.StatusNotFound:
		return fmt.Errorf("it is missing or private (%w): check HF_ENDPOINT and HF_TOKEN", err)
	case status == http.StatusForbidden:
		return fmt.Errorf("%w: see %s, and check that HF_TOKEN may read gated repositories", err, page)
	}
	return err
}

var rateLimitReset = regexp.MustCompile(`;\s*r=0\s*;\s*t=(\d{1,6})`)

func (r *response) requestedWait() time.Duration {
	if match := rateLimitReset.FindStringSubmatch(r.Header.Get("RateLimit")); match != nil {
		seconds, _ := strconv.Atoi(match[1])
		return time.Duration(seconds+1) * time.Second
	}
	seconds, _ := strconv.ParseInt(r.Header.Get("Retry-After"), 10, 32)
	return time.Duration(seconds) * time.Second
}
