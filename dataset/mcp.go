package dataset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"contextbench/core"
	"contextbench/dataset/internal/toolserver"
	"contextbench/internal/process"
	"contextbench/internal/secret"
)

// An MCP is a server of the Model Context Protocol, on standard input and output, whose tools a model calls for real.
type MCP struct {
	// Command is split into words as a shell would, and inherits no key. Leading NAME=VALUE words set variables.
	Command string
	// Timeout bounds the server's start, and each call. 0 means five minutes.
	Timeout time.Duration
	// Secrets are withheld from the server, whatever the variables that hold them are called.
	Secrets []string
}

// String is the command without its credentials.
func (m MCP) String() string { return process.Secrets(m.Command).Hide(m.Command) }

// Tools starts the server once, to list its tools in OpenAI's form. A server that cannot is [core.ErrBadInput].
func (m MCP) Tools(ctx context.Context) (json.RawMessage, error) {
	server, err := m.start(ctx)
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, core.ErrBadInput) {
			err = core.BadInput("%w", err)
		}
		return nil, err
	}
	defer server.Close()
	return server.Tools, nil
}

// Loop makes each example of d a closed loop that offers tools, which are those of [MCP.Tools] or some of them. Each
// example and system gets a server of its own.
func (m MCP) Loop(d core.Dataset, tools json.RawMessage) core.Dataset {
	examples, closed := d.Examples, d.Start != nil
	d.Source += ", with the tools of " + m.String()
	d.Examples = func(yield func(core.Example, error) bool) {
		for example, err := range examples {
			if err == nil && (closed || len(example.Tools) > 0 || example.Envelope != nil || example.Replay) {
				err = core.BadInput("--mcp is for plain questions, and %s has tools of its own or is a replay: give it a run without --mcp", d.Name)
			}
			if example.Tools = tools; !yield(example, err) || err != nil {
				return
			}
		}
	}
	d.Start = func(ctx context.Context, _ core.Example) (core.Episode, error) {
		server, err := m.start(ctx)
		if err != nil {
			return nil, err
		}
		server.Tools = tools
		return server, nil
	}
	return d
}

func (m MCP) start(ctx context.Context) (*toolserver.Server, error) {
	return toolserver.Start(ctx, m.Command, cmp.Or(m.Timeout, 5*time.Minute), secret.NewSet(8, m.Secrets...))
}
