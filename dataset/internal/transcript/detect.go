package transcript

import (
	"context"
	"path/filepath"
)

// Exists reports whether a file is a log, or a folder has one somewhere below it. It reads only the start of each file.
func Exists(ctx context.Context, path string) (exists bool, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return false, err
	}
	log, err := read(&reader{ctx: ctx}, func(r *reader) error {
		logs, err := r.find(path)
		exists = len(logs) > 0
		return err
	})
	if err != nil {
		return false, err
	}
	return exists, log.Close()
}
