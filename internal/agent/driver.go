// Package agent runs an outside coding agent on tasks. Each run gets a fresh working copy in a sandbox, and a gateway
// that turns the agent's calls into requests. The package also makes tasks from a repository's history.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"contextbench/core"
	"contextbench/internal/process"
	"contextbench/internal/redact"
	"contextbench/internal/sandbox"
	"contextbench/internal/words"
	"contextbench/prompt"
)

// An Agent is how one system works on tasks.
type Agent struct {
	// Command is split into words as a shell would, with no expansion.
	Command string
	// Setup is a shell command that runs after the task's own.
	Setup string
	// Model, if set, and API tell a known agent what to ask for.
	Model string
	API   prompt.API
}

// A Driver is the [core.Driver] of one file of tasks.
type Driver struct {
	*workspace
	agents map[string]*command // by system
	tasks  map[string]task     // by id
}

// NewDriver resolves the tasks that [dataset.OpenTasks] has read, and becomes their driver. Their repositories are
// relative to folder. Agents are by the names of their systems. Call Close when done.
func NewDriver(ctx context.Context, tasks *core.Dataset, folder string, agents map[string]Agent, o Options) (_ *Driver, err error) {
	d := &Driver{agents: map[string]*command{}, tasks: map[string]task{}}
	o.Hidden = append(slices.Clip(o.Hidden), tasks.Source)
	resolver := resolver{folder, o.Hidden, map[string]source{}}
	var examples []core.Example
	for example, err := range tasks.Examples {
		if err != nil {
			return nil, err
		}
		t, err := resolver.resolve(ctx, example.Detail)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), core.BadInput("%s, %w", tasks.Source, inTask(example.ID, err)))
		}
		d.tasks[example.ID], example.Detail = t, t.encode()
		examples = append(examples, example)
	}
	for _, repo := range resolver.sources {
		o.Hidden = append(o.Hidden, repo.paths...)
	}
	for system, a := range agents {
		if d.agents[system], err = parseCommand(a); err != nil {
			return nil, core.BadInput("the agent of %s: %w", system, err)
		}
	}
	if d.workspace, err = newWorkspace(ctx, o); err != nil {
		return nil, err
	}
	for _, c := range d.agents {
		if filepath.IsAbs(c.words[0]) {
			c.readable = append(c.readable, d.view.usable(program(c.words[0]))...)
		}
	}
	tasks.Examples, tasks.Driver = core.NewDataset("", examples...).Examples, d
	return d, nil
}

// inTask names the task that err is about. The error may quote the task, or the output of its commands.
func inTask(id string, err error) error {
	return fmt.Errorf("task %w", redact.Errorf("%s: %w", id, err))
}

// Identity implements [core.Driver].
func (d *Driver) Identity(system string) string {
	c := d.agents[system]
	return fmt.Sprintf("%q %q %v %v %q", c.Agent, c.digests, d.TimeLimit, d.Unsafe, d.Readable)
}

// Check implements [core.Driver]. The agents come first, since the tasks take much longer.
func (d *Driver) Check(ctx context.Context, ids []string) error {
	d.Say("checking " + words.Count(len(ids), "task") + " before any request")
	tried := map[Agent]bool{}
	for _, system := range slices.Sorted(maps.Keys(d.agents)) {
		if c := d.agents[system]; !tried[c.Agent] {
			tried[c.Agent] = true
			if err := d.checkAgent(ctx, c, d.tasks[ids[0]]); err != nil {
				return cmp.Or(ctx.Err(), core.BadInput("the system %s cannot run on %w", system, inTask(ids[0], err)))
			}
		}
	}
	return d.checkTasks(ctx, ids)
}

// checkTasks names all the tasks that are at fault, since checking them again after each repair would take long.
func (d *Driver) checkTasks(ctx context.Context, ids []string) error {
	faults, progress := make([]error, len(ids)), rate.Sometimes{Interval: 30 * time.Second}
	progress.Do(func() {}) // its first call always runs
	var group errgroup.Group
	group.SetLimit(max(1, d.Workers))
	for i, id := range ids {
		group.Go(func() error {
			progress.Do(func() { d.Say(fmt.Sprintf("checking task %d of %d", i+1, len(ids))) })
			if err := d.validate(ctx, d.tasks[id]); err != nil {
				faults[i] = inTask(id, err)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in faults
	if faults = slices.DeleteFunc(faults, func(err error) bool { return err == nil }); len(faults) > 0 {
		return cmp.Or(ctx.Err(), core.BadInput("%d of %s cannot be used, so nothing was sent:\n%w",
			len(faults), words.Count(len(ids), "task"), errors.Join(faults...)))
	}
	return nil
}

// checkAgent runs a system's setup on a task, and looks for its program.
func (d *Driver) checkAgent(ctx context.Context, c *command, t task) error {
	if err := d.checkReadable(ctx, c.readable); err != nil {
		return err
	}
	if c.Setup == "" && c.installed {
		t.Setup = "" // the program does not depend on it
	}
	w, err := d.checkOut(ctx, t, c)
	if err != nil {
		return err
	}
	defer w.remove()
	code, _, err := w.run(ctx, sandbox.Command{Args: []string{"sh", "-c", `command -v "$0"`, c.words[0]}, Env: c.variables})
	if err == nil && code != 0 {
		return fmt.Errorf("its agent %s was not found: install it outside the task's repository, let every user run it, "+
			"and put it on PATH or give its path", c.words[0])
	}
	return err
}

// Drive implements [core.Driver].
func (d *Driver) Drive(ctx context.Context, example core.Example, system string, ask core.AskFunc) (result core.Task, err error) {
	w, err := d.checkOut(ctx, d.tasks[example.ID], d.agents[system])
	if err != nil {
		return result, err
	}
	defer w.remove()
	if err := w.markStart(ctx); err != nil {
		return result, err
	}
	result, lastFailure, err := w.runAgent(ctx, example.Question, ask)
	if err != nil {
		return result, err
	}
	if result.Diff, err = w.diff(ctx); err != nil || result.Outcome != core.Answered {
		return result, err
	}
	code, output, err := w.check(ctx)
	if result.Passed, result.CheckOutput = code == 0 && err == nil, output; err == nil && !result.Passed && lastFailure != nil {
		err = fmt.Errorf("the agent stopped after a call had failed: %w", lastFailure) // that says nothing of its skill
	}
	return result, err
}

// runAgent runs the agent behind a gateway. It also returns the error of the agent's last call.
func (w *workingCopy) runAgent(ctx context.Context, question string, ask core.AskFunc) (result core.Task, lastFailure, err error) {
	address, err := w.executor.Address()
	if err != nil {
		return result, nil, err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	g := newGateway(ctx, ask, stop)
	launch := w.agent.launch(question, "http://"+address, g.key)
	if launch.settings != nil {
		if err := w.addSettings("home/"+launch.settingsFile, launch.settings); err != nil {
			return result, nil, fmt.Errorf("writing the agent's settings: %w", err)
		}
	}
	start := time.Now()
	code, output, err := w.run(running, sandbox.Command{
		Args: launch.args, Env: launch.env, Stdin: launch.stdin, Listen: address, Serve: g.serve,
	})
	result = core.Task{Outcome: core.Answered, Seconds: time.Since(start).Seconds(), AgentOutput: process.Secrets(w.agent.Command).Hide(output)}
	if code != 0 {
		result.AgentOutput += fmt.Sprintf("\n[the agent exited with code %d]", code)
	}
	g.close()
	switch err = cmp.Or(context.Cause(running), err); {
	case errors.Is(err, core.ErrStepLimit):
		result.Outcome = core.OutOfSteps
		return result, nil, nil
	case errors.Is(err, errOutOfTime):
		result.Outcome = core.OutOfTime
	case err != nil:
		return result, nil, err
	}
	if g.answered == 0 && g.lastFailure != nil {
		return result, nil, fmt.Errorf("every call of the agent failed: %w", g.lastFailure)
	} else if g.answered == 0 {
		ended := "It has ended"
		if result.Outcome == core.OutOfTime {
			ended = "It reached the time limit"
		}
		return result, nil, fmt.Errorf("the agent made no call through the gateway: have it read OPENAI_BASE_URL or "+
			"ANTHROPIC_BASE_URL, or pass it {url} and {key} in its command. %s%s", ended, quoted(result.AgentOutput))
	}
	return result, g.lastFailure, nil
}
