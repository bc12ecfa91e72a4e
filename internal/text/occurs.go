package text

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Contains is the score of that name: [Occurs], which here also sees past punctuation inside words, so that "U.S.A."
// contains "USA", and past full-width forms and the way in which accents are encoded.
func Contains(text, reference string) bool {
	return Occurs(text, reference) || Occurs(unpunctuated(Fold(text)), unpunctuated(Fold(reference)))
}

// unpunctuated deletes the punctuation between letters.
func unpunctuated(s string) string {
	var kept strings.Builder
	kept.Grow(len(s))
	for i, r := range s {
		if !isAnyPunct(r) || !unicode.IsLetter(before(s, i)) || !unicode.IsLetter(at(s, i+utf8.RuneLen(r))) {
			kept.WriteRune(r)
		}
	}
	return kept.String()
}

// Occurs reports whether the words of reference stand together in text, whatever their case and the punctuation and
// articles between them. Words match whole, and a number includes its sign, groups and decimals: 48213 occurs in
// {"code":"48213"} and a,48213,b but not in 148213 or 48213.5. It makes no copy of text.
func Occurs(text, reference string) bool {
	for range places(text, reference) {
		return true
	}
	return false
}

// Places returns the byte ranges, in order and without overlap, at which [Occurs] finds reference in text. A range
// leaves out the articles with which reference begins.
func Places(text, reference string) [][2]int { return slices.Collect(places(text, reference)) }

func places(text, reference string) iter.Seq[[2]int] {
	return func(yield func([2]int) bool) {
		opens, endAt := matcher(text, reference)
		for i := 0; i < len(text); i++ {
			if !opens[text[i]] {
				continue
			}
			if end := endAt(i); end > i {
				if !yield([2]int{i, end}) {
					return
				}
				i = end - 1
			}
		}
	}
}

// matcher returns the bytes with which reference can start in text, and a function that gives its end if it starts at
// an offset, or else 0.
func matcher(text, reference string) (opens [256]bool, endAt func(int) int) {
	var words []string
	for word, end := nextWord(reference, 0); word != ""; word, end = nextWord(reference, end) {
		words = append(words, word)
	}
	if len(words) == 0 {
		if reference = Trim(reference); reference != "" {
			opens[reference[0]] = true
		}
		return opens, func(i int) int {
			if strings.HasPrefix(text[i:], reference) {
				return i + len(reference)
			}
			return 0
		}
	}
	same := sameWord
	if first := slices.IndexFunc(words, func(word string) bool { return !isArticle(word) }); first >= 0 {
		words = words[first:]
	} else if !strings.EqualFold(strings.TrimFunc(text, isGap), strings.TrimFunc(reference, isGap)) {
		same = func(a, b string) bool { return a == b } // the grade A is not in "a grade of B"
	}
	first := strings.ReplaceAll(words[0], ",", "")
	return firstBytes(words[0]), func(i int) int {
		if mayStartWith(text[i:], first) && startsWord(text, i) {
			return matchAt(text, i, words, same)
		}
		return 0
	}
}

// firstBytes is the set of bytes with which word can start, in any case.
func firstBytes(word string) (set [256]bool) {
	first := at(word, 0)
	for r := unicode.SimpleFold(first); r != first; r = unicode.SimpleFold(r) {
		set[string(r)[0]] = true
	}
	set[word[0]] = true
	return set
}

// mayStartWith rules most places out by their ASCII bytes alone. It looks past the commas of a number.
func mayStartWith(s, word string) bool {
	for i, n := 0, 0; n < len(word); i, n = i+1, n+1 {
		if i < len(s) && s[i] == ',' {
			i++
		}
		switch {
		case i == len(s):
			return false
		case s[i]|word[n] >= utf8.RuneSelf:
			return true
		case s[i]|0x20 != word[n]|0x20:
			return false
		}
	}
	return true
}

// matchAt returns where words end if they start at i, or else 0.
func matchAt(text string, i int, words []string, same func(a, b string) bool) (matched int) {
	word, end := nextWord(text, i)
	for n, wanted := range words {
		if n > 0 && isArticle(word) && !same(word, wanted) {
			word, end = nextWord(text, end)
		}
		switch last := n == len(words)-1; {
		case same(word, wanted):
			matched = end
			word, end = nextWord(text, end)
		case n == 0 || last || !isArticle(wanted): // a last article is no article: vitamin A
			return 0
		}
	}
	return matched
}

func sameWord(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, ",", ""), strings.ReplaceAll(b, ",", ""))
}

// nextWord returns the first word of s at or after i, or "" if there is none. In an unspaced script, each character
// is a word.
func nextWord(s string, i int) (word string, end int) {
	for i < len(s) {
		r, size := utf8.DecodeRuneInString(s[i:])
		if Unspaced(r) {
			return s[i : i+size], i + size
		}
		if !isGap(r) || isSign(s, i) {
			break
		}
		i += size
	}
	for end = i; end < len(s); {
		r, size := utf8.DecodeRuneInString(s[end:])
		if end > i && !inWord(r) && !joins(s, end) {
			break
		}
		end += size
	}
	return s[i:end], end
}

func startsWord(s string, i int) bool {
	switch r := at(s, i); {
	case r == '-':
		return isSign(s, i)
	case i == 0 || Unspaced(r):
		return true
	case inWord(before(s, i)):
		return i >= 2 && s[i-2] == '\\' && strings.IndexByte("nrt", s[i-1]) >= 0 // a line break as JSON writes it
	}
	return !joins(s, i-1) && !isSign(s, i-1)
}

func isGap(r rune) bool {
	if r < utf8.RuneSelf {
		return (r|0x20 < 'a' || r|0x20 > 'z') && !isDigit(r)
	}
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
}

func inWord(r rune) bool  { return !isGap(r) && !Unspaced(r) }
func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isSign(s string, i int) bool {
	return s[i] == '-' && isDigit(at(s, i+1)) && !inWord(before(s, i)) && !strings.ContainsRune("-)%", before(s, i))
}

// joins reports whether the punctuation at i is inside a word, as in snake_case, 3.14 and 12,500.
func joins(s string, i int) bool {
	switch s[i] {
	case '_':
		return inWord(before(s, i)) && inWord(at(s, i+1))
	case '.':
		return isDigit(before(s, i)) && isDigit(at(s, i+1))
	case ',':
		return isDigit(before(s, i)) && isDigit(at(s, i+1)) && groupsDigits(s, i)
	}
	return false
}

var grouped = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+$`)

// groupsDigits tells a comma that separates thousands from one that separates the fields of a CSV row.
func groupsDigits(s string, comma int) bool {
	const reach = 32
	inRun := func(b byte) bool { return b == ',' || isDigit(rune(b)) }
	start, end := comma, comma
	for start > 0 && comma-start < reach && inRun(s[start-1]) {
		start--
	}
	for end < len(s) && end-comma < reach && inRun(s[end]) {
		end++
	}
	if s[end-1] == ',' && (end == len(s) || IsSpace(at(s, end))) {
		end--
	}
	inDecimals := before(s, start) == '.' && isDigit(before(s, start-1))
	return !inDecimals && grouped.MatchString(s[start:end])
}

// at and before return the characters on either side of an offset, or U+FFFD at an end of s.
func at(s string, i int) rune {
	r, _ := utf8.DecodeRuneInString(s[i:])
	return r
}

func before(s string, i int) rune {
	r, _ := utf8.DecodeLastRuneInString(s[:i])
	return r
}
