package text

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Contains computes the score named "contains". It is like [Occurs], but also ignores punctuation inside words, so that
// "U.S.A." contains "USA". Full-width forms, the digits of other scripts and the encoding of accents make no difference
// either.
func Contains(text, reference string) bool {
	if Occurs(text, reference) {
		return true
	}
	plain := func(s string) string { return unpunctuated(ASCIIDigits(Fold(s))) }
	plainText, plainReference := plain(text), plain(reference)
	return (plainText != text || plainReference != reference) && Occurs(plainText, plainReference)
}

// unpunctuated deletes the punctuation between letters.
func unpunctuated(s string) string {
	var kept strings.Builder
	kept.Grow(len(s))
	for i, r := range s {
		if !isAnyPunct(r) || !unicode.IsLetter(RuneBefore(s, i)) || !unicode.IsLetter(RuneAt(s, i+utf8.RuneLen(r))) {
			kept.WriteRune(r)
		}
	}
	return kept.String()
}

// Occurs reports whether the words of reference stand together in text, whatever their case and the punctuation and
// articles between them. Words match whole, and a number includes its sign, groups and decimals: 48213 occurs in
// {"code":"48213"} and a,48213,b but not in 148213 or 48213.5. Numbers are compared by value, unless reference
// [HasVersion]. It makes no copy of text.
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
	spell := func(word string) string { return shortest(ungrouped(word)) }
	if HasVersion(reference) {
		spell = ungrouped
	}
	for i, word := range words {
		words[i] = spell(word)
	}
	same := func(word, wanted string) bool { return strings.EqualFold(spell(word), wanted) }
	if first := slices.IndexFunc(words, func(word string) bool { return !isArticle(word) }); first >= 0 {
		words = words[first:]
	} else if !strings.EqualFold(strings.TrimFunc(text, isGap), strings.TrimFunc(reference, isGap)) {
		same = func(a, b string) bool { return a == b } // the grade A is not in "a grade of B"
	}
	first := words[0]
	opens = firstBytes(first)
	switch { // these numbers can start in several ways
	case first[0] == '-':
		first, opens["−"[0]] = "", true
	case first[0] == '0' && !IsDigit(RuneAt(first, 1)):
		first, opens['.'] = "", true
	case IsDigit(RuneAt(first, 0)):
		first, _ = cutWhile(first, IsDigit)
	}
	return opens, func(i int) int {
		if mayStartWith(text[i:], first) && startsWord(text, i) {
			return matchAt(text, i, words, same)
		}
		return 0
	}
}

// firstBytes is the set of bytes with which word can start, in any case.
func firstBytes(word string) (set [256]bool) {
	first := RuneAt(word, 0)
	for r := unicode.SimpleFold(first); r != first; r = unicode.SimpleFold(r) {
		set[string(r)[0]] = true
	}
	set[word[0]] = true
	return set
}

// mayStartWith is a quick test that rules out most places by their ASCII bytes alone. It ignores the commas of a number.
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

// ungrouped writes a number with a plain sign and no commas.
func ungrouped(word string) string {
	if n := signAt(word, 0); n > 0 {
		word = "-" + word[n:]
	}
	return strings.ReplaceAll(word, ",", "")
}

// nextWord returns the first word of s at or after i, or "" if there is none. In an unspaced script, each character
// is a word.
func nextWord(s string, i int) (word string, end int) {
	for i < len(s) {
		r, size := utf8.DecodeRuneInString(s[i:])
		if Unspaced(r) {
			return s[i : i+size], i + size
		}
		if !isGap(r) || signAt(s, i) > 0 || isPoint(s, i) {
			break
		}
		i += size
	}
	for end = i + signAt(s, i); end < len(s); {
		r, size := utf8.DecodeRuneInString(s[end:])
		if end > i && !inWord(r) && !joins(s, end) {
			break
		}
		end += size
	}
	return s[i:end], end
}

func startsWord(s string, i int) bool {
	r := RuneAt(s, i)
	last, size := utf8.DecodeLastRuneInString(s[:i])
	switch {
	case isMinus(r):
		return signAt(s, i) > 0
	case isGap(r) && (!isPoint(s, i) || IsDigit(last)):
		return false
	case i == 0 || Unspaced(r):
		return true
	case inWord(last):
		return i >= 2 && s[i-2] == '\\' && strings.IndexByte("nrt", s[i-1]) >= 0 // a line break as JSON writes it
	}
	i -= size
	if isCurrency(last) {
		_, size = utf8.DecodeLastRuneInString(s[:i])
		i -= size
	}
	return signAt(s, i) == 0 && (isCurrency(last) || !joins(s, i))
}

func isGap(r rune) bool {
	if r < utf8.RuneSelf {
		return (r|0x20 < 'a' || r|0x20 > 'z') && !IsDigit(r)
	}
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
}

func inWord(r rune) bool { return !isGap(r) && !Unspaced(r) }

// joins reports whether the punctuation at i is part of a word, as in snake_case, 3.14, 12,500 and C++.
func joins(s string, i int) bool {
	if s[i] == '_' {
		return inWord(RuneBefore(s, i)) && inWord(RuneAt(s, i+1))
	}
	return isPoint(s, i) || groupsDigits(s, i) || inExponent(s, i) || endsName(s, i)
}

// endsName reports whether the mark at i ends a name of one or two letters, such as C#, C++ or AB+.
func endsName(s string, i int) bool {
	if s[i] != '+' && s[i] != '#' {
		return false
	}
	mark := s[i : i+1]
	head := strings.TrimSuffix(s[max(0, i-4):i], mark)
	rest := strings.TrimRightFunc(head, func(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) })
	letters := len(head) - len(rest)
	return 0 < letters && letters <= 2 && !inWord(RuneBefore(s, max(0, i-4)+len(rest))) &&
		!inWord(RuneAt(strings.TrimPrefix(s[i+1:], mark), 0))
}
