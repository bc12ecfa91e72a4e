package core

import (
	"errors"
	"fmt"
)

// Classes of error, to be matched with [errors.Is].
var (
	// ErrBadInput marks a mistake in the settings or the data, found before any request.
	ErrBadInput = errors.New("bad input")
	// ErrFatal marks a failure that every later request would meet too, such as a refused key. It stops the run.
	ErrFatal = errors.New("cannot go on")
	// ErrInterrupted ends a run whose [Run.Drain] was closed.
	ErrInterrupted = errors.New("interrupted")
)

// BadInput is like [fmt.Errorf], and its error matches [ErrBadInput].
func BadInput(format string, args ...any) error {
	return classed{fmt.Errorf(format, args...), ErrBadInput}
}

// Fatal is like [fmt.Errorf], and its error matches [ErrFatal].
func Fatal(format string, args ...any) error {
	return classed{fmt.Errorf(format, args...), ErrFatal}
}

type classed struct {
	error
	class error
}

func (c classed) Unwrap() []error { return []error{c.error, c.class} }
