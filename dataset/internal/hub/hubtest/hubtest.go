// Package hubtest serves a folder on loopback as the Hugging Face Hub would, with its redirects, headers and ranges.
//
// The folder is laid out as OWNER/NAME/BRANCH/PATH, with the slashes of a branch's name written %2F. Any commit is
// served from whichever branch has the file.
package hubtest

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// Options set up a Hub. The zero value serves everything to everyone, on a free port.
type Options struct {
	// Addr is the address to listen on.
	Addr string
	// Gated lists the repositories that need Token. Any other token is refused on all repositories.
	Gated []string
	Token string
	// Wrap, if set, wraps the handlers of the Hub and its CDN, so that a test can inspect or damage their responses.
	Wrap func(http.Handler) http.Handler
}

// A Hub is a running fake.
type Hub struct {
	// URL is the value for HF_ENDPOINT. CDN is the second server, to which large files are redirected.
	URL, CDN string

	options  Options
	files    fs.FS
	hub, cdn *httptest.Server
}

// Start serves dir until Close is called.
func Start(dir string, o Options) (*Hub, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	if o.Addr == "" {
		o.Addr = "127.0.0.1:0"
	}
	if o.Wrap == nil {
		o.Wrap = func(h http.Handler) http.Handler { return h }
	}
	listener, err := net.Listen("tcp", o.Addr)
	if err != nil {
		return nil, err
	}
	h := &Hub{options: o, files: os.DirFS(dir)}
	h.cdn = httptest.NewServer(o.Wrap(http.HandlerFunc(h.serveCDN)))
	h.CDN = h.cdn.URL

	mux := http.NewServeMux()
	mux.HandleFunc("GET /datasets/{owner}/{name}/resolve/{revision}/{path...}", h.resolve)
	mux.HandleFunc("GET /api/resolve-cache/datasets/{owner}/{name}/{revision}/{path...}", h.resolve)
	h.hub = &httptest.Server{Listener: listener, Config: &http.Server{Handler: o.Wrap(mux)}}
	h.hub.Start()
	h.URL = h.hub.URL
	return h, nil
}

// Close stops both servers.
func (h *Hub) Close() {
	h.hub.Close()
	h.cdn.Close()
}

// Env returns the variables, as NAME=VALUE, that point a process at h, keep its caches in dir, and keep it from the
// real hosts and from the user's token.
func (h *Hub) Env(dir string) []string {
	return []string{"HF_ENDPOINT=" + h.URL, "CONTEXT_BENCH_GITHUB_URL=" + h.URL + "/github", "XDG_CACHE_HOME=" + dir,
		"HF_HOME=", "HF_HUB_CACHE=", "HUGGINGFACE_HUB_CACHE=", "HF_TOKEN=", "HUGGING_FACE_HUB_TOKEN=", "HF_TOKEN_PATH=",
		"HF_HUB_DISABLE_IMPLICIT_TOKEN=", "HF_HUB_OFFLINE=", "TRANSFORMERS_OFFLINE=", "HF_HUB_DOWNLOAD_TIMEOUT="}
}

// Serve serves dir for the length of a test, and points the test's own environment at it.
func Serve(t testing.TB, dir string, o Options) *Hub {
	t.Helper()
	h, err := Start(dir, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	for _, variable := range h.Env(t.TempDir()) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return h
}

var isCommit = regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString

// Commit returns the commit that a repository's branch points to.
func Commit(repo, branch string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(repo+"@"+branch))) }

func (h *Hub) resolve(w http.ResponseWriter, r *http.Request) {
	repo := r.PathValue("owner") + "/" + r.PathValue("name")
	revision, file := r.PathValue("revision"), r.PathValue("path")
	refuse := func(status int, code, message string) {
		w.Header().Set("X-Error-Code", code)
		w.Header().Set("X-Error-Message", message)
		http.Error(w, message, status)
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	branches, err := fs.ReadDir(h.files, repo)
	switch {
	case slices.Contains(h.options.Gated, repo) && (token == "" || token != h.options.Token):
		refuse(http.StatusUnauthorized, "GatedRepo", "Access to dataset "+repo+" is restricted.")
		return
	case token != "" && h.options.Token != "" && token != h.options.Token:
		refuse(http.StatusUnauthorized, "", "Invalid credentials in Authorization header")
		return
	case err != nil:
		refuse(http.StatusUnauthorized, "RepoNotFound", "Repository not found")
		return
	}

	commit := revision
	if !isCommit(revision) {
		commit = Commit(repo, revision)
		branches = slices.DeleteFunc(branches, func(b fs.DirEntry) bool { return b.Name() != url.PathEscape(revision) })
	}
	if len(branches) == 0 {
		refuse(http.StatusNotFound, "RevisionNotFound", "Revision not found")
		return
	}
	w.Header().Set("X-Repo-Commit", commit)
	for _, branch := range branches {
		name := path.Join(repo, branch.Name(), file)
		if data, err := fs.ReadFile(h.files, name); err == nil {
			h.send(w, r, name, "/api/resolve-cache/datasets/"+path.Join(repo, commit, file), data)
			return
		}
	}
	refuse(http.StatusNotFound, "EntryNotFound", "Entry not found")
}

// send redirects a large or binary file to the CDN, and a small one to cached on the Hub itself.
func (h *Hub) send(w http.ResponseWriter, r *http.Request, name, cached string, data []byte) {
	if extension := path.Ext(name); extension == ".parquet" || extension == ".zip" || len(data) > 100<<10 {
		w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
		w.Header().Set("X-Linked-Size", fmt.Sprint(len(data)))
		http.Redirect(w, r, h.CDN+"/?"+url.Values{"file": {name}, "Signature": {"signed"}}.Encode(), http.StatusFound)
		return
	}
	blob := fmt.Sprintf(`"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(data), data)))
	if r.URL.Path != cached {
		w.Header().Set("X-Linked-Etag", blob)
		http.Redirect(w, r, (&url.URL{Path: cached}).String(), http.StatusTemporaryRedirect)
		return
	}
	w.Header().Set("ETag", "W/"+blob)
	serve(w, r, data)
}

func (h *Hub) serveCDN(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("file")
	data, err := fs.ReadFile(h.files, name)
	switch {
	case r.Header.Get("Authorization") != "":
		http.Error(w, "a signed URL takes no token", http.StatusBadRequest)
	case err != nil:
		http.NotFound(w, r)
	default:
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(name)))) // like a Xet hash: not the content's
		serve(w, r, data)
	}
}

func serve(w http.ResponseWriter, r *http.Request, data []byte) {
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}
