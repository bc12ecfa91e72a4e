package dataset

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"reflect"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/dataset/internal/records"
	"contextbench/internal/redact"
)

// A sourceFile is a file of a benchmark.
type sourceFile struct {
	hub.File
	// member is the file to read within a zip archive.
	member string
	local  hub.Copy
}

func (f sourceFile) name() string {
	return strings.TrimSuffix(f.Repo.Name+"/"+f.Path+"/"+f.member, "/")
}

// filesIn lists paths in a repository. A path may go on into a zip archive: data.zip/data/qasper.jsonl.
func filesIn(repo hub.Repo, paths ...string) []sourceFile {
	files := make([]sourceFile, len(paths))
	for i, path := range paths {
		files[i].File = hub.File{Repo: repo, Path: path}
		if archive, member, ok := strings.Cut(path, ".zip/"); ok {
			files[i].Path, files[i].member = archive+".zip", member
		}
	}
	return files
}

// sameFiles returns a function that gives the same files for every config.
func sameFiles(repo hub.Repo, paths ...string) func(string) []sourceFile {
	return func(string) []sourceFile { return filesIn(repo, paths...) }
}

// The Hub's names for a split that fits one Parquet file.
const (
	testShard       = "/test-00000-of-00001.parquet"
	validationShard = "/validation-00000-of-00001.parquet"
)

// fetch brings files to the local disk, and lists the repositories as NAME@COMMIT.
func fetch(ctx context.Context, files []sourceFile, o Options) (sources []string, err error) {
	client, err := hub.FromEnv()
	if err != nil {
		return nil, err
	}
	client.Notify = o.notify
	for i := range files {
		file := &files[i]
		file.local, err = client.Fetch(ctx, file.File, func(done, total int64) {
			if o.Progress != nil {
				o.Progress(Download{File: file.Repo.Name + "/" + file.Path, Done: done, Total: total})
			}
		})
		if err != nil {
			return nil, err
		}
		if i > 0 && files[i-1].Repo == file.Repo && files[i-1].local.Commit != file.local.Commit {
			return nil, core.Fatal("the files of %s are from different commits: run again online", file.Repo.Name)
		}
		sources = append(sources, file.Repo.Name+"@"+file.local.Commit)
	}
	return slices.Compact(sources), nil
}

// A loader is passed to a benchmark's read function, which takes [rows] from the files and gives examples to add. The
// loader keeps the first error, and any later loop over rows ends at once.
type loader struct {
	config string
	files  []sourceFile
	// evaluators are the benchmark's own scorers, for read to set.
	evaluators []core.Evaluator
	// The read function may set complete, to add the large or slow parts of an example only once the example is in the
	// sample. It may be called from several goroutines.
	complete func(*core.Example) error

	ctx   context.Context
	yield func(core.Example, error) bool
	err   error
	// file and row are the current position. Rows count from 1.
	file sourceFile
	row  int

	ids            map[string]int
	read, rejected int
	firstFlaw      error
}

// load downloads and reads a benchmark.
func load(ctx context.Context, b Benchmark, name, config string, o Options) (core.Dataset, error) {
	l := &loader{ctx: ctx, config: config, files: b.files(config), ids: map[string]int{}}
	sources, err := fetch(ctx, l.files, o)
	if err != nil {
		return core.Dataset{}, fmt.Errorf("%s: %w", name, err)
	}
	dataset, err := sample(func(yield func(core.Example, error) bool) {
		l.yield = yield
		b.read(l)
		if err := l.failure(name); err != nil && !errors.Is(err, errEnough) {
			yield(core.Example{}, err)
		}
	}, o)
	if err != nil {
		return core.Dataset{}, err
	}
	dataset.Source, dataset.Evaluators = strings.Join(sources, ", "), l.evaluators
	if l.rejected > 0 {
		dataset.Source += fmt.Sprintf(" (flawed rows left out: %d)", l.rejected)
	}
	if drawn := dataset.Examples; l.complete != nil {
		dataset.Examples = func(yield func(core.Example, error) bool) {
			for example, err := range drawn {
				if err == nil {
					err = l.complete(&example)
				}
				if !yield(example, err) || err != nil {
					return
				}
			}
		}
	}
	return dataset, nil
}

var errEnough = errors.New("no more examples are wanted")

// failure returns the reason why the data cannot be used, or nil. Published files have a few blank rows, and we accept
// that. If more than one row in a hundred is rejected, the file is not the one that we expected.
func (l *loader) failure(name string) error {
	switch {
	case l.ctx.Err() != nil:
		return l.ctx.Err()
	case l.err != nil:
		return core.BadInput("%s: %w (the file is kept at %s)", name, l.err, l.file.local.Path)
	case l.rejected*100 > l.read:
		return core.BadInput("%s: %w (%d of %d rows are flawed)", name, redact.Errorf("%w", l.firstFlaw), l.rejected, l.read)
	case len(l.ids) == 0:
		return core.BadInput("%s: %s holds no examples for it", name, l.file.name())
	}
	return nil
}

// add yields an example. If the source repeats an ID, a number is appended to it. An example with Passages needs no
// Context, because [sample] joins them.
func (l *loader) add(example core.Example) {
	if l.ids[example.ID]++; l.ids[example.ID] > 1 {
		example.ID += fmt.Sprintf("#%d", l.ids[example.ID])
	}
	if l.err == nil && !l.yield(example, nil) {
		l.err = errEnough
	}
}

// reject notes that the current row makes no example, because of a flaw in column.
func (l *loader) reject(column, format string, args ...any) {
	if l.rejected++; l.firstFlaw == nil {
		l.firstFlaw = fmt.Errorf("%s, row %d: column %q %s", l.file.name(), l.row, column, fmt.Sprintf(format, args...))
	}
}

func (l *loader) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// wants reports whether the config takes a row that belongs to the given subsets.
func (l *loader) wants(subsets ...string) bool {
	return l.config == "all" || indexOf(subsets, l.config) >= 0
}

// open calls read with the content of file.
func (l *loader) open(file sourceFile, read func(io.Reader)) {
	if l.err != nil {
		return
	}
	l.file, l.row = file, 0
	var content io.ReadCloser
	var err error
	if file.member == "" {
		content, err = os.Open(file.local.Path)
	} else {
		var archive *zip.ReadCloser
		if archive, err = zip.OpenReader(file.local.Path); err == nil {
			defer archive.Close()
			content, err = archive.Open(file.member)
		}
	}
	if err != nil {
		l.fail(fmt.Errorf("%s: %w", file.name(), err))
		return
	}
	defer content.Close()
	read(content)
}

// rows streams the records of files, each with its position in its file, counted from 0. T's json tags name the
// columns that must be there. A row in which one of them is null or blank is rejected, unless its tag has blank:"ok".
// So a number that must not be null is a pointer.
func rows[T any](l *loader, files ...sourceFile) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		more := true
		for _, file := range files {
			l.open(file, func(content io.Reader) {
				for row, err := range records.Read[T](file.name(), content) {
					if l.fail(errors.Join(err, l.ctx.Err())); l.err != nil {
						return
					}
					l.row, l.read = l.row+1, l.read+1
					if column, blank := firstBlank(reflect.ValueOf(row)); blank {
						l.reject(column, "is empty")
					} else if more = yield(l.row-1, row); !more {
						return
					}
				}
			})
			if !more {
				return
			}
		}
	}
}

// firstBlank reports whether v lacks a value, and in which of its columns. A list of texts needs only one text.
func firstBlank(v reflect.Value) (column string, blank bool) {
	switch v.Kind() {
	case reflect.String:
		return "", strings.TrimSpace(v.String()) == ""
	case reflect.Pointer, reflect.Map:
		return "", v.IsNil()
	case reflect.Struct:
		for field, value := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || field.Tag.Get("blank") == "ok" {
				continue
			}
			if inner, blank := firstBlank(value); blank {
				return strings.TrimSuffix(name+"."+inner, "."), true
			}
		}
	case reflect.Slice:
		item := v.Type().Elem().Kind()
		if item == reflect.Uint8 { // raw JSON
			return "", v.Len() == 0 || string(v.Bytes()) == "null"
		}
		for _, value := range v.Seq2() {
			if column, blank = firstBlank(value); blank == (item == reflect.Struct) {
				return column, blank
			}
		}
		return "", v.Len() == 0 || blank
	}
	return "", false
}
