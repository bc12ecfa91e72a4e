package agree

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"contextbench/evaluator/internal/numeral"
	"contextbench/internal/text"
)

// A numberFormat holds details that the key of a word leaves out: the order of a series of numbers, which number is the
// month, and the last zero of a version. Two texts disagree if they have the same loose form but different exact forms.
type numberFormat struct{ written, loose, exact string }

// differentFormat looks for a number in got and one in want that have the same loose form, where neither text has the
// other's exact form. It returns both as they were written.
func differentFormat(got, want []word) (added, lost []string) {
	has, had := numberFormats(got), numberFormats(want)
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

func without(all, others []numberFormat) []numberFormat {
	seen := map[[2]string]bool{}
	for _, s := range others {
		seen[[2]string{s.loose, s.exact}] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(s numberFormat) bool { return seen[[2]string{s.loose, s.exact}] })
}

func numberFormats(words []word) (all []numberFormat) {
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
			all = append(all, numberFormat{w.written, "version " + w.key, w.written})
		}
	}
	return all
}

func isNumber(s string) bool { return unicode.IsDigit(first(s)) }

func namesVersion(name, number word) bool {
	return name.key == "version" ||
		name.clause == number.clause && unicode.IsLetter(first(name.written)) && slices.Contains([]kind{fact, title, possibleName}, name.kind)
}

// ofSeries handles numbers that are joined, as in 10:12. A date that can be read in only one way is reduced to its month
// and day, so that it matches the same date in any format.
func ofSeries(series string) numberFormat {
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
	return numberFormat{series, separators + strings.Join(set, " "), strings.Join(numbers, " ")}
}

func ofDate(written, month, day string) numberFormat {
	return numberFormat{written, "date " + min(month, day) + " " + max(month, day), month + " " + day}
}
