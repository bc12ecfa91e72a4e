package text

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// Normalize is SQuAD's normal form: lower case, with no ASCII punctuation, no articles and single spaces.
func Normalize(s string) string { return strings.Join(Tokens(s), " ") }

// Tokens returns the words of the normal form of s.
func Tokens(s string) []string { return Fields(DropArticles(Delete(Lower(s), IsPunct))) }

// Words is like [Tokens], for text in any script. It ignores all punctuation that is not part of a number or a name. It
// also ignores full-width forms and the way in which accents are encoded. In a script without spaces, each character is a
// word.
func Words(s string) []string {
	if s = ASCIIDigits(Fold(s)); strings.ContainsFunc(s, IsDigit) {
		s = series.ReplaceAllStringFunc(stripped(latexGroups.Replace(s)), asIdentifier)
	} else {
		s = stripped(s)
	}
	return slices.DeleteFunc(Fields(Lower(Spaced(s))), isArticle)
}

// stripped deletes punctuation, except for a number's sign and point and the end of a name such as C++. Punctuation
// between two numbers becomes one hyphen, so that 3-5 and 3/5 do not become 35.
func stripped(s string) string {
	var kept strings.Builder
	kept.Grow(len(s))
	parted := false
	for i, r := range s {
		switch {
		case !isAnyPunct(r), isPoint(s, i), inExponent(s, i), endsName(s, i):
			if parted && (IsDigit(r) || r == '.') {
				kept.WriteByte('-')
			}
			kept.WriteRune(r)
			parted = false
		case signAt(s, i) > 0:
			kept.WriteByte('-')
		case IsDigit(RuneBefore(s, i)):
			parted = !groupsDigits(s, i)
		}
	}
	return kept.String()
}

// Spaced puts spaces around each character of an unspaced script.
func Spaced(s string) string {
	var spaced strings.Builder
	spaced.Grow(len(s))
	for _, r := range s {
		if Unspaced(r) {
			spaced.WriteString(" " + string(r) + " ")
		} else {
			spaced.WriteRune(r)
		}
	}
	return spaced.String()
}

// Fold gives s ordinary forms in place of full-width ones, and one encoding for each accent.
func Fold(s string) string {
	if n, _ := width.Fold.Span([]byte(s), true); n < len(s) {
		s = width.Fold.String(s)
	}
	return norm.NFC.String(s)
}

// isAnyPunct also accepts invisible marks such as the soft hyphen, and the signs that are used in place of apostrophes
// and hyphens.
func isAnyPunct(r rune) bool {
	return IsPunct(r) || r > unicode.MaxASCII && (unicode.In(r, unicode.P, unicode.Cf) || strings.ContainsRune("´ʼʻ−", r))
}

// Verbatim is the form in which to compare with a reference whose normal form is empty, such as "A" or ") ]": lower
// case and single spaces, with no punctuation unless there is nothing else.
func Verbatim(s string) string {
	words := Fields(stripped(Lower(s)))
	if len(words) == 0 {
		words = Fields(s)
	}
	return strings.Join(words, " ")
}

// DropArticles puts a space in place of each a, an and the in lower-case text.
func DropArticles(s string) string {
	var kept strings.Builder
	kept.Grow(len(s))
	for s != "" {
		word, rest := cutWhile(s, IsWord)
		if isArticle(word) {
			word = " "
		}
		gap, rest := cutWhile(rest, func(r rune) bool { return !IsWord(r) })
		kept.WriteString(word)
		kept.WriteString(gap)
		s = rest
	}
	return kept.String()
}

func isArticle(word string) bool {
	return len(word) <= 3 && (strings.EqualFold(word, "a") || strings.EqualFold(word, "an") || strings.EqualFold(word, "the"))
}

func cutWhile(s string, while func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(s, while)
	return s[:len(s)-len(rest)], rest
}

// An Overlap says how much a reply and a reference have in common.
type Overlap struct{ Precision, Recall, F1 float64 }

// NewOverlap is the overlap of a reply and a reference of the given lengths. It is zero if they share nothing.
func NewOverlap(shared, reply, reference int) Overlap {
	if shared == 0 {
		return Overlap{}
	}
	precision, recall := float64(shared)/float64(reply), float64(shared)/float64(reference)
	return Overlap{precision, recall, 2 * precision * recall / (precision + recall)}
}

// Compare is token F1: order is ignored, and a token counts as often as the side with fewer has it.
func Compare[T comparable](reply, reference []T) Overlap {
	unmatched := make(map[T]int)
	for _, token := range reference {
		unmatched[token]++
	}
	shared := 0
	for _, token := range reply {
		if unmatched[token] > 0 {
			unmatched[token]--
			shared++
		}
	}
	return NewOverlap(shared, len(reply), len(reference))
}
