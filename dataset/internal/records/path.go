package records

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// IsList reports whether a JSON value is a list.
func IsList(value []byte) bool { return bytes.HasPrefix(value, []byte("[")) }

// IsObject reports whether a JSON value is an object.
func IsObject(value []byte) bool { return bytes.HasPrefix(value, []byte("{")) }

// Items streams the items of a well-formed list, and none for any other value. They share its memory.
func Items(value []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !IsList(value) {
			return
		}
		d := jsontext.NewDecoder(bytes.NewBuffer(value), lenient...)
		for _, _ = d.ReadToken(); d.PeekKind() != ']'; {
			item, err := d.ReadValue()
			if end := int(d.InputOffset()); err != nil || !yield(value[end-len(item):end]) {
				return
			}
		}
	}
}

// Members returns the members of a well-formed object, or nil for any other value. They share its memory.
func Members(value []byte) (members Fields) {
	if !IsObject(value) {
		return nil
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(value), lenient...)
	for _, _ = d.ReadToken(); ; {
		token, _ := d.ReadToken()
		name := token.String()
		member, err := d.ReadValue()
		if err != nil {
			return members
		}
		members = append(members, Field{name, value[int(d.InputOffset())-len(member) : d.InputOffset()]})
	}
}

// Fields are the members of a record or of an object, in order.
type Fields []Field

// Get returns the value of a name, in any letter case, or nil if it is absent or null.
func (fields Fields) Get(name string) []byte {
	name = Fold(name)
	for _, f := range fields {
		if Fold(f.Name) == name && string(f.Value) != "null" {
			return f.Value
		}
	}
	return nil
}

// Names lists the names for a message.
func (fields Fields) Names() string {
	var names []string
	for _, f := range fields {
		names = append(names, f.Name)
	}
	return fmt.Sprintf("%.200s", strings.Join(names, ", "))
}

// A Path leads into a value. A step is a member's name, or a place in a list: 0 is the first, -1 the last, and * each.
type Path []string

// ParsePath reads a.b.0.c or a.b[0].c.
func ParsePath(text string) Path {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(".[]", r) })
}

// Follow returns the value at the end of the path, or nil if there is none. A name that meets a list is followed in
// each item, and gives one flat list. It is an error if only some items have it, since the rest would be lost.
func (p Path) Follow(value []byte) ([]byte, error) {
	if len(p) == 0 || value == nil {
		return value, nil
	}
	inEach := p
	if p[0] == "*" {
		inEach = p[1:]
	}
	if !IsList(value) && p[0] == "*" {
		return inEach.Follow(value)
	} else if !IsList(value) {
		return p[1:].Follow(Members(value).Get(p[0]))
	}
	items := slices.Collect(Items(value))
	if place, err := strconv.Atoi(p[0]); err == nil {
		if place < -len(items) || place >= len(items) {
			return nil, nil
		}
		return p[1:].Follow(items[(place+len(items))%len(items)])
	}
	var all [][]byte
	for i, item := range items {
		switch found, err := inEach.Follow(item); {
		case err != nil:
			return nil, err
		case found == nil:
			return nil, fmt.Errorf("item %d has no %q: it is %.80s", i+1, strings.Join(inEach, "."), item)
		case IsList(found):
			all = slices.AppendSeq(all, Items(found))
		default:
			all = append(all, found)
		}
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(all, []byte(","))), nil
}

// Add selects the field at the end of a path.
func (c Columns) Add(p Path) {
	name, rest := Fold(p[0]), p[1:]
	for len(rest) > 0 && rest[0] == "*" {
		rest = rest[1:]
	}
	if len(rest) > 0 {
		if _, err := strconv.Atoi(rest[0]); err == nil {
			rest = nil // a place in a list, or a member with a number for a name
		}
	}
	within, chosen := c[name]
	switch {
	case len(rest) == 0:
		c[name] = nil
	case !chosen:
		c[name] = Columns{}
		c[name].Add(rest)
	case within != nil:
		within.Add(rest)
	}
}
