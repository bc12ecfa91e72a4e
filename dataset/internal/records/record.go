// Package records streams the records of JSON Lines, JSON arrays, CSV, TSV, workbooks and Parquet, all in one shape.
//
// Values are JSON text, so the order of keys and the spelling of numbers survive. Text may be gzipped, and is UTF-8,
// or UTF-16 with a byte order mark. [Read] fills structs, and [All] gives the records as they are.
package records

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"contextbench/internal/redact"
)

// MaxSize is the most bytes that one record may take.
const MaxSize = 64 << 20

var errTooLarge = fmt.Errorf("the record is over the limit of %d MB", MaxSize>>20)

// A Record is one JSON object, or one row of a table.
type Record struct {
	Position
	// Fields are in the file's order. They are valid only until the next record is read.
	Fields Fields
	// Cells is set for CSV, TSV and workbooks, where every value is a string, whatever it stands for.
	Cells bool
}

// A Field is a name and its value, which is well-formed JSON.
type Field struct {
	Name  string
	Value []byte
}

// A Position says where a record starts.
type Position struct {
	File string
	// Line counts from 1, and is 0 in Parquet.
	Line int
	// Index counts the elements of a JSON array or the rows of Parquet from 1, and is 0 in other formats.
	Index int
	// Nested counts the records within one that holds many, from 1. The caller that unpacks them sets it.
	Nested int
}

// Number identifies a record within its file. It is the line, or the index in a format where lines are not unique.
func (p Position) Number() string {
	number := strconv.Itoa(cmp.Or(p.Index, p.Line))
	if p.Nested > 0 {
		number += "." + strconv.Itoa(p.Nested)
	}
	return number
}

// String gives the position within the file, such as "line 3".
func (p Position) String() string {
	switch {
	case p.Nested > 0:
		return fmt.Sprintf("%s, nested record %d", Position{Line: p.Line, Index: p.Index}, p.Nested)
	case p.Index == 0:
		return fmt.Sprintf("line %d", p.Line)
	case p.Line == 0:
		return fmt.Sprintf("row %d", p.Index)
	}
	return fmt.Sprintf("line %d (record %d)", p.Line, p.Index)
}

// Wrap puts the file and the position before err, which may quote the file.
func (p Position) Wrap(err error) error {
	err = redact.Errorf("%w", err)
	if p.Line == 0 && p.Index == 0 {
		return fmt.Errorf("%s: %w", p.File, err)
	}
	return fmt.Errorf("%s, %s: %w", p.File, p, err)
}

// Columns selects fields by name, in any letter case. A name maps to nil to select its whole value, or else to the fields
// that are selected inside it. For a list, those are selected in each item.
type Columns map[string]Columns

// Fold gives the form in which names are compared: "Correct Letter " is "correct_letter".
func Fold(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_")
}

// choose reports whether name is chosen, and what is chosen within it.
func (c Columns) choose(name string) (within Columns, chosen bool) {
	name = Fold(name)
	for known, within := range c {
		if Fold(known) == name {
			return within, true
		}
	}
	return nil, c == nil
}

// count returns how many of the chosen columns are among names.
func (c Columns) count(names []string) int {
	found := map[string]bool{}
	for _, name := range names {
		if _, chosen := c.choose(name); chosen {
			found[Fold(name)] = true
		}
	}
	return len(found)
}

// ErrNoColumns says that a table has none of the chosen columns.
var ErrNoColumns = errors.New("no column has a known name")

func noColumns(header []string) error {
	return fmt.Errorf("%w: the header is %.120q", ErrNoColumns, strings.Join(header, ", "))
}

// Expecting adds the names that are read to an [ErrNoColumns], and leaves any other error as it is.
func Expecting(err error, names iter.Seq[string]) error {
	if !errors.Is(err, ErrNoColumns) {
		return err
	}
	return fmt.Errorf("%w, and the names that are read are %s", err, strings.Join(slices.Sorted(names), ", "))
}

// Extensions lists the file extensions that name a format. The text formats may be followed by ".gz" or ".zst".
var Extensions = []string{".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet"}

// Split returns a file's name without folder and extensions, and the one of [Extensions] that it has, if any.
func Split(path string) (name, extension string) {
	name = filepath.Base(path)
	if last := filepath.Ext(name); strings.EqualFold(last, ".gz") || strings.EqualFold(last, ".zst") {
		name = strings.TrimSuffix(name, last)
	}
	last := filepath.Ext(name)
	if extension = strings.ToLower(last); !slices.Contains(Extensions, extension) {
		return name, ""
	}
	return strings.TrimSuffix(name, last), extension
}

// All streams the records in r. The extension of name gives the format, which is JSON by default, and errors begin
// with name. A file with no records is an error, and an error ends the stream.
//
// For Parquet, r must be a file, and only the selected columns are read. In a table, the selected columns are used to
// find the header below any title rows. Records may hold other fields too.
func All(name string, r io.Reader, columns Columns) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		read := readJSON
		_, extension := Split(name)
		switch extension {
		case ".csv", ".tsv":
			read = readTable
		case ".xlsx":
			read = readWorkbook
		case ".parquet":
			read = readParquet
		}
		s := stream{Position: Position{File: name}, columns: columns, yield: yield}
		switch err := read(&s, r); {
		case errors.Is(err, errStopped):
		case err != nil && extension == "" && !s.started:
			yield(Record{}, s.Wrap(fmt.Errorf("%w (it is read as JSON, since its name ends in none of %s)",
				err, strings.Join(Extensions, ", "))))
		case err != nil:
			yield(Record{}, s.Wrap(err))
		case !s.started:
			yield(Record{}, Position{File: name}.Wrap(errors.New("the file is empty of records")))
		}
	}
}

var errStopped = errors.New("the caller wants no more records")

// A stream is where a format's reader sends its records. The reader keeps Position at the record that it is reading.
type stream struct {
	Position
	columns Columns
	yield   func(Record, error) bool
	started bool
	cells   bool

	fields []Field
	values []byte // holds the values of fields
}

// add adds a field to the record. values is s.values with the field's value appended.
func (s *stream) add(name string, values []byte) {
	s.fields = append(s.fields, Field{name, values[len(s.values):len(values):len(values)]})
	s.values = values
}

// send ends the record.
func (s *stream) send() error {
	s.started = true
	if !s.yield(Record{s.Position, s.fields, s.cells}, nil) {
		return errStopped
	}
	s.fields, s.values = s.fields[:0], s.values[:0]
	return nil
}
