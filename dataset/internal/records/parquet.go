package records

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/parquet-go/parquet-go"
)

// readParquet reads the chosen columns.
func readParquet(s *stream, r io.Reader) error {
	var (
		file *parquet.File
		row  *node
	)
	err := guard(func() (err error) {
		if file, err = openParquet(r); err == nil {
			row = newNode(file.Root(), s.columns)
		}
		return err
	})
	if err != nil {
		return err
	}
	if len(row.leaves) == 0 {
		var names []string
		for _, column := range file.Root().Columns() {
			names = append(names, column.Name())
		}
		return noColumns(names)
	}
	for _, l := range row.leaves {
		defer l.close()
	}
	for i, group := range file.RowGroups() {
		for _, l := range row.leaves {
			l.open(file, i)
		}
		for range group.NumRows() {
			s.Index++
			if err := guard(func() error { return row.addFields(s) }); err != nil {
				return err
			}
			if err := s.send(); err != nil {
				return err
			}
		}
	}
	return nil
}

func openParquet(r io.Reader) (*parquet.File, error) {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil, errors.New("it must be a file of its own")
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	if size == 0 {
		return nil, errors.New("the file is empty")
	}
	return parquet.OpenFile(file, size,
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(bufferSize))
}

// guard turns the panics that a damaged file causes in the Parquet library into errors.
func guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cannot be read as Parquet: it is damaged (%v)", cause)
		}
	}()
	if err = read(); err != nil && !errors.Is(err, errTooLarge) && !errors.Is(err, errNotText) {
		return fmt.Errorf("cannot be read as Parquet: %w", err)
	}
	return err
}

// A leaf is a cursor over the values of one column.
type leaf struct {
	column *parquet.Column
	next   func() ([]parquet.Value, error, bool)
	stop   func()
	values []parquet.Value // read and not yet taken
}

// peek returns the next value, or io.EOF at the end of the row group. It is valid until the one after it is asked for.
func (l *leaf) peek() (parquet.Value, error) {
	for len(l.values) == 0 {
		values, err, more := l.next()
		if !more {
			err = io.EOF
		}
		if err != nil {
			return parquet.Value{}, err
		}
		l.values = values
	}
	return l.values[0], nil
}

func (l *leaf) take() (parquet.Value, error) {
	value, err := l.peek()
	if err == nil {
		l.values = l.values[1:]
	}
	return value, err
}

func (l *leaf) open(file *parquet.File, group int) {
	l.close()
	l.next, l.stop = iter.Pull2(func(yield func([]parquet.Value, error) bool) {
		send := func(values []parquet.Value) error {
			if !yield(values, nil) {
				return errStopped
			}
			return nil
		}
		var err error
		if chunk := &file.Metadata().RowGroups[group].Columns[l.column.Index()].MetaData; holdsDocuments(chunk) {
			err = streamChunk(file, l.column, chunk, send)
		} else {
			err = readChunk(file.RowGroups()[group].ColumnChunks()[l.column.Index()], send)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	})
}

func (l *leaf) close() {
	if l.stop != nil {
		l.stop()
	}
	l.values = nil
}

// readChunk sends a column's values in one row group, holding a page at a time.
func readChunk(chunk parquet.ColumnChunk, send func([]parquet.Value) error) error {
	pages := chunk.Pages()
	defer pages.Close()
	values := make([]parquet.Value, 256)
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for reader := page.Values(); err == nil; {
			var n int
			n, err = reader.ReadValues(values)
			if err := send(values[:n]); err != nil {
				return err
			}
		}
		if parquet.Release(page); !errors.Is(err, io.EOF) {
			return err
		}
	}
}
