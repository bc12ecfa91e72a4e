package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/dataset/internal/hub/hubtest"
)

const pin = "0123456789abcdef0123456789abcdef01234567"

var (
	pinned = Repo{Name: "acme/data", Pin: pin}
	branch = Repo{Name: "acme/data", Branch: "main"}
	large  = File{Repo: pinned, Path: "split/large.parquet"}
	small  = File{Repo: pinned, Path: "a small #1.json"}

	contents = map[string]string{
		large.Path: numbered(60_000),
		small.Path: `{"a": 1}`,
	}
)

func numbered(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

// A rig is a fake Hub that records its requests. spoil, if set, may answer in the Hub's place.
type rig struct {
	*hubtest.Hub
	dir   string
	spoil func(w http.ResponseWriter, r *http.Request, next http.Handler)

	mu       sync.Mutex
	requests []*http.Request
}

func newRig(t *testing.T, o hubtest.Options) *rig {
	g := &rig{dir: t.TempDir()}
	for path, content := range contents {
		write(t, filepath.Join(g.dir, "acme/data/main", path), content)
	}
	o.Wrap = func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			g.requests = append(g.requests, r.Clone(context.Background()))
			spoil := g.spoil
			g.mu.Unlock()
			if spoil == nil {
				next.ServeHTTP(w, r)
			} else {
				spoil(w, r, next)
			}
		})
	}
	g.Hub = hubtest.Serve(t, g.dir, o)
	return g
}

func (g *rig) onCDN(r *http.Request) bool { return "http://"+r.Host == g.CDN }

// spoilCDN lets spoil answer for the CDN, with the answer that the CDN would have given.
func (g *rig) spoilCDN(spoil func(w http.ResponseWriter, r *http.Request, right *httptest.ResponseRecorder)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.spoil = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !g.onCDN(r) {
			next.ServeHTTP(w, r)
			return
		}
		right := httptest.NewRecorder()
		next.ServeHTTP(right, r)
		for name, values := range right.Header() {
			w.Header()[name] = values
		}
		spoil(w, r, right)
	}
}

// headers lists one header of every request so far, to the CDN or to the Hub.
func (g *rig) headers(name string, cdn bool) (values []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range g.requests {
		if g.onCDN(r) == cdn {
			values = append(values, r.Header.Get(name))
		}
	}
	return values
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func client(t *testing.T) *Client {
	t.Helper()
	c, err := FromEnv()
	if err != nil {
		t.Fatal(err)
	}
	c.backoff = time.Millisecond
	return c
}

func mustHold(t *testing.T, c *Client, file File, want string) Copy {
	t.Helper()
	local, err := c.Fetch(t.Context(), file, nil)
	if err != nil {
		t.Error(err)
	} else if got, _ := os.ReadFile(local.Path); string(got) != want {
		t.Errorf("%s holds %d bytes that are not the %d served", file.Path, len(got), len(want))
	}
	return local
}

func mustFail(t *testing.T, c *Client, file File, words ...string) string {
	t.Helper()
	_, err := c.Fetch(t.Context(), file, nil)
	if !errors.Is(err, core.ErrFatal) {
		t.Fatalf("got %v, want a fatal error", err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
	return err.Error()
}

func TestPinnedFilesAreFetchedOnce(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	var done, total int64
	if _, err := client(t).Fetch(t.Context(), large, func(d, n int64) { done, total = d, n }); err != nil {
		t.Fatal(err)
	}
	if size := int64(len(contents[large.Path])); done != size || total != size {
		t.Errorf("progress ended at %d of %d, want %d", done, total, size)
	}
	mustHold(t, client(t), small, contents[small.Path])
	asked := len(g.headers("Range", false))
	for _, file := range []File{large, small} {
		if local := mustHold(t, client(t), file, contents[file.Path]); local.Commit != pin {
			t.Errorf("commit %s, want the pin", local.Commit)
		}
	}
	if again := len(g.headers("Range", false)) - asked; again > 0 {
		t.Errorf("cached files cost %d requests", again)
	}
}

func TestTokenGoesOnlyToTheHub(t *testing.T) {
	g := newRig(t, hubtest.Options{Gated: []string{pinned.Name}, Token: "hf_made_up"})
	mustFail(t, client(t), large, "https://huggingface.co/datasets/acme/data", "HF_TOKEN")

	write(t, filepath.Join(os.Getenv("XDG_CACHE_HOME"), "huggingface", "token"), "hf_made_up\n")
	mustHold(t, client(t), large, contents[large.Path])
	mustHold(t, client(t), small, contents[small.Path]) // needs the token after the Hub's own redirect too
	if got := g.headers("Authorization", true); !slices.Equal(got, []string{""}) {
		t.Errorf("the CDN, on the Hub's host but another port, was sent %q", got)
	}
}

func TestStaleTokenDoesNotBarPublicFiles(t *testing.T) {
	newRig(t, hubtest.Options{Token: "hf_made_up"})
	t.Setenv("HF_TOKEN", "hf_expired")
	mustHold(t, client(t), small, contents[small.Path])
}

func TestCutDownloadResumes(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	const piece = 40_000 // it takes more pieces than there are retries
	g.spoilCDN(func(w http.ResponseWriter, _ *http.Request, right *httptest.ResponseRecorder) {
		w.WriteHeader(right.Code)
		_, _ = w.Write(right.Body.Next(piece))
	})
	mustHold(t, client(t), large, contents[large.Path])
	want := []string{""}
	for offset := piece; offset < len(contents[large.Path]); offset += piece {
		want = append(want, fmt.Sprintf("bytes=%d-", offset))
	}
	if got := g.headers("Range", true); !slices.Equal(got, want) {
		t.Errorf("ranges %q, want %q", got, want)
	}
}

// cutHalfway leaves half of the large file in the cache, as an interrupted run would.
func cutHalfway(t *testing.T, g *rig, file File) {
	t.Helper()
	g.spoilCDN(func(w http.ResponseWriter, r *http.Request, right *httptest.ResponseRecorder) {
		w.WriteHeader(right.Code)
		if r.Header.Get("Range") == "" {
			_, _ = w.Write(right.Body.Next(right.Body.Len() / 2))
		}
	})
	mustFail(t, client(t), file, "run again to resume")
	g.spoilCDN(func(w http.ResponseWriter, _ *http.Request, right *httptest.ResponseRecorder) {
		w.WriteHeader(right.Code)
		_, _ = w.Write(right.Body.Bytes())
	})
}

func TestNextRunAfterACut(t *testing.T) {
	whole := contents[large.Path]
	t.Run("resumes", func(t *testing.T) {
		g := newRig(t, hubtest.Options{})
		cutHalfway(t, g, large)
		mustHold(t, client(t), large, whole)
		if got := g.headers("Range", true); got[len(got)-1] != fmt.Sprintf("bytes=%d-", len(whole)/2) {
			t.Errorf("ranges %q", got)
		}
	})
	t.Run("with a server that ignores ranges", func(t *testing.T) {
		g := newRig(t, hubtest.Options{})
		cutHalfway(t, g, large)
		g.spoil = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Header.Del("Range")
			next.ServeHTTP(w, r)
		}
		mustHold(t, client(t), large, whole)
	})
	for name, changed := range map[string]string{"after a change": "new\n" + whole, "after it shrank": "new\n"} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, hubtest.Options{})
			file := File{Repo: branch, Path: large.Path}
			cutHalfway(t, g, file)
			write(t, filepath.Join(g.dir, "acme/data/main", large.Path), changed)
			mustHold(t, client(t), file, changed)
		})
	}
}

func TestDamagedFilesAreNotKept(t *testing.T) {
	for _, file := range []File{large, small} {
		g := newRig(t, hubtest.Options{})
		g.spoil = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(flipper{w}, r)
		}
		mustFail(t, client(t), file, "checksum")
		t.Setenv("HF_HUB_OFFLINE", "yes")
		mustFail(t, client(t), file, "HF_HUB_OFFLINE")
	}
}

type flipper struct{ http.ResponseWriter }

func (f flipper) Write(data []byte) (int, error) {
	return f.ResponseWriter.Write(bytes.ReplaceAll(data, []byte("1"), []byte("2")))
}

func TestStallIsRetried(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	g.spoilCDN(func(w http.ResponseWriter, r *http.Request, right *httptest.ResponseRecorder) {
		w.WriteHeader(right.Code)
		if r.Header.Get("Range") != "" {
			_, _ = w.Write(right.Body.Bytes())
			return
		}
		_, _ = w.Write(right.Body.Next(10_000))
		http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	c := client(t)
	c.stall = 300 * time.Millisecond
	mustHold(t, c, large, contents[large.Path])
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct {
		status   int
		header   map[string]string
		requests int
		want     string
	}{
		{403, map[string]string{"X-Error-Code": "GatedRepo"}, 1, "has not accepted its terms"},
		{403, map[string]string{"X-Error-Message": "Access to this resource is disabled."}, 1, "disabled"},
		{403, map[string]string{"X-Error-Message": "hf_made_up may not"}, 1, "TOKEN may not"},
		{404, map[string]string{"X-Error-Code": "EntryNotFound"}, 1, "no such file"},
		{404, map[string]string{"X-Error-Code": "RevisionNotFound"}, 1, "no longer has"},
		{401, nil, 2, "missing or private"},
		{503, nil, 1 + maxRetries, "503"},
		{429, map[string]string{"Retry-After": "3600"}, 1, "429"},
		{429, map[string]string{"RateLimit": `"resolvers";r=0;t=3600`}, 1, "429"},
		{429, map[string]string{"RateLimit": `"resolvers";r=10;t=3600`}, 1 + maxRetries, "429"},
		{307, map[string]string{"Location": "/again"}, maxHops, "redirects"},
		{200, map[string]string{"Content-Type": "text/html"}, 1, "web page"},
		{200, nil, 2, "empty"},
	} {
		t.Run(test.want, func(t *testing.T) {
			g := newRig(t, hubtest.Options{})
			t.Setenv("HF_TOKEN", "hf_made_up")
			g.spoil = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				for name, value := range test.header {
					w.Header().Set(name, value)
				}
				w.WriteHeader(test.status)
			}
			mustFail(t, client(t), small, test.want, pinned.Name, small.Path)
			if got := len(g.headers("Range", false)); got != test.requests {
				t.Errorf("%d requests, want %d", got, test.requests)
			}
		})
	}
}

func TestFailingCDNIsNamedWithoutItsSignature(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	g.spoilCDN(func(http.ResponseWriter, *http.Request, *httptest.ResponseRecorder) { panic(http.ErrAbortHandler) })
	message := mustFail(t, client(t), large, strings.TrimPrefix(g.CDN, "http://"), "firewall")
	if strings.Contains(message, "Signature") {
		t.Errorf("%q holds the signed URL", message)
	}
}

func TestBranch(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	file := File{Repo: branch, Path: small.Path}
	if got := mustHold(t, client(t), file, contents[small.Path]).Commit; got != hubtest.Commit(branch.Name, "main") {
		t.Errorf("commit %s is not the one that the branch resolved to", got)
	}

	g.spoil = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("X-Repo-Commit", pin)
		fmt.Fprint(w, "moved on")
	}
	mustHold(t, client(t), file, "moved on")

	g.spoil = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) }
	mustHold(t, client(t), file, "moved on")
	t.Setenv("HF_HUB_OFFLINE", "1")
	if got := mustHold(t, client(t), file, "moved on").Commit; got != pin {
		t.Errorf("offline, the branch stands at %s", got)
	}
}

func TestRewrittenBranchStandsInForItsPin(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	write(t, filepath.Join(g.dir, "acme/data/refs%2Fconvert%2Fparquet/0000.parquet"), "converted")
	g.spoil = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.Path, pin) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Error-Code", "RevisionNotFound")
		w.WriteHeader(http.StatusNotFound)
	}
	file := File{Repo: Repo{Name: pinned.Name, Pin: pin, Branch: "refs/convert/parquet"}, Path: "0000.parquet"}
	for _, offline := range []string{"0", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		c, said := client(t), ""
		c.Notify = func(message string) { said += message }
		if got := mustHold(t, c, file, "converted").Commit; got != hubtest.Commit(pinned.Name, file.Repo.Branch) {
			t.Errorf("commit %s is not the branch's", got)
		}
		if !strings.Contains(said, "pinned commit 0123456 of acme/data") || !strings.Contains(said, file.Repo.Branch) {
			t.Errorf("the user was told %q", said)
		}
	}
}

func TestAWaitIsAnnouncedBeforeItBegins(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	g.spoil = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c, said := client(t), ""
	c.Notify = func(message string) { said = message; cancel() }
	_, err := c.Fetch(ctx, small, nil)
	if !errors.Is(err, context.Canceled) || !strings.Contains(said, "waiting 2m0s") || !strings.Contains(said, "429") {
		t.Errorf("got %v, and the user was told %q", err, said)
	}
}

func TestAPassingFailureDoesNotUnpin(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	g.spoil = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, pin) {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			next.ServeHTTP(w, r)
		}
	}
	mustFail(t, client(t), File{Repo: Repo{Name: pinned.Name, Pin: pin, Branch: "main"}, Path: small.Path}, "503")
}

func TestHuggingFaceCacheIsRead(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	home := t.TempDir()
	t.Setenv("HF_HOME", home)
	write(t, filepath.Join(home, "hub/datasets--acme--data/snapshots", pin, large.Path), "theirs")
	write(t, filepath.Join(home, "hub/datasets--acme--data/refs/main"), pin)
	mustHold(t, client(t), large, "theirs")
	t.Setenv("HF_HUB_OFFLINE", "TRUE")
	mustHold(t, client(t), File{Repo: branch, Path: large.Path}, "theirs")
	mustFail(t, client(t), small, "datasets pull")
	if got := g.headers("Range", false); len(got) > 0 {
		t.Errorf("%d requests were sent", len(got))
	}
}

func TestClientsShareOneDownload(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	var clients sync.WaitGroup
	for range 4 {
		c := client(t)
		clients.Go(func() { mustHold(t, c, large, contents[large.Path]) })
	}
	clients.Wait()
	if got := len(g.headers("Range", true)); got != 1 {
		t.Errorf("%d downloads, want 1", got)
	}
}

func TestGitHubFilesTryTheMirrorFirstAndGetNoToken(t *testing.T) {
	g := newRig(t, hubtest.Options{})
	t.Setenv("HF_TOKEN", "hf_made_up")
	g.spoil = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path != "/github/acme/code/"+pin+"/data.json" {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("ETag", `"`+strings.Repeat("ab", 32)+`"`)
		fmt.Fprint(w, "from GitHub")
	}
	mustHold(t, client(t), File{Repo: Repo{Name: "acme/data", Pin: pin, GitHub: true}, Path: small.Path}, contents[small.Path])
	mustHold(t, client(t), File{Repo: Repo{Name: "acme/code", Pin: pin, GitHub: true}, Path: "data.json"}, "from GitHub")
	if got := strings.Join(g.headers("Authorization", false), ""); got != "" {
		t.Errorf("sent %q", got)
	}
}

func TestBadSettings(t *testing.T) {
	for name, value := range map[string]string{"HF_ENDPOINT": "mirror.invalid", "HF_HUB_DOWNLOAD_TIMEOUT": "soon"} {
		newRig(t, hubtest.Options{})
		t.Setenv(name, value)
		if _, err := FromEnv(); !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%s gave %v", name, value, err)
		}
	}
}
