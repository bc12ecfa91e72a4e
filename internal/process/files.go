package process

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// maxHashed is the most bytes that are read to identify a file. Model weights are larger.
const maxHashed = 64 << 20

// A File is one that a command may name, as it was at some moment.
type File struct {
	// Path is absolute.
	Path string
	// Digest identifies the content. It is empty if there was no regular file.
	Digest   string
	size     int64
	modified time.Time
}

// Files looks at all that a command's words may name: the program on PATH, each word, and what follows = in one.
// It leaves out what exists and is no regular file.
func Files(command string) (files []File) {
	var names []string
	if words := Program(command); len(words) > 0 {
		if path, err := exec.LookPath(words[0]); err == nil {
			names = append(names, path)
		}
	}
	for _, word := range allWords(command) {
		_, value, _ := strings.Cut(word, "=")
		names = append(names, word, value)
	}
	for _, name := range names {
		path, err := filepath.Abs(name)
		// /dev/stderr leads to a regular file if that is where it was sent.
		if err != nil || strings.HasPrefix(path, "/dev/std") || slices.ContainsFunc(files, func(f File) bool { return f.Path == path }) {
			continue
		}
		if info, err := os.Stat(path); err != nil {
			files = append(files, File{Path: path})
		} else if info.Mode().IsRegular() {
			file := File{Path: path, size: info.Size(), modified: info.ModTime()}
			file.Digest = file.digest()
			files = append(files, file)
		}
	}
	return files
}

// digest hashes as many bytes as f had. For a file that is too large or cannot be read, its size and time stand in.
func (f File) digest() string {
	if file, err := os.Open(f.Path); err == nil {
		defer file.Close()
		if hash := sha256.New(); f.size <= maxHashed {
			if _, err := io.CopyN(hash, file, f.size); err == nil {
				return fmt.Sprintf("%x", hash.Sum(nil))
			}
		}
	}
	return fmt.Sprint(f.size, f.modified.UnixNano())
}

// handWritten matches scripts and settings, which grow because someone edits them.
var handWritten = regexp.MustCompile(`(?i)\.(py|m?js|ts|rb|pl|sh|go|ya?ml|toml|ini|cfg|conf|env|md)$`)

// IsOutput reports whether the file has since been written as a program writes its log or its state: it has been
// made, or has been added to. Any other change may as well be the user's.
func (f File) IsOutput() bool {
	info, err := os.Stat(f.Path)
	if err != nil || !info.Mode().IsRegular() || handWritten.MatchString(f.Path) {
		return false
	}
	return f.Digest == "" || info.Size() > f.size && (f.size > maxHashed || f.digest() == f.Digest)
}
