package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A node turns a chosen part of a Parquet schema into JSON, by the definition and repetition levels of its leaves.
// The library's own rows lose the order of a struct's fields, and take a list of one null for an empty list.
type node struct {
	column   *parquet.Column
	form     form
	children []*node
	leaves   []*leaf // all that lie below
}

type form int

const (
	scalar  form = iota
	object       // a struct
	wrapper      // a level of a list or map that stands for its only child
	entry        // a map's key and value
)

func newNode(column *parquet.Column, chosen Columns) *node {
	return buildNode(column, chosen, formOf(column))
}

func formOf(column *parquet.Column) form {
	if column.Leaf() {
		return scalar
	}
	switch logicalType(column).(type) {
	case *format.ListType, *format.MapType:
		return wrapper
	}
	return object
}

func logicalType(column *parquet.Column) format.LogicalTypeValue {
	if t := column.Type().LogicalType(); t != nil {
		return t.Value
	}
	return nil
}

func buildNode(column *parquet.Column, chosen Columns, f form) *node {
	n := &node{column: column, form: f}
	if f == scalar {
		n.leaves = []*leaf{{column: column}}
	}
	_, isMap := logicalType(column).(*format.MapType)
	for _, child := range column.Columns() {
		within, childForm := chosen, formOf(child)
		switch {
		case f == object:
			var ok bool
			if within, ok = chosen.choose(child.Name()); !ok {
				continue
			}
		case isMap:
			within, childForm = nil, entry
		case f == wrapper && !column.Repeated() && len(child.Columns()) == 1 && child.Name() != "array":
			childForm = wrapper // older writers have no such level, and name the element "array"
		}
		n.adopt(buildNode(child, within, childForm))
	}
	if len(n.leaves) == 0 && column.Depth() > 0 {
		n.adopt(newNode(column.Columns()[0], nil)) // some leaf must say where the value is null
	}
	return n
}

func (n *node) adopt(child *node) {
	n.children = append(n.children, child)
	n.leaves = append(n.leaves, child.leaves...)
}

// addFields adds the next row to s.
func (n *node) addFields(s *stream) error {
	for _, child := range n.children {
		values, err := child.appendValue(s.values)
		if err != nil {
			return fmt.Errorf("column %q: %w", child.column.Name(), err)
		}
		s.add(child.column.Name(), values)
	}
	return nil
}

// appendValue appends the node's next value: null, one item or, if it is repeated, a list of items.
func (n *node) appendValue(dst []byte) ([]byte, error) {
	brackets := "[]"
	if n.form == entry {
		brackets = "{}"
	}
	first, err := n.leaves[0].peek()
	if err != nil {
		return nil, err
	}
	if first.DefinitionLevel() < n.column.MaxDefinitionLevel() {
		for _, l := range n.leaves {
			if _, err := l.take(); err != nil {
				return nil, err
			}
		}
		if n.column.Repeated() {
			return append(dst, brackets...), nil
		}
		return append(dst, "null"...), nil
	}
	if !n.column.Repeated() {
		return n.appendItem(dst)
	}
	for separator := brackets[0]; ; separator = ',' {
		if dst, err = n.appendItem(append(dst, separator)); err != nil {
			return nil, err
		}
		next, err := n.leaves[0].peek()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if err != nil || next.RepetitionLevel() < n.column.MaxRepetitionLevel() {
			return append(dst, brackets[1]), nil
		}
	}
}

func (n *node) appendItem(dst []byte) (_ []byte, err error) {
	switch n.form {
	case wrapper:
		return n.children[0].appendValue(dst)
	case entry:
		key, err := n.children[0].appendValue(nil)
		if err != nil {
			return nil, err
		}
		if dst, err = appendQuoted(dst, Unquote(key)); err != nil {
			return nil, err
		}
		return n.children[1].appendValue(append(dst, ':'))
	case object:
		dst = append(dst, '{')
		for _, child := range n.children {
			if dst, err = child.appendValue(appendName(dst, child.column.Name())); err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	}
	value, err := n.leaves[0].take()
	if err != nil {
		return nil, err
	}
	if len(dst) > MaxSize || value.Kind() == parquet.ByteArray && len(dst)+len(value.ByteArray()) > MaxSize {
		return nil, errTooLarge
	}
	return appendScalar(dst, value, n.column)
}

// appendScalar appends one value as JSON. It refuses a type that has no obvious text form, because the raw number that
// Parquet stores could be mistaken for an answer.
func appendScalar(dst []byte, value parquet.Value, column *parquet.Column) ([]byte, error) {
	const unread = "the type %s is not read: save the column as text"
	switch logical := logicalType(column).(type) {
	case nil, *format.StringType, *format.EnumType, *format.JsonType:
	case *format.IntType:
		if !logical.IsSigned && value.Kind() == parquet.Int32 {
			return strconv.AppendUint(dst, uint64(value.Uint32()), 10), nil
		} else if !logical.IsSigned {
			return strconv.AppendUint(dst, value.Uint64(), 10), nil
		}
	case *format.DateType:
		return appendQuoted(dst, time.Unix(0, 0).UTC().AddDate(0, 0, int(value.Int32())).Format(time.DateOnly))
	case *format.UUIDType:
		return appendQuoted(dst, uuid.UUID(value.ByteArray()).String())
	default:
		return nil, fmt.Errorf(unread, column.Type())
	}
	switch value.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, value.Boolean()), nil
	case parquet.Int32:
		return strconv.AppendInt(dst, int64(value.Int32()), 10), nil
	case parquet.Int64:
		return strconv.AppendInt(dst, value.Int64(), 10), nil
	case parquet.Float:
		return appendFloat(dst, float64(value.Float()), 32), nil
	case parquet.Double:
		return appendFloat(dst, value.Double(), 64), nil
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return appendQuoted(dst, value.ByteArray())
	}
	return nil, fmt.Errorf(unread, column.Type())
}

// appendFloat keeps 5.0 apart from the integer 5. NaN, which data frames hold for a missing value, becomes null.
func appendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(dst, "null"...)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, f, 'f', -1, bits); !bytes.ContainsRune(dst[start:], '.') {
		dst = append(dst, ".0"...)
	}
	return dst
}
