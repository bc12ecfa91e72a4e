package redact

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestMessageLeavesOutEveryMarkedError(t *testing.T) {
	err := fmt.Errorf("two tasks:\n%w", errors.Join(
		fmt.Errorf("task %w", Errorf("acme: %w", io.EOF)), fmt.Errorf("task %w", Errorf("acme: EOF in %w", Errorf("secret")))))
	if got := Message(err, "…"); got != "two tasks:\ntask …\ntask …" || !errors.Is(err, io.EOF) {
		t.Errorf("got %q", got)
	}
}
