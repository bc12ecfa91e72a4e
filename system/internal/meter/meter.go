// Package meter is a relay on loopback between systems and their upstreams. It records what each system really sends to
// the model and what that is billed, and ties each call to the request that caused it.
//
// A proxy is sent a ticket as its key, and the meter swaps in the real one. A call that comes without a ticket keeps
// its own credentials, and its response gets a stamp that is looked for in the proxy's reply. A program has one ticket
// for its whole life. A call that no reply takes is a late call of its system's last request.
package meter

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/relay"
)

// A Meter relays and records calls until it is closed.
type Meter struct {
	url  string
	stop func() error
	// linger is how long a ticket outlasts its reply, and quiet how long a system must make no call to have settled.
	linger, quiet time.Duration

	mu        sync.Mutex // also guards what changes in its routes, tabs and calls
	routes    []*Route
	tickets   map[string]*Tab
	lingering []*Tab           // closed ones that still have a ticket, oldest first
	pending   []*call          // those that are in no bill yet, oldest first
	strays    map[string]stray // calls that are in no figure, by the reason
}

type stray struct{ calls, tokens int }

// Why a call is in no figure.
const (
	unmatched = "carried no ticket and matched no reply"
	expired   = "came with a ticket that had run out, and got no answer"
	outside   = "came before the first request or after the run"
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
		return nil, core.BadInput("the meter needs a loopback address and a port, such as 127.0.0.1:9900, not %q", addr)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, core.BadInput("the meter cannot start: %w; choose another port", err)
	}
	m := &Meter{
		url: "http://" + listener.Addr().String(), linger: 30 * time.Second, quiet: 2 * time.Second,
		tickets: map[string]*Tab{}, strays: map[string]stray{},
	}
	m.stop = relay.Serve(listener, m.serve)
	return m, nil
}

// URL returns the address at which systems reach m.
func (m *Meter) URL() string { return m.url }

// Close stops m, and ends the calls that are under way.
func (m *Meter) Close() error {
	err := m.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.pending {
		c.cancel()
	}
	for _, route := range m.routes {
		route.upstream.HTTP.CloseIdleConnections()
	}
	return err
}

// Route adds a system whose calls go to upstream. A proxy with ownKey is sent that key and no ticket.
func (m *Meter) Route(upstream *endpoint.Endpoint, ownKey bool) (*Route, error) {
	if own, _ := url.Parse(m.url); endpoint.IsLoopback(upstream.Base) && upstream.Base.Port() == own.Port() {
		return nil, core.BadInput("the upstream %s is the meter itself: give the model's own URL", upstream)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	route := &Route{
		meter: m, prefix: "/route/" + strconv.Itoa(len(m.routes)+1), tag: rand.Text()[:tagLength], upstream: upstream, ownKey: ownKey,
	}
	m.routes = append(m.routes, route)
	return route, nil
}

// Notes describes the calls that are in no system's figures, a line for each reason.
func (m *Meter) Notes() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	strays := maps.Clone(m.strays)
	for _, c := range m.pending {
		strays[outside] = strays[outside].with(c)
	}
	var notes []string
	for _, reason := range slices.Sorted(maps.Keys(strays)) {
		stray := strays[reason]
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

// note counts a call, which is nil if it was turned away.
func (m *Meter) note(reason string, c *call) { m.strays[reason] = m.strays[reason].with(c) }

func (s stray) with(c *call) stray {
	if s.calls++; c != nil && c.stage == finished && c.outcome.Usage != nil {
		s.tokens += c.outcome.Usage.Total()
	}
	return s
}
