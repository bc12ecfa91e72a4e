package transcript

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/dataset/internal/records"
)

// ErrRecords says that a file has more than requests, such as answers to them, and is to be read as the user's records.
var ErrRecords = errors.New("the file holds records")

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

	files  int    // that have been begun
	format string // of the file that is being read
	runs   []*run
	run    *run // of the call that is being read, or nil

	// The rest is what the formats remember from one file to the next.
	seen          map[any]bool // calls that several files may hold
	conversations map[sessionKey]*Conversation
	subagents     map[string]time.Time // when each that a log mentions was started, by its identity

	claude     []*claudeFile
	boundaries map[uint64]*compaction // by the id of their line

	bases      map[point]*codexState   // from which Codex forks start; nil until the parent is read that far
	usageLines map[usageLine]time.Time // when Codex logged each

	requests  []request
	liteSkips []liteSkip
	batches   []*batch
}

// Is reports whether a file is a log.
func Is(f File) bool {
	format, _ := f.format() // whoever reads it next meets that error too
	return format != nil
}

// MayOpen reports whether a log may begin with start, which holds a whole record. Agents open theirs with lines of any type.
func MayOpen(path string, start []byte) bool {
	f := File{path, io.NewSectionReader(bytes.NewReader(start), 0, int64(len(start)))}
	for r := range f.records() {
		return r.object["type"].Exists() || Is(f)
	}
	return false
}

// format returns nil for a file that is no log. It fails only if the bytes of the file cannot be read.
func (f File) format() (*format, error) {
	const opening = 200 // records, of which a log's first ones may be of any type
	if _, extension := records.Split(f.Path); slices.Contains([]string{".csv", ".tsv", ".xlsx", ".parquet"}, extension) {
		return nil, nil
	}
	if isOpencodeDatabase(f) {
		return &opencodeDatabase, nil
	}
	n, all := 0, formats()
	for r, err := range f.records() {
		if errors.As(err, new(readError)) {
			return nil, err
		}
		for _, format := range all {
			if r.object != nil && format.has(r.object) {
				return &format, nil
			}
		}
		if n++; n == opening || r.object["context"].Exists() || r.object["question"].Exists() {
			break
		}
	}
	return nil, nil
}

// Read reads a file that [Is] a log. Own reports whether a member beside a request makes it one of the user's records.
func Read(ctx context.Context, f File, own func(name string) bool) (*Log, error) {
	return read(&reader{ctx: ctx, own: own}, func(r *reader) error {
		format, err := f.format()
		if format == nil {
			return cmp.Or(err, ErrRecords)
		}
		return r.file(f, format)
	})
}

func read(r *reader, files func(*reader) error) (_ *Log, err error) {
	r.Log = newLog()
	r.seen, r.conversations, r.subagents = map[any]bool{}, map[sessionKey]*Conversation{}, map[string]time.Time{}
	r.bases, r.usageLines = map[point]*codexState{}, map[usageLine]time.Time{}
	if err = files(r); err == nil {
		r.dropCopies()
		r.endClaude()
		r.endSessions()
		r.endLiteLLM()
		r.endBatches()
		r.chain()
		r.dropRepeats()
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

// file reads a log.
func (r *reader) file(f File, format *format) error {
	if format.name != "" {
		r.Files[format.name]++
	}
	r.files, r.format, r.run = r.files+1, format.name, nil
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
