package core

import (
	"context"
	"errors"
)

// A Driver has an outside agent work on an example. The agent makes the requests itself, and the driver scores the work.
type Driver interface {
	// Check refuses agents and tasks that cannot work. It is called before any request, with the ids of the examples that
	// are going to be driven, if there are any.
	Check(ctx context.Context, ids []string) error
	// Identity describes all that decides how the agent of the named system works, besides the example. A stored task
	// is reused only while that stays the same. It is only ever hashed.
	Identity(system string) string
	// Drive runs the agent of the named system to its end, and is called from several goroutines at once. It returns
	// only after every call of ask has returned. An error fails the example, unless it is [ErrFatal].
	Drive(ctx context.Context, example Example, system string, ask AskFunc) (Task, error)
}

// An AskFunc passes one call of an agent through the system, and bills it to the task. It may be called from several
// goroutines at once. The request needs an Envelope. After [ErrStepLimit], the driver should stop the agent and return the
// outcome [OutOfSteps]. When the run stops, as at its budget, the context given to Drive is cancelled.
type AskFunc func(ctx context.Context, request Request) (Reply, error)

// ErrStepLimit says that a task has made all the calls that [Settings.MaxSteps] allows.
var ErrStepLimit = errors.New("the task reached its limit of steps")

// DefaultTaskSteps is the limit of calls in one task of a [Driver].
const DefaultTaskSteps = 300

// TaskScore names the score of a [Task].
const TaskScore = "success"

// A Task is how an agent's work on one example ended.
type Task struct {
	// Outcome is [Answered] if the agent ended by itself, and else [OutOfSteps] or [OutOfTime]. Those score 0.
	Outcome Outcome `json:"outcome"`
	// Passed is set if the task's check succeeded.
	Passed bool `json:"passed"`
	// Seconds is the agent's wall time.
	Seconds float64 `json:"seconds"`
	// Diff is what the agent changed. AgentOutput and CheckOutput are the ends of what the agent and the check printed.
	// The driver bounds their size.
	Diff        string `json:"diff,omitempty"`
	AgentOutput string `json:"agent_output,omitempty"`
	CheckOutput string `json:"check_output,omitempty"`
}
