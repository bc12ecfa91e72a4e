// Package drop scores lists of spans by the rules of DROP (Dua and others, 2019).
package drop

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contextbench/internal/text"
)

// Score compares a reply's spans with those of one reference.
func Score(reply, reference []string) (f1 float64, exact bool) {
	got, want := mapped(reply, normalize), mapped(reference, normalize)
	if strings.Join(want, "") == "" { // it would match any other article, and an empty reply
		got, want = mapped(reply, text.Verbatim), mapped(reference, text.Verbatim)
	}
	gotBags := mapped(got, bagOfWords)
	pairs := make([][]float64, len(want))
	for i, wanted := range mapped(want, bagOfWords) {
		numbers := slices.DeleteFunc(slices.Collect(maps.Keys(wanted)), func(word string) bool { return !isNumber(word) })
		pairs[i] = make([]float64, max(len(got), len(want)))
		for j, bag := range gotBags {
			if len(numbers) == 0 || slices.ContainsFunc(numbers, func(number string) bool { return bag[number] }) {
				pairs[i][j] = setF1(bag, wanted)
			}
		}
	}
	mean := bestPairing(pairs) / float64(max(len(got), len(want)))
	return math.RoundToEven(mean*100) / 100, len(got) == len(want) && maps.Equal(setOf(got), setOf(want))
}

func mapped[T any](spans []string, f func(string) T) []T {
	all := make([]T, len(spans))
	for i, span := range spans {
		all[i] = f(span)
	}
	return all
}

func bagOfWords(span string) map[string]bool { return setOf(text.Fields(span)) }

func setOf(items []string) map[string]bool {
	set := make(map[string]bool)
	for _, item := range items {
		set[item] = true
	}
	return set
}

func setF1(got, want map[string]bool) float64 {
	if len(got)+len(want) == 0 {
		return 1
	}
	shared := 0
	for word := range want {
		if got[word] {
			shared++
		}
	}
	return text.NewOverlap(shared, len(got), len(want)).F1
}

func normalize(span string) string {
	var words []string
	for piece := range strings.FieldsFuncSeq(text.Lower(span), func(r rune) bool { return r == ' ' || r == '-' }) {
		number := isNumber(piece)
		if !number {
			piece = text.Delete(piece, text.IsPunct)
			number = isNumber(piece)
		}
		if number {
			words = append(words, asFloat(piece))
		} else {
			words = append(words, text.Fields(text.DropArticles(piece))...)
		}
	}
	return strings.Join(words, " ")
}

// pythonFloat matches the lower-case text that Python's float accepts. N stands for a run of digits.
var pythonFloat = regexp.MustCompile(strings.ReplaceAll(
	`^[+-]?((N(\.(N)?)?|\.N)(e[+-]?N)?|inf|infinity|nan)$`, "N", `\d(_?\d)*`))

func isNumber(word string) bool { return pythonFloat.MatchString(text.ASCIIDigits(text.Trim(word))) }

// asFloat writes an unsigned number as Python prints a float.
func asFloat(number string) string {
	number = strings.TrimPrefix(strings.ReplaceAll(text.ASCIIDigits(text.Trim(number)), "_", ""), "+")
	value, _ := strconv.ParseFloat(number, 64) // out of range is infinite, as in Python
	switch {
	case math.IsNaN(value):
		return "nan"
	case math.IsInf(value, 0):
		return "inf"
	case value >= 1e16 || value != 0 && value < 1e-4:
		return strconv.FormatFloat(value, 'e', -1, 64)
	case value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
