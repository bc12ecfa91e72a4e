package recorder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"contextbench/internal/recording"
)

// A file is a recording that survives being deleted or replaced while it is written. An agent that cleans its working
// folder does that.
type file struct {
	path   string
	warn   func(string)
	writer *recording.Writer
	reader *os.File // keeps the content within reach when it has lost its name
	size   int64    // after the last write
}

var errCut = errors.New("something else cut the recording short, and the calls in it until then are lost")

func openFile(path string, warn func(string)) (*file, error) {
	writer, err := recording.Open(path)
	if err != nil {
		return nil, err
	}
	reader, err := os.Open(path)
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	f := &file{path: path, warn: warn, writer: writer, reader: reader}
	f.size, _ = reader.Seek(0, io.SeekEnd) // 0 only turns off one check
	return f, nil
}

func (f *file) write(call recording.Call) error {
	err := f.writer.Write(call)
	f.size, _ = f.reader.Seek(0, io.SeekEnd)
	return err
}

// keep makes sure that f.path names a file with all that has been written. If it fails, the earlier calls are lost.
func (f *file) keep() error {
	open, err := f.reader.Stat()
	if err != nil {
		return err
	}
	if open.Size() < f.size {
		return errors.Join(errCut, f.reopen(f.path))
	}
	if named, err := os.Stat(f.path); err == nil && os.SameFile(open, named) {
		return nil
	}
	path, err := f.copy()
	if err != nil {
		return fmt.Errorf("%s was deleted, and cannot be written again: %w", f.path, err)
	}
	f.warn(fmt.Sprintf("%s was deleted or moved during the recording. Its calls were written again to %s.", f.path, path))
	return f.reopen(path)
}

// copy writes the content to f.path, or beside it if another file is there now.
func (f *file) copy() (path string, err error) {
	folder, name := filepath.Dir(f.path), filepath.Base(f.path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		out, err = os.CreateTemp(folder, "recovered-*-"+name)
	}
	if err != nil {
		return "", err
	}
	_, err = io.Copy(out, io.NewSectionReader(f.reader, 0, f.size))
	return out.Name(), errors.Join(err, out.Close())
}

func (f *file) reopen(path string) error {
	_ = f.close() // its content is lost or copied
	opened, err := openFile(path, f.warn)
	if err == nil {
		*f = *opened
	}
	return err
}

func (f *file) close() error { return errors.Join(f.writer.Close(), f.reader.Close()) }
