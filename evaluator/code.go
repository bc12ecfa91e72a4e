package evaluator

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"contextbench/core"
	"contextbench/evaluator/internal/solution"
	"contextbench/internal/sandbox"
)

// Code gives pass_at_1: 1 if the Python program in the reply passes all of [core.Example.Tests]. It runs programs in a
// sandbox, as many at once as there are cores. The extracted text is the code, under a comment on why it failed.
type Code struct {
	// Unsafe runs programs with no sandbox, where they can reach the network and the user's files.
	Unsafe bool

	mu  sync.Mutex
	box *sandbox.Sandbox
}

// Fields implements [core.Evaluator].
func (*Code) Fields(example core.Example) []string {
	if example.Tests == nil {
		return nil
	}
	return []string{"pass_at_1"}
}

// Prepare finds Python and a sandbox that works, or says what to install.
func (c *Code) Prepare(ctx context.Context) error {
	_, err := c.prepared(ctx)
	return err
}

func (c *Code) prepared(ctx context.Context) (*sandbox.Sandbox, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.box != nil {
		return c.box, nil
	}
	find := sandbox.Find
	if c.Unsafe {
		find = sandbox.Unconfined
	}
	var err error
	switch c.box, err = find(ctx); {
	case err == nil:
		return c.box, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case c.Unsafe || errors.Is(err, sandbox.ErrNoPython):
		return nil, core.BadInput("pass_at_1 runs the model's code, but %w", err)
	}
	return nil, core.BadInput("pass_at_1 runs the model's code, but %w; "+
		"or pass --unsafe-no-sandbox to let that code reach your files and network", err)
}

// Settings names the sandbox and the version of Python that Prepare found.
func (c *Code) Settings() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.box == nil {
		return nil
	}
	return map[string]string{"sandbox": c.box.Name, "python": c.box.Python}
}

// Score implements [core.Evaluator]. A sandbox that fails is an error, never a score.
func (c *Code) Score(ctx context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	if example.Tests == nil {
		return core.Score{Unscored: "the example has no tests"}, nil
	}
	box, err := c.prepared(ctx)
	if err != nil {
		return core.Score{}, err
	}
	verdict, err := solution.Check(ctx, box, *example.Tests, answer.Text)
	switch {
	case errors.Is(err, solution.ErrUntestable):
		return core.Score{Unscored: err.Error()}, nil
	case err != nil:
		return core.Score{}, err
	case verdict.Failure != "":
		extracted := fmt.Sprintf("# %s\n%.2000s", verdict.Failure, verdict.Code)
		return core.Score{Values: map[string]float64{"pass_at_1": 0}, Extracted: extracted}, nil
	}
	return core.Score{Values: map[string]float64{"pass_at_1": 1}, Extracted: fmt.Sprintf("%.2000s", verdict.Code)}, nil
}
