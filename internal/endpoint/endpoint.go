package endpoint

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/internal/secret"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// An Address says where requests go, and with what credentials.
type Address struct {
	URL string
	// Key is sent in the header that each protocol uses, unless Header has its own Authorization.
	Key string
	// Ambient allows OPENAI_API_KEY or ANTHROPIC_API_KEY to be used if Key is empty, for loopback and for that provider.
	Ambient bool
	Header  http.Header
	// KeyHint tells the user how to give a key.
	KeyHint string
	// Timeout bounds one attempt. 0 means five minutes.
	Timeout time.Duration
}

// An Endpoint is a checked [Address] with its connections. Its fields must not be changed once it is in use.
type Endpoint struct {
	// Base is the API's root, such as https://api.openai.com/v1, with the query and without user info.
	Base *url.URL
	// Header holds the user's headers and the credentials, as chat completions has them. See [Endpoint.For].
	Header  http.Header
	Timeout time.Duration
	// Secrets are the credentials that are not ordinary words, and so can be taken out of any text.
	Secrets secret.Set
	// Private is all that an error must not show. That adds shorter credentials, the query and the headers' values.
	Private secret.Set
	// HTTP follows redirects only within the endpoint's host.
	HTTP *http.Client

	api         prompt.API
	headers     map[prompt.API]http.Header
	credentials []string
	keyHint     string
	pause       *pause
}

var (
	headerName  = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	controlChar = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f]`)
)

// NewEndpoint checks an address. Its errors are [core.ErrBadInput].
func NewEndpoint(a Address) (*Endpoint, error) {
	base, err := ParseBase(a.URL)
	if err != nil {
		return nil, err
	}
	if a.Timeout < 0 {
		return nil, core.BadInput("the timeout must be positive, not %v", a.Timeout)
	}
	e := &Endpoint{Base: base, headers: map[prompt.API]http.Header{}, Timeout: cmp.Or(a.Timeout, 5*time.Minute), HTTP: newHTTPClient()}
	e.keyHint = cmp.Or(a.KeyHint, "name the variable that holds the right key with --api-key-env")
	own := http.Header{}
	for name, values := range a.Header {
		for _, value := range values {
			own.Add(name, strings.TrimSpace(value))
		}
	}
	for _, api := range []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses} {
		key := a.Key
		if key == "" && a.Ambient {
			key = keyFromEnvironment(base, api)
		}
		e.headers[api] = authorized(own, base, api, strings.TrimSpace(key))
		if err := checkHeader(e.headers[api]); err != nil {
			return nil, err
		}
	}
	e.collectSecrets(a.Key)
	base.User = nil
	e.pause = pauseOf(Show(base))
	return e.For(prompt.Chat), nil
}

func checkHeader(header http.Header) error {
	for name, values := range header {
		if !headerName.MatchString(name) {
			return core.BadInput("a header's name has a character that HTTP forbids: write it as 'Name: value'")
		}
		if controlChar.MatchString(strings.Join(values, "")) {
			return core.BadInput("the key or value for the header %s has a line break or control character", name)
		}
	}
	return nil
}

// For returns e as the calls of one protocol use it: its Header has that protocol's key, and its faults name that path.
func (e *Endpoint) For(api prompt.API) *Endpoint {
	view := *e
	view.api = cmp.Or(api, prompt.Chat)
	view.Header = e.headers[view.api]
	return &view
}

// Root returns Base as it may be shown: without query or user info, and with any key in its path hidden.
func (e *Endpoint) Root() string {
	return e.Base.Scheme + "://" + e.Base.Host + secret.Mask(e.Secrets.Scrub(e.Base.EscapedPath()))
}

// String returns the URL of calls to a model, as it may be shown.
func (e *Endpoint) String() string { return e.Root() + wire.Path(e.api) }

// URL returns the address of a path under Base.
func (e *Endpoint) URL(path string) *url.URL {
	u := *e.Base
	u.Path, u.RawPath = u.Path+path, u.EscapedPath()+path
	return &u
}

// Show returns u without its query and user info.
func Show(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// ParseBase returns the API's root for any spelling of its URL. An empty path means /v1, and a missing scheme means
// http on loopback.
func ParseBase(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	if local, err := url.Parse("http://" + raw); !strings.Contains(raw, "://") && err == nil && IsLoopback(local) {
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || !validPort(u.Port()) {
		shown, _, _ := strings.Cut(raw[strings.LastIndexByte(raw, '@')+1:], "?")
		return nil, core.BadInput("%q is not a URL such as http://localhost:7878 or https://api.openai.com/v1", shown)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	path := cmp.Or(strings.TrimRight(u.EscapedPath(), "/"), "/v1")
	u.RawPath = strings.TrimSuffix(path, wire.Path(wire.OfPath(path)))
	u.Path, _ = url.PathUnescape(u.RawPath) // it came from EscapedPath
	u.Fragment = ""
	return u, nil
}

func validPort(port string) bool {
	_, err := netip.ParseAddrPort("0.0.0.0:" + cmp.Or(port, "0"))
	return err == nil
}

// IsLoopback reports whether u names this machine.
func IsLoopback(u *url.URL) bool {
	host := net.ParseIP(u.Hostname())
	return host.IsLoopback() || host.IsUnspecified() || strings.EqualFold(u.Hostname(), "localhost")
}

func newHTTPClient() *http.Client {
	return &http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) {
			if IsLoopback(r.URL) {
				return nil, nil
			}
			return http.ProxyFromEnvironment(r)
		},
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     90 * time.Second,
		WriteBufferSize:     32 << 10, // most requests go out in one write
	}}
}

// checkRedirect follows a redirect only if it keeps the method and stays on the same server, or moves it to HTTPS.
func checkRedirect(next *http.Request, via []*http.Request) error {
	last := via[len(via)-1]
	if next.URL.Host != last.URL.Host || next.URL.Scheme != last.URL.Scheme && next.URL.Scheme != "https" ||
		next.Method != last.Method || len(via) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}
