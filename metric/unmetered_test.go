package metric_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/internal/mockprovider"
	"contextbench/metric"
	"contextbench/prompt"
	"contextbench/system"
)

// The proxy changes the start of the prompt at every step, so it pays in full when it runs alone. In a second run it
// reads what the first run cached, which looks like an ordinary hit from where we stand.
func TestAnUnmeteredProxyNeverProfitsFromAnEarlierRun(t *testing.T) {
	provider := mockprovider.New(mockprovider.Options{})
	model := httptest.NewServer(provider)
	defer model.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		body = bytes.Replace(body, []byte("Shelf"), fmt.Append(nil, len(body)), 1)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(" the old"), nil)))
		provider.ServeHTTP(w, r)
	}))
	defer proxy.Close()

	var conversations []cb.Example
	for i := range 3 {
		example := cb.Example{Replay: true}
		for step := range 8 {
			text := strings.Repeat(fmt.Sprintf("Shelf %d of room %d holds the old maps. ", step, i), 200)
			example.Messages = append(example.Messages, prompt.NewMessage("user", text), prompt.NewMessage("assistant", "Noted."))
		}
		conversations = append(conversations, example)
	}
	direct, err := system.NewDirect("baseline", system.Endpoint{URL: model.URL, Model: "gpt-5.4", APIKey: "sk-made-up"})
	if err != nil {
		t.Fatal(err)
	}
	unmetered, err := system.NewProxy("s", system.Endpoint{URL: proxy.URL, Model: "gpt-5.4", APIKey: "sk-made-up"})
	if err != nil {
		t.Fatal(err)
	}
	var results [2]*cb.Result
	for i := range results {
		results[i], err = cb.Evaluate(t.Context(), cb.Run{
			Systems: []cb.System{direct, unmetered}, Datasets: []cb.Dataset{cb.NewDataset("rooms", conversations...)}, Metrics: metric.Standard(),
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if cold := results[0].Summary["s"]; !(cold["cost_saving"] < -0.5) || !(cold["token_saving"] > 0) {
		t.Errorf("the first run saves %v of the cost and %v of the tokens", cold["cost_saving"], cold["token_saving"])
	}
	checkFigures(t, results[1].Summary["s"], cb.Figures{"cost_saving": nan, "cost_usd": nan})
	if caveats := fmt.Sprint(results[1].Caveats); !strings.Contains(caveats, "--launch or --meter") {
		t.Errorf("the caveats are %s", caveats)
	}
}
