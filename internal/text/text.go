// Package text compares answers with references. The benchmarks' own scorers are written in Python, so it also has
// Python's rules for whitespace, words and case where they differ from Go's.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// IsSpace reports whether r is whitespace to Python.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// IsWord reports whether Python's \w matches r. Combining marks are not word characters.
func IsWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' }

// IsPunct reports whether r is in Python's string.punctuation, which is all ASCII.
func IsPunct(r rune) bool {
	return '!' <= r && r <= '/' || ':' <= r && r <= '@' || '[' <= r && r <= '`' || '{' <= r && r <= '~'
}

// Unspaced reports whether r is of a script in which spaces do not show where a word ends. Hangul is among them
// because Korean joins particles to the word before.
func Unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// IsDigit reports whether r is an ASCII digit.
func IsDigit(r rune) bool { return '0' <= r && r <= '9' }

// RuneAt returns the character that starts at offset i, or U+FFFD at the end of s.
func RuneAt(s string, i int) rune {
	r, _ := utf8.DecodeRuneInString(s[i:])
	return r
}

// RuneBefore returns the character that ends at offset i, or U+FFFD at the start of s.
func RuneBefore(s string, i int) rune {
	r, _ := utf8.DecodeLastRuneInString(s[:i])
	return r
}

// Trim is Python's str.strip.
func Trim(s string) string { return strings.TrimFunc(s, IsSpace) }

// Fields is Python's str.split.
func Fields(s string) []string { return strings.FieldsFunc(s, IsSpace) }

// Lower is Python's str.lower.
func Lower(s string) string {
	if !strings.Contains(s, "İ") && !strings.Contains(s, "Σ") {
		return strings.ToLower(s) // the full mapping differs only in those two letters
	}
	return cases.Lower(language.Und).String(s)
}

// IsUpper is Python's str.isupper: s has a cased letter, and none in lower or title case.
func IsUpper(s string) bool { return allCased(s, upper, lower) }

// IsLower is Python's str.islower.
func IsLower(s string) bool { return allCased(s, lower, upper) }

func upper(r rune) bool { return unicode.IsUpper(r) || unicode.Is(unicode.Other_Uppercase, r) }
func lower(r rune) bool { return unicode.IsLower(r) || unicode.Is(unicode.Other_Lowercase, r) }

func allCased(s string, wanted, other func(rune) bool) bool {
	return strings.ContainsFunc(s, wanted) &&
		!strings.ContainsFunc(s, func(r rune) bool { return other(r) || unicode.IsTitle(r) })
}

// digit returns the value of a decimal digit of any script.
func digit(r rune) (value int, ok bool) {
	if !unicode.IsDigit(r) {
		return 0, false
	}
	// Unicode lays digits out in runs of ten from zero, and some runs touch.
	for unicode.IsDigit(r - rune(value) - 1) {
		value++
	}
	return value % 10, true
}

// ASCIIDigits rewrites the decimal digits of every script as 0 to 9.
func ASCIIDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			if value, ok := digit(r); ok {
				return '0' + rune(value)
			}
		}
		return r
	}, s)
}

// Delete returns s without the characters that unwanted matches.
func Delete(s string, unwanted func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if unwanted(r) {
			return -1
		}
		return r
	}, s)
}
