package dataset

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"contextbench/dataset/internal/records"
)

// A localRecord is a record that makes one example.
type localRecord struct {
	records.Record
	// sharesContext is set if its context comes from a record around it, as with SQuAD's paragraphs.
	sharesContext bool
}

// unnested replaces each record that only holds others, such as {"results": […]}, by those others.
func (l layout) unnested(all iter.Seq2[records.Record, error]) iter.Seq2[localRecord, error] {
	return func(yield func(localRecord, error) bool) {
		var last records.Position
		found := false
		for outer, err := range all {
			last = outer.Position
			if err != nil {
				yield(localRecord{}, err)
				return
			}
			count := 0
			if !l.unnest(localRecord{Record: outer}, 0, func(inner localRecord, depth int, err error) bool {
				if found = true; depth > 0 {
					count++
					inner.Nested = count
				}
				if err != nil {
					err = outer.Wrap(err)
				}
				return yield(inner, err)
			}) {
				return
			}
		}
		if !found {
			yield(localRecord{}, last.Wrap(errors.New("the file holds no questions")))
		}
	}
}

// maxNesting is how deep records are looked for. SQuAD's questions are at depth 3.
const maxNesting = 5

// unnest yields the innermost records. Each also has the fields of the records around it, except their ids.
func (l layout) unnest(outer localRecord, depth int, yield func(_ localRecord, depth int, _ error) bool) bool {
	if rows := dataFrameRows(outer.Fields); depth == 0 && rows != nil {
		for _, outer.Fields = range rows {
			if !yield(outer, 1, nil) {
				return false
			}
		}
		return true
	}
	containers := l.containers(outer.Fields, depth)
	if len(containers) == 0 {
		return yield(outer, depth, nil)
	}
	if len(containers) > 1 {
		return yield(outer, depth, fmt.Errorf("there are records under several keys (%s): keep one of them in the file", containers.Names()))
	}
	items := records.Items(containers[0].Value)
	if records.IsObject(containers[0].Value) {
		items = slices.Values([][]byte{containers[0].Value})
	}
	inherited := slices.DeleteFunc(slices.Clone(outer.Fields), func(f records.Field) bool {
		return f.Name == containers[0].Name || l.gives(f, "id")
	})
	for item := range items {
		inner, own := outer, records.Members(item)
		inner.Fields = slices.Clone(own)
		for _, f := range inherited {
			if !slices.ContainsFunc(own, func(other records.Field) bool { return records.Fold(other.Name) == records.Fold(f.Name) }) {
				inner.Fields = append(inner.Fields, f)
				inner.sharesContext = inner.sharesContext || l.gives(f, "context")
			}
		}
		if !l.unnest(inner, depth+1, yield) {
			return false
		}
	}
	return true
}

// squadLevels are the names of SQuAD's nested lists. They count as lists of records even if they are empty, or if their
// items have no field that we know.
var squadLevels = []string{"data", "paragraphs", "qas"}

// containers returns the fields that hold other records. It returns nil if the record is itself an example.
func (l layout) containers(fields records.Fields, depth int) (containers records.Fields) {
	isPrompt := func(f records.Field) bool { return l.gives(f, "question", "messages", "conversations", "turns") }
	if depth == maxNesting || slices.ContainsFunc(fields, func(f records.Field) bool { return isPrompt(f) && !l.listsExamples(f) }) {
		return nil
	}
	hasContext := slices.ContainsFunc(fields, func(f records.Field) bool { return l.gives(f, "context") })
	hasAnswer := slices.ContainsFunc(fields, func(f records.Field) bool { return l.gives(f, "answer", "answers") })
	// A context with no answer of its own may be shared by a list of questions.
	asksAboutContext := func(f records.Field) bool {
		return records.Fold(f.Name) == "qas" || !hasAnswer && slices.ContainsFunc(firstObject(f.Value), func(f records.Field) bool { return l.gives(f, "question") })
	}
	var levels records.Fields
	for _, f := range fields {
		name := records.Fold(f.Name)
		switch {
		case hasContext && !asksAboutContext(f) || l.gives(f, "context"):
		case l.listsExamples(f):
			containers = append(containers, f)
		case l.isRead(name):
		case len(l.containers(firstObject(f.Value), depth+1))+len(l.containers(records.Members(f.Value), depth+1)) > 0:
			containers = append(containers, f)
		case slices.Contains(squadLevels, name) && records.IsList(f.Value):
			levels = append(levels, f)
		}
	}
	if len(containers) == 0 {
		return levels[:min(len(levels), 1)]
	}
	return containers
}

// listsExamples reports whether f is a list of examples, which it is if its first item has a field of a prompt. It is
// false for a list that --field names.
func (l layout) listsExamples(f records.Field) bool {
	if slices.ContainsFunc(l.fieldsIn(f.Name), func(field string) bool { return l.renamed[field] != "" }) {
		return false
	}
	first := firstObject(f.Value)
	return first.Get("role") == nil && first.Get("from") == nil && slices.ContainsFunc(first, func(f records.Field) bool {
		return l.gives(f, "context", "question", "messages", "conversations", "turns")
	})
}

// firstObject returns the members of a list's first item, or nil.
func firstObject(list []byte) records.Fields {
	for item := range records.Items(list) {
		return records.Members(item)
	}
	return nil
}
