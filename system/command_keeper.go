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
	// maxFalseStarts is how often a program that has never replied may fail before the run gives it up.
	maxFalseStarts = 10
)

// A keeper keeps a program that speaks lines of JSON running, with its meter, and starts it again when it fails.
type keeper struct {
	name, command string
	secrets       secret.Set // the upstream's, which the program does not inherit
	hidden        secret.Set // those and the command's own
	timeout       time.Duration
	meter         programMeter

	mu          sync.Mutex
	program     *program
	replied     bool // whether it ever has
	falseStarts int
	err         error // why no program will be started again
}

// startKeeper starts the command of a system, and adds it to that system's profile.
func startKeeper(ctx context.Context, profile *core.Profile, command string, upstream core.System, timeout time.Duration) (*keeper, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	k := &keeper{name: profile.Name, command: command, timeout: cmp.Or(timeout, defaultCommandTimeout)}
	if model := endpointOf(upstream); model != nil {
		k.secrets = model.Secrets
	}
	k.hidden = k.secrets.With(process.Secrets(command))
	addCommand(profile, command, k.secrets)
	var err error
	if k.meter, err = meterProgram(command, upstream); err != nil {
		return nil, err
	}
	if k.program, err = startProgram(command, k.secrets, k.meter.env, k.timeout); err != nil {
		k.meter.close()
		return nil, err
	}
	return k, nil
}

// close ends the program and its children, and then the meter.
func (k *keeper) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.err = core.Fatal("%s has been closed", k.name)
	k.program.close()
	k.meter.close()
}

// current returns the program's present life.
func (k *keeper) current() (*program, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.program, k.err
}

// ask is askOnce, in as many lives as it takes.
func (k *keeper) ask(ctx context.Context, input func(id string) any) (line []byte, took time.Duration, err error) {
	for {
		life, err := k.current()
		if err != nil {
			return nil, 0, err
		}
		if line, took, err = k.askOnce(ctx, life, input); !errors.Is(err, errAskAgain) {
			return line, took, err
		}
	}
}

// askOnce writes the JSON of input, and returns the reply or the error that it reports.
func (k *keeper) askOnce(ctx context.Context, life *program, input func(id string) any) (line []byte, took time.Duration, err error) {
	result := life.ask(ctx, input)
	if err := cmp.Or(k.mend(ctx, life), result.err); err != nil {
		return nil, 0, err
	}
	return result.line, result.took, reportedError(result.line, k.hidden)
}

// mend replaces p if it has failed and its failure has been charged to a request. It fails if that is hopeless.
func (k *keeper) mend(ctx context.Context, p *program) error {
	replied, failure := p.status()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.replied = k.replied || replied
	if failure == nil || k.program != p || k.err != nil {
		return nil
	}
	if !k.replied {
		k.falseStarts++
	}
	switch {
	case !k.replied && errors.Is(failure, errNotReading):
		k.err = core.Fatal("%s cannot start: %w", k.name, failure)
		return k.err
	case k.falseStarts == maxFalseStarts:
		k.err = core.Fatal("%s failed %d times and has never replied: %w", k.name, maxFalseStarts, failure)
		return k.err
	}
	next, err := startProgram(k.command, k.secrets, k.meter.env, k.timeout)
	if err != nil {
		k.err = core.Fatal("%s: %s, after %w", k.name, err.Error(), failure) // by now err is no longer bad input
		return k.err
	}
	k.program = next
	// Either the first request ended the program, or it cannot start. If it cannot, it also ends when sent nothing.
	if !k.replied && k.falseStarts == 1 && errors.Is(failure, errEnded) {
		select {
		case <-next.process.Done():
			k.err = core.Fatal("%s cannot start: %w", k.name, next.process.Err())
		case <-time.After(p.lifetime*3/2 + 500*time.Millisecond):
		case <-ctx.Done():
		}
	}
	return k.err
}
