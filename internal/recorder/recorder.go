// Package recorder relays an application's calls to a model as they are, and saves them as a recording.
package recorder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/relay"
	"contextbench/internal/secret"
	"contextbench/prompt"
)

// A Recorder is a relay that saves each billed call before its caller has the end of the response.
type Recorder struct {
	// URL is where it listens, without /v1.
	URL string

	upstream *endpoint.Endpoint
	root     string // the upstream's path as the user wrote it, escaped
	stop     func() error
	warn     func(string)
	serving  sync.RWMutex // held for reading by each request

	mu      sync.Mutex
	secrets secret.Set
	file    *file
	counts  Counts
	err     error
}

// Counts say what became of a recorder's requests.
type Counts struct {
	// Saved includes Failed. Others were relayed and not saved, since they are no call to a model that we know.
	Saved, Failed, Others int
	// Path is the file that has the saved calls. It is not the one asked for if another file has taken that name.
	Path string
}

// Start records to path what arrives at addr. If a call is not saved, warn is told, and the relay goes on.
func Start(path, upstream, addr string, warn func(string)) (*Recorder, error) {
	model, err := endpoint.NewEndpoint(endpoint.Address{URL: upstream})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, core.BadInput("%w; choose another --host or --port", err)
	}
	own := *listener.Addr().(*net.TCPAddr)
	if own.IP.IsUnspecified() {
		own.IP = net.IPv4(127, 0, 0, 1)
	}
	r := &Recorder{URL: "http://" + own.String(), upstream: model, warn: warn, secrets: model.Secrets.With(environmentKeys())}
	if r.root = model.Base.EscapedPath(); r.root == "/v1" && !writtenV1.MatchString(upstream) {
		r.root = ""
	}
	if endpoint.IsLoopback(model.Base) && model.Base.Port() == strconv.Itoa(own.Port) {
		err = errors.New("--upstream is the recorder itself: give the model's own URL")
	} else {
		r.file, err = openFile(path, warn)
	}
	if err != nil {
		listener.Close()
		return nil, core.BadInput("%w", err)
	}
	r.stop = relay.Serve(listener, r.serve)
	return r, nil
}

// Close lets the calls that are under way end, until ctx is done. It fails if any call could not be saved.
func (r *Recorder) Close(ctx context.Context) (Counts, error) {
	cancel := context.AfterFunc(ctx, func() { _ = r.stop() })
	defer cancel()
	r.serving.Lock()
	defer r.serving.Unlock()
	_ = r.stop() // nothing is left to lose
	r.upstream.HTTP.CloseIdleConnections()
	r.keepFile()
	r.counts.Path = r.file.path
	return r.counts, errors.Join(r.err, r.file.close())
}

func (r *Recorder) serve(w http.ResponseWriter, request *http.Request) {
	if !r.serving.TryRLock() {
		relay.Refuse(w, request, http.StatusServiceUnavailable, "the recording has ended")
		return
	}
	defer r.serving.RUnlock()
	if strings.HasSuffix(request.URL.Path, "/responses") && relay.RefuseUpgrade(w, request) {
		return
	}
	path, billed := relay.Path(request)
	if !billed {
		r.passOn(w, request, path)
		return
	}
	raw, plain, err := relay.ReadBody(request)
	if err != nil && raw == nil { // one that we cannot decode is for the upstream to judge
		relay.Refuse(w, request, http.StatusBadRequest, "the recorder cannot read the request: "+err.Error())
		return
	}
	x := &relay.Exchange{Upstream: r.upstream.For(relay.API(request)), Path: path, Began: time.Now(), Body: plain}
	send := func(ctx context.Context) (*http.Response, error) {
		out, err := http.NewRequestWithContext(ctx, request.Method, "", bytes.NewReader(raw))
		if err != nil {
			return nil, err
		}
		out.Header = relay.Header(request.Header)
		r.direct(out, request)
		return r.upstream.HTTP.Do(out)
	}
	relay.Response{Exchange: x, Send: send, Ended: func() { r.save(x, request) }}.Copy(request.Context(), w, request)
}

// passOn relays a request that is not saved. The apiPath is empty unless the request is known to cost nothing.
func (r *Recorder) passOn(w http.ResponseWriter, request *http.Request, apiPath string) {
	if apiPath == "" && (request.Method == http.MethodPost || request.Header.Get("Upgrade") != "") {
		r.mu.Lock()
		if r.counts.Others++; r.counts.Others == 1 {
			r.warn(fmt.Sprintf("A request to %.200s is relayed but not saved. Only chat completions, Messages, Responses and "+
				"embeddings are saved, and not the protocols of Bedrock, Vertex or Gemini.", r.secrets.Hide(request.URL.EscapedPath())))
		}
		r.mu.Unlock()
	}
	proxy := httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { r.direct(p.Out, p.In) },
		Transport: r.upstream.HTTP.Transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}
	proxy.ServeHTTP(w, request)
}

var (
	// writtenV1 matches a URL that has /v1 in its path, as opposed to one that has no path and so is read as /v1.
	writtenV1 = regexp.MustCompile(`[^/]/v1`)
	// versioned matches a root that already says which version of OpenAI's API it serves, as those of Gemini and Azure do.
	versioned = regexp.MustCompile(`/v\d|/deployments/`)
)

// OpenAIURL is the base URL for OpenAI's clients. It is such that their requests get the paths that they would have had
// with the upstream as their base URL.
func (r *Recorder) OpenAIURL() string {
	if r.root == "" || versioned.MatchString(r.root) {
		return r.URL + "/v1"
	}
	return r.URL
}

// upstreamPath appends a request's path to the upstream's. The only change is that a version is not written twice.
func (r *Recorder) upstreamPath(in *http.Request) string {
	path := in.URL.EscapedPath()
	rest, hasV1 := strings.CutPrefix(path, "/v1/")
	if apiPath, _ := relay.Path(in); strings.HasSuffix(r.root, "/v1") && apiPath != strings.TrimSuffix(path, "/") {
		return strings.TrimSuffix(r.root, "/v1") + path // it starts above /v1
	}
	if hasV1 && versioned.MatchString(r.root) && in.Header.Get("Anthropic-Version") == "" && relay.API(in) != prompt.Messages {
		return r.root + "/" + rest
	}
	return r.root + path
}

// direct points a request at the upstream.
func (r *Recorder) direct(out, in *http.Request) {
	target := *r.upstream.Base
	target.RawPath = r.upstreamPath(in)
	target.Path, _ = url.PathUnescape(target.RawPath) // it came from EscapedPath
	target.RawQuery = strings.Trim(in.URL.RawQuery+"&"+target.RawQuery, "&")
	out.URL, out.Host = &target, ""
	if login := r.upstream.Header.Get("Authorization"); login != "" && out.Header.Get("Authorization") == "" {
		out.Header.Set("Authorization", login) // from the URL
	}
}
