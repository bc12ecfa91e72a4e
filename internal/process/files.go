package process

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/zeebo/xxh3"
)

// maxHashed is the most bytes that are read to identify a file. A larger file is identified by its size and modification
// time.
const maxHashed = 64 << 20

// FileDigests identifies each file that a command names: the program on PATH, each word, and what follows = in one.
func FileDigests(command string) []string {
	var names []string
	if words := Program(command); len(words) > 0 {
		path, _ := exec.LookPath(words[0]) // Start says so if there is none
		names = append(names, path)
	}
	for _, word := range allWords(command) {
		_, value, _ := strings.Cut(word, "=")
		names = append(names, word, value)
	}
	return Digests(names...)
}

// Digests identifies the content of each of names that is a file.
func Digests(names ...string) (digests []string) {
	for _, name := range names {
		// /dev/stderr looks like a regular file if standard error was redirected to one.
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || strings.HasPrefix(name, "/dev/") {
			continue
		} else if info.Size() > maxHashed {
			digests = append(digests, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
		} else if data, err := os.ReadFile(name); err == nil {
			digests = append(digests, fmt.Sprint(xxh3.Hash128(data)))
		}
	}
	return digests
}
