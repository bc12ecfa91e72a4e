package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"contextbench/core"
	"contextbench/internal/pace"
)

// A script stands in for the network, so that tests can run on synctest's clock.
type script func() (*http.Response, error)

func (s script) RoundTrip(*http.Request) (*http.Response, error) { return s() }

func scripted(t *testing.T, options Options, s script) *Client {
	client := newClient(t, Address{URL: "http://localhost/scripted"}, options)
	client.endpoint.HTTP.Transport = s
	return client
}

func response(status int, body string, header ...string) (*http.Response, error) {
	r := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	if header != nil {
		r.Header.Set(header[0], header[1])
	}
	return r, nil
}

func refuse() (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
}

func TestBackoffIsNoPartOfLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, attempts := time.Now(), 0
		client := scripted(t, Options{}, func() (*http.Response, error) {
			time.Sleep(200 * time.Millisecond)
			if attempts++; attempts < 4 {
				return response(429, "")
			}
			return response(200, fine)
		})
		reply, err := client.Complete(t.Context(), question, nil)
		waited := time.Since(start) - 800*time.Millisecond
		if err != nil || reply.Latency != 200*time.Millisecond || waited < 2625*time.Millisecond || waited > 3500*time.Millisecond {
			t.Errorf("latency %v after waiting %v: %v", reply.Latency, waited, err)
		}
	})
}

func TestFirstTokenIsNotTheFirstEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := scripted(t, Options{Stream: true}, func() (*http.Response, error) {
			reader, writer := io.Pipe()
			go func() {
				defer writer.Close()
				for _, delta := range []string{`"role":"assistant","content":""`, `"content":"a"`, `"content":"b"`} {
					time.Sleep(time.Second)
					_, _ = io.WriteString(writer, events(`{"choices":[{"delta":{`+delta+`}}]}`))
				}
				_, _ = io.WriteString(writer, events("[DONE]"))
			}()
			return &http.Response{StatusCode: http.StatusOK, Body: reader}, nil
		})
		reply, err := client.Complete(t.Context(), question, nil)
		if err != nil || reply.FirstToken != 2*time.Second || reply.Latency != 3*time.Second {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}

func TestRetryAfterPausesEveryClient(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"2.5": 2500 * time.Millisecond, "Sat, 01 Jan 2000 00:00:20 GMT": 20 * time.Second, "86400": maxPause,
		"-1": 0, "NaN": 0, "Inf": 0, "soon": 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			first := scripted(t, Options{Retries: new(0)}, func() (*http.Response, error) {
				return response(429, "", "Retry-After", value)
			})
			second := scripted(t, Options{}, func() (*http.Response, error) { return response(200, fine) })
			_, _ = first.Complete(t.Context(), question, nil)
			if _, err := second.Complete(t.Context(), question, nil); err != nil || time.Since(start) != want {
				t.Errorf("Retry-After: %s paused for %v: %v", value, time.Since(start), err)
			}
		})
	}
}

func TestAStoppedRunStartsNoRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped, stop := context.WithCancel(t.Context())
		client := scripted(t, Options{}, func() (*http.Response, error) {
			stop()
			return response(500, "")
		})
		_, err := client.Complete(pace.With(t.Context(), pace.New(stopped, 1, 0)), question, nil)
		if !errors.Is(err, pace.ErrStopped) {
			t.Errorf("got %v", err)
		}
	})
}

func TestDeathIsSeenSoon(t *testing.T) {
	status := func(code int, header ...string) script {
		return func() (*http.Response, error) { return response(code, "", header...) }
	}
	hangUp := func() (*http.Response, error) { return nil, io.EOF }
	for name, test := range map[string]struct {
		answers, retries int
		then             script
		within           time.Duration
	}{
		"never there":      {0, 100, refuse, 2 * time.Second},
		"gone":             {3, 100, refuse, 8 * time.Second},
		"always hangs up":  {0, 4, hangUp, 15 * time.Second},
		"hangs up":         {3, 4, hangUp, 30 * time.Second},
		"gateway":          {3, 4, status(502), 30 * time.Second},
		"server errors":    {3, 4, status(500), time.Minute},
		"model unloaded":   {3, 4, status(404), 0},
		"always forbidden": {0, 4, status(403), 0},
		"daily limit":      {3, 4, status(429, "Retry-After", "86400"), 70 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, attempts := time.Now(), 0
			client := scripted(t, Options{Retries: &test.retries}, func() (*http.Response, error) {
				if attempts++; attempts <= test.answers {
					return response(200, fine)
				}
				return test.then()
			})
			var err error
			for i := 0; i < 50 && !errors.Is(err, core.ErrFatal); i++ {
				_, err = client.Complete(t.Context(), question, nil)
			}
			if !errors.Is(err, core.ErrFatal) || time.Since(start) > test.within {
				t.Errorf("%s: after %v: %v", name, time.Since(start), err)
			}
		})
	}
}

func TestARestartIsSurvived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		client := scripted(t, Options{}, func() (*http.Response, error) {
			if age := time.Since(start); age > 0 && age < 4*time.Second {
				return refuse()
			}
			return response(200, fine)
		})
		for range 2 {
			if _, err := client.Complete(t.Context(), question, nil); err != nil {
				t.Error(err)
			}
			time.Sleep(time.Second)
		}
	})
}

// The hardest case for telling faults from death: no retries, and faults that return long before any answer.
func TestRandomFaultsAreNeverDeath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h health
		var workers sync.WaitGroup
		for worker := range uint64(250) {
			workers.Go(func() {
				random := rand.New(rand.NewPCG(1, worker))
				for range 400 {
					tries := h.begin()
					if random.IntN(20) > 0 {
						time.Sleep(time.Minute)
						h.answered()
					} else if err := tries.fail(&Fault{kind: noReply}, time.Now(), 0); errors.Is(err, core.ErrFatal) {
						t.Error(err)
					}
				}
			})
		}
		workers.Wait()
	})
}

func TestOneRefusalOverAndOverStopsTheRun(t *testing.T) {
	for name, test := range map[string]struct {
		says    func(n int) string
		stopsAt int
	}{
		"the same":        {func(n int) string { return fmt.Sprintf("This account is on hold (id req_%08d).", n) }, 20},
		"each its own":    {func(n int) string { return fmt.Sprintf("messages.%d has no role.", n) }, 0},
		"broken series":   {func(n int) string { return []string{"", "No."}[min(n%15, 1)] }, 0},
		"a flagged topic": {func(int) string { return "The prompt was flagged." }, 0},
	} {
		sent, stoppedAt := 0, 0
		client := scripted(t, Options{}, func() (*http.Response, error) {
			if sent++; test.says(sent) == "" {
				return response(200, fine)
			}
			return response(400, test.says(sent))
		})
		for stoppedAt == 0 && sent < 100 {
			if _, err := client.Complete(t.Context(), question, nil); errors.Is(err, core.ErrFatal) {
				stoppedAt = sent
			}
		}
		if stoppedAt != test.stopsAt {
			t.Errorf("%s: stopped at request %d, want %d", name, stoppedAt, test.stopsAt)
		}
	}
}

func TestAWaitInTheBodyIsKept(t *testing.T) {
	for body, want := range map[string]time.Duration{
		`[{"error":{"status":"RESOURCE_EXHAUSTED","details":[{"@type":"Quota"},{"retryDelay": "34s"}]}}]`: 34 * time.Second,
		`{"error":{"message":"You exceeded your current quota. Please retry in 20.5s."}}`:                 20500 * time.Millisecond,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			client := scripted(t, Options{Retries: new(1)}, func() (*http.Response, error) {
				if time.Since(start) < want {
					return response(429, body)
				}
				return response(200, fine)
			})
			if _, err := client.Complete(t.Context(), question, nil); err != nil || time.Since(start) > want*12/10 {
				t.Errorf("%s: after %v: %v", body, time.Since(start), err)
			}
		})
	}
}

func TestOurOwnLackOfFilesStopsTheRun(t *testing.T) {
	for _, cause := range []error{os.NewSyscallError("socket", syscall.EMFILE), &net.DNSError{Err: "socket: " + syscall.ENFILE.Error()}} {
		sent := 0
		client := scripted(t, Options{}, func() (*http.Response, error) {
			if sent++; sent == 1 {
				return response(200, fine)
			}
			return nil, &net.OpError{Op: "dial", Err: cause}
		})
		_, _ = client.Complete(t.Context(), question, nil)
		if _, err := client.Complete(t.Context(), question, nil); !errors.Is(err, core.ErrFatal) || sent != 2 || !strings.Contains(err.Error(), "ulimit") {
			t.Errorf("after %d attempts: %v", sent, err)
		}
	}
}
