//go:build !linux

package system

import "io"

// unread returns 0: only Linux tells the writer of a pipe how many bytes wait in it.
func unread(io.Writer) int { return 0 }
