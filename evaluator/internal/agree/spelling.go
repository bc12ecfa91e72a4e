package agree

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"contextbench/evaluator/internal/numeral"
	"contextbench/internal/text"
)

// A spelling holds what the keys of words lose: the order of a series of numbers, which number is the month, and the
// last zero of a version. Two texts differ where they have the same loose form, but not the same exact one.
type spelling struct{ written, loose, exact string }

// differentSpelling returns a spelling of got and one of want that differ, if the other text lacks each.
func differentSpelling(got, want []word) (added, lost []string) {
	has, had := spellings(got), spellings(want)
	missing := map[string]string{}
	for _, s := range without(had, has) {
		missing[s.loose] = s.written
	}
	for _, s := range without(has, had) {
		if other, found := missing[s.loose]; found {
			return []string{s.written}, []string{other}
		}
	}
	return nil, nil
}

func without(all, others []spelling) []spelling {
	seen := map[[2]string]bool{}
	for _, s := range others {
		seen[[2]string{s.loose, s.exact}] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(s spelling) bool { return seen[[2]string{s.loose, s.exact}] })
}

func spellings(words []word) (all []spelling) {
	at := func(i int) word {
		if i < 0 || i >= len(words) {
			return word{}
		}
		return words[i]
	}
	for i, w := range words {
		last, next := at(i-1), at(i+1)
		switch {
		case w.series != "":
			all = append(all, ofSeries(w.series))
		case isNumber(w.key) && unicode.IsLetter(first(w.written)): // a month
			if last.key == "of" {
				last = at(i - 2)
			}
			for _, day := range []word{last, next} {
				if isNumber(day.written) && day.clause == w.clause {
					all = append(all, ofDate(w.written+" "+day.written, w.key, day.key))
				}
			}
		case isNumber(w.written) && strings.Contains(w.written, ".") && namesVersion(last, w) && next.kind != currency && next.kind != unit:
			all = append(all, spelling{w.written, "version " + w.key, w.written})
		}
	}
	return all
}

func isNumber(s string) bool { return unicode.IsDigit(first(s)) }

func namesVersion(name, number word) bool {
	return name.key == "version" ||
		name.clause == number.clause && unicode.IsLetter(first(name.written)) && slices.Contains([]kind{fact, title, possibleName}, name.kind)
}

// ofSeries spells numbers that are joined, as in 10:12. A date that can be read in only one way is its month and day,
// so that its format is free.
func ofSeries(series string) spelling {
	numbers := figure.FindAllString(series, -1)
	for i, number := range numbers {
		numbers[i] = numeral.Canonical(number)
	}
	if len(numbers) == 3 {
		isYear := func(i int) bool { return len(numbers[i]) == 4 && len(numbers[1]) <= 2 && len(numbers[2-i]) <= 2 }
		isDay := func(i int) bool { n, _ := strconv.Atoi(numbers[i]); return n > 12 }
		switch {
		case isYear(0):
			return ofDate(series, numbers[1], numbers[2])
		case isYear(2) && isDay(0) && !isDay(1):
			return ofDate(series, numbers[1], numbers[0])
		case isYear(2) && isDay(1) && !isDay(0):
			return ofDate(series, numbers[0], numbers[1])
		}
	}
	separators := text.Delete(series, func(r rune) bool { return r == '.' || r == ',' || unicode.IsDigit(r) || unicode.IsLetter(r) })
	set := slices.Compact(slices.Sorted(slices.Values(numbers)))
	return spelling{series, separators + strings.Join(set, " "), strings.Join(numbers, " ")}
}

func ofDate(written, month, day string) spelling {
	return spelling{written, "date " + min(month, day) + " " + max(month, day), month + " " + day}
}
