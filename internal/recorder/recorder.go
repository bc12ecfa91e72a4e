// Package recorder relays an application's calls to a model as they are, and saves them as a recording.
package recorder

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/recording"
	"contextbench/internal/relay"
	"contextbench/internal/secret"
)

// A Recorder is a relay that saves each billed call before its caller has the end of the response.
type Recorder struct {
	// URL is where it listens, without /v1.
	URL string

	upstream *endpoint.Endpoint
	file     *recording.Writer
	stop     func() error
	warn     func(string)
	serving  sync.RWMutex // held for reading by each request

	mu      sync.Mutex
	secrets secret.Set
	tally   Tally
	err     error
}

// A Tally counts a recorder's requests.
type Tally struct {
	// Saved includes Failed. Others were relayed and not saved, since they are no call to a model that we know.
	Saved, Failed, Others int
}

// Start records to path what arrives at addr. If a call cannot be saved, warn is told once, and the relay goes on.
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
	if endpoint.IsLoopback(model.Base) && model.Base.Port() == strconv.Itoa(own.Port) {
		err = errors.New("--upstream is the recorder itself: give the model's own URL")
	} else {
		r.file, err = recording.Open(path)
	}
	if err != nil {
		listener.Close()
		return nil, core.BadInput("%w", err)
	}
	r.stop = relay.Serve(listener, r.serve)
	return r, nil
}

// Close lets the calls that are under way end, until ctx is done. It fails if any call could not be saved.
func (r *Recorder) Close(ctx context.Context) (Tally, error) {
	cancel := context.AfterFunc(ctx, func() { _ = r.stop() })
	defer cancel()
	r.serving.Lock()
	defer r.serving.Unlock()
	_ = r.stop() // nothing is left to lose
	r.upstream.HTTP.CloseIdleConnections()
	return r.tally, errors.Join(r.err, r.file.Close())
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
		r.passOn(w, request, path != "")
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
		r.direct(out, request.URL, true)
		return r.upstream.HTTP.Do(out)
	}
	relay.Response{Exchange: x, Send: send, Ended: func() { r.save(x, request) }}.Copy(request.Context(), w, request)
}

// passOn relays a request that is not saved.
func (r *Recorder) passOn(w http.ResponseWriter, request *http.Request, free bool) {
	if !free && request.Method == http.MethodPost {
		r.mu.Lock()
		r.tally.Others++
		r.mu.Unlock()
	}
	proxy := httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { r.direct(p.Out, p.In.URL, free) },
		Transport: r.upstream.HTTP.Transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}
	proxy.ServeHTTP(w, request)
}

// direct points a request at the upstream. A path of the API is under its root, with or without /v1.
func (r *Recorder) direct(out *http.Request, in *url.URL, ofAPI bool) {
	target := *r.upstream.Base
	rest, versioned := strings.CutPrefix(in.EscapedPath(), "/v1/")
	root := target.EscapedPath()
	if !versioned && !ofAPI {
		root = strings.TrimSuffix(root, "/v1")
	}
	target.RawPath = root + "/" + strings.TrimPrefix(rest, "/")
	target.Path, _ = url.PathUnescape(target.RawPath) // it came from EscapedPath
	target.RawQuery = strings.Trim(in.RawQuery+"&"+target.RawQuery, "&")
	out.URL, out.Host = &target, ""
	if login := r.upstream.Header.Get("Authorization"); login != "" && out.Header.Get("Authorization") == "" {
		out.Header.Set("Authorization", login) // from the URL
	}
}
