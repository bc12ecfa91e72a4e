package ifeval

import (
	"fmt"
	"math"
)

// args reads an instruction's arguments and keeps the first fault. Exports from Parquet give every instruction all
// the arguments of every kind, mostly null, and write whole numbers as 3.0.
type args struct {
	values map[string]any
	err    error
}

func (a *args) expect(ok bool, name, what string) {
	if !ok && a.err == nil {
		a.err = fmt.Errorf("%s must be %s", name, what)
	}
}

func (a *args) text(name string) string {
	s, _ := a.values[name].(string)
	a.expect(!blank(s), name, "some text")
	return s
}

func (a *args) texts(name string) []string {
	items, _ := a.values[name].([]any)
	a.expect(len(items) > 0, name, "a list of words")
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i], _ = item.(string)
		a.expect(!blank(texts[i]), name, "a list of words")
	}
	return texts
}

func (a *args) number(name string) int {
	n, ok := a.values[name].(float64)
	a.expect(ok && n == math.Trunc(n) && n >= 0 && n <= math.MaxInt32, name, "a whole number")
	return int(n)
}

// compare makes the rule that count stands in the named relation to the named number.
func (a *args) compare(relation, number string, count func(string) int) Rule {
	n, atLeast := a.number(number), a.values[relation] == "at least"
	a.expect(atLeast || a.values[relation] == "less than", relation, `"less than" or "at least"`)
	return func(s string) bool { return count(s) >= n == atLeast }
}

func (a *args) atLeast(number string, count func(string) int) Rule {
	n := a.number(number)
	return func(s string) bool { return count(s) >= n }
}

func (a *args) exactly(number string, count func(string) int) Rule {
	n := a.number(number)
	return func(s string) bool { return count(s) == n }
}
