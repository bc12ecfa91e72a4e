package meter

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"contextbench/internal/endpoint"
	"contextbench/internal/wire"
)

const maxRequest = 256 << 20

// relayed matches the paths that the meter serves, after any prefix: /v1 may be doubled or missing. A ticket opens no
// other part of the user's account.
var relayed = regexp.MustCompile(
	`/(chat/completions|messages|messages/count_tokens|responses|completions|embeddings|models(/\w[\w.:-]*)?)/?$`)

// hopHeaders belong to one connection, or describe bytes that the meter may change.
var hopHeaders = []string{
	"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding",
	"Upgrade", "Expect", "Accept-Encoding", "Content-Encoding", "Content-Length", "Set-Cookie", "Location",
}

// A refusal is the meter's own error response.
type refusal struct {
	status  int
	message string
}

func (r *refusal) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	problem := map[string]string{"message": "context-bench meter: " + r.message}
	_ = json.NewEncoder(w).Encode(map[string]any{"error": problem})
}

func (m *Meter) serve(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimSuffix(relayed.FindString(r.URL.Path), "/")
	reads := strings.HasPrefix(path, "/models")
	if path == "" || reads && r.Method != http.MethodGet || !reads && r.Method != http.MethodPost {
		(&refusal{http.StatusNotFound, "only calls to a model are relayed, such as POST /v1/chat/completions"}).write(w)
		return
	}
	body, err := readBody(r)
	if err != nil {
		(&refusal{http.StatusBadRequest, "cannot read the request: " + err.Error()}).write(w)
		return
	}
	var c *call
	if path == "/chat/completions" || path == "/messages" {
		c = &call{began: time.Now(), body: body, api: wire.OfPath(path), done: make(chan struct{})}
	}
	pass, refused := m.admit(r, c)
	if refused != nil {
		refused.write(w)
		return
	}
	if c == nil && !reads && path != "/messages/count_tokens" {
		m.note("went on to "+path+", which it does not measure", nil)
	}
	x := transit{pass: pass, path: path, incoming: r, w: w}
	whole := x.relay(body)
	if c != nil {
		go func() { // a stream does not end for the proxy until this handler returns
			defer close(c.done)
			if c.fault = x.fault; c.fault == nil {
				var billed wire.Response
				billed, c.fault = pass.route.upstream.For(c.api).Bill(x.response, x.received)
				c.usage = billed.Usage
			}
			if pass.stamp != "" {
				m.settle(c)
			}
		}()
	}
	if !whole {
		panic(http.ErrAbortHandler) // the proxy must see the stream break, too
	}
}

func readBody(r *http.Request) ([]byte, error) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), wire.MaxBody)+bytes.MinRead))
	_, err := buffer.ReadFrom(wire.Limit(body, maxRequest))
	return buffer.Bytes(), err
}

// A transit takes one request to the upstream, and the response back.
type transit struct {
	pass
	path     string
	incoming *http.Request
	w        http.ResponseWriter

	hideUsage bool // the meter asked for a stream's usage, and the proxy did not
	response  *http.Response
	received  []byte
	fault     *endpoint.Fault // set if no whole response came
}

// relay returns false if the response broke off after part of it had been passed on.
func (x *transit) relay(body []byte) (whole bool) {
	upstream := x.route.upstream
	// A ticket's context outlasts the proxy's connection: a proxy that hangs up early is billed all the same.
	ctx, cancel := context.WithTimeout(x.ctx, upstream.Timeout)
	defer cancel()
	response, err := x.sendForUsage(ctx, body)
	if err != nil {
		x.fail(upstream.Unanswered(ctx, err))
		return true
	}
	defer response.Body.Close()
	x.response = response

	reader := bufio.NewReader(x.response.Body)
	if x.response.StatusCode == http.StatusOK && wire.IsStream(reader) {
		if err := x.relayStream(reader, cancel); err != nil {
			x.fault = upstream.Broken(ctx, err)
		}
		return x.fault == nil
	}
	if x.received, err = io.ReadAll(wire.Limit(reader, wire.MaxBody)); err != nil {
		x.fail(upstream.Broken(ctx, err))
		return true
	}
	secrets := upstream.Secrets
	if x.response.StatusCode >= 300 {
		secrets = upstream.Private
	}
	out := secrets.Scrub(string(withStamp(x.received, x.stamp)))
	x.w.Header().Set("Content-Length", strconv.Itoa(len(out)))
	x.writeHeader()
	_, _ = io.WriteString(x.w, out)
	x.flush()
	return true
}

func (x *transit) fail(fault *endpoint.Fault) {
	x.fault = fault
	(&refusal{http.StatusBadGateway, fault.Error()}).write(x.w)
}

// sendForUsage is like send, but asks for a stream's usage, unless the upstream refuses that.
func (x *transit) sendForUsage(ctx context.Context, body []byte) (*http.Response, error) {
	if asking := askForUsage(x.path, body); asking != nil {
		response, err := x.send(ctx, asking)
		if err != nil || !slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity}, response.StatusCode) {
			x.hideUsage = true
			return response, err
		}
		response.Body.Close()
	}
	return x.send(ctx, body)
}

// send gives the upstream's headers and query only to a call with a live ticket.
func (x *transit) send(ctx context.Context, body []byte) (*http.Response, error) {
	upstream := x.route.upstream
	target, header := upstream.URL(x.path), x.incoming.Header.Clone()
	for _, name := range hopHeaders {
		delete(header, name)
	}
	query := x.incoming.URL.Query()
	if x.ticketed {
		maps.DeleteFunc(header, func(_ string, values []string) bool { return strings.Contains(values[0], ticketPrefix) })
		maps.Copy(header, upstream.For(wire.OfPath(strings.TrimSuffix(x.path, "/count_tokens"))).Header)
		maps.Copy(query, target.Query())
	} else if version := target.Query()["api-version"]; version != nil {
		maps.Copy(query, url.Values{"api-version": version})
	}
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, x.incoming.Method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = header, header.Get("Host")
	return upstream.HTTP.Do(request)
}

func (x *transit) writeHeader() {
	header := x.w.Header()
	for name, values := range x.response.Header {
		if !slices.Contains(hopHeaders, name) && !slices.ContainsFunc(values, x.route.upstream.Secrets.In) {
			header[name] = values
		}
	}
	if x.stamp != "" {
		header.Set(stampHeader, x.stamp)
	}
	x.w.WriteHeader(x.response.StatusCode)
}

// flush, like every write, fails only if the proxy has hung up.
func (x *transit) flush() { _ = http.NewResponseController(x.w).Flush() }
