package meter

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"contextbench/core"
	"contextbench/internal/carry"
	"contextbench/internal/endpoint"
	"contextbench/internal/inflight"
)

// A system takes notes 8 seconds after each reply. All calls are made in memory, so that the clock can be a fake one.
func TestSettleWaitsForNotes(t *testing.T) {
	const delay = 8 * time.Second
	for name, test := range map[string]struct {
		requests    int
		gap         time.Duration
		ownKey      bool
		gate, early bool
		wait        time.Duration
	}{
		"a delay has been seen":     {requests: 4, gap: 3900 * time.Millisecond, early: true, wait: 2 * delay},
		"a long run with no gate":   {requests: 9, gap: 3900 * time.Millisecond, wait: 2 * delay},
		"a gateway's has been seen": {requests: 4, gap: 3900 * time.Millisecond, ownKey: true, early: true, wait: 2 * delay},
		"a short run with a gate":   {requests: 3, gap: time.Second, gate: true, wait: 28 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				provider, m := echo(), newMeter("http://127.0.0.1:1")
				upstream := must(endpoint.NewEndpoint(endpoint.Address{URL: "http://127.0.0.1:2", Key: realKey}))
				upstream.HTTP.Transport = spy(func(r *http.Request) (*http.Response, error) {
					recorder := httptest.NewRecorder()
					provider.ServeHTTP(recorder, r)
					return recorder.Result(), nil
				})
				r := &run{fixture: &fixture{T: t, meter: m, route: must(m.Route(upstream, test.ownKey))}}
				endedEarly := false
				ctx := carry.With(context.Background(), &inflight.Listening{
					Wanted: func() bool { return test.gate }, EndedEarly: func() { endedEarly = true },
				})
				for range test.requests {
					time.Sleep(test.gap)
					group := r.route.Open(r.context(), core.Request{})
					group.Close(nil)
					time.AfterFunc(delay, func() {
						notes := httptest.NewRequest(http.MethodPost, m.url+chatPath, strings.NewReader(chat("Take notes.")))
						notes.Header.Set("Authorization", "Bearer "+group.key)
						m.serve(httptest.NewRecorder(), notes)
					})
				}
				start := time.Now()
				r.route.Settle(ctx)
				if waited := time.Since(start).Round(time.Second); waited != test.wait {
					t.Errorf("waited %v, want %v", waited, test.wait)
				}
				if endedEarly != test.early {
					t.Errorf("ended early: %v", endedEarly)
				}
				if len(r.late) != test.requests || tokens(r.late...) != ledgerTokens(provider) {
					t.Errorf("%d late calls have %d tokens, and the ledger has %d", len(r.late), tokens(r.late...), ledgerTokens(provider))
				}
			})
		})
	}
}
