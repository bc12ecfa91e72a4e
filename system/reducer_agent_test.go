package system_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	cb "contextbench"
	"contextbench/internal/mockprovider"
	"contextbench/internal/need"
	"contextbench/metric"
	"contextbench/prompt"
	"contextbench/system"
)

// forwardedBy returns the text that a system with no upstream makes of a request.
func forwardedBy(t *testing.T, s cb.System, request cb.Request) (string, error) {
	reply, err := s.Process(t.Context(), request)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, m := range reply.Forwarded[0].Messages {
		texts = append(texts, m.Text())
	}
	return strings.Join(texts, "|"), nil
}

func reducerOf(t *testing.T, spec string, upstream cb.System) cb.System {
	reductions, err := system.ParseReducers(spec)
	if err != nil || reductions[0].String() != spec {
		t.Fatalf("%s reads as %v: %v", spec, reductions, err)
	}
	return system.NewReducer(reductions[0], upstream)
}

func toolStep(id, tool, result string) []cb.Message {
	call := cb.ToolCall{ID: id, Type: "function", Function: cb.FunctionCall{Name: tool, Arguments: `{"n":1}`}}
	return []cb.Message{prompt.NewReply("", call), prompt.NewResult(id, result)}
}

func TestToolsPassagesAndChains(t *testing.T) {
	long := strings.Repeat("word ", 40)
	steps := cb.Request{Question: "Q", FollowUps: slices.Concat(toolStep("a", "Read", long), toolStep("b", "Bash", long))}
	passages := cb.Request{Question: "Q"}.WithPassages([]string{"# One\n\nred fish", "blue fish", "old fish"})
	for _, c := range []struct {
		spec    string
		request cb.Request
		want    string
	}{
		{"cap:7@Bash", steps, "Q||" + long + "||word word\n[...]\n "},
		{"cap:7@Read+mask:1", steps, "Q||[This old result was removed. Call the tool again if you need it.]||" + long},
		{"top:2", passages, "# One\n\nred fish\n\nblue fish|Q"},
		{"top:1+truncate:0.4", passages, "# One|Q"},
		{"top:9", passages, passages.Context + "|Q"},
	} {
		if got, err := forwardedBy(t, reducerOf(t, c.spec, nil), c.request); got != c.want {
			t.Errorf("%s: got %q, want %q: %v", c.spec, got, c.want, err)
		}
	}
	for _, spec := range []string{"ttl:2h", "mask:2@Read", "cap:5@", "top:0", "cap:5+", "cap:5+mask:1,3"} {
		if _, err := system.ParseReducers(spec); err == nil {
			t.Errorf("%s is accepted", spec)
		}
	}
	text := cb.NewDataset("d", cb.Example{Context: "One text.", Question: "Q"})
	if result, err := cb.Evaluate(t.Context(), cb.Run{Systems: []cb.System{reducerOf(t, "top:1", nil)}, Datasets: []cb.Dataset{text}}); result != nil || err == nil {
		t.Errorf("top on a text gives %v", err)
	}
}

func TestAFilterSeesEachTextOnce(t *testing.T) {
	need.Program(t, "sh")
	log := filepath.Join(t.TempDir(), "log")
	filter := func(script string, timeout time.Duration) cb.System {
		s, err := system.NewFilter("f", fmt.Sprintf("sh -c '%s'", script), nil, timeout)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	request := cb.Request{Question: "Q", FollowUps: slices.Concat(toolStep("a", "Read", "1\n2\n"), toolStep("b", "Read", "1\n2\n"))}
	head := filter(`echo "$TOOL_NAME $TOOL_INPUT" >>`+log+`; head -n 1`, 0)
	for range 2 {
		if got, err := forwardedBy(t, head, request.WithPassages([]string{"a\nb", "c\nd"})); got != "a\n\n\nc\n|Q||1\n||1\n" {
			t.Errorf("got %q: %v", got, err)
		}
	}
	if seen, _ := os.ReadFile(log); string(seen) != " \n \nRead {\"n\":1}\n" {
		t.Errorf("the filter ran for %q", seen)
	}
	for script, want := range map[string]string{"echo no good >&2; exit 3": "no good", "echo stuck >&2; sleep 60": "did not end within"} {
		if _, err := forwardedBy(t, filter(script, time.Second), request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestAFilterRunsAgainAfterItWasInterrupted(t *testing.T) {
	need.Program(t, "cat")
	filter, err := system.NewFilter("f", "cat", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	request := cb.Request{Context: "a", Question: "Q"}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := filter.Process(interrupted, request); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if got, err := forwardedBy(t, filter, request); got != "a|Q" {
		t.Errorf("got %q: %v", got, err)
	}
}

// A reader is given a long result for each of its calls.
type reader struct{ steps int }

func (r *reader) Next(_ context.Context, reply cb.Reply) ([]cb.Message, error) {
	if r.steps++; r.steps == 12 {
		return nil, nil
	}
	return []cb.Message{prompt.NewResult(reply.ToolCalls[0].ID, strings.Repeat(fmt.Sprint("page ", r.steps, " "), 300))}, nil
}

func (*reader) Close() error { return nil }

func TestCompactHasTheModelWriteTheSummaryAndPaysForIt(t *testing.T) {
	for _, api := range []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses} {
		mock := mockprovider.New(mockprovider.Options{BindThinking: true, Reply: func(p mockprovider.Prompt) mockprovider.Reply {
			if strings.Contains(p.Last().Text, "Write that summary") {
				return mockprovider.Reply{Text: "I have read some pages."}
			}
			return mockprovider.Reply{Thinking: fmt.Sprint("So far ", p.Tokens), Calls: []mockprovider.ToolCall{{Name: "read", Arguments: "{}"}}}
		}})
		server := httptest.NewServer(mock)
		defer server.Close()
		model, err := system.NewDirect("model", system.Endpoint{URL: server.URL, API: api, Model: "claude-haiku-4-5", APIKey: "made-up"})
		if err != nil {
			t.Fatal(err)
		}
		data := cb.NewDataset("d", cb.Example{Question: "Read on.", Tools: []byte(`[{"type":"function","function":{"name":"read"}}]`)})
		data.Start = func(context.Context, cb.Example) (cb.Episode, error) { return new(reader), nil }
		run := cb.Run{Systems: []cb.System{reducerOf(t, "compact:3k", model)}, Datasets: []cb.Dataset{data}, Metrics: metric.Standard(), CacheDir: t.TempDir()}
		for range 2 { // the second run has it all in the store
			result, err := cb.Evaluate(t.Context(), run)
			if err != nil {
				t.Fatal(err)
			}
			row, last := result.Rows[0], mock.Ledger()[len(mock.Ledger())-1]
			if row.Error != "" || len(mock.Ledger()) != 15 || len(row.Metadata.Charges) != 15 || math.Abs(*row.BilledUSD-mock.Total()) > 1e-9 ||
				!strings.Contains(last.Body, "I have read some pages.") || strings.Contains(last.Body, "page 1 page") {
				t.Errorf("%s: %d calls for $%v, and the row has %d for $%v: %s", api, len(mock.Ledger()), mock.Total(), len(row.Metadata.Charges), *row.BilledUSD, row.Error)
			}
		}
	}
}

func TestMaskRemovesScreenshotsWithTheirResults(t *testing.T) {
	const image = `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}`
	for _, c := range []struct {
		result string
		blobs  int
	}{
		{`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[` + image + `],"cache_control":{"type":"ephemeral"}}]}`, 0},
		{`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"Done."},` + image + `]}]}`, 0},
		{`{"role":"tool","tool_call_id":"a","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]}`, 0},
		{`{"type":"function_call_output","call_id":"a","output":[{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]}`, 0},
		{`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"tool_reference","tool_name":"Edit"},` + image + `]}]}`, 1},
	} {
		old, err := prompt.ParseMessage(c.result)
		if err != nil {
			t.Fatal(err)
		}
		history := slices.Concat(toolStep("a", "Look", "")[:1], []cb.Message{old}, toolStep("b", "Read", "new"))
		reply, err := reducerOf(t, "mask:1", nil).Process(t.Context(), cb.Request{History: history, Envelope: &cb.Envelope{}})
		if err != nil {
			t.Fatal(err)
		}
		got := reply.Forwarded[0].Messages[1].Parts[0]
		if !strings.HasPrefix(got.Text(), "[This old result") || len(got.Blobs()) != c.blobs || got.ID() != "a" || got.Mark() != old.Parts[0].Mark() {
			t.Errorf("%s became %+v", c.result, got)
		}
	}
}
