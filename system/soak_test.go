package system_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	cb "contextbench"
	"contextbench/system"
)

// faulty echoes the last message, but spoils one reply in twenty.
func faulty() http.HandlerFunc {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []cb.Message }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			return
		}
		mu.Lock()
		draw := random.IntN(100)
		mu.Unlock()
		switch draw {
		case 0:
			panic(http.ErrAbortHandler)
		case 1:
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, `{"choices": [`)
		case 2:
			http.Error(w, "overloaded", http.StatusInternalServerError)
		case 3:
			fmt.Fprint(w, `{"error": {"message": "try again"}}`)
		case 4:
			fmt.Fprint(w, "<html>Bad gateway</html>")
		default:
			fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}]}`, request.Messages[len(request.Messages)-1].Text())
		}
	}
}

func TestRandomFaultsLoseNoExampleAndLeakNothing(t *testing.T) {
	const examples = 100_000
	var requests, open atomic.Int64
	handler := faulty()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	server.Start()
	defer server.Close()
	before := goleak.IgnoreCurrent()

	proxy, err := system.NewProxy("faulty", system.Endpoint{URL: server.URL, APIKey: "made-up", Retries: new(1)})
	if err != nil {
		t.Fatal(err)
	}
	numbers := cb.Dataset{Name: "numbers", Examples: func(yield func(cb.Example, error) bool) {
		for i := 1; i <= examples && yield(cb.Example{Question: strconv.Itoa(i)}, nil); i++ {
		}
	}}
	result, err := cb.Evaluate(t.Context(), cb.Run{
		Systems: []cb.System{proxy}, Datasets: []cb.Dataset{numbers}, Settings: cb.Settings{Workers: 400},
	})
	if err != nil || len(result.Rows) != examples {
		t.Fatalf("%d rows: %v", len(result.Rows), err)
	}
	failed := 0
	for i, row := range result.Rows {
		if row.Outcome == cb.Failed {
			failed++
		}
		if id := strconv.Itoa(i + 1); row.ExampleID != id || row.Outcome != cb.Failed && row.Response != id {
			t.Fatalf("row %s is of example %s, with the reply %q", id, row.ExampleID, row.Response)
		}
	}
	// About 5,000 attempts are repeated, and about 250 of those fail again.
	if repeated := requests.Load() - examples; repeated < 4500 || repeated > 5500 || failed < 150 || failed > 350 {
		t.Errorf("%d attempts were repeated and %d examples failed", repeated, failed)
	}

	proxy.Close()
	goleak.VerifyNone(t, before)
	if n := open.Load(); n != 0 {
		t.Errorf("%d connections are still open", n)
	}
}
