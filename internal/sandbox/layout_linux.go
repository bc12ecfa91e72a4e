package sandbox

import (
	"context"
	"os/exec"
)

// A layout is all that a confined program sees. Bubblewrap and Landlock each build it in their own way.
type layout struct {
	// Mounts are made in this order.
	Mounts []mount
	// Network leaves the program on the machine's network. Without it, the program has only a loopback of its own.
	Network bool
	// Supervised makes [supervise] the first process, and adds /proc and the usual contents of /dev.
	Supervised bool
}

// A mount shows Source at Target. With no Source it is an empty folder in memory, of at most Size bytes if that is set.
type mount struct {
	Source, Target string
	Writable       bool
	Size           int
}

// A backend prepares a program that runs in a layout. A supervised layout takes no args.
type backend struct {
	name    string
	command func(ctx context.Context, l layout, args ...string) *exec.Cmd
}

// backends are in order of preference.
var backends = []backend{{"bubblewrap", bubblewrap}, {"landlock", landlocked}}

var devices = []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}
