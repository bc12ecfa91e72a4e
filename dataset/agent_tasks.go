package dataset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/dataset/internal/records"
)

// OpenTasks reads a file of tasks for an outside agent. Each example's Detail is a JSON object with the task's repo,
// commit, setup, check, solution and test_files. The dataset has no Driver yet. The caller calls its Close.
func OpenTasks(ctx context.Context, path string, o Options) (core.Dataset, error) {
	switch {
	case o.Limit < 0:
		return core.Dataset{}, errNegativeLimit("tasks", o.Limit)
	case !o.Since.IsZero():
		return core.Dataset{}, errNoTimes(path)
	}
	f := &localFile{path: path}
	if err := f.open(ctx); err != nil {
		return core.Dataset{}, err
	}
	defer f.close() //nolint:errcheck // it is only read
	var examples []core.Example
	var ignored []string
	check := newFileCheck(path, layout{})
	for record, err := range records.All(path, io.NewSectionReader(f.data, 0, f.data.Size()), nil) {
		if err != nil {
			return core.Dataset{}, core.BadInput("%w", err)
		}
		example, others, err := readTask(record, o.Fields)
		if err == nil {
			err = check.addID(example, record.Position)
		}
		if err != nil {
			return core.Dataset{}, core.BadInput("%w", record.Wrap(err))
		}
		examples, ignored = append(examples, example), append(ignored, others...)
	}
	if slices.Sort(ignored); ignored != nil {
		o.notify(fmt.Sprintf("In %s, these are not fields of a task, and are ignored: %.200s.",
			filepath.Base(path), strings.Join(slices.Compact(ignored), ", ")))
	}
	dataset := core.NewDataset("", examples...)
	if o.Seed != nil || o.Shuffle {
		var err error
		if dataset, err = sample(dataset.Examples, o); err != nil {
			return dataset, err
		}
	} else {
		dataset.Examples = core.NewDataset("", examples[:min(len(examples), cmp.Or(o.Limit, len(examples)))]...).Examples
		dataset.Close = func() error { return nil }
	}
	dataset.Name, _ = records.Split(path)
	dataset.Source = path
	return dataset, nil
}

func isTask(fields records.Fields) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(fields, func(f records.Field) bool { return records.Fold(f.Name) == name })
	}
	return has("repo") && has("check")
}

// readTask reads one task, and also returns the names of the fields that it does not know. renamed has the same meaning
// as [Options.Fields].
func readTask(record records.Record, renamed map[string]string) (e core.Example, unknown []string, err error) {
	texts, detail := map[string]string{}, map[string]any{}
	for _, field := range record.Fields {
		name, value := records.Fold(field.Name), gjson.Parse(string(field.Value))
		for ours, theirs := range renamed {
			if records.Fold(theirs) == records.Fold(field.Name) {
				name = ours
			}
		}
		switch name {
		case "id", "question", "category", "group":
			texts[name] = value.String()
		case "repo", "commit", "setup", "check", "solution":
			texts[name] = strings.TrimSpace(strings.ReplaceAll(value.String(), "\r\n", "\n"))
			detail[name] = texts[name]
		case "test_files":
			if record.Cells && strings.HasPrefix(value.Str, "[") && gjson.Valid(value.Str) {
				value = gjson.Parse(value.Str)
			}
			var names []string
			for _, item := range value.Array() {
				if item.String() != "" {
					names = append(names, item.String())
				}
			}
			detail[name] = names
			continue
		default:
			unknown = append(unknown, field.Name)
			continue
		}
		if value.Type == gjson.JSON {
			return e, nil, fmt.Errorf("%q must be text", field.Name)
		}
	}
	for _, name := range []string{"question", "repo", "check"} {
		if strings.TrimSpace(texts[name]) == "" {
			return e, nil, fmt.Errorf("%q is missing: a task for --agent needs question, repo and check (the record has %s)",
				name, record.Fields.Names())
		}
	}
	if strings.ContainsRune(texts["question"], 0) {
		return e, nil, errors.New("the question has a NUL character, which no command can be given")
	}
	e = core.Example{
		ID: cmp.Or(strings.TrimSpace(texts["id"]), record.Number()), Question: texts["question"], Category: texts["category"], Group: texts["group"],
	}
	e.Detail, err = json.Marshal(detail)
	return e, unknown, err
}
