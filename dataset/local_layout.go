package dataset

import (
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/records"
)

// localFields are the fields of a local record.
var localFields = []string{
	"id", "dataset", "group", "context", "question", "answer", "answers", "choices", "correct_letter",
	"test", "entry_point", "test_list", "instruction_id_list", "kwargs", "turns", "messages", "tools", "replay",
}

// foreignFields are the names from other tools' files that are looked at too. A file's other fields are ignored.
var foreignFields = []string{"answers.text", "conversations", "system", "system_prompt"}

const fieldHint = "if the context has another name, give it with --field context=NAME, and likewise the question and the answer"

// A layout says where a file keeps each field.
type layout struct {
	fields  map[string][]string     // by the folded names in the file
	renamed map[string]string       // the user's names, by field
	paths   map[string]records.Path // those names that may be paths, by field
	// ambiguous are the columns of a Parquet file that are read only to see whether they hold the reference or the
	// context.
	ambiguous []string
	// bare lets any record lack a context, and mayBeQuestions lets all of them. noContext is set by --field context=.
	bare, mayBeQuestions, noContext bool
	// cells is [Options.Cells].
	cells bool
}

func newLayout(renames map[string]string) (layout, error) {
	l := layout{fields: map[string][]string{}, renamed: map[string]string{}, paths: map[string]records.Path{}}
	for _, typed := range slices.Sorted(maps.Keys(renames)) {
		field, name := records.Fold(typed), renames[typed]
		if field == "context" && name == "" {
			l.noContext = true
			continue
		}
		if !slices.Contains(localFields, field) || records.Fold(name) == "" {
			return l, core.BadInput("--field %s=%s: write FIELD=NAME, where NAME is the file's and FIELD is one of %s",
				typed, name, strings.Join(localFields, ", "))
		}
		l.renamed[field] = name
		l.fields[records.Fold(name)] = append(l.fields[records.Fold(name)], field)
		if path := records.ParsePath(name); len(path) > 1 {
			l.paths[field] = path
		}
	}
	// A name that the user mapped to one field is no longer read as the field of that name. If the user mapped the
	// answers, the file's own answer fields are not read.
	for _, field := range slices.Concat(localFields, foreignFields) {
		if l.renamed[field] == "" && l.fields[field] == nil && (!l.answersRenamed() || !strings.HasPrefix(field, "answer")) {
			l.fields[field] = []string{field}
		}
	}
	if l.noContext {
		delete(l.fields, "context")
	}
	return l, nil
}

// answersRenamed reports whether the user has said which field is the reference.
func (l layout) answersRenamed() bool { return l.renamed["answer"]+l.renamed["answers"] != "" }

// isRead reports whether we read the file's field of this name, either whole or through a path.
func (l layout) isRead(name string) bool { return len(l.fieldsIn(name)) > 0 }

// fieldsIn returns those of our fields that are read from the file's field of this name.
func (l layout) fieldsIn(name string) []string {
	name = records.Fold(name)
	fields := slices.Clip(l.fields[name])
	for field, path := range l.paths {
		if records.Fold(path[0]) == name {
			fields = append(fields, field)
		}
	}
	return fields
}

// columns returns what to read of a table or a Parquet file.
func (l layout) columns() records.Columns {
	columns := records.Columns{"qas": nil}
	for name := range l.fields {
		columns[name] = nil
	}
	for _, name := range l.ambiguous {
		columns[records.Fold(name)] = nil
	}
	for _, path := range l.paths {
		columns.Add(path)
	}
	return columns
}

// gives reports whether f has a value and is read as one of the given fields.
func (l layout) gives(f records.Field, fields ...string) bool {
	return string(f.Value) != "null" && slices.ContainsFunc(l.fieldsIn(f.Name), func(field string) bool { return slices.Contains(fields, field) })
}
