package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"

	"contextbench/core"
)

// writeJSON indents the figures, which people read, and then streams the rows and examples, one to a line.
func writeJSON(w *bufio.Writer, r *core.Result) error {
	var head bytes.Buffer
	encoder := json.NewEncoder(&head)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(struct {
		*core.Result
		// These hide the result's fields of the same names.
		Rows     any `json:"rows,omitempty"`
		Examples any `json:"examples,omitempty"`
	}{Result: r})
	if err != nil {
		return err
	}
	if _, err := w.Write(bytes.TrimSuffix(head.Bytes(), []byte("\n}\n"))); err != nil {
		return err
	}
	if err := writeArray(w, "rows", r.Rows); err != nil {
		return err
	}
	if err := writeArray(w, "examples", r.Examples); err != nil {
		return err
	}
	_, err = w.WriteString("\n}\n")
	return err
}

func writeArray[T any](w *bufio.Writer, name string, items []T) error {
	fmt.Fprintf(w, ",\n  %q: [", name)
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	for i := range items {
		if line.Reset(); i > 0 {
			line.WriteByte(',')
		}
		line.WriteString("\n    ")
		if err := encoder.Encode(&items[i]); err != nil {
			return fmt.Errorf("%s[%d]: %w", name, i, err)
		}
		if _, err := w.Write(bytes.TrimSuffix(line.Bytes(), []byte("\n"))); err != nil {
			return err
		}
	}
	_, err := w.WriteString("\n  ]")
	return err
}
