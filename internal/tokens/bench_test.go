package tokens

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"contextbench/internal/need"
)

// BenchmarkCount reads the file that TOKENS_TEXT names, or else English prose from Go's own test data.
// A cold count starts with an empty cache, and a warm one has seen the text before.
func BenchmarkCount(b *testing.B) {
	path := os.Getenv("TOKENS_TEXT")
	if path == "" {
		root := must(exec.Command(need.Program(b, "go"), "env", "GOROOT").Output())
		path = filepath.Join(strings.TrimSpace(string(root)), "src", "testdata", "Isaac.Newton-Opticks.txt")
	}
	text := string(must(os.ReadFile(path)))
	for name, enc := range encodings {
		for _, state := range []string{"cold", "warm"} {
			b.Run(name+"/"+state, func(b *testing.B) {
				c := enc.borrow()
				defer enc.giveBack(c)
				tokens := c.count(text)
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					if state == "cold" {
						clear(c.cache[:])
					}
					c.count(text)
				}
				b.ReportMetric(float64(tokens), "tokens")
			})
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for name, tokens := range vocabularies {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				newVocabulary(tokens)
			}
		})
	}
}
