// Package relay passes calls on to a model's API and their responses back, and reads what each was billed. The meter and
// the recorder are built on it.
package relay

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"contextbench/internal/wire"
	"contextbench/prompt"
)

// maxBody bounds a request, and a response that is no stream. A batch of embeddings can be most of it.
const maxBody = 256 << 20

// Serve answers at listener until stop is called, which drops the connections.
func Serve(listener net.Listener, handler http.HandlerFunc) (stop func() error) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = server.Serve(listener) // it ends with Close
	}()
	return func() error {
		defer func() { <-served }()
		return server.Close()
	}
}

// These match after any prefix, since /v1 may be doubled or missing.
var (
	billedPosts = regexp.MustCompile(`/(chat/completions|messages|responses(/compact)?|completions|embeddings|` +
		`images/(generations|edits|variations)|audio/(speech|transcriptions|translations)|rerank)/?$`)
	freePosts = regexp.MustCompile(`/(messages/count_tokens|responses/input_tokens|responses/[\w=-]+/cancel|moderations)/?$`)
	freeGets  = regexp.MustCompile(`/(models(/\w[\w.:-]*)?|responses/[\w=-]+)/?$`)
)

// Path returns the path under the API's root of a request that runs a model or asks about one, and whether it is billed.
// For any other request it is empty.
func Path(r *http.Request) (path string, billed bool) {
	switch r.Method {
	case http.MethodGet:
		path = freeGets.FindString(r.URL.Path)
	case http.MethodPost:
		if path = billedPosts.FindString(r.URL.Path); strings.Contains(r.URL.Path, "/threads/") {
			return "", false // where /messages only stores one
		}
		if billed = path != ""; !billed {
			path = freePosts.FindString(r.URL.Path)
		}
	}
	return strings.TrimSuffix(path, "/"), billed
}

// API returns the protocol whose keys and errors go with a request.
func API(r *http.Request) prompt.API {
	path, _ := Path(r)
	switch {
	case strings.HasPrefix(path, "/responses"):
		return prompt.Responses
	case strings.HasPrefix(path, "/messages"), r.Method == http.MethodGet && r.Header.Get("Anthropic-Version") != "":
		return prompt.Messages
	}
	return prompt.Chat
}

// Refuse answers r with an error of our own.
func Refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	SendJSON(w, status, wire.EncodeError(API(r), status, "context-bench: "+message))
}

// SendJSON writes a whole response.
func SendJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the caller may have hung up
}

// RefuseUpgrade answers a request for a WebSocket with the status that sends clients to HTTP at once, and reports
// whether r was one.
func RefuseUpgrade(w http.ResponseWriter, r *http.Request) bool {
	upgrade := strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
	if upgrade {
		Refuse(w, r, http.StatusUpgradeRequired, "calls are relayed over HTTP, and not over a WebSocket")
	}
	return upgrade
}

// hopHeaders belong to one connection, or describe bytes that may change.
var hopHeaders = []string{
	"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding",
	"Upgrade", "Http2-Settings", "Expect", "Accept-Encoding", "Content-Length",
}

// Header returns a copy of the headers that go on to the next hop. Without Accept-Encoding, a response reaches us uncompressed.
func Header(of http.Header) http.Header {
	header := of.Clone()
	for _, name := range hopHeaders {
		delete(header, name)
	}
	return header
}

// ReadBody returns the body of r as it came, and without its content encodings.
func ReadBody(r *http.Request) (raw, plain []byte, err error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), wire.MaxBody)+bytes.MinRead))
	if _, err := buffer.ReadFrom(wire.Limit(r.Body, maxBody)); err != nil {
		return nil, nil, err
	}
	raw, plain = buffer.Bytes(), buffer.Bytes()
	for _, encoding := range slices.Backward(strings.Split(strings.Join(r.Header.Values("Content-Encoding"), ","), ",")) {
		if plain, err = decode(strings.ToLower(strings.TrimSpace(encoding)), plain); err != nil {
			return raw, nil, err
		}
	}
	return raw, plain, nil
}

func decode(encoding string, data []byte) (_ []byte, err error) {
	var plain io.Reader
	switch source := bytes.NewReader(data); encoding {
	case "", "identity":
		return data, nil
	case "gzip", "x-gzip":
		plain, err = gzip.NewReader(source)
	case "deflate":
		plain, err = zlib.NewReader(source)
	case "br":
		plain = brotli.NewReader(source)
	case "zstd":
		plain, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBody)) // it starts no goroutine, so it needs no Close
	default:
		err = fmt.Errorf("its Content-Encoding is %q, and not gzip, deflate, br or zstd", encoding)
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(wire.Limit(plain, maxBody))
}

// Variables are the settings that lead OpenAI's and Anthropic's SDKs to a relay's URL. LiteLLM and Mem0 prefer
// variables of their own, so those are set too.
func Variables(url string) []string {
	return []string{
		"OPENAI_BASE_URL=" + url + "/v1", "OPENAI_API_BASE=" + url + "/v1", "ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_BASE=" + url,
	}
}

// VariablesWithKey is [Variables] for a relay that gives its callers a key of its own.
func VariablesWithKey(url, key string) []string {
	return append(Variables(url), "OPENAI_API_KEY="+key, "ANTHROPIC_API_KEY="+key)
}
