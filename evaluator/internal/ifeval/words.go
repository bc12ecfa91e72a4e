package ifeval

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"contextbench/internal/text"
)

// fold makes letters that differ only in case the same.
func fold(s string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, s)
}

// words counts runs of word characters, so "don't" is two words.
func words(s string) (n int) {
	for range strings.FieldsFuncSeq(s, func(r rune) bool { return !text.IsWord(r) }) {
		n++
	}
	return n
}

// hasWord reports whether word occurs in s with a word boundary on both sides.
func hasWord(s, word string) bool {
	boundary := func(i int) bool {
		before, _ := utf8.DecodeLastRuneInString(s[:i])
		after, _ := utf8.DecodeRuneInString(s[i:])
		return text.IsWord(before) != text.IsWord(after)
	}
	for from := 0; ; from++ {
		i := strings.Index(s[from:], word)
		if i < 0 {
			return false
		}
		if from += i; boundary(from) && boundary(from+len(word)) {
			return true
		}
	}
}

// firstWord is the lower-cased first word of a paragraph, without quotes and closing punctuation.
func firstWord(paragraph string) string {
	for word := range strings.FieldsFuncSeq(paragraph, text.IsSpace) {
		word = strings.TrimLeft(strings.TrimLeft(word, "'"), `"`)
		if end := strings.IndexAny(word, `.,?!'"`); end >= 0 {
			word = word[:end]
		}
		return text.Lower(word)
	}
	return ""
}

var wordBreaks = strings.NewReplacer("--", " ", "...", " ")

// capitalWords counts the upper-case tokens that NLTK's word tokenizer would give, in which DON'T is DO and N'T.
func capitalWords(s string) (n int) {
	separates := func(r rune) bool {
		return text.IsSpace(r) || strings.ContainsRune(`,;:@#$%&?!*()[]{}<>"“”‘’«»„`+"`", r)
	}
	for token := range strings.FieldsFuncSeq(wordBreaks.Replace(s), separates) {
		token = strings.TrimRight(token, ".'")
		split := len(token)
		for _, clitic := range []string{"n't", "'s", "'m", "'d", "'ll", "'re", "'ve"} {
			if at := len(token) - len(clitic); at > 0 && strings.EqualFold(token[at:], clitic) {
				split = at
			}
		}
		for _, part := range []string{token[:split], token[split:]} {
			if text.IsUpper(part) {
				n++
			}
		}
	}
	return n
}
