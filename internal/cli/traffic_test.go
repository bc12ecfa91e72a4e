package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/internal/need"
)

// replayed runs the command on logs, and returns its rows and what it said.
func replayed(t *testing.T, upstream, logs string) (rows []gjson.Result, said string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := Main([]string{"--upstream", upstream, "--dataset", logs, "--output", "json"}, &stdout, &stderr); code != 0 {
		t.Fatalf("exit code %d: %s", code, &stderr)
	}
	return gjson.GetBytes(stdout.Bytes(), "rows").Array(), stderr.String()
}

// gaps returns by what share the replayed bill of each conversation is above the logged one.
func gaps(rows []gjson.Result, model string) map[string]float64 {
	cost, logged := map[string]float64{}, map[string]float64{}
	for _, row := range rows {
		if group := row.Get("group").Str; strings.HasPrefix(row.Get("metadata.charges.0.model").Str, model) {
			cost[group] += row.Get("cost_usd").Num
			logged[group] += row.Get("logged_usd").Num
		}
	}
	for group := range cost {
		cost[group] = cost[group]/logged[group] - 1
	}
	return cost
}

func TestRealLogsReplayAtTheirOwnBill(t *testing.T) {
	rows, said := replayed(t, "offline", need.Shared(t, "traffic", "transcripts"))
	if len(rows) != 358 || strings.Contains(said, "will be sent") {
		t.Errorf("%d rows: %s", len(rows), said)
	}
	byConversation := gaps(rows, "claude")
	if len(byConversation) != 8 {
		t.Errorf("%d conversations were checked", len(byConversation))
	}
	for group, gap := range byConversation {
		if !(math.Abs(gap) <= 0.06) {
			t.Errorf("%s is %.1f%% off", group, 100*gap)
		}
	}
}

func TestACacheThatOutlivedItsPausesIsBelieved(t *testing.T) {
	log, err := os.ReadFile(need.Shared(t, "traffic", "transcripts", "claude-code", "viewer", "1af7fc5e-8455-4414-9ccd-011d40f70b2a.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	slow := regexp.MustCompile(`"timestamp": ?"[^"]+"`).ReplaceAllFunc(log, func([]byte) []byte {
		now = now.Add(10 * time.Minute) // longer than the cache lasts
		return fmt.Appendf(nil, `"timestamp":%q`, now.Format(time.RFC3339))
	})
	path := filepath.Join(t.TempDir(), "slow.jsonl")
	if err := os.WriteFile(path, slow, 0o600); err != nil {
		t.Fatal(err)
	}
	rows, _ := replayed(t, "offline", path)
	if gap := gaps(rows, "claude")[rows[0].Get("group").Str]; !(math.Abs(gap) < 0.01) {
		t.Errorf("the replay is %.1f%% off", 100*gap)
	}
}

func TestLoggedBodiesArriveUnchanged(t *testing.T) {
	canonical := func(path string, body gjson.Result) string {
		members := body.Value().(map[string]any)
		delete(members, "stream")
		text, _ := json.Marshal(members)
		return path + string(text)
	}
	var (
		mu        sync.Mutex
		got, want []string
	)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if got = append(got, canonical(r.URL.Path, gjson.ParseBytes(body))); strings.Contains(fmt.Sprint(r.Header), "made-up") {
			t.Errorf("a logged key was sent: %v", r.Header)
		}
		fmt.Fprint(w, `{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`)
	}))
	defer upstream.Close()
	dir := need.Shared(t, "traffic", "requests")
	files, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			if request := gjson.Parse(line); request.Get("method").Str == "POST" {
				want = append(want, canonical(request.Get("path").Str, request.Get("body")))
			}
		}
	}
	_, said := replayed(t, upstream.URL, dir)
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || len(want) == 0 {
		t.Errorf("%d bodies arrived for %d, or not as they were logged", len(got), len(want))
	}
	if !strings.Contains(said, "will be sent to "+upstream.Listener.Addr().String()) {
		t.Errorf("said %s", said)
	}
}
