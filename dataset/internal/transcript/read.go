package transcript

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"contextbench/dataset/internal/records"
)

// ErrRecords says that a file has more than requests, such as answers to them, and is to be read as the user's records.
var ErrRecords = errors.New("the file holds records")

// An object is the members of a JSON object.
type object = map[string]gjson.Result

// A record is a line of a file, or an element of its one list.
type record struct {
	records.Position
	object
}

// A File can be read several times. Its extension says whether it is compressed.
type File struct {
	Path string
	Data *io.SectionReader
}

// A reader fills a log.
type reader struct {
	*Log
	ctx context.Context
	// own reports whether a member makes an object one of the user's records.
	own func(name string) bool
	// root is a folder that holds all the files, or "" if only one file is read.
	root string

	claude claudeLogs
	formatState

	files int // that have been begun
	runs  []*run
	run   *run // of the call that is being read, or nil
}

// Is reports whether a file is a log.
func Is(f File) bool { return f.format() != nil }

// MayOpen reports whether a log may begin with start, which holds a whole record. Agents open theirs with lines of any type.
func MayOpen(path string, start []byte) bool {
	f := File{path, io.NewSectionReader(bytes.NewReader(start), 0, int64(len(start)))}
	for r := range f.records() {
		return r.object["type"].Exists() || Is(f)
	}
	return false
}

func (f File) format() *format {
	const opening = 200 // records, of which a log's first ones may be of any type
	if _, extension := records.Split(f.Path); slices.Contains([]string{".csv", ".tsv", ".xlsx", ".parquet"}, extension) {
		return nil
	}
	if isOpencodeDatabase(f) {
		return &opencodeDatabase
	}
	n := 0
	for r := range f.records() {
		for _, format := range formats() {
			if r.object != nil && format.has(r.object) {
				return &format
			}
		}
		if n++; n == opening || r.object["context"].Exists() || r.object["question"].Exists() {
			break
		}
	}
	return nil
}

// Read reads a file that [Is] a log. Own reports whether a member beside a request makes it one of the user's records.
func Read(ctx context.Context, f File, own func(name string) bool) (*Log, error) {
	return read(&reader{ctx: ctx, own: own}, func(r *reader) error { return r.file(f, f.format()) })
}

func read(r *reader, files func(*reader) error) (_ *Log, err error) {
	if r.Log, err = newLog(); err != nil {
		return nil, err
	}
	r.formatState = newFormatState()
	if err = files(r); err == nil {
		r.dropCopies()
		r.endClaude()
		r.endFormats()
		r.order()
		r.traffic = slices.ContainsFunc(r.Conversations, r.isTraffic)
	}
	if err = cmp.Or(r.ctx.Err(), r.err, err); err != nil {
		_ = r.Close() // nothing of it is needed
		return nil, err
	}
	return r.Log, nil
}

// open calls use with a file as it is now. What is no regular file counts as empty, since reading it might never end.
func open(path string, use func(File) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return use(File{path, io.NewSectionReader(strings.NewReader(""), 0, 0)})
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(File{path, io.NewSectionReader(file, 0, info.Size())})
}

func (r *reader) file(f File, format *format) error {
	if format == nil {
		r.Others++
		return nil
	}
	r.Files[format.name]++
	r.files, r.run = r.files+1, nil
	return format.read(r, f)
}

// each calls use with each record of f. It counts the damaged lines, as a program that was killed leaves them.
func (r *reader) each(f File, use func(record) error) error {
	for record, err := range f.records() {
		if errors.Is(err, errDamaged) {
			r.Damaged++
			continue
		}
		if err = cmp.Or(r.ctx.Err(), err); err != nil {
			return err
		}
		if err := use(record); err != nil {
			return record.Wrap(err)
		}
	}
	return nil
}

// maxLine is the size of the largest batch that a provider takes, which may be one line.
const maxLine = 256 << 20

var errDamaged = errors.New("the line is no JSON object")

func (f File) text() (io.Reader, error) {
	return records.OpenText(f.Path, io.NewSectionReader(f.Data, 0, f.Data.Size()))
}

// records yields the lines of f, but for a last one that is still being written. It goes on after errDamaged.
func (f File) records() iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		at := records.Position{File: f.Path}
		text, err := f.text()
		if err != nil {
			yield(record{}, at.Wrap(err))
			return
		}
		buffered := bufio.NewReaderSize(text, 64<<10)
		if start, _ := buffered.Peek(256); isDocument(start) {
			f.document(yield)
			return
		}
		lines, ended := bufio.NewScanner(buffered), false
		lines.Buffer(nil, maxLine)
		lines.Split(func(data []byte, atEOF bool) (advance int, line []byte, err error) {
			advance, line, err = bufio.ScanLines(data, atEOF)
			ended = advance > 0 && data[advance-1] == '\n'
			return advance, line, err
		})
		for at.Line++; lines.Scan(); at.Line++ {
			switch line := bytes.TrimSpace(lines.Bytes()); {
			case records.IsObject(line) && json.Valid(line):
				if !yield(record{at, gjson.Parse(string(line)).Map()}, nil) {
					return
				}
			case len(line) > 0 && ended && !yield(record{Position: at}, errDamaged):
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(record{}, at.Wrap(fmt.Errorf("the line is over the limit of %d MB", maxLine>>20)))
		} else if err != nil {
			yield(record{}, at.Wrap(err))
		}
	}
}

// isDocument reports whether a file that begins with start is other than lines of JSON: a list, or an indented object.
func isDocument(start []byte) bool {
	return documentStart.Match(start) || bytes.IndexByte(start, 0) >= 0 // which that reader refuses at once
}

var documentStart = regexp.MustCompile(`^\s*(?:\[|\{(?:.*[,{\[])?[ \t\r]*\n)`)

func (f File) document(yield func(record, error) bool) {
	for whole, err := range records.All(f.Path, io.NewSectionReader(f.Data, 0, f.Data.Size()), nil) {
		if !yield(record{whole.Position, objectOf(whole.Fields)}, err) {
			return
		}
	}
}

func objectOf(fields records.Fields) object {
	o := object{}
	for _, field := range fields {
		o[field.Name] = gjson.Parse(string(field.Value))
	}
	return o
}

// timeOf reads a time in ISO 8601, or in seconds or milliseconds since 1970. It is zero for anything else.
func timeOf(value gjson.Result) time.Time {
	if seconds := value.Num; seconds > 1e11 {
		return time.UnixMilli(int64(seconds)).UTC()
	} else if seconds > 0 {
		return time.UnixMilli(int64(seconds * 1000)).UTC()
	}
	text := strings.Replace(value.Str, " ", "T", 1)
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, _ = time.Parse(time.RFC3339, text+"Z")
	}
	return t.UTC()
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// first returns the first of the members that is there and not null.
func first(o object, names ...string) gjson.Result {
	for _, name := range names {
		if o[name].Type != gjson.Null {
			return o[name]
		}
	}
	return gjson.Result{}
}
