package system_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	cb "contextbench"
	"contextbench/internal/mockprovider"
	"contextbench/internal/tokens"
	"contextbench/prompt"
	"contextbench/system"
)

const memoryVariable = "MEMORY_PROGRAM"

// The test binary doubles as a memory program, which remembers the lines that it reads. Words in them make it misbehave.
func init() {
	if os.Getenv(memoryVariable) == "" {
		return
	}
	held := map[any][]string{}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request map[string]any
		_ = json.Unmarshal(lines.Bytes(), &request)
		scope, reply := request["scope"], map[string]any{"id": request["id"]}
		delete(request, "id")
		delete(request, "scope")
		line, _ := json.Marshal(request)
		held[scope] = append(held[scope], string(line))
		reply["memories"] = held[scope]
		for word, act := range map[string]func(){
			"crash":  func() { os.Exit(3) },
			"refuse": func() { reply["error"] = "the store is full" },
			"mute":   func() { delete(reply, "memories") },
			"muddle": func() { reply["memories"] = []any{request} },
			"trivia": func() { reply["stored"] = 0 },
			"embed": func() {
				call, _ := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/embeddings",
					strings.NewReader(`{"model": "text-embedding-3-small", "input": "some words"}`))
				call.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
				if response, err := http.DefaultClient.Do(call); err == nil {
					response.Body.Close()
				}
			},
		} {
			if strings.Contains(string(line), word) {
				act()
			}
		}
		_ = json.NewEncoder(os.Stdout).Encode(reply)
	}
	os.Exit(0)
}

// parrot answers with its prompt.
var parrot = cb.SystemFunc("parrot", func(_ context.Context, r cb.Request) (cb.Reply, error) {
	var text strings.Builder
	for _, m := range r.Messages() {
		fmt.Fprintf(&text, "%s: %s\n", m.Role, m.Text())
	}
	return cb.Reply{Text: text.String()}, nil
})

// remember runs records, each a group, its history as JSON and a question, through the program.
func remember(t *testing.T, upstream cb.System, budget, workers int, records ...[3]string) ([]cb.Row, error) {
	t.Helper()
	command := fmt.Sprintf(`%s=1 GORACE=atexit_sleep_ms=0 "%s"`, memoryVariable, os.Args[0])
	layer, err := system.StartMemory(t.Context(), "layer", command, upstream, budget, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer layer.Close()
	examples := make([]cb.Example, len(records))
	for i, r := range records {
		examples[i] = cb.Example{Group: r[0], Question: r[2]}
		if err := json.Unmarshal([]byte(r[1]), &examples[i].Messages); err != nil {
			t.Fatal(err)
		}
	}
	result, err := cb.Evaluate(t.Context(), cb.Run{
		Systems: []cb.System{layer}, Datasets: []cb.Dataset{cb.NewDataset("chats", examples...)},
		Settings: cb.Settings{Workers: workers, SystemPrompt: "Be brief."},
	})
	if result == nil {
		t.Fatal(err)
	}
	return result.Rows, err
}

func said(text string) string { return fmt.Sprintf(`[{"role": "user", "content": %q}]`, text) }

func TestMemoryLinesAndPrompt(t *testing.T) {
	history := `[{"role": "system", "content": "Speak French."},
		{"role": "user", "name": "Ana", "content": [{"type": "text", "text": "I moved."}]},
		{"role": "assistant", "content": "trivia", "time": "2024-05-08 13:56:00"}, {"role": "user", "content": "Where?"}]`
	rows, err := remember(t, parrot, 0, 1, [3]string{"a", history, ""})
	const want = `system: Be brief.

What you remember of earlier conversations and documents, most relevant first:
- {"messages":[{"content":"I moved.","name":"Ana","role":"user"}],"op":"add","time":null}
- {"messages":[{"content":"trivia","role":"assistant"}],"op":"add","time":"2024-05-08T13:56:00Z"}
- {"op":"search","query":"Where?"}
system: Speak French.
user: Where?
`
	if err != nil || rows[0].Response != want {
		t.Fatalf("%v; the prompt is\n%s", err, rows[0].Response)
	}
	if ingest := rows[0].Metadata.Ingest; ingest.Adds != 2 || *ingest.EmptyAdds != 1 || ingest.Seconds == 0 {
		t.Errorf("the ingest is %+v", ingest)
	}
}

func TestMemoriesKeepToTheBudget(t *testing.T) {
	rows, _ := remember(t, parrot, 50, 1, [3]string{"a", said(strings.Repeat("grain ", 500)), "What?"})
	_, memories, _ := strings.Cut(strings.TrimSuffix(rows[0].Response, "\nuser: What?\n"), "first:\n")
	if n := tokens.O200K().Count(memories); n != 50 || rows[0].Metadata.Ingest.EmptyAdds != nil {
		t.Errorf("%d tokens of memories, after the ingest %+v", n, rows[0].Metadata.Ingest)
	}
}

func TestMemoryFailuresStayWithTheirRequests(t *testing.T) {
	cases := []struct{ history, question, failure string }{
		{"apples", "first", ""}, {"apples", "crash", "exit status 3"}, {"apples", "third", ""},
		{"crash", "first", "adding the history"}, {"crash", "second", "adding the history"},
		{"refuse", "first", "the store is full"},
		{"pears", "mute", `lacks "memories"`}, {"pears", "muddle", "a list of texts"}, {"pears", "third", ""},
	}
	var records [][3]string
	for _, c := range cases {
		records = append(records, [3]string{c.history, said(c.history), c.question})
	}
	for _, workers := range []int{1, 8} {
		rows, err := remember(t, parrot, 0, workers, records...)
		if err != nil {
			t.Fatal(err)
		}
		for i, c := range cases {
			if row := rows[i]; !strings.Contains(row.Error, c.failure) || c.failure == "" && !strings.Contains(row.Response, c.history) {
				t.Errorf("%d workers, %v: the error %q and the reply %q", workers, c, row.Error, row.Response)
			}
		}
	}
}

func TestMemoryThatWantsAnotherProvider(t *testing.T) {
	t.Parallel()
	anthropic := http.NewServeMux()
	anthropic.Handle("/v1/messages", mockprovider.New(mockprovider.Options{}))
	server := httptest.NewServer(anthropic)
	defer server.Close()
	model, _ := system.NewDirect("model", system.Endpoint{URL: server.URL, API: prompt.Messages, Model: "claude-haiku-4-5", APIKey: "made-up"})
	_, err := remember(t, model, 0, 1, [3]string{"a", said("embed"), "What?"})
	if !errors.Is(err, cb.ErrFatal) || !strings.Contains(err.Error(), `"text-embedding-3-small", and the upstream refused`) {
		t.Errorf("got %v", err)
	}
}

// A gate is a memory whose searches wait to be let through.
type gate chan struct{}

func (gate) Add(context.Context, string, []system.Turn, time.Time) (int, error) {
	return system.Untold, nil
}

func (g gate) Search(_ context.Context, _, query string) ([]string, error) {
	if query == "slow" {
		<-g
		time.Sleep(time.Minute)
	}
	return nil, nil
}

func TestMemoryObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := make(gate)
		layer, _ := system.NewMemory(t.Context(), "gate", g, parrot, 0)
		search := func(query string) cb.Reply {
			reply, _ := layer.Process(t.Context(), cb.Request{Question: query, Memory: &cb.MemoryStep{Op: cb.MemorySearch, Query: query}})
			return reply
		}
		go search("slow")
		g <- struct{}{}
		start := time.Now()
		reply := search("quick")
		if time.Since(start) != time.Minute || reply.Latency != 0 {
			t.Errorf("after waiting %v for its turn, a search has the latency %v", time.Since(start), reply.Latency)
		}
		if reply.Forwarded[0].Uncounted == "" {
			t.Error("a memory that is not connected passes for free")
		}
	})
}
