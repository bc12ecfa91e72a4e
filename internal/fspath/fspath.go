// Package fspath has what [filepath] lacks.
package fspath

import (
	"os"
	"path/filepath"
	"strings"
)

// Within reports whether path is folder, or lies in it. It follows no links.
func Within(path, folder string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}

// ExpandHome puts the user's home folder in place of a leading ~.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	return path
}
