package dataset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"contextbench/core"
	"contextbench/dataset/internal/records"
	"contextbench/dataset/internal/transcript"
)

// maxPipe is the most bytes that are taken from a pipe, which may have no end.
const maxPipe = 1 << 30

// copyPipe keeps what can be read only once in a temporary file.
func (f *localFile) copyPipe(ctx context.Context, pipe *os.File) error {
	file, err := os.CreateTemp("", "context-bench-*")
	if err != nil {
		return fmt.Errorf("making a temporary file: %w", err)
	}
	f.close = file.Close
	if os.Remove(file.Name()) != nil { // Windows removes no open file
		f.close = func() error { return errors.Join(file.Close(), os.Remove(file.Name())) }
	}
	defer context.AfterFunc(ctx, func() { pipe.Close() })()
	size, err := f.drain(ctx, file, pipe, maxPipe)
	if err != nil {
		return errors.Join(cmp.Or(ctx.Err(), err), f.close())
	}
	f.data = io.NewSectionReader(file, 0, size)
	return nil
}

// drain copies at most limit bytes. It parses the first record while it copies, so that input which is not a dataset is
// refused at once.
func (f *localFile) drain(ctx context.Context, to io.Writer, pipe io.Reader, limit int64) (size int64, err error) {
	limited := &io.LimitedReader{R: pipe, N: limit + 1}
	if _, extension := records.Split(f.path); extension != ".parquet" { // whose index is at its end
		var start bytes.Buffer
		for _, err = range f.read(ctx, io.TeeReader(limited, io.MultiWriter(to, &start)), nil) {
			break
		}
		if err != nil && transcript.MayOpen(f.path, start.Bytes()) {
			err = nil
		}
	}
	if err == nil {
		if _, err = io.Copy(to, limited); err != nil {
			err = fmt.Errorf("copying %s to a temporary file (set TMPDIR to move it): %w", f.path, err)
		}
	}
	if limited.N == 0 {
		err = core.BadInput("%s: piped input is over the limit of %d MB: end it, or save it to a file, which has no limit",
			f.path, limit>>20)
	}
	return limit + 1 - limited.N, err
}
