//go:build !linux

package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
)

const image = "python:3.12-slim"

// Find returns a Docker sandbox that has been seen to work, or an error that says what to install.
func Find(ctx context.Context) (*Sandbox, error) {
	s, err := probe(ctx, &Sandbox{Name: "docker", command: docker})
	if err != nil {
		return nil, fmt.Errorf("no sandbox works here (%w): install and start Docker, then run `docker pull %s`", err, image)
	}
	return s, nil
}

func docker(ctx context.Context, script string) (*exec.Cmd, func(), error) {
	name := "context-bench-" + rand.Text()
	// timeout ends the container even if this process is killed first.
	args := strings.Fields(fmt.Sprintf(`run --rm --interactive --pull never --name %s --network none --read-only
		--cap-drop ALL --security-opt no-new-privileges --log-driver none --user %d --memory %d --pids-limit %d
		--tmpfs %s:size=%d,mode=1777 --workdir %[5]s --env %[7]s %s timeout --signal KILL %.0f python3`,
		name, nobody, memoryLimit, processLimit, folder, diskLimit,
		strings.Join(environment, " --env "), image, 3*timeLimit.Seconds()))
	cmd := exec.CommandContext(ctx, "docker", append(args, pythonArgs(script, 0, 0)...)...)
	ownGroup(cmd)
	cmd.Cancel = func() error { return exec.Command("docker", "kill", name).Run() }
	return cmd, func() {}, nil
}

// watchMemory is not needed: Docker limits the container as a whole.
func watchMemory(context.Context, int, context.CancelCauseFunc) {}
