// Package meter is a relay on loopback between proxies and their upstreams. It records what each proxy really sends to
// the model and what that is billed, and ties each call to the request that caused it.
//
// A proxy is sent a ticket as its key, and the meter swaps in the real one. A call that comes without a ticket keeps
// its own credentials, and its response gets a stamp that is looked for in the proxy's reply.
package meter

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	cb "contextbench"
	"contextbench/internal/endpoint"
)

const (
	stampPrefix = "chatcmpl-cb"
	stampHeader = "X-Context-Bench-Stamp"
)

// Tickets and stamps end in the 26 characters of rand.Text.
var (
	ticketPattern = regexp.MustCompile(ticketPrefix + `[A-Z2-7]{26}`)
	stampPattern  = regexp.MustCompile(stampPrefix + `[A-Z2-7]{26}`)
)

// A Meter relays and records calls until it is closed.
type Meter struct {
	url    string
	server *http.Server
	served chan struct{}

	mu      sync.Mutex
	routes  []*Route
	tickets map[string]*ticket // live ones, by key
	stamped map[string]*call   // calls without a ticket that no reply has claimed yet, by stamp
	strays  map[string]stray   // calls that are in no figure, by the reason
}

type stray struct{ calls, tokens int }

// Why a call is in no figure.
const (
	unmatched  = "carried no ticket and matched no reply"
	expired    = "came with a ticket whose request had ended, and got no answer"
	unreadable = "had a prompt that could not be read"
)

// Start listens on addr, which must be on loopback. With "" it takes any free port.
func Start(addr string) (*Meter, error) {
	if addr == "" {
		addr = "127.0.0.1:0"
	}
	host, port, err := net.SplitHostPort(strings.TrimSuffix(strings.TrimPrefix(addr, "http://"), "/"))
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return nil, cb.BadInput("the meter needs a loopback address and a port, such as 127.0.0.1:9900, not %q", addr)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, cb.BadInput("the meter cannot start: %w; choose another port", err)
	}
	m := &Meter{
		url: "http://" + listener.Addr().String(), served: make(chan struct{}),
		tickets: map[string]*ticket{}, stamped: map[string]*call{}, strays: map[string]stray{},
	}
	m.server = &http.Server{
		Handler: http.HandlerFunc(m.serve), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() {
		defer close(m.served)
		_ = m.server.Serve(listener) // it ends with Close
	}()
	return m, nil
}

// URL returns the address at which proxies reach m.
func (m *Meter) URL() string { return m.url }

// Close stops m and drops its connections.
func (m *Meter) Close() error {
	err := m.server.Close()
	<-m.served
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, route := range m.routes {
		route.upstream.HTTP.CloseIdleConnections()
	}
	return err
}

// Route adds a proxy whose calls go to upstream. A proxy with ownKey is sent that key and no ticket.
func (m *Meter) Route(upstream *endpoint.Endpoint, ownKey bool) (*Route, error) {
	if own, _ := url.Parse(m.url); endpoint.IsLoopback(upstream.Base) && upstream.Base.Port() == own.Port() {
		return nil, cb.BadInput("the upstream %s is the meter itself: give the model's own URL", upstream)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	route := &Route{meter: m, prefix: "/route/" + strconv.Itoa(len(m.routes)+1), upstream: upstream, ownKey: ownKey}
	m.routes = append(m.routes, route)
	return route, nil
}

// Notes describes the calls that are in no system's figures, a line for each reason.
func (m *Meter) Notes() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var notes []string
	for _, reason := range slices.Sorted(maps.Keys(m.strays)) {
		stray := m.strays[reason]
		note := fmt.Sprintf("%d calls to the meter %s; they are in no figure", stray.calls, reason)
		if stray.calls == 1 {
			note = fmt.Sprintf("1 call to the meter %s; it is in no figure", reason)
		}
		if stray.tokens > 0 {
			note += fmt.Sprintf(" (%d tokens billed)", stray.tokens)
		}
		notes = append(notes, note+".")
	}
	return notes
}

func (m *Meter) note(reason string, usage *cb.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count(reason, 1, usage)
}

func (m *Meter) count(reason string, sign int, usage *cb.Usage) {
	stray := m.strays[reason]
	stray.calls += sign
	if usage != nil {
		stray.tokens += sign * usage.Total()
	}
	if m.strays[reason] = stray; stray.calls == 0 {
		delete(m.strays, reason)
	}
}

func (m *Meter) issue(key string, t *ticket) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tickets[key] = t
}

// redeem ends a ticket. It returns the calls made with it, and the call whose stamp the attempt bears. A stamp counts
// once: a second reply with it came from a cache.
func (m *Meter) redeem(key string, attempt endpoint.Attempt) []*call {
	m.mu.Lock()
	defer m.mu.Unlock()
	calls := m.tickets[key].calls
	delete(m.tickets, key)
	if len(m.stamped) == 0 {
		return calls
	}
	for _, stamp := range append(find(stampPattern, stampPrefix, attempt.Header), stampPattern.FindString(attempt.ID)) {
		if call := m.stamped[stamp]; call != nil {
			delete(m.stamped, stamp)
			call.claimed = true
			m.count(unmatched, -1, call.noted)
			calls = append(calls, call)
		}
	}
	// A call can belong only to an attempt that was under way when it came, so the older ones are forgotten.
	oldest := time.Now()
	for _, t := range m.tickets {
		if t.issued.Before(oldest) {
			oldest = t.issued
		}
	}
	maps.DeleteFunc(m.stamped, func(_ string, c *call) bool { return c.began.Before(oldest) })
	return calls
}

// find returns the matches of a pattern that begins with prefix, in headers of any name: gateways rename them.
func find(pattern *regexp.Regexp, prefix string, header http.Header) (found []string) {
	for _, values := range header {
		for _, value := range values {
			if strings.Contains(value, prefix) {
				found = append(found, pattern.FindAllString(value, -1)...)
			}
		}
	}
	return found
}

// A pass is the meter's leave for one call to go upstream.
type pass struct {
	route    *Route
	ctx      context.Context
	ticketed bool
	stamp    string // set for a measured call without a ticket
}

// admit decides where a request goes, and files c, unless it is nil, where the attempt that caused it will find it.
func (m *Meter) admit(r *http.Request, c *call) (pass, *refusal) {
	keys := find(ticketPattern, ticketPrefix, r.Header)
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(keys) > 0 {
		t := m.tickets[keys[0]]
		if t == nil {
			m.count(expired, 1, nil)
			return pass{}, &refusal{http.StatusUnauthorized, "this key was valid only during the request that it came with"}
		}
		if c != nil {
			t.calls = append(t.calls, c)
		}
		return pass{route: t.route, ctx: t.ctx, ticketed: true}, nil
	}
	p := pass{route: m.guess(r.URL.Path), ctx: r.Context()}
	if c != nil {
		m.count(unmatched, 1, nil)
	}
	if p.route == nil {
		return pass{}, &refusal{http.StatusBadRequest, "a call without a ticket fits no upstream, or more than one"}
	}
	if c != nil {
		p.stamp = stampPrefix + rand.Text()
		m.stamped[p.stamp] = c
	}
	return p, nil
}

// guess returns the route of a call without a ticket: the one that its path names, or else one with a request under
// way. It returns nil rather than risk taking a gateway's credentials to the wrong host.
func (m *Meter) guess(path string) *Route {
	var busy []*Route
	for _, route := range m.routes {
		if strings.HasPrefix(path, route.prefix+"/") {
			return route
		}
		for _, t := range m.tickets {
			if t.route == route {
				busy = append(busy, route)
				break
			}
		}
	}
	if busy == nil {
		busy = m.routes
	}
	elsewhere := func(r *Route) bool { return r.upstream.Base.Host != busy[0].upstream.Base.Host }
	if busy == nil || slices.ContainsFunc(busy, elsewhere) {
		return nil
	}
	return busy[0]
}

// settle adds the bill of a finished call to the notes, for as long as no reply claims the call.
func (m *Meter) settle(c *call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !c.claimed {
		c.noted = c.usage
		m.count(unmatched, -1, nil)
		m.count(unmatched, 1, c.noted)
	}
}
