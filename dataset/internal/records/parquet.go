package records

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// readParquet reads the chosen columns. It holds one page of each column in memory, and the column's dictionary.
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
	for _, group := range file.RowGroups() {
		for _, l := range row.leaves {
			l.open(group)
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

// A leaf is a cursor over the values of one column in one row group.
type leaf struct {
	column *parquet.Column
	reader parquet.ColumnChunkValueReader
	buffer [256]parquet.Value
	values []parquet.Value // the part of buffer that has been read but not yet taken
}

func (l *leaf) open(group parquet.RowGroup) {
	l.close()
	l.reader, l.values = parquet.NewColumnChunkValueReader(group.ColumnChunks()[l.column.Index()]), nil
}

func (l *leaf) close() {
	if l.reader != nil {
		_ = l.reader.Close() // nothing was written
	}
}

// peek returns the next value, or io.EOF at the end of the row group. The value is valid until a later one is read.
func (l *leaf) peek() (parquet.Value, error) {
	for len(l.values) == 0 {
		n, err := l.reader.ReadValues(l.buffer[:])
		if err != nil {
			return parquet.Value{}, err
		}
		l.values = l.buffer[:n]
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
