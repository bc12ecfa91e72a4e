package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"contextbench/dataset/internal/records"
)

// An object is the members of a JSON object.
type object = map[string]gjson.Result

// A record is a line of a file, or an element of its one list.
type record struct {
	records.Position
	object
}

// A rawRecord is a record that has not been parsed yet. It is valid only until the next one is read.
type rawRecord struct {
	records.Position
	text   []byte         // of a line, which may be damaged
	fields records.Fields // of an element of a list, or of an indented object
	// unfinished is set for a last line with no line break, which its program may still be writing.
	unfinished bool
}

// maxLine is the size of the largest batch that a provider takes, which may be one line.
const maxLine = 256 << 20

var errDamaged = errors.New("the line is no JSON object")

// A readError says that a file's bytes could not be had, whatever they hold.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

func (f File) text() (io.Reader, error) {
	return records.OpenText(f.Path, io.NewSectionReader(f.Data, 0, f.Data.Size()))
}

// records yields the records of f, but for a last one that is still being written. It goes on after errDamaged.
func (f File) records() iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		for raw, err := range f.rawRecords() {
			parsed := record{Position: raw.Position}
			switch {
			case err != nil || raw.text == nil:
				parsed.object = objectOf(raw.fields)
			case records.IsObject(raw.text) && json.Valid(raw.text):
				parsed.object = gjson.Parse(string(raw.text)).Map()
			case raw.unfinished:
				continue
			default:
				err = errDamaged
			}
			if !yield(parsed, err) {
				return
			}
		}
	}
}

func (f File) rawRecords() iter.Seq2[rawRecord, error] {
	return func(yield func(rawRecord, error) bool) {
		at := records.Position{File: f.Path}
		text, err := f.text()
		if err != nil {
			yield(rawRecord{}, at.Wrap(readError{err}))
			return
		}
		buffered := bufio.NewReaderSize(text, 64<<10)
		if start, _ := buffered.Peek(256); isDocument(start) && f.document(f.mayBeLines(start), yield) {
			return
		}
		for ended := false; !ended; {
			at.Line++
			line, err := readLine(buffered)
			if ended = err != nil; ended && err != io.EOF { //nolint:errorlint // readers do not wrap it
				yield(rawRecord{}, at.Wrap(err))
				return
			}
			line = bytes.TrimSpace(bytes.TrimLeft(line, "\x00")) // a crash can leave zeros
			if len(line) > 0 && !yield(rawRecord{Position: at, text: line, unfinished: ended}, nil) {
				return
			}
		}
	}
}

// readLine returns the next line, which is valid until the next read. The last line comes with [io.EOF].
func readLine(r *bufio.Reader) ([]byte, error) {
	var parts [][]byte
	for {
		part, err := r.ReadSlice('\n')
		switch {
		case len(parts)*r.Size()+len(part) > maxLine:
			return nil, fmt.Errorf("the line is over the limit of %d MB", maxLine>>20)
		case errors.Is(err, bufio.ErrBufferFull):
			parts = append(parts, bytes.Clone(part))
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, readError{errors.New("the compressed data is cut short")}
		case err != nil && !errors.Is(err, io.EOF):
			return nil, readError{err}
		case parts == nil:
			return part, err
		default:
			return bytes.Join(append(parts, part), nil), err
		}
	}
}

// isDocument reports whether a file that begins with start looks other than lines of JSON: a list, or an indented object.
func isDocument(start []byte) bool {
	return documentStart.Match(start) || bytes.IndexByte(start, 0) >= 0 // which that reader refuses at once
}

var (
	documentStart = regexp.MustCompile(`^\s*(?:\[|\{(?:.*[,{\[])?[ \t\r]*\n)`)
	listStart     = regexp.MustCompile(`^\s*\[\s*\{`)
)

// mayBeLines reports whether a file that looks like a document may be lines instead, of which the first is damaged.
func (f File) mayBeLines(start []byte) bool {
	return strings.Contains(f.Path, ".jsonl") || bytes.IndexByte(start, 0) < 0 && !listStart.Match(start)
}

// document yields the records of a list or of an indented object. If the file may be lines, and does not begin with a
// record, it yields nothing and returns false.
func (f File) document(mayBeLines bool, yield func(rawRecord, error) bool) bool {
	for whole, err := range records.All(f.Path, io.NewSectionReader(f.Data, 0, f.Data.Size()), nil) {
		if err != nil && mayBeLines {
			return false
		}
		if mayBeLines = false; !yield(rawRecord{Position: whole.Position, fields: whole.Fields}, err) {
			break
		}
	}
	return true
}

func objectOf(fields records.Fields) object {
	o := object{}
	for _, field := range fields {
		o[field.Name] = gjson.Parse(string(field.Value))
	}
	return o
}
