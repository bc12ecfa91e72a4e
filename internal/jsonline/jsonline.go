// Package jsonline writes JSON on one line, and leaves <, > and & as they are, since models and people read them.
package jsonline

import (
	"bytes"
	"encoding/json"
)

// Marshal returns the line with its line break. It also puts a [json.RawMessage] on one line.
func Marshal(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}

// Raw returns the line without its line break, for a value that is made of strings, numbers and valid JSON.
func Raw(value any) json.RawMessage {
	line, _ := Marshal(value) // such a value cannot fail
	return bytes.TrimSuffix(line, []byte("\n"))
}
