package bfcl

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// omitted is the accepted value which means that the parameter may be left out.
var omitted any = ""

// A parameter holds the parts of a schema that the checker reads.
type parameter struct {
	Type  any // a name; JSON Schema also allows a list of them
	Items json.RawMessage
}

// kind returns the type of p, with the names that [kindOf] uses. If the schema has no single type, or has "any", the
// accepted values decide.
func (p parameter) kind() string {
	name, _ := p.Type.(string)
	return standardType(name)
}

func (p parameter) items() (items parameter, declared bool) {
	declared = p.kind() == "array" && json.Unmarshal(p.Items, &items) == nil && items.Type != nil
	return items, declared
}

// kindOf names a decoded value's type. A "number" is one written with a point or an exponent.
func kindOf(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case json.Number:
		if strings.ContainsAny(string(value), ".eE") {
			return "number"
		}
		return "integer"
	}
	return "null"
}

// acceptedKind is the type of the first accepted value. It differs from the schema's where the answer is, say, null
// or the name of a variable.
func (p parameter) acceptedKind(accepted []any) string {
	for _, value := range accepted {
		if value != omitted {
			return kindOf(value)
		}
	}
	return p.kind()
}

// allows checks the type of value, and of its items one level down.
func (p parameter) allows(value any, accepted []any) bool {
	items, declared := p.items()
	list, isList := value.([]any)
	if !declared || !isList {
		return p.fits(value, accepted) || p.kind() == "number" && kindOf(value) == "integer"
	}
	return slices.ContainsFunc(accepted, func(option any) bool {
		acceptedItems, ok := option.([]any)
		return !ok || !slices.ContainsFunc(list, func(item any) bool { return !items.fits(item, acceptedItems) })
	})
}

func (p parameter) fits(value any, accepted []any) bool {
	kind := kindOf(value)
	// In JSON Schema, "number" includes integers. BFCL's "float" does not include them in the items of an array.
	return kind == p.kind() || kind == p.acceptedKind(accepted) || p.Type == "number" && kind == "integer"
}

// matches reports whether value is among the accepted ones.
func (p parameter) matches(value any, accepted []any) bool {
	items, _ := p.items()
	same := similar
	switch {
	case p.acceptedKind(accepted) != p.kind():
		same = equal
	case p.kind() == "object":
		same = objectMatches
	case items.kind() == "object":
		same = itemwise(objectMatches)
	case p.kind() == "array":
		same = itemwise(similar)
	}
	return slices.ContainsFunc(accepted, func(option any) bool { return same(value, option) })
}

// itemwise compares lists in order. An empty list counts as leaving the parameter out.
func itemwise(same func(value, option any) bool) func(value, option any) bool {
	return func(value, option any) bool {
		values, _ := value.([]any)
		options, ok := option.([]any)
		return (ok || option == omitted) && slices.EqualFunc(values, options, same)
	}
}

// objectMatches compares an object with one that maps each key to its accepted values.
func objectMatches(value, option any) bool {
	object, isObject := value.(map[string]any)
	options, ok := option.(map[string]any)
	if !isObject || !ok {
		return false
	}
	for key := range object {
		if _, known := options[key]; !known {
			return false
		}
	}
	for key, listed := range options {
		accepted, ok := listed.([]any)
		if !ok {
			accepted = []any{listed}
		}
		given, ok := object[key]
		if !ok {
			given = omitted
		}
		if !slices.ContainsFunc(accepted, func(option any) bool { return similar(given, option) }) {
			return false
		}
	}
	return true
}

var looseSpelling = strings.NewReplacer(" ", "", ",", "", ".", "", "/", "", "-", "", "_", "", "*", "", "^", "", "'", `"`)

// similar is [equal], except that two strings may differ in case, spaces and some punctuation.
func similar(a, b any) bool {
	x, aIsText := a.(string)
	y, bIsText := b.(string)
	if aIsText && bIsText {
		return strings.EqualFold(looseSpelling.Replace(x), looseSpelling.Replace(y))
	}
	return equal(a, b)
}

// equal compares decoded JSON, with numbers by value.
func equal(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equal)
	case json.Number:
		b, ok := b.(json.Number)
		if !ok || a == b {
			return ok
		}
		x, errA := a.Float64()
		y, errB := b.Float64()
		const exact = 1 << 53 // above this, different integers share a float
		bothIntegers := kindOf(a) == "integer" && kindOf(b) == "integer"
		return errA == nil && errB == nil && x == y && (!bothIntegers || max(x, -x) < exact)
	}
	return a == b
}
