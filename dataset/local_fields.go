package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"contextbench/dataset/internal/records"
)

// values holds a record's fields as JSON, without nulls and empty cells. Its methods keep the first error in err.
type values struct {
	json   map[string][]byte
	unread records.Fields    // the record's other fields that have a value
	named  map[string]string // the file's name for each field that it has, even an empty one
	cells  bool
	notes  []note
	err    error
}

// A note says that a field is not read as its author may expect. Only the first note on a field is shown, so its text
// is made on demand.
type note struct {
	field string
	text  func() string
}

func (l layout) values(record records.Record) *values {
	v := &values{json: map[string][]byte{}, named: map[string]string{}, cells: record.Cells || l.cells}
	filled := func(value []byte) bool { return string(value) != "null" && (!record.Cells || string(value) != `""`) }
	set := func(field, name string, value []byte) {
		if inParquet := record.Line == 0; inParquet && records.IsList(value) {
			value = records.WithoutNulls(value)
		}
		if v.named[field] = name; filled(value) {
			v.json[field] = value
		}
	}
	for _, f := range record.Fields {
		if !l.isRead(f.Name) && filled(f.Value) {
			v.unread = append(v.unread, f)
		}
		for _, field := range l.fields[records.Fold(f.Name)] {
			if other, ok := v.named[field]; ok {
				v.failf("%q and %q both give %s: remove or rename one", other, f.Name, field)
			}
			set(field, f.Name, f.Value)
		}
	}
	for _, field := range slices.Sorted(maps.Keys(l.paths)) {
		if _, isWholeName := v.named[field]; isWholeName {
			continue
		}
		if value, err := follow(l.paths[field], record.Fields); err != nil {
			v.failf("--field %s=%s: %w", field, l.renamed[field], err)
		} else if value != nil {
			set(field, l.renamed[field], value)
		}
	}
	return v
}

// follow returns the value at a path, or nil. What the path leads into may be written out as text, as in a cell.
func follow(path records.Path, fields records.Fields) (value []byte, err error) {
	if value = fields.Get(path[0]); isString(value) && string(value) != `""` {
		if value, err = records.Literal(records.Unquote(value)); err != nil {
			return nil, fmt.Errorf("%s holds no list or object: %w", path[0], err)
		}
	}
	return path[1:].Follow(value)
}

func (v *values) failf(format string, args ...any) {
	if v.err == nil {
		v.err = fmt.Errorf(format, args...)
	}
}

// inFlag spells a name so that a shell takes it as one word.
func inFlag(name string) string {
	if strings.Contains(name, " ") {
		return records.Fold(name)
	}
	return name
}

// text reads a string, or a number or truth value as it is spelt.
func (v *values) text(field string) string { return v.scalar(field, v.json[field]) }

// label is like text, for a name.
func (v *values) label(field string) string { return strings.TrimSpace(v.text(field)) }

func (v *values) scalar(field string, value []byte) string {
	if object := records.Members(value); len(object) > 0 {
		v.failf("%s must hold text or numbers, not an object with %s: say where its text is, such as --field %s=%s.%s",
			field, object.Names(), field, inFlag(v.named[field]), inFlag(textName(object)))
	} else if records.IsList(value) || records.IsObject(value) {
		v.failf("%s must hold text or numbers, not %.40s", field, value)
	}
	return records.Unquote(value)
}

// listValue returns a list as JSON. It may be written out as text inside a string, as it must be in a cell.
func (v *values) listValue(field string) []byte {
	if records.IsList(v.json[field]) {
		return v.json[field]
	}
	text := strings.TrimSpace(records.Unquote(v.json[field]))
	if text == "" {
		return nil
	}
	if !strings.HasPrefix(text, "[") && !quotedList.MatchString(text) && !quotedTuple.MatchString(text) {
		v.failf(`%s must be a list, such as ["one", "two"], not %.40s`, field, text)
		return nil
	}
	list, err := records.Literal(text)
	if err != nil {
		v.failf(`%s must be a list, such as ["one", "two"], but %w`, field, err)
	}
	return list
}

func (v *values) list(field string) [][]byte {
	return slices.Collect(records.Items(v.listValue(field)))
}

// texts reads a list of strings or numbers.
func (v *values) texts(field string) (texts []string) {
	for item := range records.Items(v.listValue(field)) {
		texts = append(texts, v.item(field, item))
	}
	return texts
}

func (v *values) item(field string, item []byte) string {
	if string(item) == "null" {
		v.failf("%s holds a null", field)
	}
	return v.scalar(field, item)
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
