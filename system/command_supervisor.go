package system

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/process"
	"contextbench/internal/secret"
)

const (
	defaultCommandTimeout = 5 * time.Minute
	// maxFailedStarts is how often a program that has never replied may fail before the run stops.
	maxFailedStarts = 10
)

// A supervisor runs a program that reads and writes lines of JSON, together with its meter. It restarts the program
// when that fails.
type supervisor struct {
	name, command string
	secrets       secret.Set // the upstream's, which the program does not inherit
	hidden        secret.Set // those and the command's own
	timeout       time.Duration
	meter         programMeter

	mu           sync.Mutex
	program      *program
	replied      bool // whether the program has ever replied
	failedStarts int
	err          error // why no program will be started again
}

// startSupervisor starts the command of a system, and adds it to that system's profile.
func startSupervisor(ctx context.Context, profile *core.Profile, command string, upstream core.System, timeout time.Duration) (*supervisor, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s := &supervisor{name: profile.Name, command: command, timeout: cmp.Or(timeout, defaultCommandTimeout)}
	if model := endpointOf(upstream); model != nil {
		s.secrets = model.Secrets
	}
	s.hidden = s.secrets.With(process.Secrets(command))
	addCommand(profile, command, s.secrets)
	var err error
	if s.meter, err = meterProgram(command, upstream); err != nil {
		return nil, err
	}
	if s.program, err = startProgram(command, s.secrets, s.meter.env, s.timeout); err != nil {
		s.meter.close()
		return nil, err
	}
	return s, nil
}

// close ends the program and its children, and then the meter.
func (s *supervisor) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = core.Fatal("%s has been closed", s.name)
	s.program.close()
	s.meter.close()
}

// current returns the program that is running now.
func (s *supervisor) current() (*program, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.program, s.err
}

// ask is like askOnce, but asks the restarted program again if another request made it fail.
func (s *supervisor) ask(ctx context.Context, input func(id string) any) (line []byte, took time.Duration, err error) {
	for {
		running, err := s.current()
		if err != nil {
			return nil, 0, err
		}
		if line, took, err = s.askOnce(ctx, running, input); !errors.Is(err, errAskAgain) {
			return line, took, err
		}
	}
}

// askOnce writes the JSON of input, and returns the reply or the error that it reports.
func (s *supervisor) askOnce(ctx context.Context, running *program, input func(id string) any) (line []byte, took time.Duration, err error) {
	result := running.ask(ctx, input)
	if err := cmp.Or(s.restart(ctx, running), result.err); err != nil {
		return nil, 0, err
	}
	return result.line, result.took, reportedError(result.line, s.hidden)
}

// restart replaces p if it has failed and a request has been given that error. It fails if the program cannot work at all.
func (s *supervisor) restart(ctx context.Context, p *program) error {
	replied, failure := p.status()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replied = s.replied || replied
	if failure == nil || s.program != p || s.err != nil {
		return nil
	}
	if !s.replied {
		s.failedStarts++
	}
	switch {
	case !s.replied && errors.Is(failure, errNotReading):
		s.err = core.Fatal("%s cannot start: %w", s.name, failure)
		return s.err
	case s.failedStarts == maxFailedStarts:
		s.err = core.Fatal("%s failed %d times and has never replied: %w", s.name, maxFailedStarts, failure)
		return s.err
	}
	next, err := startProgram(s.command, s.secrets, s.meter.env, s.timeout)
	if err != nil {
		s.err = core.Fatal("%s: %s, after %w", s.name, err.Error(), failure) // by now err is no longer bad input
		return s.err
	}
	s.program = next
	// Either the first request made the program exit, or the program cannot start at all. In the second case, it also
	// exits when it is sent nothing.
	if !s.replied && s.failedStarts == 1 && errors.Is(failure, errEnded) {
		select {
		case <-next.process.Done():
			s.err = core.Fatal("%s cannot start: %w", s.name, next.process.Err())
		case <-time.After(p.lifetime*3/2 + 500*time.Millisecond):
		case <-ctx.Done():
		}
	}
	return s.err
}
