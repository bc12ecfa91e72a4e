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

// A pass is the meter's leave for one request to go upstream.
type pass struct {
	route    *Route
	owners   []*Route
	tab      *Tab
	values   context.Context // those of the request that caused it, where that is known
	ticketed bool
}

// A refusal is the meter's own error response.
type refusal struct {
	status  int
	message string
}

// admit decides where a request goes. The caller holds m.mu.
func (m *Meter) admit(r *http.Request) (pass, *refusal) {
	if keys := find(ticketPattern, ticketPrefix, r.Header); len(keys) > 0 {
		return m.redeem(keys[0])
	}
	p := pass{owners: m.owners(r.URL.Path), values: context.Background()}
	if p.route = guess(p.owners); p.route == nil {
		m.note(unmatched, nil)
		return p, &refusal{http.StatusBadRequest, "a call without a ticket fits no upstream of the meter, or more than one"}
	}
	// A program may have a key in a file, and never have meant it for the URL that we put in its environment.
	if p.route.standing != "" && !p.route.upstream.TakesKeysOf(relay.API(r)) {
		return p, &refusal{http.StatusUnauthorized, "the meter takes only the key in this program's environment; " +
			"to use a key of your own, set it or OPENAI_BASE_URL in the command"}
	}
	if p.route.last != nil && p.route.overdue() {
		return p, m.tooLate(p.route)
	}
	if len(p.owners) == 1 && len(p.route.open) == 1 && p.route.standing == "" {
		p.values = p.route.open[0].ctx
	}
	return p, nil
}

func (m *Meter) redeem(key string) (pass, *refusal) {
	i := slices.IndexFunc(m.routes, func(r *Route) bool { return strings.HasSuffix(key, r.tag) })
	if i < 0 {
		m.note(expired, nil)
		return pass{}, &refusal{http.StatusUnauthorized, "this key is a ticket of another run"}
	}
	p := pass{route: m.routes[i], owners: m.routes[i : i+1], tab: m.tickets[key], values: context.Background(), ticketed: true}
	switch {
	case p.route.overdue(), key != p.route.standing && (p.tab == nil || p.tab.lapsed()):
		return p, m.tooLate(p.route)
	case p.tab != nil:
		p.values = p.tab.ctx
	case len(p.route.open) == 1: // a program's standing ticket names no request
		p.values = p.route.open[0].ctx
	case p.route.last != nil:
		p.values = p.route.last.ctx
	}
	return p, nil
}

// tooLate turns away a call that would have been billed, had it come in time.
func (m *Meter) tooLate(route *Route) *refusal {
	m.note(expired, nil)
	route.mark(fmt.Sprintf("a call more than %v after its reply", m.linger))
	return &refusal{http.StatusUnauthorized, fmt.Sprintf("the meter takes calls until %v after the reply to their request", m.linger)}
}

// owners lists the systems that may have made a call without a ticket: the one that its path names, or else those that
// were given no such path.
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

// guess returns one of the routes, and prefers those with a request under way. It returns nil rather than risk taking a
// gateway's credentials to the wrong host.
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

// file puts a call where the request that caused it will find it. The caller holds m.mu.
func (m *Meter) file(p pass, x *relay.Exchange, cancel context.CancelFunc) *call {
	c := &call{Exchange: x, cancel: cancel, tab: p.tab, owners: p.owners, done: make(chan struct{})}
	c.read, c.words = sync.OnceValue(c.billed), sync.OnceValue(func() words { return wordsOf(c.read().Messages) })
	if !p.ticketed {
		c.stamp = stampPrefix + rand.Text()
	}
	for _, other := range m.pending {
		if other.stage < ended && other.owners[0] == p.route {
			c.crowded, other.crowded = true, true
		}
	}
	m.pending, p.route.called = append(m.pending, c), true
	return c
}

const (
	stampPrefix = "chatcmpl-cb"
	stampHeader = "X-Context-Bench-Stamp"
)

var stampPattern = regexp.MustCompile(stampPrefix + `[A-Z2-7]{26}`)

// stampsOf returns the stamps that a proxy's response bears.
func stampsOf(attempt endpoint.Attempt) []string {
	return append(find(stampPattern, stampPrefix, attempt.Header), stampPattern.FindAllString(attempt.ID, -1)...)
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
