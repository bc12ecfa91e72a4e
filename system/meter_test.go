package system_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/system"
)

func startMeter(t *testing.T) *system.Meter {
	meter, err := system.StartMeter("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { meter.Close() })
	return meter
}

func TestMeteredProxyGetsNoCredentialOfTheUpstream(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "hunter2-default")
	url, header := recordHeaders(t)
	shared := http.Header{"Api-Key": {"hunter2"}, "Authorization": {"Bearer hunter2-header"}, "X-Mode": {"on"}}
	for _, test := range []struct{ proxyKey, upstreamKey, want string }{
		{"", "", "Bearer sk-"}, {"hunter2-named", "hunter2-named", "Bearer sk-"}, {"own", "hunter2-named", "Bearer own"},
	} {
		proxy, err := startMeter(t).Proxy("p",
			system.Endpoint{URL: url, APIKey: test.proxyKey, Header: shared},
			system.Endpoint{URL: url + "/upstream", APIKey: test.upstreamKey, Header: shared})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := proxy.Process(t.Context(), core.Request{Question: "Why?"}); !errors.Is(err, core.ErrFatal) {
			t.Fatalf("the proxy does not call the meter, and the error is %v", err)
		}
		if strings.Contains(fmt.Sprint(header), "hunter2") || header.Get("X-Mode") != "on" ||
			!strings.HasPrefix(header.Get("Authorization"), test.want) {
			t.Errorf("%+v: the proxy got %v", test, header)
		}
	}
}
