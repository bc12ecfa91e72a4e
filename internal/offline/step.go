package offline

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/carry"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A step is a logged request that a system is working on.
type step struct {
	request core.Request
	logged  *core.Logged
}

// stepHeader names the step of one call. Only the last hop to the model bears it, so no proxy learns of the log.
const stepHeader = "X-Context-Bench-Step"

// Transport returns a transport to m, which listens at host in this process. It lets m see what the context of a call
// carries from the engine: a [core.Logged], and the [core.Request] that goes with it.
func (m *Model) Transport(host string, next http.RoundTripper) http.RoundTripper {
	return transport{m, host, next}
}

type transport struct {
	model *Model
	host  string
	next  http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	if logged := carry.From[*core.Logged](ctx); logged != nil && r.URL.Host == t.host {
		name := rand.Text()
		t.model.steps.Store(name, &step{carry.From[core.Request](ctx), logged})
		defer t.model.steps.Delete(name)
		r = r.Clone(ctx)
		r.Header.Set(stepHeader, name)
	}
	return t.next.RoundTrip(r)
}

// CloseIdleConnections is what [http.Client.CloseIdleConnections] looks for.
func (t transport) CloseIdleConnections() { (&http.Client{Transport: t.next}).CloseIdleConnections() }

func (m *Model) stepOf(r *http.Request) *step {
	found, _ := m.steps.Load(r.Header.Get(stepHeader))
	s, _ := found.(*step)
	return s
}

// past returns what the log knows of a call. Of one that a system makes on the side, that is only its time.
func (s *step) past(call wire.Request) *core.Logged {
	switch {
	case s == nil:
		return new(core.Logged)
	case forwards(call, s.request):
		return s.logged
	case s.logged.Reply != nil:
		return &core.Logged{Time: s.logged.Time, Reply: new(core.Reply)}
	}
	return &core.Logged{Time: s.logged.Time}
}

// forwards tells a request, however it was rewritten, from a call on the side such as for a summary. Doubt counts for the
// request: to take that for a side call would spare a system the tokens that the log lacks.
func forwards(call wire.Request, request core.Request) bool {
	asked, got := request.Messages(), call.Messages
	if len(asked) == 0 {
		return true
	}
	last, sameLength := asked[len(asked)-1], len(got) == len(asked)
	sameModel := strings.Contains(call.Model, request.Model) || strings.Contains(request.Model, call.Model)
	hasResults := slices.ContainsFunc(got, func(m core.Message) bool { return m.Has(prompt.Result) })
	switch endsAlike := repeats(got[len(got)-1], last); {
	case last.Has(prompt.Result) && hasResults && !endsAlike:
		return sameModel && slices.ContainsFunc(got, func(m core.Message) bool { return repeats(m, last) })
	case endsAlike:
		return sameModel || sameLength || len(got) > 2
	case !sameModel:
		return sameLength && len(got) > 2
	}
	return sameLength || len(got) > 2 || len(call.Tools) > 0 || repeats(got[0], asked[0])
}

// repeats reports whether m has one of other's parts: a result of the same call, or a text that begins alike.
func repeats(m, other core.Message) bool {
	const opening = 64
	return slices.ContainsFunc(other.Parts, func(want prompt.Part) bool {
		start := want.Text()[:min(len(want.Text()), opening)]
		return slices.ContainsFunc(m.Parts, func(p prompt.Part) bool {
			if want.Kind() == prompt.Result && p.Kind() == prompt.Result {
				return p.ID() == want.ID()
			}
			return start != "" && strings.HasPrefix(p.Text(), start)
		})
	})
}
