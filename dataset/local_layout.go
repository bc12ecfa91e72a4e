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

// referenceNames are what Ragas and its like call the reference. Beside one, answer may be some model's old reply.
var referenceNames = spellings("ground truth", "reference", "reference answer", "expected answer", "expected output", "gold answer")

// spellings returns the folded forms of names: singular or plural, with any separator or none.
func spellings(names ...string) (forms []string) {
	for _, name := range names {
		for _, separator := range []string{"_", "-", ".", ""} {
			form := strings.ReplaceAll(name, " ", separator)
			forms = append(forms, form, form+"s")
		}
	}
	return forms
}

// rival is the field that each of referenceNames gives. Only its names are kept.
const rival = "rival"

const fieldHint = "if the context has another name, give it with --field context=NAME, and likewise the question and the answer"

// A layout says where a file keeps each field.
type layout struct {
	fields  map[string][]string     // by the folded names in the file
	renamed map[string]string       // the user's names, by field
	paths   map[string]records.Path // those names that may be paths, by field
	bare    bool                    // a question needs no context
}

func newLayout(renames map[string]string) (layout, error) {
	l := layout{fields: map[string][]string{}, renamed: map[string]string{}, paths: map[string]records.Path{}}
	for _, typed := range slices.Sorted(maps.Keys(renames)) {
		field, name := records.Fold(typed), renames[typed]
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
	// A name that the user gave to one field no longer stands for its own, and mapped answers replace the file's.
	answersRenamed := l.renamed["answer"]+l.renamed["answers"] != ""
	for _, field := range slices.Concat(localFields, foreignFields) {
		if l.renamed[field] == "" && l.fields[field] == nil && (!answersRenamed || !strings.HasPrefix(field, "answer")) {
			l.fields[field] = []string{field}
		}
	}
	for _, name := range referenceNames {
		if l.fields[name] == nil && !answersRenamed {
			l.fields[name] = []string{rival}
		}
	}
	return l, nil
}

// names yields the file's names whose values are read.
func (l layout) names(yield func(string) bool) {
	for name, fields := range l.fields {
		if fields[0] != rival && !yield(name) {
			return
		}
	}
}

func (l layout) columns() records.Columns {
	columns := records.Columns{"qas": nil}
	for name := range l.fields {
		columns[name] = nil
	}
	for _, path := range l.paths {
		columns.Add(path)
	}
	return columns
}

// has reports whether a record has a value for any of fields.
func (l layout) has(record records.Fields, fields ...string) bool {
	return slices.ContainsFunc(record, func(f records.Field) bool {
		return string(f.Value) != "null" &&
			slices.ContainsFunc(l.fields[records.Fold(f.Name)], func(field string) bool { return slices.Contains(fields, field) })
	})
}
