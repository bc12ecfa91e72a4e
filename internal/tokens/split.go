package tokens

import (
	"sync"
	"unicode"
	"unicode/utf8"
)

// A splitter returns the length of the first piece of a text that is not empty. No token spans two pieces.
// Each encoding defines its pieces by a regular expression with look-ahead, which is written out by hand here.
type splitter func(text string) int

// A class is a set of kinds of character.
type class uint8

const (
	upper    class = 1 << iota // Lu, Lt
	lower                      // Ll
	caseless                   // Lm, Lo
	mark                       // M
	number                     // N
	newline                    // CR, LF
	blank                      // other white space
	symbol                     // all else

	letter = upper | lower | caseless
	space  = newline | blank
)

// classes holds the class of each rune, XORed with symbol. Unassigned runes are thus zero, and their memory pages are
// never touched.
var classes [unicode.MaxRune + 1]class

var loadClasses = sync.OnceFunc(func() {
	for table, c := range map[*unicode.RangeTable]class{
		unicode.Lu: upper, unicode.Lt: upper, unicode.Ll: lower, unicode.Lm: caseless, unicode.Lo: caseless,
		unicode.M: mark, unicode.N: number, unicode.White_Space: blank,
	} {
		fill := func(low, high, stride uint32) {
			for r := low; r <= high; r += stride {
				classes[r] = c ^ symbol
			}
		}
		for _, r := range table.R16 {
			fill(uint32(r.Lo), uint32(r.Hi), uint32(r.Stride))
		}
		for _, r := range table.R32 {
			fill(r.Lo, r.Hi, r.Stride)
		}
	}
	classes['\r'], classes['\n'] = newline^symbol, newline^symbol
})

// classAt returns the class of the rune at i and where it ends. Past the end of text the class is empty.
func classAt(text string, i int) (c class, end int) {
	if i >= len(text) {
		return 0, i
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	return classes[r] ^ symbol, i + size
}

// skip returns the end of the run of runes in set that starts at i.
func skip(text string, i int, set class) int {
	for offset, r := range text[i:] {
		if (classes[r]^symbol)&set == 0 {
			return i + offset
		}
	}
	return len(text)
}

func splitCL100K(text string) int {
	if end := contraction(text, 0); end > 0 {
		return end
	}
	first, second := classAt(text, 0)
	if first&number != 0 {
		return digits(text, second)
	}
	if first != newline {
		if end := skip(text, second, letter); end > second || first&letter != 0 {
			return end
		}
	}
	if end := punctuation(text, '\n'); end > 0 {
		return end
	}
	end := skip(text, 0, space)
	if end == len(text) {
		return end
	}
	return whiteSpace(text, end)
}

func splitO200K(text string) int {
	first, second := classAt(text, 0)
	switch {
	case first&number != 0:
		return digits(text, second)
	case first&(letter|mark) != 0:
		return contraction(text, casedWord(text, 0))
	case first != newline:
		if end := casedWord(text, second); end > second {
			return contraction(text, end)
		}
	}
	if end := punctuation(text, '/'); end > 0 {
		return end
	}
	return whiteSpace(text, skip(text, 0, space))
}

// casedWord returns the end of the capitals and then small letters at start. Caseless letters and marks serve as
// either, and a word ends in a capital only if it has nothing else.
func casedWord(text string, start int) int {
	afterCaseless := start
	for i := start; ; {
		switch c, end := classAt(text, i); {
		case c == lower:
			return skip(text, end, lower|caseless|mark)
		case c == upper:
			i = end
		case c&(caseless|mark) != 0:
			i, afterCaseless = end, end
		case afterCaseless > start:
			return afterCaseless
		default:
			return i
		}
	}
}

// contraction returns the end of the 's, 'd, 'm, 't, 'll, 've or 're at i, in any case, or else i.
func contraction(text string, i int) int {
	if i+1 >= len(text) || text[i] != '\'' {
		return i
	}
	const small = 'a' - 'A'
	switch text[i+1] | small {
	case 's', 'd', 'm', 't':
		return i + 2
	}
	if i+2 < len(text) {
		pair := string([]byte{text[i+1] | small, text[i+2] | small})
		if pair == "ll" || pair == "ve" || pair == "re" || text[i+1:i+3] == "ſ" { // the long s folds to s
			return i + 3
		}
	}
	return i
}

// digits returns the end of a group of up to three digits, whose first ends at i.
func digits(text string, i int) int {
	for range 2 {
		if c, end := classAt(text, i); c == number {
			i = end
		}
	}
	return i
}

// punctuation returns the end of an optional space, a run of symbols, and then any of CR, LF and trailer. Without a
// symbol it returns 0.
func punctuation(text string, trailer byte) int {
	start := 0
	if text[0] == ' ' {
		start = 1
	}
	end := skip(text, start, symbol|mark)
	if end == start {
		return 0
	}
	for end < len(text) && (text[end] == '\r' || text[end] == '\n' || text[end] == trailer) {
		end++
	}
	return end
}

// whiteSpace splits the white space text[:end] after its last line break, or else leaves its last rune to what follows.
func whiteSpace(text string, end int) int {
	for i := end; i > 0; i-- {
		if text[i-1] == '\n' || text[i-1] == '\r' {
			return i
		}
	}
	if _, last := utf8.DecodeLastRuneInString(text[:end]); end < len(text) && end > last {
		return end - last
	}
	return end
}
