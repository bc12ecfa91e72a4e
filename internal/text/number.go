package text

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ByValue gives each decimal among words its shortest spelling, so that 7.0 is 7 and .50 is 0.5. It leaves 1.2.0, v1.10
// and 007 alone, and does not modify its argument.
func ByValue(words []string) []string {
	if !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, ".") }) {
		return words
	}
	values := make([]string, len(words))
	for i, word := range words {
		values[i] = shortest(word)
	}
	return values
}

func shortest(word string) string {
	if !strings.Contains(word, ".") || unicode.IsLetter(RuneAt(word, 0)) {
		return word
	}
	inNumber := func(r rune) bool { return r == '.' || IsDigit(r) }
	var short strings.Builder
	for word != "" {
		gap, rest := cutWhile(word, func(r rune) bool { return !inNumber(r) })
		number, rest := cutWhile(rest, inNumber)
		if strings.Count(number, ".") == 1 {
			if number[0] == '.' {
				number = "0" + number
			}
			number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
		}
		short.WriteString(gap + number)
		word = rest
	}
	return short.String()
}

var version = regexp.MustCompile(`(?:\p{Lu}\p{Ll}[\pL.]* |\b(?i:version):? |\pL-)\d+\.\d`)

// HasVersion reports whether a decimal in reference follows a name, as in Python 3.10. A final zero matters in such a
// number.
func HasVersion(reference string) bool {
	return strings.Contains(reference, ".") && strings.ContainsFunc(reference, IsDigit) && version.MatchString(reference)
}

func isMinus(r rune) bool    { return r == '-' || r == '−' || r == '–' || r == '‑' }
func isCurrency(r rune) bool { return r == '$' || r > unicode.MaxASCII && unicode.Is(unicode.Sc, r) }

// signAt returns the length of the minus sign at i, with any currency after it, or else 0. The hyphens of 3-5, 3°-5°,
// COVID-19 and a list are no signs.
func signAt(s string, i int) int {
	r, size := utf8.DecodeRuneInString(s[i:])
	if !isMinus(r) {
		return 0
	}
	if next, n := utf8.DecodeRuneInString(s[i+size:]); isCurrency(next) {
		size += n
	}
	last, n := utf8.DecodeLastRuneInString(s[:i])
	isUnit := (last == '°' || isCurrency(last) || Unspaced(last)) && IsDigit(RuneBefore(s, i-n))
	if inWord(last) || isUnit || strings.ContainsRune("-)%", last) || !IsDigit(RuneAt(strings.TrimPrefix(s[i+size:], "."), 0)) {
		return 0
	}
	return size
}

// isPoint reports whether the point of a number is at i, as in 3.5, 1.2.3 and .5 but not in No.5 or 1...5.
func isPoint(s string, i int) bool {
	if s[i] != '.' || !IsDigit(RuneAt(s, i+1)) {
		return false
	}
	last := RuneBefore(s, i)
	return IsDigit(last) || isGap(last) && !strings.ContainsRune(".)]", last)
}

var grouped = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+$`)

// groupsDigits reports whether a comma separates thousands, and not the fields of a CSV row.
func groupsDigits(s string, comma int) bool {
	if s[comma] != ',' || !IsDigit(RuneBefore(s, comma)) || !IsDigit(RuneAt(s, comma+1)) {
		return false
	}
	const reach = 32
	inRun := func(b byte) bool { return b == ',' || IsDigit(rune(b)) }
	start, end := comma, comma
	for start > 0 && comma-start < reach && inRun(s[start-1]) {
		start--
	}
	for end < len(s) && end-comma < reach && inRun(s[end]) {
		end++
	}
	if s[end-1] == ',' && (end == len(s) || IsSpace(RuneAt(s, end))) {
		end--
	}
	inDecimals := RuneBefore(s, start) == '.' && IsDigit(RuneBefore(s, start-1))
	return !inDecimals && grouped.MatchString(s[start:end])
}

// inExponent reports whether the sign of an exponent is at i, as in 1e-5.
func inExponent(s string, i int) bool {
	return s[i] == '-' && i >= 2 && s[i-1]|0x20 == 'e' && IsDigit(rune(s[i-2])) && IsDigit(RuneAt(s, i+1))
}

var (
	latexGroups = strings.NewReplacer("{,}", ",", `\,`, ",")
	series      = regexp.MustCompile(`\d+(?:[-.]\d+)+`)
)

// asIdentifier joins the parts of a long series of numbers, such as a date or a telephone number, because people separate
// them in many ways. It does not join a series that would become ambiguous (1-11-2024, 10.0.1.11), or one that has a
// decimal.
func asIdentifier(series string) string {
	parts := strings.FieldsFunc(series, func(r rune) bool { return !IsDigit(r) })
	digits, dots := strings.Join(parts, ""), strings.Count(series, ".")
	short := slices.ContainsFunc(parts, func(part string) bool { return len(part) == 1 })
	if len(digits) < 7 || short && len(digits) < 10 || dots > 0 && (dots != 2 || len(parts) != 3) {
		return series
	}
	return digits
}
