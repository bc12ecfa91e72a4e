//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

// FindExecutor fails: a container would have none of the user's toolchains.
func FindExecutor(context.Context) (*Executor, error) {
	return nil, errors.New("only Linux has a sandbox for that")
}

// System returns nothing, since no command is confined here.
func System() []string { return nil }
