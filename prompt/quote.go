package prompt

import (
	"math/bits"
	"strings"
	"unicode/utf8"
)

// appendQuoted appends text as a JSON string, and looks at eight bytes at a time. With jsontext.AppendQuote in its
// place, a run of the workloads in bench takes 4.7% more CPU on 6 KB contexts, and 5.4% more on 500 KB ones.
//
// Its spelling of control characters, such as \u000d for \r, can be part of a store key, and so must not change.
func appendQuoted(out []byte, text string) []byte {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	out = append(out, '"')
	for {
		i := plainPrefix(text)
		if out = append(out, text[:i]...); i == len(text) {
			return append(out, '"')
		}
		const hex = "0123456789abcdef"
		switch c := text[i]; c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, '\\', 'n')
		case '\t':
			out = append(out, '\\', 't')
		default:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[i+1:]
	}
}

// plainPrefix returns the number of bytes at the start of text that need no escape.
func plainPrefix(text string) (i int) {
	const ones = 0x0101010101010101
	for ; i+8 <= len(text); i += 8 {
		s := text[i : i+8]
		word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		// Each subtraction sets the top bit of an ASCII byte that is a control character, a quote or a backslash.
		found := ((word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)) &^ word & (0x80 * ones)
		if found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}
