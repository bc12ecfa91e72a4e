package jsonline

import (
	"encoding/json"
	"testing"
)

func TestAValueIsOnOneLineAndKeepsItsAngleBrackets(t *testing.T) {
	value := map[string]any{"b": json.RawMessage("[1,\n 2]"), "a": "<x> &\n"}
	const want = `{"a":"<x> &\n","b":[1,2]}`
	if line, err := Marshal(value); string(line) != want+"\n" || err != nil || string(Raw(value)) != want {
		t.Errorf("got %q and %q, %v", line, Raw(value), err)
	}
}
