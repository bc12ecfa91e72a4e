package system

import (
	"context"
	"time"

	"contextbench/core"
	"contextbench/internal/rewrite"
)

// A Command is a long-lived program that rewrites or answers requests. It reads a line of JSON for each, with id,
// context, question, messages and any tools. In any order, it writes a line for each with the id and one of: a new
// context or new messages, which go to the upstream; a final response; an error.
//
// Where the upstream is an endpoint, the program's own calls to the model go there through a meter, and join the bill.
//
// If the program ends, hangs or writes anything else, the oldest request that it has not answered fails. The program
// is started again, and gets the other requests once more.
type Command struct {
	front
	supervisor *supervisor
}

// StartCommand starts a program, whose command is split into words as a shell would. It has timeout (0 means five
// minutes) to start reading, and again for each request once those before it are answered. With a nil upstream, a
// rewritten prompt gives [core.Unanswered]. Call Close when done.
func StartCommand(ctx context.Context, name, command string, upstream core.System, timeout time.Duration) (*Command, error) {
	c := &Command{front: newFront(name, core.KindCommand, nil, upstream)}
	var err error
	if c.supervisor, err = startSupervisor(ctx, &c.profile, command, upstream, timeout); err != nil {
		return nil, err
	}
	return c, nil
}

// Process sends the request to the program, and sends the program's rewritten prompt to the upstream.
func (c *Command) Process(ctx context.Context, request core.Request) (core.Reply, error) {
	var response *string
	bill := c.supervisor.meter.open(ctx, request)
	line, took, err := c.supervisor.ask(ctx, func(id string) any { return rewrite.Show(id, request) })
	if err == nil {
		request, response, err = readOutput(line, request)
	}
	var reply core.Reply
	switch bill.close(response); {
	case err != nil:
	case response != nil:
		reply = core.Reply{Text: *response, Latency: took}
	default:
		reply, err = c.forward(ctx, request, took)
	}
	return bill.addTo(reply), err
}

// Settle waits for the calls that the program makes after its last reply.
func (c *Command) Settle(ctx context.Context) {
	c.supervisor.meter.settle(ctx)
	c.front.Settle(ctx)
}

// Notes describes the program's calls that are in no figure.
func (c *Command) Notes() []string { return c.supervisor.meter.notes() }

// Close ends the program and its children.
func (c *Command) Close() error {
	c.supervisor.close()
	return nil
}
