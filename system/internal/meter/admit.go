package meter

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"contextbench/internal/endpoint"
	"contextbench/internal/relay"
)

// An admission says where an accepted call goes, and which request it may belong to.
type admission struct {
	route       *Route
	owners      []*Route        // the systems that may have made the call
	group       *CallGroup      // nil unless the call has a request key
	values      context.Context // has the values of the request that caused the call, if that is known
	hasMeterKey bool            // the call has a request key or a program key
}

// A refusal is the meter's own error response.
type refusal struct {
	status  int
	message string
}

// admit decides where a call goes, or why it is refused. The caller holds m.mu.
func (m *Meter) admit(r *http.Request) (admission, *refusal) {
	if keys := find(keyPattern, keyPrefix, r.Header); len(keys) > 0 {
		return m.admitKey(keys[0])
	}
	p := admission{owners: m.owners(r.URL.Path), values: context.Background()}
	if p.route = guess(p.owners); p.route == nil {
		m.note(unmatched, nil)
		return p, &refusal{http.StatusBadRequest, "this call does not carry the meter's key, so the meter cannot tell which upstream it is for"}
	}
	// A program may read its own key from a file. That key must not go to an upstream that it was not meant for.
	if p.route.programKey != "" && !p.route.upstream.TakesKeysOf(relay.API(r)) {
		return p, &refusal{http.StatusUnauthorized, "the meter takes only the key in this program's environment; " +
			"to use a key of your own, set it or OPENAI_BASE_URL in the command"}
	}
	if p.route.last != nil && p.route.overdue() {
		return p, m.tooLate(p.route)
	}
	if len(p.owners) == 1 && len(p.route.open) == 1 && p.route.programKey == "" {
		p.values = p.route.open[0].ctx
	}
	return p, nil
}

// admitKey is admit for a call that has a request key or a program key.
func (m *Meter) admitKey(key string) (admission, *refusal) {
	i := slices.IndexFunc(m.routes, func(r *Route) bool { return strings.HasSuffix(key, r.tag) })
	if i < 0 {
		m.note(expired, nil)
		return admission{}, &refusal{http.StatusUnauthorized, "this key was made by the meter of another run"}
	}
	p := admission{route: m.routes[i], owners: m.routes[i : i+1], group: m.groups[key], values: context.Background(), hasMeterKey: true}
	switch {
	case p.route.overdue(), key != p.route.programKey && (p.group == nil || p.group.expired()):
		return p, m.tooLate(p.route)
	case p.group != nil:
		p.values = p.group.ctx
	case len(p.route.open) == 1: // a program key does not say which request the call is for
		p.values = p.route.open[0].ctx
	case p.route.last != nil:
		p.values = p.route.last.ctx
	}
	return p, nil
}

// tooLate refuses a call that came too long after its reply, and reports the system's cost as incomplete.
func (m *Meter) tooLate(route *Route) *refusal {
	m.note(expired, nil)
	route.markIncomplete(fmt.Sprintf("a call more than %v after its reply", m.keyLifetime))
	return &refusal{http.StatusUnauthorized, fmt.Sprintf("the meter takes calls until %v after the reply to their request", m.keyLifetime)}
}

// owners lists the systems that may have made a call without a key of ours. That is the one whose prefix starts the
// path, or else all those that were not told their prefix.
func (m *Meter) owners(path string) (unnamed []*Route) {
	for _, route := range m.routes {
		if strings.HasPrefix(path, route.prefix+"/") {
			return []*Route{route}
		}
		if !route.named {
			unnamed = append(unnamed, route)
		}
	}
	if unnamed == nil {
		return slices.Clone(m.routes)
	}
	return unnamed
}

// guess returns one of the routes, and prefers those with a request under way. It returns nil if they lead to
// different hosts, because a gateway's credentials must not go to the wrong one.
func guess(routes []*Route) *Route {
	if busy := slices.DeleteFunc(slices.Clone(routes), func(r *Route) bool { return len(r.open) == 0 }); len(busy) > 0 {
		routes = busy
	}
	elsewhere := func(r *Route) bool { return r.upstream.Base.Host != routes[0].upstream.Base.Host }
	if len(routes) == 0 || slices.ContainsFunc(routes, elsewhere) {
		return nil
	}
	return routes[0]
}

// addCall records a call as pending, so that the request that caused it can find it. The caller holds m.mu.
func (m *Meter) addCall(p admission, x *relay.Exchange, cancel context.CancelFunc) *call {
	c := &call{Exchange: x, cancel: cancel, group: p.group, owners: p.owners, scope: p.scope().Aside(), done: make(chan struct{})}
	c.read, c.words = sync.OnceValue(c.billed), sync.OnceValue(func() words { return wordsOf(c.read().Messages) })
	if !p.hasMeterKey {
		c.callID = callIDPrefix + rand.Text()
	}
	for _, other := range m.pending {
		if other.stage < ended && other.owners[0] == p.route {
			c.overlapped, other.overlapped = true, true
		}
	}
	m.pending, p.route.called = append(m.pending, c), true
	return c
}

const (
	callIDPrefix = "chatcmpl-cb"
	callIDHeader = "X-Context-Bench-Call"
)

var callIDPattern = regexp.MustCompile(callIDPrefix + `[A-Z2-7]{26}`)

// callIDsOf returns the call IDs in a proxy's response.
func callIDsOf(attempt endpoint.Attempt) []string {
	return append(find(callIDPattern, callIDPrefix, attempt.Header), callIDPattern.FindAllString(attempt.ID, -1)...)
}

// find returns the matches of a pattern that begins with prefix, in all headers, because gateways rename them.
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
