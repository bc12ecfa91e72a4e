package pace

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// simulate sends requests of a second each to an endpoint that refuses any beyond its capacity.
func simulate(t *testing.T, requests, capacity int) (most, refused int, took time.Duration) {
	p := New(t.Context(), -1, 0)
	ctx, start := With(t.Context(), p), time.Now()
	var mu sync.Mutex
	var running sync.WaitGroup
	serving := 0
	enter := func() bool {
		mu.Lock()
		defer mu.Unlock()
		if serving == capacity {
			refused++
			return false
		}
		serving++
		most = max(most, serving)
		return true
	}
	for range requests {
		if err := p.Acquire(); err != nil {
			t.Fatal(err)
		}
		running.Go(func() {
			defer p.Release()
			for time.Sleep(time.Millisecond); !enter(); {
				Pushback(ctx, time.Now().Add(-time.Millisecond))
				if err := Wait(ctx, time.Second/2); err != nil {
					t.Error(err)
				}
			}
			time.Sleep(time.Second)
			mu.Lock()
			serving--
			mu.Unlock()
			p.Answered()
		})
	}
	running.Wait()
	return most, refused, time.Since(start)
}

func TestAutoGrowsToItsCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if most, _, _ := simulate(t, 3000, 10_000); most != MaxAuto {
			t.Errorf("at most %d in flight, want %d", most, MaxAuto)
		}
	})
}

func TestAutoSettlesNearTheEndpointsCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, refused, took := simulate(t, 2000, 20)
		if ideal := 100 * time.Second; refused > 100 || took > 2*ideal {
			t.Errorf("%d of 2000 refused, in %v against an ideal %v", refused, took, ideal)
		}
	})
}

func TestStoppingEndsABackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		p, start := New(stopped, 1, 0), time.Now()
		if err := Wait(With(t.Context(), p), time.Hour); !errors.Is(err, ErrStopped) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if err := p.Acquire(); !errors.Is(err, ErrStopped) {
			t.Errorf("Acquire: %v", err)
		}
	})
}
