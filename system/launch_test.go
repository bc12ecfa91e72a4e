package system_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/system"
)

// The test binary is also the proxy that is launched: as-proxy MODE PORT UPSTREAM.
func init() {
	if len(os.Args) < 5 || os.Args[1] != "as-proxy" {
		return
	}
	upstream, _ := url.Parse(os.Args[4])
	var handler http.Handler = httputil.NewSingleHostReverseProxy(upstream)
	switch os.Args[2] {
	case "stillborn":
		log.Fatal("no such option; my key is [", os.Getenv("ODD_NAME"), "]")
	case "deaf":
		time.Sleep(time.Hour)
	case "crashes":
		handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			log.Fatal("out of memory")
		})
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[3], handler))
}

func launch(ctx context.Context, t *testing.T, mode, upstream string) (*system.Launched, error) {
	command := fmt.Sprintf(`"%s" as-proxy %s {port} {upstream} --token hunter2`, os.Args[0], mode)
	launched, err := startMeter(t).Launch(ctx, "p", command,
		system.Endpoint{Retries: new(0)}, system.Endpoint{URL: upstream, APIKey: "made-up-key"})
	if err == nil {
		t.Cleanup(func() { launched.Close() })
	}
	return launched, err
}

func TestLaunchedProxyIsMetered(t *testing.T) {
	upstream, header := recordHeaders(t)
	var profiles []core.Profile
	for range 2 {
		*header = nil
		launched, err := launch(t.Context(), t, "relays", upstream)
		if err != nil || *header != nil {
			t.Fatalf("%v; sent while starting: %v", err, *header)
		}
		reply, err := launched.Process(t.Context(), core.Request{Question: "Why?"})
		if err != nil || len(reply.Forwarded) != 1 || header.Get("Authorization") != "Bearer made-up-key" {
			t.Errorf("got %+v, %v; the upstream got %v", reply, err, header)
		}
		profiles = append(profiles, launched.Profile())
	}
	if diff := cmp.Diff(profiles[0], profiles[1]); diff != "" {
		t.Errorf("the identity changes between launches: %s", diff)
	}
	if s := profiles[0].Settings; !strings.HasSuffix(s["command"], "{port} {upstream} --token ***") || s["upstream"] != upstream+"/v1" {
		t.Errorf("the settings are %v", s)
	}
}

func TestLaunchedProxyThatDies(t *testing.T) {
	t.Setenv("ODD_NAME", "made-up-key")
	upstream, _ := recordHeaders(t)
	_, err := launch(t.Context(), t, "stillborn", upstream)
	if !errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), "no such option; my key is []") {
		t.Errorf("at the start: %v", err)
	}
	launched, err := launch(t.Context(), t, "crashes", upstream)
	if err != nil {
		t.Fatal(err)
	}
	_, err = launched.Process(t.Context(), core.Request{Question: "Why?"})
	if !errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), "out of memory") {
		t.Errorf("during the run: %v", err)
	}
}

func TestLaunchCanBeInterrupted(t *testing.T) {
	upstream, _ := recordHeaders(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := launch(ctx, t, "deaf", upstream); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestLaunchNeedsAPort(t *testing.T) {
	_, err := startMeter(t).Launch(t.Context(), "p", "proxy --port 7878", system.Endpoint{}, system.Endpoint{})
	if !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), "{port}") {
		t.Errorf("got %v", err)
	}
}
