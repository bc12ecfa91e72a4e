package dataset

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	cb "contextbench"
	"contextbench/dataset/internal/records"
)

// localFields are the fields of a local record. A file's other fields are ignored.
var localFields = []string{
	"id", "dataset", "group", "context", "question", "answer", "answers", "choices", "correct_letter",
	"test", "entry_point", "test_list", "instruction_id_list", "kwargs", "turns", "messages", "tools", "replay",
}

const fieldHint = "if the context has another name, give it with --field context=NAME"

// A layout maps the folded names in a file to the fields that they hold.
type layout struct {
	fields  map[string][]string
	renamed map[string]string // the user's names, by field
}

func newLayout(renames map[string]string) (layout, error) {
	l := layout{fields: map[string][]string{}, renamed: map[string]string{}}
	for _, typed := range slices.Sorted(maps.Keys(renames)) {
		field, name := records.Fold(typed), renames[typed]
		if !slices.Contains(localFields, field) || records.Fold(name) == "" {
			return l, cb.BadInput("--field %s=%s: write FIELD=NAME, where NAME is the file's and FIELD is one of %s",
				typed, name, strings.Join(localFields, ", "))
		}
		l.renamed[field] = name
		l.fields[records.Fold(name)] = append(l.fields[records.Fold(name)], field)
	}
	// A name that the user gave to one field no longer stands for its own, and mapped answers replace the file's.
	answersRenamed := l.renamed["answer"]+l.renamed["answers"] != ""
	for _, field := range localFields {
		if l.renamed[field] == "" && l.fields[field] == nil && (!answersRenamed || !strings.HasPrefix(field, "answer")) {
			l.fields[field] = []string{field}
		}
	}
	return l, nil
}

func (l layout) columns() records.Columns {
	columns := records.Columns{}
	for name := range l.fields {
		columns[name] = nil
	}
	return columns
}

// values holds a record's fields as JSON, without nulls and empty cells. Its methods keep the first error in err.
type values struct {
	json  map[string][]byte
	named map[string]string // the file's name for each field that it has, even an empty one
	cells bool
	err   error
}

func (l layout) values(record records.Record) *values {
	v := &values{json: map[string][]byte{}, named: map[string]string{}, cells: record.Cells}
	for _, f := range record.Fields {
		for _, field := range l.fields[records.Fold(f.Name)] {
			if other, ok := v.named[field]; ok {
				v.failf("%q and %q both give %s: remove or rename one", other, f.Name, field)
			}
			v.named[field] = f.Name
			if inParquet := record.Line == 0; inParquet && isList(f.Value) {
				f.Value = records.WithoutNulls(f.Value)
			}
			if string(f.Value) != "null" && (!record.Cells || string(f.Value) != `""`) {
				v.json[field] = f.Value
			}
		}
	}
	return v
}

func (v *values) failf(format string, args ...any) {
	if v.err == nil {
		v.err = fmt.Errorf(format, args...)
	}
}

// text reads a string, or a number or truth value as it is spelt.
func (v *values) text(field string) string { return v.scalar(field, v.json[field]) }

// label is like text, for a name.
func (v *values) label(field string) string { return strings.TrimSpace(v.text(field)) }

func (v *values) scalar(field string, value []byte) string {
	if isList(value) || bytes.HasPrefix(value, []byte("{")) {
		v.failf("%s must hold text or numbers, not %.40s", field, value)
	}
	return records.Unquote(value)
}

func isList(value []byte) bool { return bytes.HasPrefix(value, []byte("[")) }

// list reads a list, which may be written as JSON text inside a string, as it must be in a cell.
func (v *values) list(field string) (items []json.RawMessage) {
	value := bytes.TrimSpace([]byte(records.Unquote(v.json[field])))
	if len(value) > 0 && (!isList(value) || !json.Valid(value) || json.Unmarshal(value, &items) != nil) {
		v.failf(`%s must be a JSON list, such as ["one", "two"] with double quotes, not %.40s`, field, value)
	}
	return items
}

// texts reads a list of strings or numbers.
func (v *values) texts(field string) (texts []string) {
	for _, item := range v.list(field) {
		if string(item) == "null" {
			v.failf("%s holds a null", field)
		}
		texts = append(texts, v.scalar(field, item))
	}
	return texts
}

func (v *values) flag(field string) bool {
	switch text := strings.ToLower(v.label(field)); text {
	case "true", "yes", "1":
		return true
	case "false", "no", "0", "":
	default:
		v.failf("%s must be true or false, not %.40s", field, text)
	}
	return false
}
