package system

import (
	"strconv"
	"testing"
)

func TestAProxysPortIsNotOneThatTheSystemHandsOut(t *testing.T) {
	const firstEphemeral = 32768 // on Linux; macOS and Windows begin higher
	port, err := freePort()
	if n, _ := strconv.Atoi(port); err != nil || n < 1024 || n >= firstEphemeral {
		t.Errorf("got the port %q and the error %v", port, err)
	}
}
