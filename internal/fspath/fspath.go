// Package fspath compares the names of files.
package fspath

import "path/filepath"

// Within reports whether path is folder, or lies in it. It follows no links.
func Within(path, folder string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}
