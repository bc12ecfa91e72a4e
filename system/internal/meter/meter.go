// Package meter is a relay on loopback between systems and their upstreams. It records what each system really sends to
// the model and what that is billed, and matches each call to the request that caused it.
//
// There are three ways to match a call:
//   - With each request, a proxy is sent a new request key as its API key. The proxy passes it on, and the meter replaces
//     it by the real key.
//   - A gateway sends a key of its own, which the meter leaves alone. The meter puts a call ID into the response, and looks
//     for that ID in the gateway's reply.
//   - A program has one program key for all its calls, which are matched by their time and their words.
//
// A call that belongs to no reply is a late call. It is added to the bill of a request that has already been answered.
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
	"contextbench/prompt"
)

// A Meter relays and records calls until it is closed.
type Meter struct {
	url         string
	stop        func() error
	keyLifetime time.Duration // how long a request key stays valid after the reply to its request
	quiet       time.Duration // how long a system must make no call before it counts as finished

	mu           sync.Mutex // also guards the fields that change in routes, groups and calls
	routes       []*Route
	groups       map[string]*CallGroup // by request key
	expiring     []*CallGroup          // closed groups whose key is still valid, oldest first
	pending      []*call               // calls that are in no bill yet, oldest first
	unattributed map[string]callCount  // calls that are in no figure, by the reason
}

type callCount struct{ calls, tokens int }

// Why a call is in no figure.
const (
	unmatched = "did not carry the meter's key and matched no reply"
	expired   = "came with an expired key and got no answer"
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
	m := newMeter("http://" + listener.Addr().String())
	m.stop = relay.Serve(listener, m.serve)
	return m, nil
}

func newMeter(url string) *Meter {
	return &Meter{
		url: url, keyLifetime: 30 * time.Second, quiet: 2 * time.Second,
		groups: map[string]*CallGroup{}, unattributed: map[string]callCount{},
	}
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

// Route adds a system whose calls go to upstream. A proxy with ownKey is sent that key, and no request key.
func (m *Meter) Route(upstream *endpoint.Endpoint, ownKey bool) (*Route, error) {
	if own, _ := url.Parse(m.url); endpoint.IsLoopback(upstream.Base) && upstream.Base.Port() == own.Port() {
		return nil, core.BadInput("the upstream %s is the meter itself: give the model's own URL", upstream)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	route := &Route{
		meter: m, prefix: "/route/" + strconv.Itoa(len(m.routes)+1), tag: rand.Text()[:tagLength], upstream: upstream, ownKey: ownKey,
		checking: make(chan struct{}, 1), checked: map[prompt.API]error{},
	}
	m.routes = append(m.routes, route)
	return route, nil
}

// Notes describes the calls that are in no system's figures, a line for each reason.
func (m *Meter) Notes() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := maps.Clone(m.unattributed)
	for _, c := range m.pending {
		counts[outside] = counts[outside].with(c)
	}
	var notes []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		count := counts[reason]
		note := fmt.Sprintf("%d calls to the meter %s; they are in no figure", count.calls, reason)
		if count.calls == 1 {
			note = fmt.Sprintf("1 call to the meter %s; it is in no figure", reason)
		}
		if count.tokens > 0 {
			note += fmt.Sprintf(" (%d tokens billed)", count.tokens)
		}
		notes = append(notes, note+".")
	}
	return notes
}

// note counts a call that is in no figure. The call is nil if it was refused.
func (m *Meter) note(reason string, c *call) { m.unattributed[reason] = m.unattributed[reason].with(c) }

func (s callCount) with(c *call) callCount {
	if s.calls++; c != nil && c.stage == finished && c.outcome.Usage != nil {
		s.tokens += c.outcome.Usage.Total()
	}
	return s
}
