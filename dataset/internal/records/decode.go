package records

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"
)

// Read is like [All], and decodes each record into the struct T by its json tags. Every tagged field must be in every
// record, in nested structs too, unless its tag says omitempty. A null counts as present. Cells of CSV are strings.
func Read[T any](name string, r io.Reader) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		shape := shapeOf(reflect.TypeFor[T]())
		var object []byte
		for record, err := range All(name, r, shape.columns()) {
			var value T
			if err == nil {
				object = shape.appendObject(object[:0], record)
				if err = cmp.Or(shape.checkMembers(record.Fields, ""), decode(object, &value)); err != nil {
					err = record.Wrap(err)
				}
			} else {
				err = Expecting(err, maps.Keys(shape))
			}
			if !yield(value, err) || err != nil {
				return
			}
		}
	}
}

// A shape holds the members of a struct by their JSON names. It is nil for any other type.
type shape map[string]member

type member struct {
	shape    shape
	optional bool
}

// shapeOf looks through pointers and lists.
func shapeOf(t reflect.Type) shape {
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return nil
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice:
		return shapeOf(t.Elem())
	case t.Kind() != reflect.Struct:
		return nil
	}
	s := shape{}
	for _, field := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			s[name] = member{shapeOf(field.Type), strings.Contains(options, "omitempty")}
		}
	}
	return s
}

func (s shape) columns() Columns {
	if s == nil {
		return nil
	}
	columns := Columns{}
	for name, member := range s {
		columns[name] = member.shape.columns()
	}
	return columns
}

// appendObject appends the record's fields that are in s, as a JSON object.
func (s shape) appendObject(dst []byte, record Record) []byte {
	dst = append(dst, '{')
	for _, field := range record.Fields {
		if _, ok := s[field.Name]; ok {
			dst = append(appendName(dst, field.Name), field.Value...)
		}
	}
	return append(dst, '}')
}

// appendName begins a member of the object that dst ends in.
func appendName(dst []byte, name string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(json.AppendEscape(dst, name, 0), ':')
}

func decode(object []byte, into any) error {
	err := json.Unmarshal(object, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("column %q holds %.40s, where %s is expected", mismatch.Field, mismatch.Value, mismatch.Type)
	}
	return err
}

// check names the first member that a value lacks. Names begin with prefix.
func (s shape) check(value []byte, prefix string) error {
	if s == nil {
		return nil
	}
	if IsObject(value) {
		return s.checkMembers(Members(value), prefix)
	}
	for item := range Items(value) {
		if err := s.check(item, prefix); err != nil {
			return err
		}
	}
	return nil
}

func (s shape) checkMembers(members Fields, prefix string) error {
	for _, m := range members {
		if err := s[m.Name].shape.check(m.Value, prefix+m.Name+"."); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !s[name].optional && !slices.ContainsFunc(members, func(m Field) bool { return m.Name == name }) {
			return fmt.Errorf("column %q is missing", prefix+name)
		}
	}
	return nil
}
