package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"contextbench/core"
	"contextbench/dataset/internal/records"
	"contextbench/dataset/internal/transcript"
)

// A localFile is an open file of the user's records.
type localFile struct {
	path   string
	data   *io.SectionReader
	close  func() error
	layout layout
	// size counts the examples, once the whole file has been read without error.
	size atomic.Int64
	// onlyQuestions is set once the first record has shown that the file has no contexts.
	onlyQuestions atomic.Bool
	// notify is given the first note on each field, and noted holds those fields.
	notify func(string)
	noted  sync.Map
}

// openLocal reads only the first record, unless it must shuffle. The first pass over Examples checks the rest.
func openLocal(ctx context.Context, path string, o Options) (core.Dataset, error) {
	layout, err := newLayout(o.Fields)
	if err != nil {
		return core.Dataset{}, err
	}
	layout.bare, layout.mayBeQuestions, layout.cells = o.Bare, o.OnlyQuestions != nil, o.Cells
	var notes []string
	f := &localFile{path: path, layout: layout, notify: func(note string) { notes = append(notes, note) }}
	if err := f.open(ctx); err != nil {
		return core.Dataset{}, err
	}
	f.layout.ambiguous = layout.ambiguousColumns(records.ParquetColumns(path, f.data))
	log := transcript.File{Path: path, Data: f.data}
	isLog := transcript.Is(log)
	if isLog && len(o.Fields) == 0 {
		if dataset, err := openLog(ctx, log, o); !errors.Is(err, transcript.ErrRecords) {
			_ = f.close() // it was only read
			return dataset, err
		}
	}
	if !o.Since.IsZero() {
		return core.Dataset{}, errors.Join(errNoTimes(path), f.close())
	}
	dataset := core.Dataset{Examples: f.examples(ctx, o.Limit), Size: func() int { return int(f.size.Load()) }, Close: f.close}
	if o.Seed != nil || o.Shuffle {
		dataset, err = sample(f.examples(ctx, 0), o)
		_ = f.close() // it was only read
		if err != nil {
			return core.Dataset{}, err
		}
	} else {
		for range dataset.Examples { // the first record gives notes, and shows whether there are contexts
			break
		}
	}
	dataset.Notes, f.notify = notes, o.notify // a note on a later record is shown when that is read
	if f.onlyQuestions.Load() {
		o.OnlyQuestions()
	}
	dataset.Name, _ = records.Split(path)
	dataset.Source, dataset.Sensitive = path, isLog
	return dataset, nil
}

// open keeps the file open and notes its size, so that each pass sees the same records even if the file is replaced
// or added to meanwhile.
func (f *localFile) open(ctx context.Context) error {
	if slices.Contains([]string{".xls", ".xlsb", ".xlsm", ".ods", ".numbers"}, strings.ToLower(filepath.Ext(f.path))) {
		return core.BadInput("%s is a kind of workbook that is not read: save it as .xlsx, or its sheet as CSV UTF-8", f.path)
	}
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return core.BadInput("%s: no such file; `context-bench datasets` lists the built-in datasets", f.path)
	} else if err != nil {
		return core.BadInput("%w", err)
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		f.data, f.close = io.NewSectionReader(file, 0, info.Size()), file.Close
		return nil
	}
	defer file.Close()
	if err != nil {
		return core.BadInput("%w", err)
	}
	return f.copyPipe(ctx, file)
}

// examples streams the first limit examples, or all for 0. Until the file is checked, it reads on to the end.
func (f *localFile) examples(ctx context.Context, limit int) iter.Seq2[core.Example, error] {
	return func(yield func(core.Example, error) bool) {
		var check *fileCheck
		if f.size.Load() == 0 {
			check = newFileCheck(f.path, f.layout)
		}
		count := 0
		for example, err := range f.read(ctx, io.NewSectionReader(f.data, 0, f.data.Size()), check) {
			count++
			if wanted := limit == 0 || count <= limit || err != nil; wanted && !yield(example, err) {
				return
			}
			if err != nil || count == limit && check == nil {
				return
			}
		}
		if check != nil && len(check.unseen) > 0 {
			yield(core.Example{}, core.BadInput("%s: no record has %q, which --field names", f.path, f.layout.renamed[check.unseen[0]]))
			return
		}
		f.size.Store(int64(count))
	}
}

// read streams the examples in r, up to the first error. check may be nil.
func (f *localFile) read(ctx context.Context, r io.Reader, check *fileCheck) iter.Seq2[core.Example, error] {
	return func(yield func(core.Example, error) bool) {
		isFirst := true
		for record, err := range f.layout.unnested(records.All(f.path, r, f.layout.columns())) {
			if check != nil && ctx.Err() != nil { // the caller has no other way to stop a long check
				yield(core.Example{}, ctx.Err())
				return
			}
			var example core.Example
			if err == nil {
				example, err = f.example(record, isFirst, check)
				isFirst = false
			} else if errors.Is(err, records.ErrNoColumns) {
				err = fmt.Errorf("%w; %s", records.Expecting(err, maps.Keys(f.layout.fields)), fieldHint)
			}
			if err != nil {
				yield(core.Example{}, core.BadInput("%w", err))
				return
			}
			if !yield(example, nil) {
				return
			}
		}
	}
}

func (f *localFile) example(record localRecord, isFirst bool, check *fileCheck) (core.Example, error) {
	v := f.layout.values(record.Record)
	if isFirst {
		f.onlyQuestions.Store(f.layout.startsQuestions(v))
	}
	example, err := f.layout.example(record, v, f.onlyQuestions.Load())
	if err == nil && check != nil {
		err = check.add(example, record.Position, v)
	}
	if err != nil && isFirst && mayBeColumns(record.Fields) {
		err = fmt.Errorf("%w; %s", err, columnsHint)
	}
	if err != nil {
		return example, record.Wrap(err)
	}
	for _, n := range v.notes {
		if _, seen := f.noted.LoadOrStore(n.field, true); !seen {
			f.notify("In " + filepath.Base(f.path) + ", " + n.text() + ".")
		}
	}
	return example, nil
}

// A fileCheck finds the errors that appear only when records are compared with each other.
type fileCheck struct {
	name  string                         // of the dataset, which untagged examples belong to
	first map[[2]string]records.Position // by dataset and id
	// asked and blank have the position of each dataset's latest record with a question, and with a blank one.
	asked, blank map[string]records.Position
	unseen       []string // the fields that the user named, until a record has them
}

func newFileCheck(path string, l layout) *fileCheck {
	name, _ := records.Split(path)
	return &fileCheck{
		name: name, first: map[[2]string]records.Position{}, unseen: slices.Sorted(maps.Keys(l.renamed)),
		asked: map[string]records.Position{}, blank: map[string]records.Position{},
	}
}

func (c *fileCheck) add(example core.Example, at records.Position, v *values) error {
	c.unseen = slices.DeleteFunc(c.unseen, func(field string) bool { return v.named[field] != "" })
	if err := c.addID(example, at); err != nil {
		return err
	}
	return c.addQuestion(cmp.Or(example.Dataset, c.name), example, at, v)
}

// addID refuses an id that is repeated.
func (c *fileCheck) addID(example core.Example, at records.Position) error {
	key := [2]string{cmp.Or(example.Dataset, c.name), example.ID}
	if first, ok := c.first[key]; ok {
		return fmt.Errorf("the id %.80q is repeated from %s: give each record an id of its own, or none of them any",
			example.ID, first)
	}
	c.first[key] = at
	return nil
}

// addQuestion refuses a blank question in a dataset whose other records have one. Only its context would be sent.
func (c *fileCheck) addQuestion(dataset string, example core.Example, at records.Position, v *values) error {
	if v.label("question") != "" {
		c.asked[dataset] = at
	} else if v.named["question"] != "" && len(example.Messages) == 0 && v.json["turns"] == nil && example.Tests == nil {
		c.blank[dataset] = at
	}
	asked, someAsked := c.asked[dataset]
	if blank, someBlank := c.blank[dataset]; someAsked && someBlank {
		return fmt.Errorf("%q is blank at %s, but not at %s: fill it in, or remove that record. To send a context as the whole "+
			"prompt, repeat it as the question", v.named["question"], blank, asked)
	}
	return nil
}
