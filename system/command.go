package system

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	cb "contextbench"
	"contextbench/internal/process"
	"contextbench/internal/secret"
)

const (
	defaultCommandTimeout = 5 * time.Minute
	// maxFalseStarts is how often a program that has never replied may fail before the run gives it up.
	maxFalseStarts = 10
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
	command string
	secrets secret.Set // the upstream's, which the program does not inherit
	timeout time.Duration
	meter   programMeter

	mu          sync.Mutex
	program     *program
	replied     bool // whether it ever has
	falseStarts int
	err         error // why no program will be started again
}

// StartCommand starts a program, whose command is split into words as a shell would. It has timeout (0 means five
// minutes) to start reading, and again for each request once those before it are answered. With a nil upstream, a
// rewritten prompt gives [cb.Unanswered]. Call Close when done.
func StartCommand(ctx context.Context, name, command string, upstream cb.System, timeout time.Duration) (*Command, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &Command{
		front:   newFront(name, cb.KindCommand, nil, upstream),
		command: command,
		timeout: cmp.Or(timeout, defaultCommandTimeout),
	}
	if model := endpointOf(upstream); model != nil {
		c.secrets = model.Secrets
	}
	addCommand(&c.profile, command, c.secrets)
	var err error
	if c.meter, err = meterProgram(command, upstream); err != nil {
		return nil, err
	}
	if c.program, err = startProgram(command, c.secrets, c.meter.env, c.timeout); err != nil {
		c.meter.close()
		return nil, err
	}
	return c, nil
}

// Process hands the request to the program, and what that makes of it to the upstream.
func (c *Command) Process(ctx context.Context, request cb.Request) (cb.Reply, error) {
	var response *string
	bill := c.meter.open(ctx, request)
	line, took, err := c.ask(ctx, request)
	if err == nil {
		request, response, err = readOutput(line, request, c.secrets.With(process.Secrets(c.command)))
	}
	var reply cb.Reply
	switch bill.close(response); {
	case err != nil:
	case response != nil:
		reply = cb.Reply{Text: *response, Latency: took}
	default:
		reply, err = c.forward(ctx, request, took)
	}
	return bill.onto(reply), err
}

// Settle waits for the calls that the program makes after its last reply.
func (c *Command) Settle(ctx context.Context) {
	c.meter.settle(ctx)
	c.front.Settle(ctx)
}

// Notes describes the program's calls that are in no figure.
func (c *Command) Notes() []string { return c.meter.notes() }

// Close ends the program and its children.
func (c *Command) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cb.Fatal("%s has been closed", c.Name())
	c.program.close()
	c.meter.close()
	return nil
}

func (c *Command) ask(ctx context.Context, request cb.Request) (line []byte, took time.Duration, err error) {
	for {
		c.mu.Lock()
		p, err := c.program, c.err
		c.mu.Unlock()
		if err != nil {
			return nil, 0, err
		}
		result := p.ask(ctx, request)
		if fatal := c.mend(ctx, p); fatal != nil {
			return nil, 0, fatal
		}
		if !errors.Is(result.err, errAskAgain) {
			return result.line, result.took, result.err
		}
	}
}

// mend replaces p if it has failed and its failure has been charged to a request. It fails if that is hopeless.
func (c *Command) mend(ctx context.Context, p *program) error {
	replied, failure := p.status()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replied = c.replied || replied
	if failure == nil || c.program != p || c.err != nil {
		return nil
	}
	if !c.replied {
		c.falseStarts++
	}
	switch {
	case !c.replied && errors.Is(failure, errNotReading):
		c.err = cb.Fatal("%s cannot start: %w", c.Name(), failure)
		return c.err
	case c.falseStarts == maxFalseStarts:
		c.err = cb.Fatal("%s failed %d times and has never replied: %w", c.Name(), maxFalseStarts, failure)
		return c.err
	}
	next, err := startProgram(c.command, c.secrets, c.meter.env, c.timeout)
	if err != nil {
		c.err = cb.Fatal("%s: %s, after %w", c.Name(), err.Error(), failure) // by now err is no longer bad input
		return c.err
	}
	c.program = next
	// Either the first request ended the program, or it cannot start. If it cannot, it also ends when sent nothing.
	if !c.replied && c.falseStarts == 1 && errors.Is(failure, errEnded) {
		select {
		case <-next.process.Done():
			c.err = cb.Fatal("%s cannot start: %w", c.Name(), next.process.Err())
		case <-time.After(p.lifetime*3/2 + 500*time.Millisecond):
		case <-ctx.Done():
		}
	}
	return c.err
}
