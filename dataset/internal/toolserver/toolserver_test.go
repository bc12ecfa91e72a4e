package toolserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"contextbench/core"
	"contextbench/internal/secret"
	"contextbench/prompt"
)

// With SERVE set, the test binary is the server.
func TestMain(m *testing.M) {
	switch os.Getenv("SERVE") {
	case "":
		os.Exit(m.Run())
	case "tools":
		serve()
	case "silence":
		time.Sleep(time.Hour)
	default:
		fmt.Fprintln(os.Stderr, "no database")
		os.Exit(3)
	}
}

func serve() {
	server, count := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ServerOptions{PageSize: 2}), 0
	add := func(name string, run func(arguments string) (*mcp.CallToolResult, error)) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return run(string(r.Params.Arguments))
			})
	}
	says := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	add("count.up", func(string) (*mcp.CallToolResult, error) { count++; return says(fmt.Sprint(count)), nil })
	add("count_up", func(arguments string) (*mcp.CallToolResult, error) { return says(arguments), nil })
	add("keys", func(string) (*mcp.CallToolResult, error) {
		return says(os.Getenv("OPENAI_API_KEY") + os.Getenv("COPY") + "|" + os.Getenv("OWN_TOKEN")), nil
	})
	add("fail", func(string) (*mcp.CallToolResult, error) {
		result := says("no such row")
		result.IsError = true
		return result, nil
	})
	add("refuse", func(string) (*mcp.CallToolResult, error) { return nil, errors.New("not allowed") })
	add("picture", func(string) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{Data: []byte("png"), MIMEType: "image/png"}}}, nil
	})
	add("hang", func(string) (*mcp.CallToolResult, error) { time.Sleep(time.Hour); return nil, nil })
	add("die", func(string) (*mcp.CallToolResult, error) { panic("out of memory") })
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func command(mode string) string {
	return fmt.Sprintf("SERVE=%s GOTRACEBACK=none OWN_TOKEN=made-up-own-token %q", mode, os.Args[0])
}

func started(t *testing.T) *Server {
	t.Helper()
	s, err := Start(t.Context(), command("tools"), time.Minute, secret.NewSet(8, "made-up-key"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func call(t *testing.T, s *Server, name, arguments string) (string, error) {
	results, err := s.Next(t.Context(), core.Reply{ToolCalls: []core.ToolCall{{ID: "c", Function: core.FunctionCall{Name: name, Arguments: arguments}}}})
	if err != nil {
		return "", err
	}
	return results[0].Text(), nil
}

func TestCallsGetResultsAndEachServerHasItsOwnState(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "made-up-key")
	t.Setenv("COPY", "made-up-key")
	for range 2 {
		s := started(t)
		names := []string{"count_up", "count_up_2", "die", "fail", "hang", "keys", "picture", "refuse"}
		if got := (prompt.Prompt{Tools: s.Tools}).ToolNames(); !slices.Equal(got, names) {
			t.Errorf("the tools are %v", got)
		}
		for _, step := range [][3]string{
			{"count_up", "", "1"},
			{"count_up", "null", "2"},
			{"count_up_2", `{"id": 12345678901234567890}`, `{"id":12345678901234567890}`},
			{"count_up", `{"id": `, "Error: the arguments must be one JSON object."},
			{"fail", "{}", "Error: no such row"},
			{"refuse", "{}", "Error: not allowed"},
			{"keys", "{}", "|***"},
			{"picture", "{}", "[content that is not text was left out]"},
			{"rm", "{}", `Error: there is no tool named "rm". The tools are ` + strings.Join(names, ", ") + "."},
		} {
			if got, err := call(t, s, step[0], step[1]); got != step[2] {
				t.Errorf("%s(%s) = %q, %v; want %q", step[0], step[1], got, err, step[2])
			}
		}
		if s.Close(); s.process.Err() == nil {
			t.Error("the server outlived its episode")
		}
	}
}

func TestAServerThatDiesOrHangsIsAnError(t *testing.T) {
	check := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, core.ErrFatal) {
			t.Errorf("err = %v, want one for a single task with %q", err, want)
		}
	}
	_, err := call(t, started(t), "die", "{}")
	check(err, "the MCP server did not answer a call of die")

	s := started(t)
	s.timeout = 50 * time.Millisecond
	_, err = call(t, s, "hang", "{}")
	check(err, "no answer within 50ms")

	_, err = Start(t.Context(), command("nothing"), time.Minute, nil)
	check(err, "no database")
	_, err = Start(t.Context(), command("silence"), 50*time.Millisecond, nil)
	check(err, "no answer within 50ms")
}
