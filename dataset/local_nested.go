package dataset

import (
	"errors"
	"iter"
	"maps"
	"slices"

	"contextbench/dataset/internal/records"
)

// unfolded replaces each record that only holds others, as the levels of SQuAD's JSON do, by those others.
func (l layout) unfolded(all iter.Seq2[records.Record, error]) iter.Seq2[records.Record, error] {
	return func(yield func(records.Record, error) bool) {
		var last records.Position
		found := false
		for outer, err := range all {
			last = outer.Position
			if _, ok := l.nest(outer.Fields); err != nil || !ok {
				if found = true; !yield(outer, err) {
					return
				}
				continue
			}
			record := outer
			if !l.unfold(outer.Fields, func(fields records.Fields) bool {
				record.Fields, record.Nested, found = fields, record.Nested+1, true
				return yield(record, nil)
			}) {
				return
			}
		}
		if !found {
			yield(records.Record{}, last.Wrap(errors.New("the file holds no questions")))
		}
	}
}

// unfold yields the innermost records. Each has the fields of those around it, but for their ids.
func (l layout) unfold(fields records.Fields, yield func(records.Fields) bool) bool {
	nest, ok := l.nest(fields)
	if !ok {
		return yield(fields)
	}
	for item := range records.Items(nest.Value) {
		own := records.Members(item)
		inner := slices.Clone(own)
		for _, f := range fields {
			same := func(other records.Field) bool { return records.Fold(other.Name) == records.Fold(f.Name) }
			if !slices.Contains(nestNames, records.Fold(f.Name)) && !l.has(records.Fields{f}, "id") && !slices.ContainsFunc(own, same) {
				inner = append(inner, f)
			}
		}
		if !l.unfold(inner, yield) {
			return false
		}
	}
	return true
}

var nestNames = []string{"data", "paragraphs", "qas"}

// nest finds the list of records within a record that asks nothing itself. A list that --field names is no such list.
func (l layout) nest(fields records.Fields) (records.Field, bool) {
	for _, f := range fields {
		name := records.Fold(f.Name)
		if !slices.Contains(nestNames, name) || !records.IsList(f.Value) || l.fields[name] != nil ||
			l.has(fields, "question", "messages", "conversations", "turns") || name != "qas" && l.has(fields, "context") {
			continue
		}
		leadsInto := func(path records.Path) bool { return records.Fold(path[0]) == name }
		if !slices.ContainsFunc(slices.Collect(maps.Values(l.paths)), leadsInto) {
			return f, true
		}
	}
	return records.Field{}, false
}
