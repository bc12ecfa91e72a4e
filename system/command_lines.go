package system

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"contextbench/core"
	"contextbench/internal/rewrite"
	"contextbench/internal/secret"
)

// outputID returns the id in a line that the program wrote, as a string or a number. It is empty if there is none.
func outputID(line []byte) string {
	var output struct {
		ID json.RawMessage `json:"id"`
	}
	if json.Unmarshal(line, &output) != nil {
		return ""
	}
	return strings.Trim(string(output.ID), `"`)
}

// reportedError returns the error in a line that the program wrote, if it has one.
func reportedError(line []byte, secrets secret.Set) error {
	var output struct {
		Error json.RawMessage `json:"error"`
	}
	_ = json.Unmarshal(line, &output) // its id has been read
	if text := string(output.Error); !slices.Contains([]string{"", "null", `""`, "false"}, text) {
		_ = json.Unmarshal(output.Error, &text) // a value that is not a string is shown as JSON
		return fmt.Errorf("the program reported an error: %.2000s", secrets.Hide(text))
	}
	return nil
}

// readOutput returns the request as the program's line rewrites it, or else the program's own response.
func readOutput(line []byte, request core.Request) (rewritten core.Request, response *string, err error) {
	changes, err := rewrite.Read(line)
	switch {
	case err != nil:
		return request, nil, fmt.Errorf("the program's %w", err)
	case changes.Response != nil:
		return request, changes.Response, nil
	case !changes.HasPrompt():
		return request, nil, errors.New(`the program's reply has none of "context", "passages", "messages", "response" and "error"`)
	}
	return changes.Apply(request), nil, nil
}
