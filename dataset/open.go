package dataset

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/dataset/internal/records"
)

// Options say which examples to take, and in what order.
type Options struct {
	// Limit is the most examples to take, or conversations of a log. With 0 that is all of them, or 100 of a generated set.
	Limit int
	// Seed changes the fixed shuffled order of a built-in dataset, and shuffles a local file.
	Seed *int64
	// Shuffle shuffles a local file even without a Seed.
	Shuffle bool
	// Since, if set, takes only the conversations of a log that went on at or after that time.
	Since time.Time
	// Fields maps the fields of a local record to the names that a file gives them: {"context": "passage"}.
	// {"context": ""} ignores the file's contexts.
	Fields map[string]string
	// Bare lets a local record have a question and no context, for a closed loop whose tools give the material.
	Bare bool
	// Cells reads a local record's strings as it would read the cells of a table, where a list may be written out as text.
	Cells bool
	// OnlyQuestions, if set, lets a local file have questions and no contexts, for systems that find their own.
	// Open calls it if the file is like that.
	OnlyQuestions func()
	// Progress is told how downloads advance. It may be nil.
	Progress func(Download)
	// Notify receives sentences for the user: what a log holds, that there is a long wait, or that the data is not from
	// the pinned commit. It may be nil.
	Notify func(string)
}

// A Download says how many bytes of a file have arrived.
type Download struct {
	File        string
	Done, Total int64
}

func (o Options) notify(message string) {
	if o.Notify != nil {
		o.Notify(message)
	}
}

func (o Options) seed() uint64 {
	if o.Seed == nil {
		return 0
	}
	return uint64(*o.Seed)
}

func errNegativeLimit(unit string, limit int) error {
	return core.BadInput("the number of %s cannot be negative, and is %d", unit, limit)
}

// Open opens NAME, NAME:CONFIG or the path of a local file or of a folder of logs. A built-in name wins over a file of
// that name, which can be given as ./NAME. The caller calls the dataset's Close, which is never nil.
func Open(ctx context.Context, spec string, o Options) (dataset core.Dataset, err error) {
	if o.Limit < 0 {
		return dataset, errNegativeLimit("examples", o.Limit)
	}
	switch info, statErr := os.Stat(spec); {
	case !isPath(spec) && !o.Since.IsZero():
		err = errNoTimes(spec)
	case !isPath(spec):
		dataset, err = openBuiltIn(ctx, spec, o)
	case statErr == nil && info.IsDir():
		dataset, err = OpenLogs(ctx, []string{spec}, o)
	default:
		dataset, err = openLocal(ctx, spec, o)
	}
	if err != nil {
		return core.Dataset{}, err
	}
	if dataset.Close == nil {
		dataset.Close = func() error { return nil }
	}
	return dataset, nil
}

func isPath(spec string) bool {
	if _, _, err := Find(spec); err == nil {
		return false
	}
	if _, extension := records.Split(spec); extension != "" {
		return true
	}
	name, _, _ := strings.Cut(spec, ":")
	_, err := os.Stat(spec)
	return err == nil || strings.ContainsAny(name, `/\.`) || filepath.IsAbs(spec)
}
