// Package toolserver runs a user's MCP server, and turns a model's calls into its results.
package toolserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"contextbench/core"
	"contextbench/internal/process"
	"contextbench/internal/secret"
	"contextbench/prompt"
)

// A Server is a running MCP server, and a [core.Episode] that lasts until a reply calls no tool.
type Server struct {
	// Tools are those that may be called, in OpenAI's form. At first they are all that the server has.
	Tools json.RawMessage

	names   map[string]string // maps the name that the model sees to the server's own
	process *process.Process
	session *mcp.ClientSession
	timeout time.Duration
	secrets secret.Set
}

// Start runs command and lists its tools. Timeout bounds that, and each later call.
func Start(ctx context.Context, command string, timeout time.Duration, secrets secret.Set) (*Server, error) {
	running, err := process.Start(command, process.Options{Pipes: true, Secrets: secrets})
	if err != nil {
		return nil, err
	}
	s := &Server{process: running, timeout: timeout, secrets: secrets.With(process.Secrets(command))}
	err = s.withTimeout(ctx, func(ctx context.Context) (err error) {
		client := mcp.NewClient(&mcp.Implementation{Name: "context-bench", Version: core.Version},
			&mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}) // no roots, which would replace a server's own folders
		if s.session, err = client.Connect(ctx, &mcp.IOTransport{Reader: running.Stdout, Writer: running.Stdin}, nil); err != nil {
			return err
		}
		return s.list(ctx)
	})
	if err != nil {
		defer s.Close()
		return nil, s.failure(ctx, "list its tools", err)
	}
	return s, nil
}

// withTimeout stops the server if ask takes too long. That also ends a write that the server does not read.
func (s *Server) withTimeout(ctx context.Context, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("no answer within %s (--timeout)", s.timeout))
	defer cancel()
	defer context.AfterFunc(ctx, s.process.Stop)()
	err := ask(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// failure says what went wrong, with the end of the server's output.
func (s *Server) failure(ctx context.Context, task string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	select { // its output closes a moment before it is seen to end
	case <-s.process.Done():
	case <-time.After(300 * time.Millisecond):
	}
	message := fmt.Sprintf("the MCP server did not %s: %s", task, s.process.Hide(err.Error()))
	if ended := s.process.Err(); ended != nil {
		return fmt.Errorf("%s; it ended with %w", message, ended)
	}
	return errors.New(strings.TrimSpace(message + "\n" + s.process.Output()))
}

// Next runs the calls of reply in order. What the server refuses goes to the model as a result.
func (s *Server) Next(ctx context.Context, reply core.Reply) (results []core.Message, _ error) {
	for _, call := range reply.ToolCalls {
		text, err := s.run(ctx, call.Function)
		if err != nil {
			return nil, s.failure(ctx, "answer a call of "+call.Function.Name, err)
		}
		results = append(results, prompt.NewResult(call.ID, cmp.Or(s.secrets.Scrub(text), "(no output)")))
	}
	return results, nil
}

func (s *Server) run(ctx context.Context, call core.FunctionCall) (text string, err error) {
	if offered := (prompt.Prompt{Tools: s.Tools}).ToolNames(); !slices.Contains(offered, call.Name) {
		return fmt.Sprintf("Error: there is no tool named %.80q. The tools are %s.", call.Name, strings.Join(offered, ", ")), nil
	}
	arguments := map[string]json.RawMessage{}
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(call.Arguments), "{}")), &arguments); err != nil {
		return "Error: the arguments must be one JSON object.", nil
	}
	err = s.withTimeout(ctx, func(ctx context.Context) error {
		result, err := s.session.CallTool(ctx, &mcp.CallToolParams{Name: cmp.Or(s.names[call.Name], call.Name), Arguments: arguments})
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && !errors.Is(err, mcp.ErrConnectionClosed) {
			text, err = "Error: "+refusal.Message, nil
		} else if err == nil {
			text = textOf(result)
		}
		return err
	})
	return text, err
}

// Close lets the server end by itself when its input closes, as the protocol asks, and then stops it and its children.
func (s *Server) Close() error {
	s.process.Stdin.Close()
	select {
	case <-s.process.Done():
	case <-time.After(500 * time.Millisecond):
	}
	s.process.Stop()
	if s.session != nil {
		s.session.Close()
	}
	return nil
}
