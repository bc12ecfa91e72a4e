package records

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// readParquet reads the chosen columns, holding one page of each at a time.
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
	defer row.closeLeaves()
	for _, group := range file.RowGroups() {
		for i := range group.NumRows() {
			s.Index++
			err := guard(func() error {
				if i == 0 {
					row.openLeaves(group)
				}
				return row.addFields(s)
			})
			if err != nil {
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
	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	buffer [256]parquet.Value
	values []parquet.Value // read from page and not yet taken
}

// peek returns the next value, or io.EOF at the end of the row group. It is valid until the one after it is asked for.
func (l *leaf) peek() (parquet.Value, error) {
	for len(l.values) == 0 {
		if l.page == nil {
			page, err := l.pages.ReadPage()
			if err != nil {
				return parquet.Value{}, err
			}
			l.page, l.reader = page, page.Values()
		}
		n, err := l.reader.ReadValues(l.buffer[:])
		if err != nil && !errors.Is(err, io.EOF) {
			return parquet.Value{}, err
		}
		if l.values = l.buffer[:n]; n == 0 {
			parquet.Release(l.page)
			l.page = nil
		}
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

func (n *node) openLeaves(group parquet.RowGroup) {
	n.closeLeaves()
	for _, l := range n.leaves {
		l.pages = group.ColumnChunks()[l.column.Index()].Pages()
	}
}

func (n *node) closeLeaves() {
	for _, l := range n.leaves {
		if l.pages != nil {
			parquet.Release(l.page)
			l.pages.Close()
		}
		*l = leaf{column: l.column}
	}
}
