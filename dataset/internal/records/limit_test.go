//go:build !race

// The race detector takes minutes over 64 MB of text.

package records

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("a"), len(p))), nil }

func TestEndlessRecord(t *testing.T) {
	for name, start := range map[string]string{"a.jsonl": "{}\n{\"text\":\"", "a.csv": "id,text\n1,"} {
		_, err := list(name, io.MultiReader(strings.NewReader(start), endless{}), textColumns)
		if want := name + ", line 2: the record is over the limit of 64 MB"; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
