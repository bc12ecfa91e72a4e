package offline

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/inflight"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// RoundTrip answers a request within this process. That way m can read the logged step from the request's context, and
// the log is never sent to a proxy.
func (m *Model) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	defer r.Body.Close()
	w := &responseBuffer{Response: http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Request: r}}
	m.ServeHTTP(w, r)
	w.Body, w.ContentLength = io.NopCloser(&w.body), int64(w.body.Len())
	return &w.Response, nil
}

type responseBuffer struct {
	http.Response
	body bytes.Buffer
}

func (w *responseBuffer) Header() http.Header            { return w.Response.Header }
func (w *responseBuffer) WriteHeader(status int)         { w.StatusCode = status }
func (w *responseBuffer) Write(data []byte) (int, error) { return w.body.Write(data) }

// logOf returns what the log knows about a call, or nil. For an extra call that a system makes, it has only the time.
func logOf(scope *inflight.Scope, call wire.Request) *core.Logged {
	if scope == nil || scope.Log == nil {
		return nil
	}
	if scope.Request != nil && !isMainRequest(call, *scope.Request) {
		scope = scope.Aside()
	}
	return scope.Log
}

// isMainRequest reports whether call is the request itself, however it was rewritten, and not an extra call such as one
// for a summary. If unsure, it returns true. The result decides only which reply a proxy gets, because the ledger works
// out the bill of a replay by itself.
func isMainRequest(call wire.Request, request core.Request) bool {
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
